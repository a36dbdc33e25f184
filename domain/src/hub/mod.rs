//! Many servers as one.

mod catalog;
mod guard;
mod views;

use std::time::Duration;

pub use catalog::{Catalog, Offering, STATUS_TOOL};
pub use guard::ListenGuard;
use serde_json::Value;

use crate::server::{Server, Transport};

const DEFAULT_IDLE_LIMIT: Duration = Duration::from_secs(600);

/// How long a server may be idle, from the `mcp` section. Zero means for ever.
pub fn idle_limit(section: &Value) -> Option<Duration> {
    let configured = section["sessionIdleTtlMs"].as_f64().filter(|ms| *ms >= 0.0);
    Some(
        configured
            .map_or(DEFAULT_IDLE_LIMIT, |ms| Duration::from_millis(ms.ceil().min(1e12) as u64)),
    )
    .filter(|limit| !limit.is_zero())
}

/// Whether a saved server is `clawmcp hub`, as it is when OpenClaw's agent is given the hub.
pub fn is_a_hub(server: &Server) -> bool {
    let Transport::Stdio(launch) = &server.transport else { return false };
    let program = launch.command.rsplit(['/', '\\']).next().unwrap_or_default();
    program.trim_end_matches(".exe") == "clawmcp"
        && launch.args.iter().any(|arg| arg.expose() == "hub")
}
