//! Starts one server, stops it when idle, and starts it again when it fails.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{Problem, backoff::Backoff, hub::Offering, server::Server};
use clawmcp_ports::upstream::{Access, Upstream};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::slot::{Phase, Slot, SlotListener};
use crate::usecase::{
    locked,
    probe::{list_all, list_tools},
    servers::Servers,
};

/// A server that ran this long starts its backoff afresh.
const STEADY_AFTER: Duration = Duration::from_secs(30);
/// A server that keeps announcing changes is not listed more often than this.
const LEAST_BETWEEN_LISTS: Duration = Duration::from_millis(100);

impl Slot {
    pub(super) async fn supervise(self: Arc<Self>, servers: Servers, replaced: Option<Arc<Self>>) {
        if let Some(replaced) = replaced {
            replaced.stop_and_wait().await;
        }
        let run = async {
            match &self.server {
                Ok(server) => self.keep_running(server, &servers).await,
                Err(problem) => {
                    self.enter(Phase::Failed(problem.clone()), Some(Offering::default()))
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            () = run => {}
            _ = self.stopping.wait() => {}
        }
        let running = self.running();
        self.state.send_modify(|state| {
            state.phase = Phase::Failed(Problem::new(
                "it was stopped, or its definition changed",
                "Try again.",
            ))
        });
        if let Some(upstream) = running {
            upstream.close().await;
        }
        let _ = self.stopped.set(());
    }

    fn enter(&self, phase: Phase, offering: Option<Offering>) {
        let mut changes = None;
        self.state.send_modify(|state| {
            state.phase = phase;
            if let Some(offering) = offering.filter(|offering| *offering != *state.offering) {
                changes = Some(offering.changes_since(&state.offering));
                state.offering = Arc::new(offering);
            }
        });
        changes.inspect(|methods| self.clients.lists_changed(methods));
    }

    async fn keep_running(self: &Arc<Self>, server: &Server, servers: &Servers) {
        let capabilities = self.clients.capabilities(server).await;
        let access = Access {
            listener: Some(Arc::new(SlotListener(Arc::downgrade(self)))),
            capabilities,
            tokens: None,
        };
        let (mut failures, mut last_problem) = (0u32, None);
        loop {
            let started = Instant::now();
            let problem = match self.start(server, servers, access.clone()).await {
                Err(problem) => {
                    self.enter(Phase::Failed(problem.clone()), Some(Offering::default()));
                    problem
                }
                Ok(upstream) => {
                    let ended = self.watch(server, &upstream).await;
                    ended
                        .iter()
                        .for_each(|problem| self.enter(Phase::Restarting(problem.clone()), None));
                    upstream.close().await;
                    let Some(problem) = ended else {
                        while self.state.borrow().calls == 0 {
                            self.wanted.notified().await;
                        }
                        self.enter(Phase::Starting, None);
                        continue;
                    };
                    failures = if started.elapsed() >= STEADY_AFTER { 0 } else { failures };
                    problem
                }
            };
            if last_problem.replace(problem.clone()).as_ref() != Some(&problem) {
                tracing::warn!("{}", problem.context(&self.name));
            }
            sleep(Backoff::RESTART.after(failures)).await;
            failures = failures.saturating_add(1);
        }
    }

    async fn start(
        &self,
        server: &Server,
        servers: &Servers,
        access: Access,
    ) -> Result<Arc<dyn Upstream>, Problem> {
        let upstream = servers.open(server, access).await?;
        let offering = offering(server, &*upstream).await?;
        let level = locked(&self.clients.log_level)
            .clone()
            .filter(|_| offering.listing.info.has("logging"));
        let subscriptions =
            self.subscribed().into_iter().map(|uri| ("resources/subscribe", json!({"uri": uri})));
        for (method, params) in level
            .map(|params| ("logging/setLevel", params))
            .into_iter()
            .chain(subscriptions)
            .collect::<Vec<_>>()
        {
            let _ = upstream.request(method, params, None).await;
        }
        self.state.send_modify(|state| state.last_used = Instant::now());
        self.enter(Phase::Ready(upstream.clone()), Some(offering));
        Ok(upstream)
    }

    /// Gives why the server ended, or nothing when it has become idle.
    async fn watch(&self, server: &Server, upstream: &Arc<dyn Upstream>) -> Option<Problem> {
        let follow_lists = async {
            loop {
                self.relist.notified().await;
                match offering(server, &**upstream).await {
                    Ok(offering) => self.enter(Phase::Ready(upstream.clone()), Some(offering)),
                    Err(problem) => return problem,
                }
                sleep(LEAST_BETWEEN_LISTS).await;
            }
        };
        tokio::select! {
            problem = upstream.ended() => Some(problem),
            problem = follow_lists => Some(problem),
            () = self.until_idle() => {
                self.enter(Phase::Idle, None);
                None
            }
        }
    }

    async fn until_idle(&self) {
        let mut changes = self.state.subscribe();
        loop {
            let (limit, last_used, calls) = {
                let state = changes.borrow_and_update();
                (state.idle_limit, state.last_used, state.calls)
            };
            let is_busy = calls > 0 || !self.subscribed().is_empty();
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

/// A list other than the tools that fails counts as empty.
async fn offering(server: &Server, upstream: &dyn Upstream) -> Result<Offering, Problem> {
    let info = upstream.info();
    let optional = |capability: &'static str, method: &'static str, key: &'static str| {
        let is_offered = info.has(capability);
        async move {
            if is_offered {
                list_all(upstream, method, key).await.unwrap_or_default()
            } else {
                Vec::new()
            }
        }
    };
    let (listing, resources, templates, prompts) = tokio::join!(
        list_tools(server, upstream),
        optional("resources", "resources/list", "resources"),
        optional("resources", "resources/templates/list", "resourceTemplates"),
        optional("prompts", "prompts/list", "prompts"),
    );
    Ok(Offering {
        listing: listing?,
        resources,
        templates,
        prompts,
        may_show_views: server.may_show_views,
    })
}
