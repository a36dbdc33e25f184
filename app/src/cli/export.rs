//! `export`.

use clap::Args;
use clawmcp_domain::{
    Problem,
    clients::{Client, Exporter, Launcher},
    openclaw::config::LOCATION_VARIABLES,
};
use serde_json::Map;

use super::{client_names::client_parser, output};
use crate::wiring::{
    Wiring,
    clients::{self, Program},
    profile,
};

#[derive(Args)]
pub struct ExportArgs {
    /// The client to write for
    #[arg(value_parser = client_parser(|client| client.is_exported), ignore_case = true)]
    client: Client,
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

pub async fn export(args: ExportArgs, wiring: &Wiring) -> Result<(), Problem> {
    let client = args.client;
    let environment = &wiring.environment;
    let program = Program::find(environment)?;
    let command = program.lasting.display().to_string();
    let launcher = Launcher {
        // Desktop clients do not have a shell's PATH.
        program: command.clone(),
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
        for note in &notes {
            output::note(&profile::applied_to(note));
        }
        entries = servers;
    }
    if entries.values().any(|entry| entry["command"] == command) && program.needs_copying() {
        program.copy()?;
        output::note(&format!("clawmcp is running from a cache, so it was copied to {command}"));
    }
    output::print_data(&clients::render(client, &exporter.document(entries))?)
}
