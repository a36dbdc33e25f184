//! Writes the saved servers, the bridge or the hub in another client's form.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    clients::{Client, Exporter, Launcher},
    openclaw::config::network_variables,
};
use clawmcp_ports::driven::{client_lists::ClientLists, own_program::OwnProgram};
use serde_json::Map;

use super::ThisProcess;
use crate::usecase::registry::SavedServers;

pub struct Export {
    lists: Arc<dyn ClientLists>,
    saved: SavedServers,
    program: Arc<dyn OwnProgram>,
    process: ThisProcess,
}

/// With neither the bridge nor the hub, it is for the saved servers.
pub struct ExportRequest {
    pub client: Client,
    pub has_bridge: bool,
    pub has_hub: bool,
    pub reveals_secrets: bool,
    /// The OpenClaw agent to match against `codex.agents`.
    pub agent: Option<String>,
}

pub struct Exported {
    pub text: String,
    pub notes: Vec<String>,
}

impl Export {
    pub fn new(
        lists: Arc<dyn ClientLists>,
        saved: SavedServers,
        program: Arc<dyn OwnProgram>,
        process: ThisProcess,
    ) -> Self {
        Self { lists, saved, program, process }
    }

    fn launcher(&self) -> Launcher {
        let mut global_args = Vec::new();
        if let Some(profile) = &self.process.profile {
            global_args = vec!["--profile".to_owned(), profile.clone()];
        }
        let names = self.process.location_variables.iter().map(|(name, _)| name.clone());
        // The whole path is given, since desktop clients do not have a shell's PATH.
        Launcher {
            program: self.program.lasting_path(),
            global_args,
            location_variables: names.collect(),
            network_variables: network_variables(&self.process.variables),
        }
    }

    pub async fn export(&self, request: ExportRequest) -> Result<Exported, Problem> {
        let client = request.client;
        let exporter = Exporter {
            client,
            launcher: self.launcher(),
            reveal: request.reveals_secrets,
            agent: request.agent,
        };
        let mut entries = Map::new();
        let mut notes = Vec::new();
        if request.has_bridge {
            entries.insert("openclaw".into(), exporter.own_entry(&["serve"], &[]));
        }
        if request.has_hub {
            let needed = self.saved.load().await?.variables_in_use();
            entries.insert("clawmcp".into(), exporter.own_entry(&["hub", "--shared"], &needed));
        }
        if entries.is_empty() {
            (entries, notes) = exporter.servers(&self.saved.load().await?);
        }
        let program = self.program.lasting_path();
        if entries.values().any(|entry| entry["command"] == program) && self.program.needs_copying()
        {
            self.program.copy()?;
            notes.push(format!("clawmcp is running from a cache, so it was copied to {program}"));
        }
        Ok(Exported { text: self.lists.render(client, &exporter.document(entries))?, notes })
    }
}
