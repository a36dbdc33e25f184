//! One server of the hub: its state, and the turns that calls take on it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::{Problem, hub::Offering, server::Server};
use clawmcp_ports::upstream::{Listener, RpcError, Upstream, UpstreamError};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, SetOnce, watch},
    time::{Instant, timeout},
};

use super::clients::Clients;
use crate::usecase::{locked, servers::Servers};

const MAX_SUBSCRIPTIONS: usize = 4_096;

#[derive(Clone)]
pub enum Phase {
    Starting,
    Ready(Arc<dyn Upstream>),
    /// Stopped for lack of use. Its lists stand.
    Idle,
    /// It ran and ended. Its lists stand until a new start fails.
    Restarting(Problem),
    Failed(Problem),
}

pub struct State {
    pub phase: Phase,
    pub offering: Arc<Offering>,
    pub calls: usize,
    pub last_used: Instant,
    pub idle_limit: Option<Duration>,
}

/// A client, and the URI by which it knows the resource.
type Subscriber = (Weak<dyn Listener>, String);

pub struct Slot {
    pub name: String,
    pub server: Result<Server, Problem>,
    pub clients: Arc<Clients>,
    pub state: watch::Sender<State>,
    pub wanted: Notify,
    pub relist: Notify,
    pub stopping: SetOnce<()>,
    pub stopped: SetOnce<()>,
    turn: tokio::sync::Mutex<()>,
    subscriptions: Mutex<HashMap<String, Vec<Subscriber>>>,
}

/// While it lives, the server is not idle.
struct InUse<'a>(&'a Slot);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.0.quietly(|state| (state.calls, state.last_used) = (state.calls - 1, Instant::now()));
    }
}

impl Slot {
    /// It starts once the hub has, and `replaced` has stopped: two copies may want one port or file.
    pub fn spawn(
        name: &str,
        server: Result<Server, Problem>,
        replaced: Option<Arc<Self>>,
        servers: Servers,
        clients: Arc<Clients>,
    ) -> Arc<Self> {
        let state = State {
            phase: Phase::Starting,
            offering: replaced.as_ref().map(|old| old.offering()).unwrap_or_default(),
            calls: 0,
            last_used: Instant::now(),
            idle_limit: None,
        };
        let slot = Arc::new(Self {
            name: name.to_owned(),
            state: watch::Sender::new(state),
            wanted: Notify::new(),
            relist: Notify::new(),
            stopping: SetOnce::new(),
            stopped: SetOnce::new(),
            turn: tokio::sync::Mutex::new(()),
            subscriptions: Mutex::new(
                replaced.as_ref().map(|old| locked(&old.subscriptions).clone()).unwrap_or_default(),
            ),
            server,
            clients,
        });
        tokio::spawn(slot.clone().supervise(servers, replaced));
        slot
    }

    fn quietly(&self, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            change(state);
            false
        });
    }

    pub fn set_idle_limit(&self, limit: Option<Duration>) {
        self.state
            .send_if_modified(|state| std::mem::replace(&mut state.idle_limit, limit) != limit);
    }

    pub fn stop(&self) {
        let _ = self.stopping.set(());
    }

    pub async fn stop_and_wait(&self) {
        self.stop();
        self.stopped.wait().await;
    }

    pub fn offering(&self) -> Arc<Offering> {
        self.state.borrow().offering.clone()
    }

    pub fn running(&self) -> Option<Arc<dyn Upstream>> {
        match &self.state.borrow().phase {
            Phase::Ready(upstream) => Some(upstream.clone()),
            _ => None,
        }
    }

    pub async fn first_start_is_over(&self) {
        let is_first = |state: &State| {
            matches!(state.phase, Phase::Starting)
                && state.offering.listing.info.capabilities.is_null()
        };
        let _ = self.state.subscribe().wait_for(|state| !is_first(state)).await;
    }

    async fn upstream(&self, server: &Server) -> Result<Arc<dyn Upstream>, Problem> {
        if let Some(upstream) = self.running() {
            return Ok(upstream);
        }
        self.wanted.notify_one();
        let is_settled = |state: &State| matches!(state.phase, Phase::Ready(_) | Phase::Failed(_));
        let _ = timeout(
            server.connect_timeout + server.request_timeout,
            self.state.subscribe().wait_for(is_settled),
        )
        .await;
        match &self.state.borrow().phase {
            Phase::Ready(upstream) => Ok(upstream.clone()),
            Phase::Failed(problem) | Phase::Restarting(problem) => Err(problem.clone()),
            _ => Err(Problem::new("it is still starting", "Try again, or see hub_status.")),
        }
    }

    /// Runs `work` once, on a server that is started if need be. Only tool calls take turns.
    pub async fn using<F>(
        &self,
        takes_turn: bool,
        work: impl FnOnce(Arc<dyn Upstream>) -> F,
    ) -> Result<Value, UpstreamError>
    where
        F: Future<Output = Result<Value, UpstreamError>>,
    {
        let server = self.server.as_ref().map_err(Clone::clone)?;
        self.quietly(|state| state.calls += 1);
        let _in_use = InUse(self);
        let _turn = if takes_turn && !server.allows_parallel_calls {
            Some(self.turn.lock().await)
        } else {
            None
        };
        let outcome = work(self.upstream(server).await?).await;
        // If that call ended the server, the next one must find it restarting.
        if outcome.is_err() {
            tokio::task::yield_now().await;
        }
        // An HTTP server does not say when it has gone. Listing its tools again finds out.
        if server.http().is_some()
            && matches!(outcome, Err(UpstreamError::Failed(_) | UpstreamError::NotThisTransport(_)))
        {
            self.relist.notify_one();
        }
        outcome
    }

    /// The URIs that a living client follows.
    pub fn subscribed(&self) -> Vec<String> {
        let mut subscriptions = locked(&self.subscriptions);
        subscriptions.retain(|_, subscribers| {
            subscribers.retain(|(client, _)| client.strong_count() > 0);
            !subscribers.is_empty()
        });
        subscriptions.keys().cloned().collect()
    }

    /// Gives whether anyone still follows the URI.
    pub fn follow(
        &self,
        uri: &str,
        client: &Arc<dyn Listener>,
        known_as: Option<&str>,
    ) -> Result<bool, Problem> {
        if self.subscribed().len() >= MAX_SUBSCRIPTIONS && known_as.is_some() {
            return Err(Problem::new(
                format!("{MAX_SUBSCRIPTIONS} resources are followed already"),
                "Unsubscribe from some.",
            ));
        }
        let mut subscriptions = locked(&self.subscriptions);
        let subscribers = subscriptions.entry(uri.to_owned()).or_default();
        subscribers.retain(|(known, _)| !known.ptr_eq(&Arc::downgrade(client)));
        subscribers.extend(known_as.map(|known_as| (Arc::downgrade(client), known_as.to_owned())));
        Ok(!subscribers.is_empty())
    }

    pub fn status(&self) -> Value {
        let state = self.state.borrow();
        let (phase, problem) = match &state.phase {
            Phase::Starting => ("starting", None),
            Phase::Ready(_) => ("ready", None),
            Phase::Idle => ("idle", None),
            Phase::Restarting(problem) => ("restarting", Some(problem)),
            Phase::Failed(problem) => ("failed", Some(problem)),
        };
        let tools =
            state.offering.listing.offers.iter().filter(|offer| offer.is_for_models()).count();
        json!({"name": self.name, "state": phase, "tools": tools, "cause": problem.map(Problem::cause), "remedy": problem.map(Problem::remedy)})
    }
}

/// The slot as its server's listener. It is weak, since the slot holds the connection.
pub struct SlotListener(pub Weak<Slot>);

#[async_trait]
impl Listener for SlotListener {
    fn notified(&self, method: &str, mut params: Value) {
        let Some(slot) = self.0.upgrade() else { return };
        match method {
            "notifications/resources/updated" => {
                let subscribers = params["uri"]
                    .as_str()
                    .and_then(|uri| locked(&slot.subscriptions).get(uri).cloned());
                for (client, uri) in subscribers.into_iter().flatten() {
                    params["uri"] = uri.into();
                    client.upgrade().inspect(|client| client.notified(method, params.clone()));
                }
            }
            "notifications/message" if params.is_object() => {
                params["logger"] = params["logger"]
                    .as_str()
                    .map_or(slot.name.clone(), |logger| format!("{}/{logger}", slot.name))
                    .into();
                slot.clients.tell_all(method, &params);
            }
            "notifications/elicitation/complete" => slot.clients.tell_all(method, &params),
            _ if method.ends_with("/list_changed") => slot.relist.notify_one(),
            _ => {}
        }
    }

    async fn requested(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let clients = self.0.upgrade().map(|slot| slot.clients.clone());
        clients
            .ok_or_else(|| RpcError::new(RpcError::INTERNAL, "the hub is stopping"))?
            .ask(method, params)
            .await
    }
}
