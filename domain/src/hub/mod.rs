//! Many servers as one.

pub mod agent;
mod call_record;
mod catalog;
mod client;
mod confirm;
mod guard;
mod lists;
mod outbox;
mod policy;
mod prefixes;
mod relay;
mod request;
mod seen_tools;
mod status;
mod tokens;
mod views;

use crate::common::stored::Stored;
use std::time::Duration;

pub use call_record::{CallRecord, Outcome};
pub use catalog::{Catalog, STATUS_TOOL, ToolRoute};
pub use client::{Build, ClientProfile, Origin, SessionOptions, Sharing};
pub use confirm::ConfirmRule;
pub use guard::{ListenGuard, Principal};
pub use lists::{ListKind, RawLists, ServerLists};
pub use outbox::Outbox;
pub use policy::Grant;
pub use prefixes::Prefixes;
pub use relay::{Relay, ShutdownReason};
pub use request::{LogLevel, Reference, Request};
pub use seen_tools::SeenTools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use status::{
    ClientStatus, HubStatus, ServerFaults, ServerInUse, ServerState, SessionStatus,
    SupervisedServer,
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
    pub per_client: std::collections::BTreeSet<String>,
}

impl Stored for HubSettings {
    const VERSION: u64 = 1;
}

/// How long a server may be idle, from the `mcp` section. Zero means for ever.
pub fn idle_limit(section: &Value) -> Option<Duration> {
    let configured = section["sessionIdleTtlMs"].as_f64().filter(|ms| *ms >= 0.0);
    Some(
        configured
            .map_or(DEFAULT_IDLE_LIMIT, |ms| Duration::from_millis(ms.ceil().min(1e12) as u64)),
    )
    .filter(|limit| !limit.is_zero())
}
