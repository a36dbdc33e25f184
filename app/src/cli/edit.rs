//! `add`, `set`, `configure`, `tools` and `unset`.

use clawmcp_domain::{
    Problem,
    server::{Edit, Server},
    settings::NewServer,
    text::command_for,
};

use super::{
    check::warn_of_blocked_env,
    edit_args::{AddArgs, ConfigureArgs},
    output::{self, Progress},
};
use crate::{
    usecase::{
        adding::{Detected, Trial},
        servers::Servers,
    },
    wiring::parse_json5,
};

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

fn show_probe(server: &Server) -> Progress {
    warn_of_blocked_env(server);
    Progress::new(1)
}

pub async fn add(args: AddArgs, servers: &Servers) -> Result<(), Problem> {
    let (name, entry) = (&args.name, args.entry()?);
    let uses_oauth = entry["auth"] == "oauth";
    let new = NewServer { name: name.clone(), entry, probe: !args.no_probe };
    let way_out = "If it is only slow, add --connect-timeout SECONDS. --no-probe saves it anyway.";
    let (edit, detected) = servers.vet_new(new, Trial { way_out, on_start: show_probe }).await?;
    save(servers, name, &edit).await?;
    match detected {
        Detected::NothingToDetect => {}
        Detected::Spoken(transport) => output::print(&format!("It speaks {transport}."))?,
        Detected::Assumed(transport) => output::note(&format!(
            "Its transport is taken to be {transport}; `{}` checks that.",
            command_for("doctor", name, "--probe")
        )),
    }
    if uses_oauth {
        output::print(&format!("Now run `{}`.", command_for("login", name, "")))?;
    }
    Ok(())
}

pub async fn configure(args: ConfigureArgs, servers: &Servers) -> Result<(), Problem> {
    let (name, edit) = (&args.name, Edit::Change(args.changes()));
    if args.probe {
        let trial = Trial { way_out: "Without --probe it is saved anyway.", on_start: show_probe };
        servers.vet_change(name, &edit, trial).await?;
    }
    save(servers, name, &edit).await
}
