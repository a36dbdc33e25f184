//! The registry's settings for MCP Apps.

use super::Registry;
use crate::mcp::apps::SandboxSettings;

impl Registry {
    pub fn hosts_apps(&self) -> bool {
        self.section["apps"]["enabled"] == true
    }

    /// Nothing if Apps are off.
    pub fn sandbox(&self) -> Option<SandboxSettings> {
        let apps = self.variables.expand_all(&self.section["apps"], &mut Vec::new());
        self.hosts_apps().then(|| SandboxSettings {
            port: apps["sandboxPort"].as_u64().and_then(|port| port.try_into().ok()),
            origin: apps["sandboxOrigin"].as_str().map(str::to_owned),
        })
    }
}
