//! One server of the hub: its state, and what it announces. `lifecycle` starts and stops it.

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    hub::{ListKind, LogLevel, RawLists, ServerFaults, ServerLists, ServerState, SupervisedServer},
    mcp::tool::ListedTool,
    registry::{Registry, Server},
};
use clawmcp_ports::driven::upstream::{Listener, RpcError, Upstream};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, RwLock, SetOnce, watch},
    time::{Instant, timeout_at},
};

use super::{Hub, questions::Callers, session::Sessions};
use crate::usecase::{locked, registry::servers::Servers};

/// How long a client's list waits for a server that has to start first.
pub const START_WAIT: Duration = Duration::from_secs(5);
const MAX_NOTES: usize = 20;

/// Everything that determines a server's process. Sessions with equal launches share one process.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub name: String,
    pub server: Result<Server, Problem>,
    /// What else of its client's environment it depends on, such as the program found on the PATH.
    pub surroundings: String,
    /// The client capabilities that are declared to it.
    pub capabilities: Value,
    /// The session that has it to itself.
    pub owner: Option<u64>,
}

#[derive(Clone)]
pub enum Phase {
    Starting,
    Ready(Arc<dyn Upstream>),
    /// Not running, since no one has needed it lately. Its last lists are still offered.
    Idle,
    /// It ran and ended. Its last lists are still offered, unless the restart fails.
    Restarting(Problem),
    Failed(Problem),
    /// It is a hub that leads back to this one.
    Skipped,
}

pub struct State {
    pub phase: Phase,
    pub raw: Arc<RawLists>,
    pub lists: Arc<ServerLists>,
    /// Until when a list that has not come is waited for.
    pub lists_due: Instant,
    pub is_wanted: bool,
    pub requests: usize,
    pub last_used: Instant,
    pub idle_limit: Option<Duration>,
    is_replaced: bool,
}

pub struct Supervisor {
    pub launch: Launch,
    /// Its entry as it was in the config.
    saved: Value,
    pub sessions: Arc<Sessions>,
    pub state: watch::Sender<State>,
    /// One for each of `ListKind`.
    pub relist: [Notify; 4],
    pub stopping: SetOnce<()>,
    pub stopped: SetOnce<()>,
    /// Read-only tool calls take the read lock, so different clients' can overlap. Other tool calls take the
    /// write lock. It is not used for a server that allows parallel calls.
    pub turns: RwLock<()>,
    pub callers: Mutex<Callers>,
}

pub fn skipped() -> Problem {
    Problem::new(
        "it is a hub, which would offer this one's servers again",
        "That is as it should be for OpenClaw's agent.",
    )
}

impl Supervisor {
    /// Starts a supervisor, which offers the lists of the `predecessor` that it replaces until it has its
    /// own. It first waits for those `copies` (supervisors of the same server) that are stopping.
    pub fn spawn(
        launch: Launch,
        saved: Value,
        (predecessor, copies): (Option<Arc<Self>>, Vec<Arc<Self>>),
        hub: &Hub,
        servers: Servers,
    ) -> Arc<Self> {
        let raw =
            predecessor.as_ref().map(|old| old.state.borrow().raw.clone()).unwrap_or_default();
        let state = State {
            phase: Phase::Starting,
            lists: Arc::new(
                launch
                    .server
                    .as_ref()
                    .map(|server| ServerLists::new(&raw, server))
                    .unwrap_or_default(),
            ),
            raw,
            lists_due: Instant::now() + START_WAIT,
            is_wanted: false,
            requests: 0,
            last_used: Instant::now(),
            idle_limit: None,
            is_replaced: false,
        };
        let supervisor = Arc::new(Self {
            launch,
            saved,
            sessions: hub.sessions.clone(),
            state: watch::Sender::new(state),
            relist: Default::default(),
            stopping: SetOnce::new(),
            stopped: SetOnce::new(),
            turns: RwLock::default(),
            callers: Mutex::default(),
        });
        tokio::spawn(supervisor.clone().supervise(servers, hub.id.clone(), copies));
        supervisor
    }

    /// Changes the state without waking anyone.
    pub fn quietly(&self, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            change(state);
            false
        });
    }

    pub fn set_idle_limit(&self, limit: Option<Duration>) {
        self.state
            .send_if_modified(|state| std::mem::replace(&mut state.idle_limit, limit) != limit);
    }

    /// Starts it, if it is idle or about to be.
    pub fn want(&self) {
        self.state.send_if_modified(|state| {
            state.is_wanted = true;
            let is_idle = matches!(state.phase, Phase::Idle);
            if is_idle {
                state.phase = Phase::Starting;
                state.lists_due = Instant::now() + START_WAIT;
            }
            is_idle
        });
    }

    /// Restarts a failed server without waiting out its backoff, since the user may have fixed the cause.
    pub fn retry(&self) {
        self.state.send_if_modified(|state| {
            let may_start = matches!(state.phase, Phase::Failed(_))
                && self.launch.server.is_ok()
                && !self.is_stopping();
            if may_start {
                state.phase = Phase::Starting;
            }
            may_start
        });
    }

    pub fn stop(&self) {
        let _ = self.stopping.set(());
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.initialized()
    }

    pub fn mark_replaced(&self) -> &Self {
        self.quietly(|state| state.is_replaced = true);
        self
    }

    /// Whether it is worth keeping for a later session.
    pub fn may_linger(&self, registry: &Registry) -> bool {
        let state = self.state.borrow();
        matches!(state.phase, Phase::Starting | Phase::Ready(_))
            && self.launch.owner.is_none()
            && !state.is_replaced
            && registry.section["servers"][&self.launch.name] == self.saved
    }

    pub fn lists(&self) -> Arc<ServerLists> {
        self.state.borrow().lists.clone()
    }

    pub fn running(&self) -> Option<Arc<dyn Upstream>> {
        match &self.state.borrow().phase {
            Phase::Ready(upstream) => Some(upstream.clone()),
            _ => None,
        }
    }

    /// Waits until this list is known or `lists_due` passes. An idle server whose list is unknown is started.
    pub async fn wait_for_list(&self, kind: ListKind, is_start_awaited: bool) {
        if !is_start_awaited && !matches!(self.state.borrow().phase, Phase::Idle) {
            return;
        }
        let mut changes = self.state.subscribe();
        loop {
            let (is_known, is_idle, due) = {
                let state = changes.borrow_and_update();
                (state.raw.get(kind).is_some(), matches!(state.phase, Phase::Idle), state.lists_due)
            };
            if is_known {
                return;
            }
            if is_idle {
                self.want();
            } else if timeout_at(due, changes.changed()).await.is_err() {
                return;
            }
        }
    }

    /// The URIs that a client follows.
    pub fn subscribed(&self) -> std::collections::BTreeSet<String> {
        let own = |session: &Arc<super::Session>| -> Vec<_> {
            let all = locked(&session.subscriptions);
            all.keys()
                .filter(|(server, _)| *server == self.launch.name)
                .map(|(_, uri)| uri.clone())
                .collect()
        };
        self.sessions.using(self).iter().flat_map(own).collect()
    }

    /// The level to ask it for, once a client has named one. A shared server is asked for everything,
    /// which the hub filters for each client, since the next client may want more.
    pub fn log_level(&self) -> Option<LogLevel> {
        let named =
            self.sessions.using(self).iter().find_map(|session| *locked(&session.log_level));
        named.map(|level| if self.launch.owner.is_some() { level } else { LogLevel::Debug })
    }

    pub fn status(&self, is_counted: impl Fn(&ListedTool) -> bool) -> SupervisedServer {
        let current = self.state.borrow();
        let (state, problem) = match &current.phase {
            Phase::Starting => (ServerState::Starting, None),
            Phase::Ready(_) => (ServerState::Ready, None),
            Phase::Idle => (ServerState::Idle, None),
            Phase::Restarting(problem) => (ServerState::Restarting, Some(problem.clone())),
            Phase::Failed(problem) => (ServerState::Failed, Some(problem.clone())),
            Phase::Skipped => (ServerState::Skipped, Some(skipped())),
        };
        let listing = &current.lists.listing;
        let tools =
            listing.tools.iter().filter(|tool| tool.is_for_models() && is_counted(tool)).count();
        let notes = listing.malformed.iter().chain(&listing.repaired).take(MAX_NOTES);
        let faults = ServerFaults {
            cause: problem.as_ref().map(|problem| problem.cause().to_owned()),
            remedy: problem.as_ref().map(|problem| problem.remedy().to_owned()),
            notes: notes.map(Problem::to_string).collect(),
        };
        SupervisedServer { name: self.launch.name.clone(), state, tools, faults: Some(faults) }
    }

    fn pass_on_log(&self, mut params: Value) {
        let name = &self.launch.name;
        params["logger"] = params["logger"]
            .as_str()
            .map_or(name.clone(), |logger| format!("{name}/{logger}"))
            .into();
        let level = serde_json::from_value(params["level"].clone()).unwrap_or(LogLevel::Emergency);
        for session in self.sessions.using(self) {
            // A shared server's log may reveal other clients' calls, so only a client allowed every tool gets
            // it.
            if session.client.grant.allows_every_tool()
                && locked(&session.log_level).is_none_or(|least| level >= least)
            {
                session.tell("notifications/message", params.clone());
            }
        }
    }
}

/// The supervisor as its server's listener. It is weak, since the supervisor holds the connection.
pub struct ServerListener(pub Weak<Supervisor>);

#[async_trait]
impl Listener for ServerListener {
    fn notified(&self, method: &str, params: Value) {
        let Some(supervisor) = self.0.upgrade() else { return };
        match method {
            "notifications/resources/updated" => {
                let key = (
                    supervisor.launch.name.clone(),
                    params["uri"].as_str().unwrap_or_default().to_owned(),
                );
                for session in supervisor.sessions.using(&supervisor) {
                    let known_as = locked(&session.subscriptions).get(&key).cloned();
                    if let Some(uri) = known_as {
                        session.tell(method, json!({"uri": uri}));
                    }
                }
            }
            "notifications/message" if params.is_object() => supervisor.pass_on_log(params),
            "notifications/elicitation/complete" => {
                if let Some(session) = supervisor.asked_by_id(&params["elicitationId"]) {
                    session.tell(method, params.clone());
                }
            }
            _ => {
                let changed =
                    ListKind::ALL.into_iter().filter(|kind| kind.changed_method() == method);
                for kind in changed {
                    supervisor.relist[kind as usize].notify_one();
                }
            }
        }
    }

    async fn requested(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let supervisor = self
            .0
            .upgrade()
            .ok_or_else(|| RpcError::new(RpcError::INTERNAL, "the hub is stopping"))?;
        supervisor.ask_its_caller(method, params).await
    }
}
