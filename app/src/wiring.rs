//! Joins use-cases to adapters. No other module of this crate imports an adapter.

use std::{path::Path, sync::Arc};

use clawmcp_adapters::{
    config::ConfigFile,
    demo::{DEMO_NOTICE, DemoDialer},
    gateway::WebSocketDialer,
    secrets,
    system::{Environment, LocalSystem},
};
pub use clawmcp_adapters::{log, mcp_server::serve_bridge_on_stdio};
use clawmcp_domain::{
    Problem,
    bridge::BridgeOptions,
    config::{Profile, SecretSource},
    gateway::ConnectionFlags,
};

use crate::usecase::bridge::Bridge;

pub struct Wiring {
    pub profile: Option<Profile>,
}

impl Wiring {
    pub fn bridge(
        &self,
        flags: ConnectionFlags,
        options: BridgeOptions,
    ) -> Result<Arc<Bridge>, Problem> {
        let environment = Environment::of_this_process(self.profile.as_ref())?;
        let config = Arc::new(ConfigFile::new(environment.clone()));
        let dialer = WebSocketDialer::new(flags, environment, config)?;
        Ok(Bridge::start(Arc::new(dialer), Arc::new(LocalSystem), options, None))
    }

    pub fn demo_bridge(&self, options: BridgeOptions) -> Arc<Bridge> {
        Bridge::start(Arc::new(DemoDialer), Arc::new(LocalSystem), options, Some(DEMO_NOTICE))
    }

    pub fn secret_file(&self, path: &Path) -> Result<SecretSource, Problem> {
        secrets::from_flag_file(path)
    }
}
