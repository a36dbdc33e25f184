//! One supervised server: its phase, its lists and its clients. `lifecycle` starts and stops it.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use clawmcp_domain::{
    Problem, ProblemKind,
    common::text::command_for,
    hub::{
        IdleLimit, ListKind, LogLevel, RawLists, ServerFaults, ServerLists, ServerState,
        SupervisedServer,
    },
    mcp::tool::ListedTool,
    registry::{Registry, Server, Transport},
};
use clawmcp_ports::driven::upstream::Upstream;
use serde_json::Value;
use tokio::{
    sync::{Notify, RwLock, SetOnce, watch},
    time::{Instant, timeout, timeout_at},
};

use super::{callers::Callers, client::Client};
use crate::usecase::locked;

/// How long a client's list waits for a server that has to start first.
const START_WAIT: Duration = Duration::from_secs(5);
/// After this many calls in a row have timed out, the server is restarted.
const MAX_TIMEOUTS: usize = 5;
const MAX_NOTES: usize = 20;

/// Everything that determines a server's process. Clients with equal launches share one process.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub name: String,
    pub server: Result<Server, Problem>,
    /// What else of its client's environment it depends on, such as the program found on the PATH.
    pub surroundings: String,
    /// The client capabilities that are declared to it.
    pub capabilities: Value,
    /// The hub's own answer to its `roots/list`.
    pub roots: Option<Value>,
    /// The client that has it to itself.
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

pub(super) struct State {
    pub phase: Phase,
    pub raw: Arc<RawLists>,
    pub lists: Arc<ServerLists>,
    /// Until when a list that has not come is waited for.
    pub lists_due: Instant,
    pub is_wanted: bool,
    pub requests: usize,
    pub last_used: Instant,
    pub idle_limit: Option<IdleLimit>,
    is_replaced: bool,
    has_been_used: bool,
    /// The calls that have timed out since the last answer.
    timeouts: usize,
}

pub struct Supervisor {
    pub launch: Launch,
    /// Its entry as it was in the config.
    saved: Value,
    clients: Mutex<Vec<Weak<Client>>>,
    pub(super) state: watch::Sender<State>,
    /// One for each of `ListKind`.
    pub(super) relist: [Notify; 4],
    pub(super) hung: Notify,
    pub(super) client_moved_in: Notify,
    /// It takes no more requests.
    pub(super) stopping: SetOnce<()>,
    /// Those that are running are not waited for.
    pub(super) cut_short: SetOnce<()>,
    /// The copy that replaces it may start.
    pub(super) has_made_way: SetOnce<()>,
    pub(super) stopped: SetOnce<()>,
    /// Read-only tool calls take the read lock, so different clients' can overlap. Other tool calls take the
    /// write lock. It is not used for a server that allows parallel calls.
    pub turns: RwLock<()>,
    pub callers: Callers,
}

fn skipped() -> Problem {
    Problem::new(
        "it is a hub, which would offer this one's servers again",
        "That is as it should be for OpenClaw's agent.",
    )
}

pub(super) fn stopped() -> Problem {
    Problem::new("it was stopped, or its definition changed", "Try again.")
        .of_kind(ProblemKind::ServerStopped)
}

impl Launch {
    /// Where its process runs.
    pub fn folder(&self) -> Option<String> {
        let server = self.server.as_ref().ok()?;
        let Transport::Stdio(launch) = &server.transport else { return None };
        Some(server.secrets.scrub(launch.cwd.as_ref()?))
    }

    fn lists_of(&self, raw: &RawLists) -> ServerLists {
        match &self.server {
            Ok(server) => ServerLists::new(raw, server),
            Err(_) => ServerLists::default(),
        }
    }
}

impl Supervisor {
    /// It offers the lists of the `predecessor` that it replaces until it has its own.
    pub(super) fn new(launch: Launch, saved: Value, predecessor: Option<&Self>) -> Self {
        let raw = predecessor.map(|old| old.state.borrow().raw.clone()).unwrap_or_default();
        let state = State {
            phase: Phase::Starting,
            lists: Arc::new(launch.lists_of(&raw)),
            raw,
            lists_due: Instant::now() + START_WAIT,
            is_wanted: false,
            requests: 0,
            last_used: Instant::now(),
            idle_limit: None,
            is_replaced: false,
            has_been_used: false,
            timeouts: 0,
        };
        Self {
            launch,
            saved,
            clients: Mutex::default(),
            state: watch::Sender::new(state),
            relist: Default::default(),
            hung: Notify::new(),
            client_moved_in: Notify::new(),
            stopping: SetOnce::new(),
            cut_short: SetOnce::new(),
            has_made_way: SetOnce::new(),
            stopped: SetOnce::new(),
            turns: RwLock::default(),
            callers: Callers::default(),
        }
    }

    /// The client uses this server until it is removed or dropped.
    pub fn add_client(&self, client: &Arc<Client>) {
        self.remove_client(client);
        locked(&self.clients).push(Arc::downgrade(client));
    }

    pub fn remove_client(&self, client: &Arc<Client>) {
        let client = Arc::downgrade(client);
        locked(&self.clients).retain(|known| known.strong_count() > 0 && !known.ptr_eq(&client));
    }

    pub fn clients(&self) -> Vec<Arc<Client>> {
        locked(&self.clients).iter().filter_map(Weak::upgrade).collect()
    }

    pub fn phase(&self) -> Phase {
        self.state.borrow().phase.clone()
    }

    pub(super) fn set_phase(&self, phase: Phase) {
        self.state.send_modify(|state| state.phase = phase);
    }

    /// Takes a phase with its lists, and tells the clients of those that have changed.
    pub(super) fn enter(&self, phase: Phase, raw: RawLists) {
        let mut changes = Vec::new();
        self.state.send_modify(|state| {
            state.phase = phase;
            if raw != *state.raw {
                let lists = self.launch.lists_of(&raw);
                changes = lists.changes_since(&state.lists);
                state.raw = Arc::new(raw);
                state.lists = Arc::new(lists);
            }
        });
        for client in self.clients() {
            client.lists_changed(changes.iter().copied());
        }
    }

    /// Has the running server asked for this list again.
    pub fn list_again(&self, kind: ListKind) {
        self.relist[kind as usize].notify_one();
    }

    /// For a client that comes from another copy, where it may follow resources.
    pub fn renew_subscriptions(&self) {
        if self.running().is_some() {
            self.client_moved_in.notify_one();
        } else if !self.subscribed().is_empty() {
            self.want();
        }
    }

    /// Changes the state without waking anyone.
    pub(super) fn quietly(&self, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            change(state);
            false
        });
    }

    pub fn set_idle_limit(&self, limit: Option<IdleLimit>) {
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

    /// Stops it once it has answered the requests that it has been sent.
    pub fn retire(&self) {
        let _ = self.stopping.set(());
    }

    pub fn stop(&self) {
        self.retire();
        let _ = self.cut_short.set(());
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.initialized()
    }

    pub fn is_finishing(&self) -> bool {
        self.is_stopping() && self.callers.count() > 0
    }

    pub fn has_stopped(&self) -> bool {
        self.stopped.initialized()
    }

    pub async fn until_stopped(&self) {
        self.stopped.wait().await;
    }

    pub fn mark_replaced(&self) {
        self.quietly(|state| state.is_replaced = true);
    }

    pub fn has_been_used(&self) -> bool {
        self.state.borrow().has_been_used
    }

    pub fn note_answer(&self) {
        self.quietly(|state| state.timeouts = 0);
    }

    pub fn note_timeout(&self) {
        self.quietly(|state| state.timeouts += 1);
        if self.state.borrow().timeouts.is_multiple_of(MAX_TIMEOUTS) {
            self.hung.notify_waiters();
        }
    }

    pub(super) fn not_answering(&self) -> Problem {
        let slower = command_for("configure", &self.launch.name, "--timeout SECONDS");
        Problem::new(
            format!("{MAX_TIMEOUTS} calls in a row timed out, so it was restarted"),
            format!("If it is only slow, run `{slower}`."),
        )
    }

    /// Whether it is worth keeping for a later client.
    pub fn may_linger(&self, registry: &Registry) -> bool {
        let state = self.state.borrow();
        matches!(state.phase, Phase::Starting | Phase::Ready(_))
            && self.launch.owner.is_none()
            && !state.is_replaced
            && registry.entry(&self.launch.name) == Some(&self.saved)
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
    pub fn subscribed(&self) -> BTreeSet<String> {
        let mut uris = BTreeSet::new();
        for client in self.clients() {
            for subscription in locked(&client.subscriptions).keys() {
                if subscription.server == self.launch.name {
                    uris.insert(subscription.uri.clone());
                }
            }
        }
        uris
    }

    /// The level to ask it for, once a client has named one. A shared server is asked for everything,
    /// which the hub filters for each client, since the next client may want more.
    pub fn log_level(&self) -> Option<LogLevel> {
        let named = self.clients().iter().find_map(|client| *locked(&client.log_level));
        named.map(|level| if self.launch.owner.is_some() { level } else { LogLevel::Debug })
    }

    pub fn status(&self, is_counted: impl Fn(&ListedTool) -> bool) -> SupervisedServer {
        let current = self.state.borrow();
        let (state, problem) = match &current.phase {
            _ if self.is_finishing() => (ServerState::Finishing, None),
            Phase::Starting => (ServerState::Starting, None),
            Phase::Ready(_) if current.timeouts >= MAX_TIMEOUTS => {
                (ServerState::Failing, Some(self.not_answering()))
            }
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

    /// A call that waits for the server to start, or for the owner, has not been sent, and counts as one.
    pub fn running_calls(&self) -> usize {
        self.callers.count().max(usize::from(self.state.borrow().requests > 0))
    }

    pub fn in_use(self: &Arc<Self>) -> InUse {
        self.quietly(|state| {
            state.requests += 1;
            state.has_been_used = true;
        });
        InUse(self.clone())
    }

    /// The connection, once the server has been started if need be.
    pub async fn upstream(&self) -> Result<Arc<dyn Upstream>, Problem> {
        if self.is_stopping() {
            return Err(stopped());
        }
        if let Some(upstream) = self.running() {
            return Ok(upstream);
        }
        let server = self.launch.server.as_ref().map_err(Clone::clone)?;
        self.want();
        let mut changes = self.state.subscribe();
        let settled = changes.wait_for(|state| {
            matches!(state.phase, Phase::Ready(_) | Phase::Failed(_) | Phase::Skipped)
        });
        drop(timeout(server.connect_timeout + server.request_timeout, settled).await);
        match &self.state.borrow().phase {
            Phase::Ready(upstream) => Ok(upstream.clone()),
            Phase::Failed(problem) | Phase::Restarting(problem) => Err(problem.clone()),
            Phase::Skipped => Err(skipped()),
            Phase::Starting | Phase::Idle => {
                Err(Problem::new("it is still starting", "Try again, or see hub_status."))
            }
        }
    }
}

/// While it lives, the server is not idle.
pub struct InUse(Arc<Supervisor>);

impl Drop for InUse {
    fn drop(&mut self) {
        self.0.quietly(|state| {
            state.requests -= 1;
            state.last_used = Instant::now();
        });
    }
}
