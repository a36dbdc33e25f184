//! Starts one server when it is needed, stops it when idle, and starts it again when it fails.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Problem,
    common::backoff::Backoff,
    hub::IdleLimit,
    hub::{ListKind, RawLists},
    registry::Server,
};
use clawmcp_ports::driven::upstream::{Access, Upstream};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    listener::ServerListener,
    lists::ListKeeper,
    state::{Launch, Phase, Supervisor, stopped},
};
use crate::usecase::registry::{Prober, RegistryPorts};

/// The restart backoff is reset after a server has run this long.
const STEADY_AFTER: Duration = Duration::from_secs(30);

/// Who a server is kept running for.
#[derive(Clone, PartialEq, Eq)]
pub enum User {
    /// The hub with this id offers the server's lists, passes its requests on, and restarts it after a growing pause.
    Hub(String),
    /// The settings page only calls it. It is not restarted, since an open view must learn that its state is gone.
    Page,
}

enum Started {
    Ready(Arc<dyn Upstream>),
    /// It is this hub, or one that has this hub among its servers.
    LeadsBackToHub,
}

/// How a server that was running came to stop.
enum Stopped {
    Idle,
    Ended(Problem),
}

/// What a new supervisor is to look after.
pub struct Supervision {
    pub launch: Launch,
    /// Its entry as it is in the config.
    pub saved: Value,
    /// The supervisor that it replaces.
    pub predecessor: Option<Arc<Supervisor>>,
    /// The other supervisors of the same server. It first waits for those that are stopping.
    pub copies: Vec<Arc<Supervisor>>,
    pub user: User,
}

/// What one supervisor's task works with.
struct Lifecycle {
    supervisor: Arc<Supervisor>,
    server: Server,
    prober: Prober,
    lists: ListKeeper,
}

/// Starts a task that looks after the server until its supervisor is stopped.
pub fn spawn(supervision: Supervision, ports: &RegistryPorts) -> Arc<Supervisor> {
    let Supervision { launch, saved, predecessor, copies, user } = supervision;
    let supervisor = Arc::new(Supervisor::new(launch, saved, predecessor.as_deref()));
    let lifecycle = supervisor.launch.server.clone().map(|server| Lifecycle {
        supervisor: supervisor.clone(),
        lists: ListKeeper::new(supervisor.clone(), server.clone(), ports),
        server,
        prober: Prober::new(ports),
    });
    tokio::spawn(supervise(supervisor.clone(), lifecycle, copies, user));
    supervisor
}

async fn supervise(
    supervisor: Arc<Supervisor>,
    lifecycle: Result<Lifecycle, Problem>,
    copies: Vec<Arc<Supervisor>>,
    user: User,
) {
    // The old process should end first, since both may need the same port or file.
    for old in copies {
        if old.is_stopping() {
            old.has_made_way.wait().await;
        }
    }
    let run = async {
        match (lifecycle, user) {
            (Ok(lifecycle), User::Hub(id)) => lifecycle.run_for_hub(&id).await,
            (Ok(lifecycle), User::Page) => lifecycle.run_for_page().await,
            (Err(problem), _) => supervisor.enter(Phase::Failed(problem), RawLists::empty()),
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        _ = supervisor.stopping.wait() => {}
        () = run => {}
    }
    let running = supervisor.running();
    supervisor.set_phase(Phase::Failed(stopped()));
    if let (Some(upstream), Ok(server)) = (running, &supervisor.launch.server) {
        tokio::select! {
            _ = supervisor.cut_short.wait() => {}
            () = finish_calls(&supervisor, server) => {}
        }
        upstream.close().await;
    }
    let _ = supervisor.has_made_way.set(());
    let _ = supervisor.stopped.set(());
}

/// Each call has its own bounds. One that reports progress, or has a question open, outlasts the request timeout,
/// and must not keep the next copy from starting all that while.
async fn finish_calls(supervisor: &Supervisor, server: &Server) {
    if timeout(server.request_timeout, supervisor.callers.until_none()).await.is_err() {
        let _ = supervisor.has_made_way.set(());
        supervisor.callers.until_none().await;
    }
}

impl Lifecycle {
    /// Waits until the server is needed, which a new one is from the start.
    async fn until_wanted(&self) {
        let mut changes = self.supervisor.state.subscribe();
        drop(changes.wait_for(|state| !matches!(state.phase, Phase::Idle | Phase::Skipped)).await);
    }

    async fn run_for_page(&self) {
        let problem = loop {
            self.until_wanted().await;
            let upstream = match self.prober.open(&self.server, Access::default()).await {
                Ok(upstream) => upstream,
                Err(error) => break error.into(),
            };
            self.supervisor.quietly(|state| state.last_used = Instant::now());
            self.supervisor.set_phase(Phase::Ready(upstream.clone()));
            tokio::select! {
                problem = upstream.ended() => {
                    self.supervisor.set_phase(Phase::Failed(problem));
                    return upstream.close().await;
                }
                () = self.until_idle() => {}
            }
            self.supervisor.set_phase(Phase::Idle);
            upstream.close().await;
        };
        self.supervisor.set_phase(Phase::Failed(problem));
    }

    async fn run_for_hub(&self, hub_id: &str) {
        let supervisor = &self.supervisor;
        let mut failures = 0u32;
        let mut last_problem = None;
        self.lists.recall().await;
        loop {
            self.until_wanted().await;
            let started = Instant::now();
            let problem = match self.start(hub_id).await {
                Ok(Started::LeadsBackToHub) => continue,
                Ok(Started::Ready(upstream)) => {
                    let Stopped::Ended(problem) = self.use_until_idle(&*upstream).await else {
                        continue;
                    };
                    if started.elapsed() >= STEADY_AFTER {
                        failures = 0;
                    }
                    problem
                }
                Err(problem) => {
                    let mut lists = RawLists::empty();
                    lists.has_failed = true;
                    supervisor.enter(Phase::Failed(problem.clone()), lists);
                    self.lists.remember().await;
                    problem
                }
            };
            if last_problem.as_ref() != Some(&problem) {
                tracing::warn!("{}", problem.clone().context(&self.server.name));
                last_problem = Some(problem);
            }
            let mut changes = supervisor.state.subscribe();
            let retried = changes.wait_for(|state| matches!(state.phase, Phase::Starting));
            drop(timeout(Backoff::RESTART.after(failures), retried).await);
            failures = failures.saturating_add(1);
        }
    }

    async fn use_until_idle(&self, upstream: &dyn Upstream) -> Stopped {
        let stopped = self.watch(upstream).await;
        self.supervisor.set_phase(match &stopped {
            Stopped::Idle => Phase::Idle,
            Stopped::Ended(problem) => Phase::Restarting(problem.clone()),
        });
        upstream.close().await;
        stopped
    }

    async fn until_idle(&self) {
        let mut changes = self.supervisor.state.subscribe();
        loop {
            let (limit, last_used, requests) = {
                let state = changes.borrow_and_update();
                (state.idle_limit, state.last_used, state.requests)
            };
            let Some(IdleLimit { after, waits_for_callers }) = limit else {
                drop(changes.changed().await);
                continue;
            };
            let name = &self.supervisor.launch.name;
            let has_caller = self.supervisor.clients().iter().any(|client| client.has_used(name));
            if requests > 0 || !self.supervisor.subscribed().is_empty() {
                drop(timeout(after, changes.changed()).await);
            } else if last_used.elapsed() < after {
                drop(timeout_at(last_used + after, changes.changed()).await);
            } else if waits_for_callers && has_caller {
                drop(timeout(after, changes.changed()).await);
            } else {
                return;
            }
        }
    }

    async fn start(&self, hub_id: &str) -> Result<Started, Problem> {
        let supervisor = &self.supervisor;
        let access = Access {
            listener: Some(Arc::new(ServerListener(Arc::downgrade(supervisor)))),
            capabilities: supervisor.launch.capabilities.clone(),
            tokens: None,
        };
        let upstream = self.prober.open(&self.server, access).await?;
        if RawLists::leads_back(&upstream.info(), hub_id) {
            let mut lists = RawLists::empty();
            lists.is_a_hub = true;
            supervisor.enter(Phase::Skipped, lists);
            self.lists.remember().await;
            upstream.close().await;
            return Ok(Started::LeadsBackToHub);
        }
        let raw = self.lists.first(&*upstream).await?;
        supervisor.quietly(|state| state.last_used = Instant::now());
        supervisor.enter(Phase::Ready(upstream.clone()), raw);
        Ok(Started::Ready(upstream))
    }

    /// Gives the server the log level and the subscriptions that its clients have asked for.
    async fn restore(&self, upstream: &dyn Upstream) {
        let mut requests = Vec::new();
        if let Some(level) = self.supervisor.log_level()
            && upstream.info().has("logging")
        {
            requests.push(upstream.request("logging/setLevel", json!({"level": level}), None));
        }
        for uri in self.supervisor.subscribed() {
            requests.push(upstream.request("resources/subscribe", json!({"uri": uri}), None));
        }
        join_all(requests).await;
    }

    async fn watch(&self, upstream: &dyn Upstream) -> Stopped {
        let others = ListKind::ALL
            .into_iter()
            .filter(|kind| *kind != ListKind::Tools && upstream.info().has(kind.capability()));
        let others =
            join_all(others.map(|kind| self.lists.follow_list(upstream, kind)).collect::<Vec<_>>());
        let restoring = async {
            loop {
                self.restore(upstream).await;
                self.supervisor.client_moved_in.notified().await;
            }
        };
        tokio::select! {
            biased;
            problem = upstream.ended() => Stopped::Ended(problem),
            () = self.supervisor.hung.notified() => Stopped::Ended(self.supervisor.not_answering()),
            _ = futures_util::future::join(restoring, others) => Stopped::Idle,
            problem = self.lists.follow_tools(upstream) => Stopped::Ended(problem),
            () = self.until_idle() => Stopped::Idle,
        }
    }
}
