//! Many servers as one.

pub mod agent;
mod call_record;
mod catalog;
mod client;
mod confirm;
mod grant;
mod instructions;
mod listen_guard;
mod lists;
mod outbox;
mod owner_form;
mod placement;
mod prefixes;
mod relay;
mod request;
mod seen_tools;
mod status;
mod tokens;
mod views;

use std::{collections::BTreeSet, time::Duration};

use crate::{common::stored::Stored, registry::Renamed};

pub use call_record::{CallRecord, Outcome};
pub use catalog::{Catalog, STATUS_TOOL, ToolRoute};
pub use client::{Build, ClientProfile, Origin, SessionOptions, Sharing};
pub use confirm::ConfirmRule;
pub use grant::Grant;
pub use instructions::{Instructions, MAX_INSTRUCTION_BYTES};
pub use listen_guard::{ListenGuard, Principal};
pub use lists::{ListKind, ProbedTools, RawLists, ServerLists};
pub use outbox::Outbox;
pub use owner_form::{Field, OwnerForm, Reading};
pub use placement::{Mark, Placement, Seat, folder_as_roots};
pub use prefixes::Prefixes;
pub use relay::{Relay, ShutdownReason};
pub use request::{LogLevel, Reference, Request};
pub use seen_tools::{SeenTools, ToolChange};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use status::{
    ClientStatus, HubStatus, PublishedStatus, ServerFaults, ServerInUse, ServerState,
    SessionStatus, SupervisedServer,
};
pub use tokens::{Token, Tokens};

/// The experimental capability by which a hub knows another. It holds that hub's `id`.
pub const HUB_MARKER: &str = "clawmcp/hub";
/// The id that a hub gives when another hub has started it.
pub const NESTED_HUB_ID: &str = "nested";
const DEFAULT_IDLE_LIMIT: Duration = Duration::from_secs(600);

/// The hub's settings that OpenClaw's config file has no key for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HubSettings {
    /// Servers of which each client gets its own copy.
    pub per_client: BTreeSet<String>,
    /// Servers of which one copy serves every folder.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub shared: BTreeSet<String>,
}

impl HubSettings {
    pub fn mark_of(&self, server: &str) -> Mark {
        if self.per_client.contains(server) {
            Mark::PerClient
        } else if self.shared.contains(server) {
            Mark::Shared
        } else {
            Mark::None
        }
    }

    pub fn set_mark(&mut self, server: &str, mark: Mark) {
        self.per_client.remove(server);
        self.shared.remove(server);
        match mark {
            Mark::PerClient => _ = self.per_client.insert(server.to_owned()),
            Mark::Shared => _ = self.shared.insert(server.to_owned()),
            Mark::None => {}
        }
    }

    /// Keeps each mark with its own server, through one change of the registry. `vacated` is as for `Tokens::follow`.
    /// `per-client` stays with its name, since it cannot harm another server, and its loss could.
    pub fn follow(&mut self, vacated: &[&str], renames: &[Renamed]) {
        let before = self.clone();
        self.shared.retain(|server| !vacated.contains(&server.as_str()));
        for Renamed { from, to } in renames {
            self.set_mark(from, Mark::None);
            self.set_mark(to, before.mark_of(from));
        }
    }

    pub fn marked(&self, mark: Mark) -> Vec<String> {
        self.per_client
            .union(&self.shared)
            .filter(|server| self.mark_of(server) == mark)
            .cloned()
            .collect()
    }
}

/// The servers whose dead login the owner has been told of.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportedLogins {
    pub servers: BTreeSet<String>,
}

impl Stored for ReportedLogins {
    const VERSION: u64 = 1;
}

impl Stored for HubSettings {
    const VERSION: u64 = 1;
}

/// When a server that nobody calls is stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IdleLimit {
    pub after: Duration,
    /// It stays while a client that has called it is connected, since it may hold that client's state.
    pub waits_for_callers: bool,
}

/// From the `mcp` section. A limit that the user set holds for every server, and zero means none.
pub fn idle_limit(section: &Value) -> Option<IdleLimit> {
    let Some(ms) = section["sessionIdleTtlMs"].as_f64().filter(|ms| *ms >= 0.0) else {
        return Some(IdleLimit { after: DEFAULT_IDLE_LIMIT, waits_for_callers: true });
    };
    let after = Duration::from_millis(ms.ceil().min(1e12) as u64);
    if after.is_zero() { None } else { Some(IdleLimit { after, waits_for_callers: false }) }
}
