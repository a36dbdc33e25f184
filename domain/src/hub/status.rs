//! What a running hub says of itself. `hub status`, the settings page and the `hub_status` tool all read these.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Problem, common::stored::Stored};

/// Every key may be absent, since the hub that answers may be of another version.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HubStatus {
    pub running: bool,
    pub pid: u32,
    pub version: String,
    /// Where it listens, if it serves HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    pub clients: Vec<ClientStatus>,
    pub servers: Vec<ServerInUse>,
    /// Why it keeps its last good config.
    pub config_error: Option<String>,
}

/// The file in which a listening hub keeps its status.
#[derive(Serialize, Deserialize)]
pub struct PublishedStatus {
    pub status: HubStatus,
}

impl HubStatus {
    pub fn running_calls(&self) -> usize {
        self.servers.iter().map(|server| server.calls).sum()
    }
}

impl Stored for PublishedStatus {
    const VERSION: u64 = 1;
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientStatus {
    pub name: String,
    pub folder: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerInUse {
    #[serde(flatten)]
    pub server: SupervisedServer,
    pub clients: usize,
    /// The requests that are under way.
    pub calls: usize,
    /// Where this copy runs, if it is a process.
    pub folder: Option<String>,
}

/// What the `hub_status` tool tells one client.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SessionStatus {
    pub servers: Vec<SupervisedServer>,
    pub config_error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// By prefix, those that the handshake did not have in full.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub instructions: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SupervisedServer {
    pub name: String,
    pub state: ServerState,
    pub tools: usize,
    /// A client whose grant limits its tools is not told these.
    #[serde(flatten)]
    pub faults: Option<ServerFaults>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerFaults {
    pub cause: Option<String>,
    pub remedy: Option<String>,
    /// The tools that were repaired or left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerState {
    Starting,
    Ready,
    Idle,
    Restarting,
    /// It runs, but its latest calls have all timed out.
    Failing,
    Failed,
    Skipped,
    /// It has been replaced or removed, and runs until its calls have ended.
    Finishing,
    /// A hub of a later version may have more states.
    #[default]
    #[serde(other)]
    Unknown,
}

impl ServerState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Ready => "ready",
            Self::Idle => "idle",
            Self::Restarting => "restarting",
            Self::Failing => "failing",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Finishing => "finishing",
            Self::Unknown => "unknown",
        }
    }
}

impl SupervisedServer {
    pub fn problem(&self) -> Option<Problem> {
        let faults = self.faults.as_ref()?;
        Some(Problem::new(faults.cause.clone()?, faults.remedy.clone().unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_status_of_another_version_is_read_as_far_as_it_is_known() {
        let server =
            json!({"name": "a", "state": "dozing", "cause": "it fell", "clients": 2, "new": 1});
        let status = HubStatus::deserialize(json!({"servers": [server]})).unwrap();
        let ServerInUse { server, clients, .. } = &status.servers[0];
        assert_eq!((server.state, *clients), (ServerState::Unknown, 2));
        assert_eq!(server.problem().unwrap().cause(), "it fell");
    }
}
