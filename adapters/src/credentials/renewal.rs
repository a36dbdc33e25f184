//! Has OpenClaw renew an auth profile. Only it knows each provider's flow, and it runs that when it
//! connects to a server that uses the profile.

use std::{collections::BTreeMap, process::Stdio, time::Duration};

use clawmcp_domain::openclaw::config::Locations;
use tokio::{
    process::Command,
    sync::Mutex,
    time::{Instant, timeout},
};

/// `openclaw` may be a wrapper around clawmcp, which must not start it again.
const MARKER: &str = "CLAWMCP_RENEWING";
const LIMIT: Duration = Duration::from_secs(60);
/// It takes seconds, and a hub keeps trying a server that fails.
const LEAST_BETWEEN_RUNS: Duration = Duration::from_secs(600);

static LAST_RUNS: Mutex<BTreeMap<String, Instant>> = Mutex::const_new(BTreeMap::new());

pub async fn run(locations: &Locations, server: &str) {
    let mut last_runs = LAST_RUNS.lock().await;
    last_runs.retain(|_, time| time.elapsed() < LEAST_BETWEEN_RUNS);
    let is_due = std::env::var_os(MARKER).is_none() && !last_runs.contains_key(server);
    let Some(program) = is_due.then(|| which::which("openclaw").ok()).flatten() else { return };
    last_runs.insert(server.to_owned(), Instant::now());
    let mut command = Command::new(program);
    command.args(["mcp", "probe", "--", server]).env(MARKER, "1");
    command
        .env("OPENCLAW_STATE_DIR", &locations.state_dir)
        .env("OPENCLAW_CONFIG_PATH", &locations.config_file);
    // It is not ended with its caller, since it may hold the only copy of a new refresh token.
    if let Ok(mut child) =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        && timeout(LIMIT, child.wait()).await.is_err()
    {
        let _ = child.kill().await;
    }
}
