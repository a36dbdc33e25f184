//! Works out what the clients' entries for clawmcp should be, and how they reach the Gateway.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    clients::setup::{self, Wanted},
    openclaw::{config::network_variables, gateway::ConnectionFlags},
};
use clawmcp_ports::driven::{config_store::ConfigStore, gateway::Dialer, own_program::OwnProgram};

use super::{ThisProcess, files::ClientFiles};
use crate::usecase::{
    bridge::Running,
    registry::{RegistryPorts, SavedServers},
};

/// Reads an entry's flags as `serve` itself would, which only the command line knows how to do.
pub trait EntryBridges: Send + Sync {
    /// Fails over flags that can never work, without connecting.
    fn dialer(&self, flags: &[String]) -> Result<Arc<dyn Dialer>, Problem>;

    fn connection(&self, flags: &[String]) -> Result<ConnectionFlags, Problem>;

    fn start(&self, flags: &[String], watches_approvals: bool) -> Result<Running, Problem>;
}

/// What the user has asked `setup` for.
#[derive(Default)]
pub struct Choice {
    pub connection_flags: Vec<String>,
    pub has_hub: bool,
    pub has_hooks: bool,
}

pub struct Entries {
    pub wanted: Wanted,
    /// The flags by which they reach the Gateway, with their variables expanded.
    pub flags: Vec<String>,
    /// The Gateway that a flag or a variable names.
    pub url: Option<String>,
}

pub struct EntryReader {
    files: ClientFiles,
    config: Arc<dyn ConfigStore>,
    saved: SavedServers,
    program: Arc<dyn OwnProgram>,
    process: ThisProcess,
}

impl EntryReader {
    pub fn new(
        ports: &RegistryPorts,
        files: ClientFiles,
        program: Arc<dyn OwnProgram>,
        process: ThisProcess,
    ) -> Self {
        Self {
            files,
            config: ports.config.clone(),
            saved: SavedServers::new(ports),
            program,
            process,
        }
    }

    /// An entry that exists supplies whatever the user has not chosen.
    pub async fn read(&self, choice: Choice) -> Result<Entries, Problem> {
        let process = &self.process;
        // The checklist reports a config that cannot be read.
        let config = self.config.load(&["gateway"]).await.unwrap_or_default();
        let mut wanted = Wanted {
            profile: process.profile.clone(),
            locations: process.location_variables.clone(),
            gateway_variables: setup::gateway_variables(&config["gateway"], &process.variables),
            network_variables: network_variables(&process.variables),
            connection: choice.connection_flags,
            has_hooks: choice.has_hooks,
            ..Wanted::new(process.os, self.program.lasting_path())
        };
        if choice.has_hub {
            wanted.hub_variables = Some(self.saved.load().await?.variables_in_use());
        }
        let existing = self.files.existing_bridge(&wanted).map(|own| own.invocation);
        let mut flags = Vec::new();
        for word in wanted.join_existing(existing) {
            flags.push(process.variables.expand(&word.replace("${env:", "${")).text);
        }
        let mut url = process.variables.get("OPENCLAW_GATEWAY_URL").map(str::to_owned);
        if let Some([_, value]) = flags.chunks(2).find(|pair| pair[0] == "--url") {
            url = Some(value.clone());
        }
        Ok(Entries { wanted, flags, url })
    }
}
