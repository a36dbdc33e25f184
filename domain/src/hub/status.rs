//! What a running hub says of itself.

use serde::Deserialize;

use crate::Problem;

/// Every key may be absent, since the hub that answers may be of another version.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct HubStatus {
    pub version: String,
    pub pid: u32,
    pub clients: Vec<ClientStatus>,
    pub servers: Vec<ServerStatus>,
    /// Why it keeps its last good config.
    pub config_error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ClientStatus {
    pub name: String,
    pub folder: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ServerStatus {
    pub name: String,
    pub state: String,
    pub tools: usize,
    pub clients: usize,
    cause: Option<String>,
    remedy: Option<String>,
}

impl HubStatus {
    pub fn read(status: &serde_json::Value) -> Result<Self, Problem> {
        Self::deserialize(status).map_err(|_| {
            Problem::new(
                "the shared hub is of a version that this one cannot read",
                "Update clawmcp.",
            )
        })
    }
}

impl ServerStatus {
    pub fn problem(&self) -> Option<Problem> {
        Some(Problem::new(self.cause.clone()?, self.remedy.clone().unwrap_or_default()))
    }
}
