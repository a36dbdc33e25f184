//! `add`, `set`, `configure`, `tools` and `unset`.

use clawmcp_domain::{
    Problem, ProblemKind,
    clients::{Client, Imported, Source, only_one},
    common::text::command_for,
    registry::{Edit, Server},
};

use super::{
    check::warn_of_blocked_env,
    edit_args::{AddArgs, ConfigureArgs},
    output,
    progress::{Progress, SlowStart},
};
use crate::{
    usecase::registry::{
        adding::{CheckedServer, Detected, ProbeOptions},
        servers::Servers,
    },
    wiring::{clients, parse_json5, profile},
};

pub async fn save(servers: &Servers, name: &str, edit: &Edit) -> Result<(), Problem> {
    for warning in &servers.edit(name, edit).await? {
        output::warn(warning);
    }
    let (verb, place) =
        if matches!(edit, Edit::Remove) { ("Removed", "from") } else { ("Saved", "to") };
    output::print(&format!("{verb} {:?} {place} {}.", name.trim(), servers.config.location()))
}

pub async fn set(name: &str, text: &str, servers: &Servers) -> Result<(), Problem> {
    let invalid = |problem: Problem| problem.of_kind(ProblemKind::InvalidDefinition);
    let sources = match parse_json5(text) {
        Ok(document) => vec![Source::pasted(document)],
        Err(problem) => clients::parse_pasted(text)
            .ok()
            .filter(|found| !found.is_empty())
            .ok_or_else(|| invalid(problem.context("the definition")))?,
    };
    let Some(first) =
        sources.last().filter(|first| first.document.is_object() && !text.trim().is_empty())
    else {
        return Err(invalid(Problem::new(
            "the definition is not an object",
            r#"Write it as '{"command": "uvx", "args": ["some-server"]}'."#,
        )));
    };
    if let Some(entry) = first.is_a_definition().then_some(&first.document).or(first.own_entry()) {
        return save(servers, name, &Edit::Set(entry.clone())).await;
    }
    // Any other wrapper means that it was written for another client.
    let importer =
        clients::importer(Client::guess("", &first.document), servers.load().await?.variables);
    let Imported { entry, notes, .. } =
        only_one(importer.import(&sources), name, "the definition")?;
    for note in &notes {
        output::warn(&format!("{note}."));
    }
    save(servers, name, &Edit::Set(entry)).await
}

fn show_probe(server: &Server) -> (Progress, SlowStart) {
    warn_of_blocked_env(server);
    (Progress::new(1), SlowStart::watch(server))
}

pub async fn add(args: AddArgs, servers: &Servers) -> Result<(), Problem> {
    if args.scope.as_ref().is_some_and(|scope| scope != "user") {
        output::warn("--scope has no effect: a saved server is for all folders.");
    }
    let new = args.into_server()?;
    let name = &new.name.clone();
    let uses_oauth = new.entry["auth"] == "oauth";
    let way_out = "If it is only slow, add --connect-timeout SECONDS. --no-probe saves it anyway.";
    let options = ProbeOptions { way_out, is_on_page: false, on_start: show_probe };
    let CheckedServer { edit, detected, .. } = servers.check_new(new, options).await?;
    save(servers, name, &edit).await?;
    match detected {
        Detected::NothingToDetect => {}
        Detected::Spoken(transport) => output::print(&format!("It speaks {transport}."))?,
        Detected::Assumed(transport) => output::note(&format!(
            "Its transport is taken to be {transport}; {} checks that.",
            profile::applied_to(&format!("`{}`", command_for("doctor", name, "--probe")))
        )),
    }
    if uses_oauth {
        output::advise(&format!("Now run `{}`.", command_for("login", name, "")))?;
    }
    Ok(())
}

pub async fn configure(args: ConfigureArgs, servers: &Servers) -> Result<(), Problem> {
    let name = &args.name;
    let edit = Edit::Change(args.changes()?);
    if args.probe {
        let options = ProbeOptions {
            way_out: "Without --probe it is saved anyway.",
            is_on_page: false,
            on_start: show_probe,
        };
        servers.check_change(name, &edit, options).await?;
    }
    save(servers, name, &edit).await
}
