//! The hub: keeps the saved servers running, and routes requests to them.

mod clients;
mod requests;
mod roster;
mod slot;
mod supervise;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::{Problem, server::Registry};
use clawmcp_ports::{
    hub::{ReloadRequests, ToolHub},
    upstream::{Listener, Progress, RpcError},
};
use serde_json::Value;
use tokio::time::{Instant, interval, sleep};

use self::{clients::Clients, roster::Roster};
use super::servers::Servers;

/// How long after the start a list waits for servers that are still starting.
const START_WAIT: Duration = Duration::from_secs(5);
const CONFIG_CHECK: Duration = Duration::from_secs(1);
/// An editor may empty a file before it fills it, so a change must hold this long.
const CONFIG_SETTLE: Duration = Duration::from_millis(100);

pub struct Hub {
    servers: Servers,
    clients: Arc<Clients>,
    roster: Roster,
    started_at: OnceLock<Instant>,
}

impl Hub {
    /// `only` names the servers to offer, or is empty for all. Nothing runs before `start`.
    pub async fn new(servers: Servers, only: Vec<String>) -> Result<Arc<Self>, Problem> {
        let registry = servers.load().await?;
        let only = only
            .iter()
            .map(|name| Ok(registry.find(name)?.0.to_owned()))
            .collect::<Result<_, Problem>>()?;
        let hub = Self {
            servers,
            clients: Arc::default(),
            roster: Roster::new(only),
            started_at: OnceLock::new(),
        };
        hub.apply(&registry, false);
        Ok(Arc::new(hub))
    }

    fn apply(&self, registry: &Registry, restart_all: bool) {
        self.roster.apply(registry, restart_all, &self.servers, &self.clients);
    }

    /// Follows edits to the config, and `clawmcp reload`, for ever.
    pub async fn follow_config(&self, reloads: &dyn ReloadRequests) {
        let (mut checks, mut applied) = (interval(CONFIG_CHECK), None);
        loop {
            let is_reload = tokio::select! {
                () = reloads.next() => true,
                _ = checks.tick() => false,
            };
            let loaded = self.servers.load().await;
            if !is_reload && applied.as_ref() == Some(&loaded) {
                continue;
            }
            if !is_reload {
                sleep(CONFIG_SETTLE).await;
                if self.servers.load().await != loaded {
                    continue;
                }
            }
            match &loaded {
                Ok(registry) => self.apply(registry, is_reload),
                Err(problem) => tracing::warn!("the last good definitions stay in use: {problem}"),
            }
            self.roster.note_config_problem(loaded.as_ref().err());
            if is_reload {
                reloads.answer(loaded.as_ref().map(drop).map_err(Clone::clone));
            }
            applied = Some(loaded);
        }
    }

    pub async fn shut_down(&self) {
        futures_util::future::join_all(self.roster.slots().iter().map(|slot| slot.stop_and_wait()))
            .await;
    }
}

#[async_trait]
impl ToolHub for Hub {
    fn attach(&self, client: &Arc<dyn Listener>) {
        self.clients.attach(client);
    }

    fn start(&self, sole_client: Option<(&Arc<dyn Listener>, Value)>) {
        self.started_at.get_or_init(|| {
            self.clients.open(sole_client);
            Instant::now()
        });
    }

    async fn request(
        &self,
        client: &Arc<dyn Listener>,
        method: &str,
        params: Value,
        progress: Option<Progress>,
    ) -> Result<Value, RpcError> {
        self.start(None);
        self.answer(client, method, params, progress).await
    }

    async fn roots_changed(&self) {
        for upstream in self.roster.slots().iter().filter_map(|slot| slot.running()) {
            upstream.notify("notifications/roots/list_changed", Value::Null).await;
        }
    }
}
