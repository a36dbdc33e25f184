//! `add`, `set`, `configure`, `tools` and `unset`.

use std::time::Duration;

use clawmcp_domain::{
    Problem,
    server::{Edit, HttpKind, Registry, Server},
    text::command_for,
};

use super::{
    check::warn_of_blocked_env,
    edit_args::{AddArgs, ConfigureArgs},
    output::{self, Progress},
};
use crate::{usecase::servers::Servers, wiring::parse_json5};

/// OpenClaw's limit for the probe before a save, where the entry sets none.
const QUICK_CONNECT: Duration = Duration::from_secs(5);

pub async fn save(servers: &Servers, name: &str, edit: &Edit) -> Result<(), Problem> {
    servers.edit(name, edit).await?.iter().for_each(|warning| output::warn(warning));
    let (verb, place) =
        if matches!(edit, Edit::Remove) { ("Removed", "from") } else { ("Saved", "to") };
    output::print(&format!("{verb} {:?} {place} {}.", name.trim(), servers.config.location()))
}

pub async fn set(name: &str, text: &str, servers: &Servers) -> Result<(), Problem> {
    let entry = parse_json5(text).map_err(|problem| problem.context("the definition"))?;
    if !entry.is_object() || text.trim().is_empty() {
        return Err(Problem::new(
            "the definition is not an object",
            r#"Write it as '{"command": "uvx", "args": ["some-server"]}'."#,
        ));
    }
    save(servers, name, &Edit::Set(entry)).await
}

/// The registry as it would be after `edit`.
async fn preview(servers: &Servers, name: &str, edit: &Edit) -> Result<Registry, Problem> {
    let mut registry = servers.load().await?;
    registry.edit(name, edit)?;
    Ok(registry)
}

fn for_probing(registry: &Registry, name: &str) -> Result<Server, Problem> {
    let mut server = registry.resolve(name)?;
    if registry.find(name)?.1.get("connectionTimeoutMs").is_none() {
        server.connect_timeout = server.connect_timeout.min(QUICK_CONNECT);
    }
    warn_of_blocked_env(&server);
    Ok(server)
}

fn not_saved(name: &str, problem: &Problem, way_out: &str) -> Problem {
    // Advice to run `configure` or `doctor` on it is no use while it is not saved.
    let advice = if problem.remedy().contains("clawmcp configure")
        || problem.remedy().contains("clawmcp doctor")
    {
        ""
    } else {
        problem.remedy()
    };
    Problem::new(
        format!("the probe of {name:?} failed, so nothing was saved: {}", problem.cause()),
        format!("{advice} {way_out}").trim(),
    )
}

pub async fn add(args: AddArgs, servers: &Servers) -> Result<(), Problem> {
    let (name, mut entry) = (&args.name, args.entry()?);
    let (uses_oauth, is_undecided) =
        (entry["auth"] == "oauth", entry.get("url").is_some() && args.settings.transport.is_none());
    let probes = !args.no_probe && !uses_oauth && Registry::is_enabled(&entry);
    if is_undecided && (probes || uses_oauth) {
        let looks_like_sse = entry["url"]
            .as_str()
            .and_then(|url| url.split('?').next())
            .is_some_and(|url| url.trim_end_matches('/').ends_with("/sse"));
        entry["transport"] =
            if looks_like_sse { HttpKind::Sse } else { HttpKind::Streamable }.name().into();
    }
    let registry = preview(servers, name, &Edit::Add(entry.clone())).await?;
    if probes {
        let failed = |problem: Problem| {
            not_saved(
                name,
                &problem,
                "If it is only slow, add --connect-timeout SECONDS. --no-probe saves it anyway.",
            )
        };
        let (server, _progress) = (for_probing(&registry, name).map_err(failed)?, Progress::new(1));
        match is_undecided {
            true => servers
                .probe_either_transport(&server)
                .await
                .map_err(failed)?
                .1
                .into_iter()
                .for_each(|kind| entry["transport"] = kind.name().into()),
            false => drop(servers.probe(&server).await.map_err(|error| failed(error.into()))?),
        }
    }
    save(servers, name, &Edit::Add(entry.clone())).await?;
    match entry["transport"].as_str() {
        _ if !is_undecided => {}
        Some(transport) if probes => output::print(&format!("It speaks {transport}."))?,
        transport => output::note(&format!(
            "Its transport is taken to be {}; `{}` checks that.",
            transport.unwrap_or("sse"),
            command_for("doctor", name, "--probe")
        )),
    }
    if uses_oauth {
        output::print(&format!("Now run `{}`.", command_for("login", name, "")))
    } else {
        Ok(())
    }
}

pub async fn configure(args: ConfigureArgs, servers: &Servers) -> Result<(), Problem> {
    let (name, edit) = (&args.name, Edit::Change(args.changes()));
    if args.probe {
        let registry = preview(servers, name, &edit).await?;
        if registry.check_enabled(name).is_ok() {
            let failed =
                |problem: Problem| not_saved(name, &problem, "Without --probe it is saved anyway.");
            let (server, _progress) =
                (for_probing(&registry, name).map_err(failed)?, Progress::new(1));
            servers.probe(&server).await.map_err(|error| failed(error.into()))?;
        }
    }
    save(servers, name, &edit).await
}
