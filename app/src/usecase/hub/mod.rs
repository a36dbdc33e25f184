//! The hub: keeps the saved servers for its clients, and routes requests to them.
//!
//! Each client has a `Session`, which resolves the saved servers in that client's environment. Sessions
//! whose launches are equal share one `Supervisor` from the `Pool`. A request takes the path in `pipeline`.

pub mod access;
pub mod agent;
pub mod alone;
mod dead_logins;
mod forwarding;
mod held_calls;
mod pipeline;
mod pool;
mod questions;
mod recording;
mod resources;
mod roots;
mod session;
mod shared;
mod telling;
#[cfg(test)]
mod tests;

use std::{
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    hub::{
        ClientProfile, ClientStatus, HubStatus, Prefixes, ServerInUse, SessionOptions, Token,
        Tokens,
    },
    registry::Registry,
};
use clawmcp_ports::{
    driven::{
        hub_control::{Reload, ReloadRequests},
        upstream::Listener,
    },
    driving::hub::{HubSession, ToolHub},
};
pub use shared::HubParts;
use tokio::time::{interval, sleep};

use self::{
    pool::Pool,
    session::Session,
    shared::{Definitions, Shared, Trigger},
};
use super::{
    documents::{Documents, Parsed},
    locked,
    registry::SavedServers,
    supervisor::Client,
};

const LOGIN_CHECK: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILED_REPORT: Duration = Duration::from_secs(60);
const CONFIG_CHECK: Duration = Duration::from_secs(1);
/// An editor may empty a file before it fills it, so a change must hold this long.
const CONFIG_SETTLE: Duration = Duration::from_millis(100);

pub struct Hub {
    shared: Arc<Shared>,
    saved: SavedServers,
    documents: Documents,
    sessions: Mutex<Vec<Weak<Session>>>,
    last_client_id: AtomicU64,
    /// Each chunk of a stream checks its token, so the file is parsed only when it changes.
    tokens: Mutex<Parsed<Tokens>>,
    refreshing: tokio::sync::Mutex<()>,
}

async fn load(saved: &SavedServers, documents: &Documents) -> Result<Definitions, Problem> {
    Ok(Definitions {
        registry: saved.load_for_hub().await?,
        settings: documents.settings().load()?,
    })
}

impl Hub {
    /// Nothing runs before a session is opened. If the config cannot be read, it has no servers until that is mended.
    pub async fn new(parts: HubParts) -> Result<Arc<Self>, Problem> {
        let saved = SavedServers::new(&parts.ports);
        let documents = parts.ports.documents.clone();
        let loaded = load(&saved, &documents).await;
        let config_problem = loaded.as_ref().err().cloned();
        let definitions = Arc::new(loaded.unwrap_or_default());
        let shared = Shared {
            id: parts.ports.system.random_token()?,
            parts,
            pool: Pool::default(),
            prefixes: Mutex::default(),
            config_problem: Mutex::new(config_problem),
            definitions: Mutex::new(definitions.clone()),
        };
        let hub = Arc::new(Self {
            shared: Arc::new(shared),
            saved,
            documents,
            sessions: Mutex::default(),
            last_client_id: AtomicU64::default(),
            tokens: Mutex::default(),
            refreshing: tokio::sync::Mutex::default(),
        });
        hub.assign_prefixes(&definitions.registry).await;
        Ok(hub)
    }

    /// Holds the shared servers of a listening hub, so that they are ready before its first client.
    pub fn hold_servers(&self, options: SessionOptions) -> Arc<dyn HubSession> {
        self.add_session(self.new_session(ClientProfile::default(), options, None))
    }

    fn new_session(
        &self,
        profile: ClientProfile,
        options: SessionOptions,
        peer: Option<Arc<dyn Listener>>,
    ) -> Arc<Session> {
        let id = self.last_client_id.fetch_add(1, Ordering::Relaxed);
        Session::new(self.shared.clone(), Client::new(id, profile, peer), options)
    }

    fn add_session(&self, session: Arc<Session>) -> Arc<Session> {
        let mut sessions = locked(&self.sessions);
        sessions.retain(|known| known.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        drop(sessions);
        session.apply(&self.shared.definitions(), Trigger::Opening);
        session
    }

    fn sessions(&self) -> Vec<Arc<Session>> {
        locked(&self.sessions).iter().filter_map(Weak::upgrade).collect()
    }

    async fn assign_prefixes(&self, registry: &Registry) {
        let assign = |prefixes: &mut Prefixes| {
            prefixes.assign(registry);
            Ok(prefixes.clone())
        };
        let document = self.documents.prefixes();
        match document.change(assign).await {
            Ok(prefixes) => *locked(&self.shared.prefixes) = prefixes,
            Err(problem) => {
                tracing::warn!(
                    "the names of new servers are kept only while this hub runs: {problem}"
                );
                let mut prefixes = locked(&self.shared.prefixes);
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
                which = reloads.next() => {
                    let trigger = if which == Reload::All { Trigger::Reload } else { Trigger::Edit };
                    reloads.answer(self.refresh(trigger).await);
                }
                _ = checks.tick() => drop(self.refresh(Trigger::Edit).await),
            }
        }
    }

    /// Watches for logins that die, for ever.
    pub async fn report_dead_logins(&self) -> std::convert::Infallible {
        loop {
            sleep(LOGIN_CHECK).await;
            let mut wanted = Vec::new();
            for session in
                self.sessions().into_iter().filter(|session| session.options.reports_logins)
            {
                wanted.push(session.client.id);
            }
            for supervisor in self.shared.pool.all() {
                let is_wanted =
                    supervisor.clients().iter().any(|client| wanted.contains(&client.id));
                if let Err(problem) =
                    dead_logins::report(&self.shared, &supervisor, is_wanted).await
                {
                    tracing::warn!("the owner was not told of a dead login: {problem}");
                    sleep(PAUSE_AFTER_FAILED_REPORT).await;
                }
            }
        }
    }

    async fn refresh(&self, trigger: Trigger) -> Result<(), Problem> {
        let _one_at_a_time = self.refreshing.lock().await;
        if trigger == Trigger::Reload {
            self.shared.parts.ports.secrets.forget_failures();
        }
        let outcome = self.take_definitions(trigger).await;
        let problem = outcome.clone().err();
        let known = std::mem::replace(&mut *locked(&self.shared.config_problem), problem.clone());
        if let Some(problem) = problem
            && known.as_ref() != Some(&problem)
        {
            tracing::warn!("the last good definitions stay in use: {problem}");
        }
        let mut has_changed = outcome == Ok(true);
        for session in self.sessions() {
            has_changed |= session.read_variables().await;
        }
        // Nothing below awaits, so the sweep stops each replaced server before its replacement can start.
        let definitions = self.shared.definitions();
        let sessions = self.sessions();
        if trigger == Trigger::Reload && outcome.is_ok() {
            self.shared.pool.stop_all();
        }
        if has_changed || trigger == Trigger::Reload {
            for session in &sessions {
                session.apply(&definitions, trigger);
            }
        }
        self.shared.pool.sweep(&definitions.registry);
        outcome.map(drop)
    }

    /// Gives whether they have changed.
    async fn take_definitions(&self, trigger: Trigger) -> Result<bool, Problem> {
        let loaded = load(&self.saved, &self.documents).await;
        let is_known = match &loaded {
            Ok(definitions) => *definitions == *self.shared.definitions(),
            Err(problem) => locked(&self.shared.config_problem).as_ref() == Some(problem),
        };
        if is_known {
            return loaded.map(|_| false);
        }
        if trigger != Trigger::Reload {
            sleep(CONFIG_SETTLE).await;
            if load(&self.saved, &self.documents).await != loaded {
                return Ok(false);
            }
        }
        let definitions = loaded?;
        self.assign_prefixes(&definitions.registry).await;
        *locked(&self.shared.definitions) = Arc::new(definitions);
        Ok(true)
    }

    pub async fn shut_down(&self) {
        let stopping = self.shared.pool.stop_all();
        futures_util::future::join_all(
            stopping.iter().map(|supervisor| supervisor.until_stopped()),
        )
        .await;
    }
}

#[async_trait]
impl ToolHub for Hub {
    fn id(&self) -> &str {
        &self.shared.id
    }

    async fn open(
        &self,
        client: ClientProfile,
        options: SessionOptions,
        peer: Arc<dyn Listener>,
    ) -> Arc<dyn HubSession> {
        let session = self.new_session(client, options, Some(peer));
        // A front that starts just after an edit expects to see it, as a hub of its own would.
        if session.options.origin.is_some() {
            self.shared.parts.ports.secrets.forget_failures();
            let _ = self.refresh(Trigger::Edit).await;
            session.read_variables().await;
        }
        self.add_session(session)
    }

    fn find_token(&self, presented: &str) -> Option<Token> {
        let mut tokens = locked(&self.tokens);
        if let Err(problem) = self.documents.tokens().refresh(&mut tokens) {
            tracing::warn!("no client's token works: {problem}");
            return None;
        }
        tokens.content.find(presented).cloned()
    }

    fn status(&self) -> HubStatus {
        let sessions = self.sessions();
        let mut status = HubStatus { running: true, ..HubStatus::default() };
        for session in sessions.iter().filter(|session| session.client.peer.is_some()) {
            let folder = session.options.origin.as_ref().map(|origin| origin.folder.clone());
            status.clients.push(ClientStatus { name: session.client.profile.name.clone(), folder });
        }
        for supervisor in self.shared.pool.all() {
            if supervisor.is_stopping() && !supervisor.is_finishing() {
                continue;
            }
            status.servers.push(ServerInUse {
                server: supervisor.status(|tool| tool.utility.is_none()),
                clients: supervisor.clients().iter().filter(|client| client.peer.is_some()).count(),
                calls: supervisor.running_calls(),
                folder: supervisor.launch.folder(),
            });
        }
        status.config_error = self.shared.config_error();
        status
    }
}
