//! Starts one server when it is needed, stops it when idle, and starts it again when it fails.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Problem,
    common::backoff::Backoff,
    hub::{ListKind, RawLists, ServerLists},
    registry::Server,
};
use clawmcp_ports::driven::upstream::{Access, Upstream};
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::supervisor::{Phase, ServerListener, Supervisor};
use crate::usecase::registry::{
    probe::{list_all, raw_tools},
    servers::Servers,
};

/// The restart backoff is reset after a server has run this long.
const STEADY_AFTER: Duration = Duration::from_secs(30);
/// A server that keeps announcing changes is not listed more often than this.
const LEAST_BETWEEN_LISTS: Duration = Duration::from_millis(100);
/// How long a list waits for a server whose last start failed.
const FAILED_START_WAIT: Duration = Duration::from_secs(1);

/// What one supervisor's task works with.
struct Lifecycle<'a> {
    supervisor: &'a Arc<Supervisor>,
    server: &'a Server,
    servers: &'a Servers,
    hub_id: &'a str,
}

impl Supervisor {
    pub(super) async fn supervise(
        self: Arc<Self>,
        servers: Servers,
        hub_id: String,
        copies: Vec<Arc<Self>>,
    ) {
        // The old process must end first, since both may need the same port or file.
        for old in copies.into_iter().filter(|old| old.is_stopping()) {
            old.stopped.wait().await;
        }
        let run = async {
            match &self.launch.server {
                Ok(server) => {
                    Lifecycle { supervisor: &self, server, servers: &servers, hub_id: &hub_id }
                        .run()
                        .await
                }
                Err(problem) => {
                    self.enter(Some(Phase::Failed(problem.clone())), Some(RawLists::empty()))
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            _ = self.stopping.wait() => {}
            () = run => {}
        }
        let running = self.running();
        self.enter(
            Some(Phase::Failed(Problem::new(
                "it was stopped, or its definition changed",
                "Try again.",
            ))),
            None,
        );
        if let Some(upstream) = running {
            upstream.close().await;
        }
        let _ = self.stopped.set(());
    }

    /// Takes a new phase, new lists or both, and tells the clients of lists that have changed.
    fn enter(&self, phase: Option<Phase>, raw: Option<RawLists>) {
        let mut changes = Vec::new();
        self.state.send_modify(|state| {
            if let Some(phase) = phase {
                state.phase = phase;
            }
            let Some(raw) = raw.filter(|raw| *raw != *state.raw) else { return };
            let lists = self
                .launch
                .server
                .as_ref()
                .map(|server| ServerLists::new(&raw, server))
                .unwrap_or_default();
            changes = lists.changes_since(&state.lists);
            state.raw = Arc::new(raw);
            state.lists = Arc::new(lists);
        });
        if !changes.is_empty() {
            for session in &self.sessions.using(self) {
                session.lists_changed(changes.iter().copied());
            }
        }
    }

    async fn until_idle(&self) {
        let mut changes = self.state.subscribe();
        loop {
            let (limit, last_used, requests) = {
                let state = changes.borrow_and_update();
                (state.idle_limit, state.last_used, state.requests)
            };
            let is_busy = requests > 0 || !self.subscribed().is_empty();
            match limit {
                Some(limit) if is_busy => drop(timeout(limit, changes.changed()).await),
                Some(limit) if last_used.elapsed() >= limit => return,
                Some(limit) => tokio::select! {
                    () = sleep_until(last_used + limit) => {}
                    _ = changes.changed() => {}
                },
                None => drop(changes.changed().await),
            }
        }
    }
}

impl Lifecycle<'_> {
    async fn run(&self) {
        let supervisor = self.supervisor;
        let mut failures = 0u32;
        let mut last_problem = None;
        self.recall().await;
        loop {
            let mut changes = supervisor.state.subscribe();
            let _ = changes
                .wait_for(|state| !matches!(state.phase, Phase::Idle | Phase::Skipped))
                .await
                .map(drop);
            let started = Instant::now();
            let problem = match self.start().await {
                Ok(None) => continue,
                Ok(Some(upstream)) => {
                    let ended = self.watch(&*upstream).await;
                    supervisor
                        .enter(Some(ended.clone().map_or(Phase::Idle, Phase::Restarting)), None);
                    upstream.close().await;
                    let Some(problem) = ended else { continue };
                    failures = if started.elapsed() >= STEADY_AFTER { 0 } else { failures };
                    problem
                }
                Err(problem) => {
                    let mut none = RawLists::empty();
                    none.has_failed = true;
                    supervisor.enter(Some(Phase::Failed(problem.clone())), Some(none));
                    self.remember().await;
                    problem
                }
            };
            if last_problem.replace(problem.clone()).as_ref() != Some(&problem) {
                tracing::warn!("{}", problem.context(&self.server.name));
            }
            let retried = async {
                changes.wait_for(|state| matches!(state.phase, Phase::Starting)).await.map(drop)
            };
            let _ = timeout(Backoff::RESTART.after(failures), retried).await;
            failures = failures.saturating_add(1);
        }
    }

    async fn key(&self) -> Option<String> {
        let login = self.servers.logins.identity(self.server).await.ok()?;
        Some(RawLists::key(self.server, &self.supervisor.launch.capabilities, &login))
    }

    /// Loads the server's lists from the disk cache, so that it need not start until it is used.
    async fn recall(&self) {
        let Some(raw) =
            self.key().await.and_then(|key| self.servers.documents.remembered_lists(&key))
        else {
            return;
        };
        if raw.has_failed {
            let due = Instant::now() + FAILED_START_WAIT;
            return self
                .supervisor
                .state
                .send_modify(|state| state.lists_due = state.lists_due.min(due));
        }
        let is_wanted =
            self.supervisor.state.borrow().is_wanted || !self.supervisor.subscribed().is_empty();
        let resting = if raw.is_a_hub { Phase::Skipped } else { Phase::Idle };
        // A server with no cached tools is started now. No call would ever start it, so tools that it has
        // gained would never be found.
        let can_be_started =
            raw.is_a_hub || raw.get(ListKind::Tools).is_some_and(|tools| !tools.is_empty());
        // If a start was already requested, the cache is skipped so that clients get the current lists.
        if !is_wanted && can_be_started {
            self.supervisor.enter(Some(resting), Some(raw));
        }
    }

    async fn remember(&self) {
        let (documents, Some(key)) = (&self.servers.documents, self.key().await) else { return };
        let raw = self.supervisor.state.borrow().raw.clone();
        let raw = if raw.hold_a_secret_of(self.server) { Arc::default() } else { raw };
        if documents.remembered_lists(&key).unwrap_or_default() != *raw
            && let Err(problem) = documents.remember_lists(&key, &raw)
        {
            tracing::warn!(
                "{}",
                problem.context(format!("the lists of {} are not remembered", self.server.name))
            );
        }
    }

    async fn note_tools(&self) {
        let lists = self.supervisor.lists();
        for problem in &lists.listing.malformed {
            tracing::warn!("{}", problem.clone().context(&self.server.name));
        }
        match self.servers.observe_tools(self.server, &lists.listing).await {
            Ok(changes) if changes.is_empty() => {}
            Ok(_) => tracing::warn!(
                "a tool of {} has changed since it was first seen. `clawmcp doctor` shows how.",
                self.server.name
            ),
            Err(problem) => tracing::warn!("{problem}"),
        }
    }

    /// Gives nothing for a server that turns out to be a hub.
    async fn start(&self) -> Result<Option<Arc<dyn Upstream>>, Problem> {
        let supervisor = self.supervisor;
        let access = Access {
            listener: Some(Arc::new(ServerListener(Arc::downgrade(supervisor)))),
            capabilities: supervisor.launch.capabilities.clone(),
            tokens: None,
        };
        let upstream = self.servers.open(self.server, access).await?;
        if RawLists::leads_back(&upstream.info(), self.hub_id) {
            let mut none = RawLists::empty();
            none.is_a_hub = true;
            supervisor.enter(Some(Phase::Skipped), Some(none));
            self.remember().await;
            upstream.close().await;
            return Ok(None);
        }
        let tools = raw_tools(&*upstream).await?;
        let raw = supervisor.state.borrow().raw.started(&upstream.info(), tools);
        supervisor.quietly(|state| state.last_used = Instant::now());
        supervisor.enter(Some(Phase::Ready(upstream.clone())), Some(raw));
        Ok(Some(upstream))
    }

    /// Gives a new process the log level and the subscriptions that its clients have asked for.
    async fn restore(&self, upstream: &dyn Upstream) {
        let level = self.supervisor.log_level().filter(|_| upstream.info().has("logging"));
        let level = level.map(|level| ("logging/setLevel", json!({"level": level})));
        let subscriptions = self
            .supervisor
            .subscribed()
            .into_iter()
            .map(|uri| ("resources/subscribe", json!({"uri": uri})));
        let requests: Vec<_> = level.into_iter().chain(subscriptions).collect();
        join_all(
            requests.into_iter().map(|(method, params)| upstream.request(method, params, None)),
        )
        .await;
    }

    /// Gives why the server ended, or nothing when it has become idle.
    async fn watch(&self, upstream: &dyn Upstream) -> Option<Problem> {
        let others = ListKind::ALL
            .into_iter()
            .filter(|kind| *kind != ListKind::Tools && upstream.info().has(kind.capability()));
        let others =
            join_all(others.map(|kind| self.follow_list(upstream, kind)).collect::<Vec<_>>());
        let alongside = async {
            tokio::join!(self.restore(upstream), others);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            problem = upstream.ended() => Some(problem),
            () = alongside => None,
            problem = self.follow_tools(upstream) => Some(problem),
            () = self.supervisor.until_idle() => None,
        }
    }

    fn take_list(&self, kind: ListKind, items: Vec<serde_json::Value>) {
        let mut raw = RawLists::clone(&self.supervisor.state.borrow().raw);
        raw.set(kind, items);
        self.supervisor.enter(None, Some(raw));
    }

    /// Lists the tools again after each change. A failure counts as the server's end, since that is the only
    /// sign that an HTTP server has gone.
    async fn follow_tools(&self, upstream: &dyn Upstream) -> Problem {
        loop {
            self.remember().await;
            self.note_tools().await;
            sleep(LEAST_BETWEEN_LISTS).await;
            self.supervisor.relist[ListKind::Tools as usize].notified().await;
            match raw_tools(upstream).await {
                Ok(tools) => self.take_list(ListKind::Tools, tools),
                Err(error) => return error.into(),
            }
        }
    }

    /// Each list is offered as it comes, and one that fails counts as empty.
    async fn follow_list(&self, upstream: &dyn Upstream, kind: ListKind) {
        loop {
            let listed = list_all(upstream, kind.method(), kind.key()).await;
            self.take_list(kind, listed.unwrap_or_default());
            self.remember().await;
            sleep(LEAST_BETWEEN_LISTS).await;
            self.supervisor.relist[kind as usize].notified().await;
        }
    }
}
