//! `import` and `export`.

use std::path::{Path, PathBuf};

use clap::Args;
use clawmcp_domain::{
    Problem,
    config::LOCATION_VARIABLES,
    exchange::{self, Client, Exporter, Imported, Launcher},
    server::{Edit, Registry},
    text::{nearest, one_line},
};
use serde_json::Map;

use super::output;
use crate::wiring::{Wiring, client_files};

#[derive(Args)]
pub struct ImportArgs {
    /// claude, claude-desktop, codex, cursor, gemini, mcporter, vscode, or a file. Without it, show what there is
    #[arg(value_name = "CLIENT|FILE")]
    source: Option<String>,
    /// Say what would be saved, and save nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace saved servers of the same name
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    /// The client to write for
    #[arg(value_parser = ["claude", "codex", "cursor", "gemini", "vscode"], ignore_case = true)]
    client: String,
    /// Print only the entry for the hub
    #[arg(long)]
    hub: bool,
    /// Print only the entry for the bridge
    #[arg(long)]
    bridge: bool,
    /// Print secrets that are written in the file. Otherwise such a server goes through the hub
    #[arg(long)]
    reveal: bool,
    /// The OpenClaw agent to match against codex.agents
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

fn read(client: Option<Client>, paths: &[PathBuf]) -> Result<Vec<Imported>, Problem> {
    let documents: Vec<_> =
        paths.iter().map(|path| client_files::read(path)).collect::<Result<_, _>>()?;
    let Some((path, first)) = paths.first().zip(documents.first()) else { return Ok(Vec::new()) };
    let client = client.unwrap_or_else(|| Client::guess(&path.to_string_lossy(), first));
    let project = std::env::current_dir().unwrap_or_default();
    Ok(exchange::import(client, &documents, &project.to_string_lossy()))
}

fn survey(wiring: &Wiring) -> Result<(), Problem> {
    let files = Client::ALL.into_iter().flat_map(|client| {
        client_files::find(client, &wiring.environment).into_iter().map(move |path| (client, path))
    });
    let row = |(client, path): (Client, PathBuf)| {
        let names = read(Some(client), std::slice::from_ref(&path)).map(|servers| {
            servers.into_iter().map(|server| server.name).collect::<Vec<_>>().join(", ")
        });
        vec![
            client.name().to_owned(),
            path.display().to_string(),
            one_line(&names.unwrap_or_else(|problem| problem.to_string())),
        ]
    };
    match files.map(row).collect::<Vec<_>>() {
        rows if rows.is_empty() => output::print(
            "No other client's list of servers was found. `clawmcp import FILE` reads one from anywhere.",
        ),
        rows => output::print(&format!(
            "{}\n\nImport one with `clawmcp import CLIENT`.",
            output::table(&rows)
        )),
    }
}

pub async fn import(args: ImportArgs, wiring: &Wiring) -> Result<(), Problem> {
    let Some(source) = &args.source else { return survey(wiring) };
    let client = Client::named(source);
    if let Some(near) = nearest(source, Client::ALL.map(Client::name))
        .filter(|_| client.is_none() && !Path::new(source).exists())
    {
        return Err(Problem::new(
            format!("{source} is neither a client nor a file"),
            format!("Did you mean {near}?"),
        ));
    }
    let paths = client
        .map_or(vec![source.into()], |client| client_files::find(client, &wiring.environment));
    let found = read(client, &paths)?;
    if found.is_empty() {
        return Err(Problem::new(
            format!("no MCP servers were found in {source}"),
            "`clawmcp import` alone shows what there is.",
        ));
    }
    let servers = wiring.servers();
    let merge = |registry: &mut Registry| {
        Ok(found.iter().map(|server| merge_one(registry, server, &args)).collect())
    };
    let report =
        if args.dry_run { merge(&mut servers.load().await?) } else { servers.update(merge).await }?;
    output::print_data(&report.join("\n"))
}

fn merge_one(
    registry: &mut Registry,
    Imported { name, entry, notes }: &Imported,
    args: &ImportArgs,
) -> String {
    let saved = registry.find(name).ok().map(|(_, saved)| saved == entry);
    let outcome = match saved {
        _ if entry.get("command").or(entry.get("url")).is_none() => {
            Err("it has neither a command nor a url".to_owned())
        }
        Some(true) => Err("it is saved already".to_owned()),
        Some(false) if !args.force => {
            Err("another server has that name; --force replaces it".to_owned())
        }
        _ => registry
            .edit(name, &Edit::Set(entry.clone()))
            .map_err(|problem| problem.cause().to_owned()),
    };
    match outcome {
        Ok(warnings) => {
            let verb = if args.dry_run { "Would import" } else { "Imported" };
            notes
                .iter()
                .chain(&warnings)
                .fold(format!("{verb} {name}."), |text, note| format!("{text}\n  {note}"))
        }
        Err(reason) => format!("Skipped {name}: {reason}."),
    }
}

pub async fn export(args: ExportArgs, wiring: &Wiring) -> Result<(), Problem> {
    let client = Client::named(&args.client).unwrap_or(Client::Claude);
    let environment = &wiring.environment;
    let launcher = Launcher {
        // Desktop clients do not have a shell's PATH.
        program: std::env::current_exe()
            .map_or("clawmcp".into(), |path| path.display().to_string()),
        global_args: environment
            .locations
            .profile
            .iter()
            .flat_map(|name| ["--profile".to_owned(), name.clone()])
            .collect(),
        location_variables: LOCATION_VARIABLES
            .into_iter()
            .filter(|name| environment.process.get(name).is_some())
            .map(str::to_owned)
            .collect(),
    };
    let exporter = Exporter { client, launcher, reveal: args.reveal, agent: args.agent };
    let mut entries = Map::new();
    if args.bridge {
        entries.insert("openclaw".into(), exporter.own_entry(&["serve"], &[]));
    }
    if args.hub {
        let needed = wiring.servers().load().await?.variables_in_use();
        entries.insert("clawmcp".into(), exporter.own_entry(&["hub", "--shared"], &needed));
    }
    if entries.is_empty() {
        let (servers, notes) = exporter.servers(&wiring.servers().load().await?);
        notes.iter().for_each(|note| output::note(note));
        entries = servers;
    }
    output::print_data(&client_files::render(client, &exporter.document(entries))?)
}
