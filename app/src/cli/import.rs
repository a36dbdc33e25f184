//! `import`.

use std::path::{Path, PathBuf};

use clap::Args;
use clawmcp_domain::{
    Problem, ProblemKind,
    clients::{
        Client, Imported, Merged, Skip, Source, Verb, only_one,
        table::{CLAUDE, CLIENTS},
    },
    common::text::{nearest, one_line},
    registry::RegistryError,
};

use super::{output, prompt};
use crate::wiring::{Wiring, clients};

#[derive(Args)]
pub struct ImportArgs {
    #[arg(value_name = "CLIENT|FILE", help = source_help())]
    source: Option<String>,
    /// The name for the one server in a file or a snippet
    #[arg(long = "name", value_name = "NAME", requires = "source")]
    new_name: Option<String>,
    /// Say what would be saved, and save nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace saved servers of the same name, and save the bridge or the hub too
    #[arg(long)]
    force: bool,
}

fn source_help() -> String {
    let clients = Vec::from_iter(CLIENTS.iter().map(|client| client.name)).join(", ");
    format!("{clients}, a file, or - for a snippet on stdin. Without it, show what there is")
}

fn read(client: Client, lists: &[PathBuf], wiring: &Wiring) -> Result<Vec<Source>, Problem> {
    let mut sources = Vec::new();
    for list in lists {
        sources.extend(clients::sources_in(list, &wiring.environment)?);
        sources.extend(clients::switches_of(client, list)?);
    }
    Ok(sources)
}

fn survey(wiring: &Wiring) -> Result<(), Problem> {
    let files = CLIENTS.iter().copied().flat_map(|client| {
        clients::find(client, &wiring.environment).into_iter().map(move |path| (client, path))
    });
    let row = |(client, path): (Client, PathBuf)| {
        let importer = clients::importer(client, Default::default());
        let names = read(client, std::slice::from_ref(&path), wiring).map(|sources| {
            let others = importer
                .other_folders(&sources)
                .into_iter()
                .map(|folder| format!("(some for {folder})"));
            importer
                .import(&sources)
                .into_iter()
                .map(|server| server.name)
                .chain(others)
                .collect::<Vec<_>>()
                .join(", ")
        });
        vec![
            client.name.to_owned(),
            path.display().to_string(),
            one_line(&names.unwrap_or_else(|problem| problem.to_string())),
        ]
    };
    match files.map(row).collect::<Vec<_>>() {
        rows if rows.is_empty() => output::advise(
            "No other client's list of servers was found. `clawmcp import FILE` reads one from anywhere.",
        ),
        rows => output::advise(&format!(
            "{}\n\nImport one with `clawmcp import CLIENT`.",
            output::table(&rows)
        )),
    }
}

/// Whose form the servers are in, and what holds them.
async fn sources(
    source: &str,
    new_name: Option<&str>,
    wiring: &Wiring,
) -> Result<(Client, Vec<Source>), Problem> {
    let path = Path::new(source);
    let found = match Client::named(source) {
        Some(_) if new_name.is_some() => {
            return Err(Problem::new("--name is for a file or a snippet", "Leave it out.")
                .of_kind(ProblemKind::Usage));
        }
        Some(client) => {
            return Ok((
                client,
                read(client, &clients::find(client, &wiring.environment), wiring)?,
            ));
        }
        None if source == "-" => {
            prompt::if_terminal(
                "Paste the snippet, and end it with Ctrl-D, or on Windows Ctrl-Z and Enter.",
            );
            clients::parse_pasted(&prompt::read_stdin().await?)
                .map_err(|problem| problem.context("the snippet"))?
        }
        None if let Some(near) = nearest(source, CLIENTS.iter().map(|client| client.name))
            .filter(|_| !path.exists()) =>
        {
            return Err(Problem::new(
                format!("{source} is neither a client nor a file"),
                format!("Did you mean {near}?"),
            ));
        }
        None => clients::sources_in(path, &wiring.environment)?,
    };
    let client = found.last().map_or(CLAUDE, |first| clients::client_of(path, first));
    let mut sources =
        found.into_iter().map(|one| one.named(new_name)).collect::<Result<Vec<_>, _>>()?;
    if source != "-" {
        sources.extend(clients::switches_of(client, path)?);
    }
    Ok((client, sources))
}

pub async fn import(args: ImportArgs, wiring: &Wiring) -> Result<(), Problem> {
    let Some(source) = &args.source else { return survey(wiring) };
    let servers = wiring.servers();
    let (client, sources) = sources(source, args.new_name.as_deref(), wiring).await?;
    let importer = clients::importer(client, servers.load().await?.variables);
    let mut found = importer.import(&sources);
    let folders = importer.other_folders(&sources);
    let source = if source == "-" { "the snippet" } else { source };
    if found.is_empty() {
        return Err(RegistryError::NothingToImport { source: source.into(), folders }.into());
    }
    if let Some(name) = &args.new_name {
        found = vec![only_one(found, name, source)?];
    }
    let (outcomes, warnings) = servers.import(&found, args.force, args.dry_run).await?;
    let lines = found
        .iter()
        .zip(outcomes)
        .map(|(server, outcome)| described(server, outcome, args.dry_run));
    let others = folders.iter().map(|folder| {
        format!("There are more servers for {folder}. Run this there to import them.")
    });
    output::print_data(&lines.chain(warnings).chain(others).collect::<Vec<_>>().join("\n"))
}

fn described(Imported { name, notes, .. }: &Imported, outcome: Merged, is_dry: bool) -> String {
    let reason = match outcome {
        Ok(warnings) => {
            let verb = if is_dry { "Would import" } else { "Imported" };
            return notes.iter().chain(&warnings).fold(format!("{verb} {name}."), |text, note| format!("{text}\n  {note}"));
        }
        Err(Skip::NoLaunch) => "it has neither a command nor a url".to_owned(),
        Err(Skip::SavedAlready) => "it is saved already".to_owned(),
        Err(Skip::NameTaken) => "another server has that name; --force replaces it".to_owned(),
        Err(Skip::LeadsBack(Verb::Hub)) => "it is clawmcp's own hub, which would offer each server twice; --force saves it anyway".to_owned(),
        Err(Skip::LeadsBack(_)) => {
            "it is the bridge to OpenClaw, which would let OpenClaw's agent read every chat and answer its own approvals; --force saves it anyway".to_owned()
        }
        Err(Skip::Refused(problem)) => problem.cause().to_owned(),
    };
    format!("Skipped {name}: {reason}.")
}
