//! Keeps one server's lists current, and remembers them for the next hub.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Problem,
    hub::{ListKind, RawLists},
    registry::Server,
};
use clawmcp_ports::driven::{
    system::System,
    upstream::{Upstream, UpstreamError},
};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::state::{Phase, Supervisor};
use crate::usecase::{
    documents::Documents,
    logins::Logins,
    registry::{
        Prober, RegistryPorts,
        listing::{list_all, raw_tools},
    },
};

/// A server that keeps announcing changes is not listed more often than this.
const LEAST_BETWEEN_LISTS: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILED_LIST: Duration = Duration::from_secs(5);
/// How long a list waits for a server whose last start failed.
const FAILED_START_WAIT: Duration = Duration::from_secs(1);

pub(super) struct ListKeeper {
    supervisor: Arc<Supervisor>,
    server: Server,
    prober: Prober,
    logins: Arc<Logins>,
    documents: Documents,
    system: Arc<dyn System>,
}

impl ListKeeper {
    pub fn new(supervisor: Arc<Supervisor>, server: Server, ports: &RegistryPorts) -> Self {
        Self {
            supervisor,
            server,
            prober: Prober::new(ports),
            logins: ports.logins.clone(),
            documents: ports.documents.clone(),
            system: ports.system.clone(),
        }
    }

    /// The lists of a server that has just started.
    pub async fn first(&self, upstream: &dyn Upstream) -> Result<RawLists, Problem> {
        let tools = raw_tools(upstream).await?;
        let mut raw = self.supervisor.state.borrow().raw.started(&upstream.info(), tools);
        raw.probed = self.documents.probed_tools(&self.server.name).map(|probed| probed.id());
        raw.fetched_at = self.system.now();
        Ok(raw)
    }

    /// The name under which the server's lists are remembered.
    async fn key(&self) -> Option<String> {
        let login = self.logins.identity(&self.server).await.ok()?;
        Some(RawLists::key(&self.server, &self.supervisor.launch.capabilities, &login))
    }

    /// Loads the server's lists from the disk cache, so that it need not start until it is used.
    pub async fn recall(&self) {
        let Some(key) = self.key().await else { return };
        let Some(raw) = self.documents.remembered_lists(&key) else { return };
        if raw.has_failed {
            let due = Instant::now() + FAILED_START_WAIT;
            self.supervisor.state.send_modify(|state| state.lists_due = state.lists_due.min(due));
            return;
        }
        if !raw.is_a_hub
            && self
                .documents
                .probed_tools(&self.server.name)
                .is_some_and(|probed| probed.outdates(&raw, &self.server))
        {
            return;
        }
        let is_wanted =
            self.supervisor.state.borrow().is_wanted || !self.supervisor.subscribed().is_empty();
        let phase = if raw.is_a_hub {
            Phase::Skipped
        } else if raw.are_due(self.system.now()) {
            Phase::Starting
        } else {
            Phase::Idle
        };
        // A server with no cached tools is started now. No call would ever start it, so tools that it has
        // gained would never be found.
        let can_be_started =
            raw.is_a_hub || raw.get(ListKind::Tools).is_some_and(|tools| !tools.is_empty());
        // If a start was already requested, the cache is skipped so that clients get the current lists.
        if !is_wanted && can_be_started {
            self.supervisor.enter(phase, raw);
        }
    }

    pub async fn remember(&self) {
        let Some(key) = self.key().await else { return };
        let documents = &self.documents;
        let raw = self.supervisor.state.borrow().raw.clone();
        let raw = if raw.hold_a_secret_of(&self.server) { Arc::default() } else { raw };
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
        match self.prober.observe_tools(&self.server, &lists.listing).await {
            Ok(changes) if changes.is_empty() => {}
            Ok(_) => tracing::warn!(
                "a tool of {} has changed since it was first seen. `clawmcp doctor` shows how.",
                self.server.name
            ),
            Err(problem) => tracing::warn!("{problem}"),
        }
    }

    fn take_list(&self, kind: ListKind, items: Vec<Value>) {
        let mut raw = RawLists::clone(&self.supervisor.state.borrow().raw);
        raw.set(kind, items);
        self.supervisor.enter(self.supervisor.phase(), raw);
    }

    /// Lists the tools again after each change. An HTTP server that does not answer has gone, which nothing else shows.
    pub async fn follow_tools(&self, upstream: &dyn Upstream) -> Problem {
        loop {
            self.remember().await;
            self.note_tools().await;
            sleep(LEAST_BETWEEN_LISTS).await;
            self.supervisor.relist[ListKind::Tools as usize].notified().await;
            match raw_tools(upstream).await {
                Ok(tools) => self.take_list(ListKind::Tools, tools),
                Err(error)
                    if self.server.http().is_some() && !matches!(error, UpstreamError::Rpc(_)) =>
                {
                    return error.into();
                }
                Err(_) => {
                    sleep(PAUSE_AFTER_FAILED_LIST).await;
                    self.supervisor.list_again(ListKind::Tools);
                }
            }
        }
    }

    /// Each list is offered as it comes, and one that fails counts as empty.
    pub async fn follow_list(&self, upstream: &dyn Upstream, kind: ListKind) {
        loop {
            let listed = list_all(upstream, kind.method(), kind.key()).await;
            self.take_list(kind, listed.unwrap_or_default());
            self.remember().await;
            sleep(LEAST_BETWEEN_LISTS).await;
            self.supervisor.relist[kind as usize].notified().await;
        }
    }
}
