//! `hub` and `reload`.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use clawmcp_domain::Problem;

use super::output;
use crate::wiring::{self, HttpListener, RunningHub, Wiring, log};

/// After this, servers that have not ended are killed.
pub const SHUTDOWN_LIMIT: Duration = Duration::from_millis(450);

#[derive(Args)]
pub struct HubArgs {
    /// Offer only this server; repeat it for more
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    server: Vec<String>,
    #[command(flatten)]
    listen: ListenArgs,
    /// Log each step to stderr
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Args)]
pub struct ListenArgs {
    /// Serve streamable HTTP at /mcp in place of stdio: PORT for loopback, or HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The bearer token's file, made if it is not there [default: clawmcp/listen-token in the state folder]
    #[arg(long, value_name = "FILE", requires = "listen")]
    listen_token_file: Option<PathBuf>,
    /// A host name that clients or a proxy reach it by; repeat it for more
    #[arg(long, value_name = "NAME", requires = "listen")]
    listen_host: Vec<String>,
}

impl ListenArgs {
    pub async fn bind(self, wiring: &Wiring) -> Result<Option<HttpListener>, Problem> {
        let Some(address) = self.listen else { return Ok(None) };
        let token_file = self
            .listen_token_file
            .unwrap_or_else(|| wiring.environment.locations.own_dir().join("listen-token"));
        let listener = HttpListener::bind(&address, &token_file, self.listen_host).await?;
        output::note(&format!(
            "Listening on http://{}/mcp with the token in {}",
            listener.address,
            token_file.display()
        ));
        Ok(Some(listener))
    }
}

pub async fn hub(args: HubArgs, wiring: &Wiring) -> Result<(), Problem> {
    log::start(args.verbose);
    let hub = wiring.hub(args.server).await?;
    let running = RunningHub::announce(&wiring.environment.locations.hubs_dir())?;
    let listener = args.listen.bind(wiring).await?;
    let outcome = tokio::select! {
        outcome = wiring::serve_hub(hub.clone(), listener) => outcome,
        () = hub.follow_config(&running) => Ok(()),
    };
    let _ = tokio::time::timeout(SHUTDOWN_LIMIT, hub.shut_down()).await;
    outcome
}

pub async fn reload(wiring: &Wiring) -> Result<(), Problem> {
    let outcomes = wiring::reload_all(&wiring.environment.locations.hubs_dir()).await;
    let count = outcomes.iter().filter(|outcome| outcome.is_ok()).count();
    output::print(&format!("Reloaded {count} running hub{}.", if count == 1 { "" } else { "s" }))?;
    outcomes.into_iter().collect()
}
