//! `hub` and `reload`.

mod admin;
mod log;
mod tokens;

use std::{path::PathBuf, time::Duration};

use clap::{Args, Subcommand};
use clawmcp_domain::{
    Millis, Problem,
    hub::{ConfirmRule, SessionOptions, Sharing},
    owner::MAX_QUESTION_LIFETIME_MS,
};

use super::{output, owner::duration};
use crate::{
    usecase::hub::Hub,
    wiring::{self, Front, HttpListener, HubCommand, RunningHub, Wiring},
};

const MAX_LINGER_MS: Millis = 30 * 24 * 60 * 60 * 1_000;
/// After this, servers that have not ended are killed.
pub const SHUTDOWN_LIMIT: Duration = Duration::from_millis(450);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct HubArgs {
    #[command(subcommand)]
    task: Option<Task>,
    /// Use one background hub for all of this profile's clients, and start it if need be
    #[arg(long, conflicts_with = "listen")]
    shared: bool,
    /// How long a background hub that this starts outlives its last client
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    linger: Millis,
    /// Be the background hub. `--shared` passes this
    #[arg(long, hide = true, conflicts_with_all = ["shared", "listen"])]
    background: bool,
    /// Offer only this server; repeat it for more
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    server: Vec<String>,
    /// Start every server at once, and not on its first call
    #[arg(long)]
    eager: bool,
    /// Hold calls of tools that match until the owner allows them from the chat; repeat it, or use commas, for more
    #[arg(long, value_name = "GLOB")]
    confirm: Vec<String>,
    /// The same for every tool that is not marked as read-only or as not destructive
    #[arg(long)]
    confirm_destructive: bool,
    /// How long a call is held. No answer is a refusal
    #[arg(long, value_name = "DURATION", default_value = "4m", value_parser = duration)]
    confirm_timeout: Millis,
    /// Put each call's arguments in the record, with secrets masked
    #[arg(long)]
    log_arguments: bool,
    #[command(flatten)]
    listen: ListenArgs,
    /// Log each step to stderr
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Show the background hub's clients and servers
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End the background hub and its servers
    Stop,
    /// Print the record of calls
    Log(log::LogArgs),
    /// Give each client of a listening hub a token of its own
    #[command(subcommand)]
    Token(tokens::TokenCommand),
    /// Give each client its own copy of a server that depends on the client's folder, roots or environment
    PerClient {
        /// The server; without it, those that are marked are listed
        name: Option<String>,
        /// Share it again
        #[arg(long, requires = "name")]
        off: bool,
    },
    /// Give OpenClaw's own agent its servers through the background hub
    Openclaw {
        /// Take that back
        #[arg(long)]
        undo: bool,
    },
}

impl HubArgs {
    pub fn wants_json(&self) -> bool {
        use tokens::TokenCommand::List;
        matches!(
            self.task,
            Some(
                Task::Status { json: true }
                    | Task::Log(log::LogArgs { json: true, .. })
                    | Task::Token(List { json: true })
            )
        )
    }

    pub fn runs_until_stopped(&self) -> bool {
        matches!(self.task, None | Some(Task::Log(log::LogArgs { follow: true, .. })))
    }

    async fn options(&self, wiring: &Wiring) -> Result<SessionOptions, Problem> {
        if !(1..=MAX_QUESTION_LIFETIME_MS).contains(&self.confirm_timeout) {
            return Err(Problem::new(
                "--confirm-timeout is out of range",
                "Give one of at most 24 hours.",
            ));
        }
        let registry = wiring.servers().load().await?;
        let mut servers = Vec::new();
        // OpenClaw's agent names every server, and must not lose them all when one is removed.
        let is_lenient = self.shared && self.server.iter().any(|name| registry.get(name).is_some());
        for name in &self.server {
            match registry.find(name) {
                Err(problem) if !is_lenient => return Err(problem),
                found => servers.push(found.map_or(name.as_str(), |(saved, _)| saved).to_owned()),
            }
        }
        let confirm = ConfirmRule {
            globs: self.confirm.clone(),
            is_for_destructive: self.confirm_destructive,
            timeout_ms: self.confirm_timeout,
        };
        if confirm.has_blank_glob() {
            return Err(Problem::new(
                "--confirm is blank, and would hold no call",
                "Give a tool's name or a glob.",
            ));
        }
        if !confirm.globs.is_empty() {
            let mut prefixes = wiring.servers().documents.prefixes().load()?;
            prefixes.assign(&registry);
            let names =
                Vec::from_iter(registry.entries().flat_map(|(name, _)| [name, prefixes.of(name)]));
            for warning in confirm.unknown_servers(&names) {
                output::warn(&warning);
            }
        }
        Ok(SessionOptions {
            servers,
            is_eager: self.eager,
            confirm,
            records_arguments: self.log_arguments,
            origin: self.shared.then(|| wiring.environment.origin()),
        })
    }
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
        let token_file =
            self.listen_token_file.unwrap_or_else(|| wiring.environment.state().listen_token());
        let listener = HttpListener::bind(&address, &token_file, self.listen_host).await?;
        output::note(&format!(
            "Listening on http://{}/mcp with the token in {}",
            listener.address,
            token_file.display()
        ));
        Ok(Some(listener))
    }
}

pub async fn hub(mut args: HubArgs, wiring: &Wiring) -> Result<(), Problem> {
    match args.task.take() {
        None => serve(args, wiring).await,
        Some(Task::Status { json }) => admin::status(json, wiring).await,
        Some(Task::Stop) => admin::stop(wiring).await,
        Some(Task::Log(args)) => log::log(args, wiring).await,
        Some(Task::Token(command)) => tokens::token(command, wiring).await,
        Some(Task::PerClient { name, off }) => {
            admin::per_client(name.as_deref(), off, wiring).await
        }
        Some(Task::Openclaw { undo }) => admin::openclaw(undo, wiring).await,
    }
}

async fn serve(args: HubArgs, wiring: &Wiring) -> Result<(), Problem> {
    wiring::log::start(args.verbose);
    if wiring.is_inside_hub() {
        return wiring::serve_nested_hub().await;
    }
    let linger = args.linger.min(MAX_LINGER_MS);
    if args.background {
        let hub = wiring.hub(Sharing::Background).await?;
        let Some(mut background) = wiring.shared_hub().claim().await? else { return Ok(()) };
        return run(&hub, wiring, background.serve(hub.clone(), Duration::from_millis(linger)))
            .await;
    }
    let options = args.options(wiring).await?;
    if args.shared {
        let servers = wiring.servers();
        let check =
            async || servers.load().await.and(servers.documents.settings().load()).map(drop);
        return Front::new(wiring.shared_hub(), options, background_command(linger, wiring))
            .serve(check)
            .await;
    }
    let sharing = if args.listen.listen.is_some() { Sharing::Listening } else { Sharing::Sole };
    let hub = wiring.hub(sharing).await?;
    let listener = args.listen.bind(wiring).await?;
    let _servers = listener.is_some().then(|| hub.hold_servers(options.clone()));
    run(&hub, wiring, wiring::serve_hub(hub.clone(), options, listener)).await?
}

/// Follows the config while `serving` runs, and then stops the servers.
async fn run<T>(
    hub: &Hub,
    wiring: &Wiring,
    serving: impl Future<Output = T>,
) -> Result<T, Problem> {
    let running = RunningHub::announce(&wiring.environment.state().running_hubs())?;
    let outcome = tokio::select! {
        outcome = serving => outcome,
        never = hub.follow_config(&running) => match never {},
    };
    let _ = tokio::time::timeout(SHUTDOWN_LIMIT, hub.shut_down()).await;
    Ok(outcome)
}

/// The background hub runs in the home folder, so that no server gets one client's folder by chance.
fn background_command(linger: Millis, wiring: &Wiring) -> HubCommand {
    let locations = &wiring.environment.locations;
    let args = ["hub", "--background", "--linger", &format!("{linger}ms")].map(str::to_owned);
    let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or(path.clone());
    let places = [
        ("OPENCLAW_HOME", &locations.home),
        ("OPENCLAW_STATE_DIR", &locations.state_dir),
        ("OPENCLAW_CONFIG_PATH", &locations.config_file),
    ];
    let profile = ("OPENCLAW_PROFILE", locations.profile.clone().unwrap_or_default().into());
    HubCommand {
        args: args.into(),
        env: places
            .map(|(name, path)| (name, absolute(path).into()))
            .into_iter()
            .chain([profile])
            .collect(),
        folder: std::env::home_dir()
            .filter(|home| home.is_dir())
            .unwrap_or_else(std::env::temp_dir),
    }
}

pub async fn reload(wiring: &Wiring) -> Result<(), Problem> {
    wiring.hub_folder().forget_lists()?;
    let outcomes = wiring::reload_all(&wiring.environment.state().running_hubs()).await;
    let count = outcomes.iter().filter(|outcome| outcome.is_ok()).count();
    output::print(&format!("Reloaded {count} running hub{}.", if count == 1 { "" } else { "s" }))?;
    outcomes.into_iter().collect()
}
