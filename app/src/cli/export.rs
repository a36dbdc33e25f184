//! `export`.

use clap::Args;
use clawmcp_domain::{
    Problem,
    config::LOCATION_VARIABLES,
    exchange::{Client, Exporter, Launcher},
};
use serde_json::Map;

use super::output;
use crate::wiring::{Wiring, client_files};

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
