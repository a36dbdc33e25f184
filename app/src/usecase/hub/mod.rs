//! The hub: keeps the saved servers for its clients, and routes requests to them.
//!
//! Each client has a `Session`, which resolves the saved servers in that client's environment. Sessions
//! whose launches are equal share one `Supervisor` from the `Pool`. A request takes the path in `pipeline`.

pub mod access;
pub mod agent;
mod forwarding;
mod lifecycle;
mod pipeline;
mod pool;
mod questions;
mod recording;
mod resources;
mod session;
mod supervisor;
#[cfg(test)]
mod tests;

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    hub::{
        ClientProfile, ClientStatus, HubSettings, HubStatus, Origin, Prefixes, ServerInUse,
        SessionOptions, Sharing, Token, Tokens,
    },
    registry::Registry,
};
use clawmcp_ports::{
    driven::{
        confirmer::Confirmer, hub_control::ReloadRequests, system::System, upstream::Listener,
    },
    driving::hub::{HubSession, ToolHub},
};
use tokio::time::{interval, sleep};

use self::{
    pool::{Pool, Trigger},
    session::{Session, Sessions},
};
use super::{documents::Parsed, locked, registry::servers::Servers};

const CONFIG_CHECK: Duration = Duration::from_secs(1);
/// An editor may empty a file before it fills it, so a change must hold this long.
const CONFIG_SETTLE: Duration = Duration::from_millis(100);

pub struct HubParts {
    pub sharing: Sharing,
    pub profile: Option<String>,
    pub servers: Servers,
    /// The same servers, in a front's folder and environment.
    pub servers_at: Box<dyn Fn(&Origin) -> Servers + Send + Sync>,
    pub confirmer: Arc<dyn Confirmer>,
    pub system: Arc<dyn System>,
}

/// The last definitions that could be read.
#[derive(Clone, PartialEq)]
struct Definitions {
    registry: Registry,
    settings: HubSettings,
}

pub struct Hub {
    id: String,
    this: Weak<Self>,
    parts: HubParts,
    sessions: Arc<Sessions>,
    pool: Pool,
    definitions: Mutex<Arc<Definitions>>,
    prefixes: Mutex<Prefixes>,
    /// Each chunk of a stream checks its token, so the file is parsed only when it changes.
    tokens: Mutex<Parsed<Tokens>>,
    config_problem: Mutex<Option<Problem>>,
    refreshing: tokio::sync::Mutex<()>,
}

async fn load(servers: &Servers) -> Result<Definitions, Problem> {
    Ok(Definitions {
        registry: servers.load().await?,
        settings: servers.documents.settings().load()?,
    })
}

impl Hub {
    /// Nothing runs before a session is opened.
    pub async fn new(parts: HubParts) -> Result<Arc<Self>, Problem> {
        let id = parts.system.random_token()?;
        let definitions = Arc::new(load(&parts.servers).await?);
        let hub = Arc::new_cyclic(|this| Self {
            id,
            this: this.clone(),
            parts,
            sessions: Arc::default(),
            pool: Pool::default(),
            definitions: Mutex::new(definitions.clone()),
            prefixes: Mutex::default(),
            tokens: Mutex::default(),
            config_problem: Mutex::default(),
            refreshing: tokio::sync::Mutex::default(),
        });
        hub.assign_prefixes(&definitions.registry).await;
        Ok(hub)
    }

    /// Holds the shared servers of a listening hub, so that they are ready before its first client.
    pub fn hold_servers(self: &Arc<Self>, options: SessionOptions) -> Arc<dyn HubSession> {
        self.add_session(Session::new(self, ClientProfile::default(), options, None))
    }

    fn add_session(&self, session: Arc<Session>) -> Arc<Session> {
        self.sessions.add(&session);
        session.apply(&locked(&self.definitions).clone(), Trigger::Opening);
        session
    }

    async fn assign_prefixes(&self, registry: &Registry) {
        let assign = |prefixes: &mut Prefixes| {
            prefixes.assign(registry);
            Ok(prefixes.clone())
        };
        let document = self.parts.servers.documents.prefixes();
        match document.change(assign).await {
            Ok(prefixes) => *locked(&self.prefixes) = prefixes,
            Err(problem) => {
                tracing::warn!(
                    "the names of new servers are kept only while this hub runs: {problem}"
                );
                let mut prefixes = locked(&self.prefixes);
                if *prefixes == Prefixes::default() {
                    *prefixes = document.load().unwrap_or_default();
                }
                prefixes.assign(registry);
            }
        }
    }

    /// Follows edits to the config, and `clawmcp reload`, for ever.
    pub async fn follow_config(&self, reloads: &dyn ReloadRequests) -> std::convert::Infallible {
        let mut checks = interval(CONFIG_CHECK);
        checks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                () = reloads.next() => reloads.answer(self.refresh(Trigger::Reload).await),
                _ = checks.tick() => drop(self.refresh(Trigger::Edit).await),
            }
        }
    }

    async fn refresh(&self, trigger: Trigger) -> Result<(), Problem> {
        let _one_at_a_time = self.refreshing.lock().await;
        let outcome = self.take_definitions(trigger).await;
        let problem = outcome.as_ref().err();
        if std::mem::replace(&mut *locked(&self.config_problem), problem.cloned()).as_ref()
            != problem
        {
            problem.inspect(|problem| {
                tracing::warn!("the last good definitions stay in use: {problem}")
            });
        }
        let mut has_changed = outcome == Ok(true);
        for session in self.sessions.all() {
            has_changed |= session.read_variables().await;
        }
        // Nothing below awaits, so the sweep stops each replaced server before its replacement can start.
        let definitions = locked(&self.definitions).clone();
        let sessions = self.sessions.all();
        if trigger == Trigger::Reload && outcome.is_ok() {
            self.pool.stop_all();
        }
        if has_changed || trigger == Trigger::Reload {
            for session in &sessions {
                session.apply(&definitions, trigger);
            }
        }
        self.pool.sweep(&sessions, &definitions.registry);
        outcome.map(drop)
    }

    /// Gives whether they have changed.
    async fn take_definitions(&self, trigger: Trigger) -> Result<bool, Problem> {
        let loaded = load(&self.parts.servers).await;
        let is_known = match &loaded {
            Ok(definitions) => *definitions == **locked(&self.definitions),
            Err(problem) => locked(&self.config_problem).as_ref() == Some(problem),
        };
        if is_known {
            return loaded.map(|_| false);
        }
        if trigger != Trigger::Reload {
            sleep(CONFIG_SETTLE).await;
            if load(&self.parts.servers).await != loaded {
                return Ok(false);
            }
        }
        let definitions = loaded?;
        self.assign_prefixes(&definitions.registry).await;
        *locked(&self.definitions) = Arc::new(definitions);
        Ok(true)
    }

    pub async fn shut_down(&self) {
        let stopping = self.pool.stop_all();
        futures_util::future::join_all(stopping.iter().map(|supervisor| supervisor.stopped.wait()))
            .await;
    }
}

#[async_trait]
impl ToolHub for Hub {
    fn id(&self) -> &str {
        &self.id
    }

    async fn open(
        &self,
        client: ClientProfile,
        options: SessionOptions,
        peer: Arc<dyn Listener>,
    ) -> Arc<dyn HubSession> {
        let Some(hub) = self.this.upgrade() else { return std::future::pending().await };
        let session = Session::new(&hub, client, options, Some(peer));
        // A front that starts just after an edit expects to see it, as a hub of its own would.
        if session.options.origin.is_some() {
            let _ = self.refresh(Trigger::Edit).await;
            session.read_variables().await;
        }
        self.add_session(session)
    }

    fn find_token(&self, presented: &str) -> Option<Token> {
        let mut tokens = locked(&self.tokens);
        if let Err(problem) = self.parts.servers.documents.tokens().refresh(&mut tokens) {
            tracing::warn!("no client's token works: {problem}");
            return None;
        }
        tokens.content.find(presented).cloned()
    }

    fn status(&self) -> HubStatus {
        let sessions = self.sessions.all();
        let mut status = HubStatus { running: true, ..HubStatus::default() };
        for session in &sessions {
            let folder = session.options.origin.as_ref().map(|origin| origin.folder.clone());
            status.clients.push(ClientStatus { name: session.client.name.clone(), folder });
        }
        for supervisor in self.pool.all().iter().filter(|supervisor| !supervisor.is_stopping()) {
            status.servers.push(ServerInUse {
                server: supervisor.status(|tool| tool.utility.is_none()),
                clients: sessions.iter().filter(|session| session.uses(supervisor)).count(),
            });
        }
        status.config_error = locked(&self.config_problem).as_ref().map(Problem::to_string);
        status
    }
}
