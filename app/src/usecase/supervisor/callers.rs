//! Which client a server's own request, such as sampling or elicitation, is for. MCP does not say which call such a
//! request belongs to, so it is passed on only when just one client can be meant.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use clawmcp_domain::common::recent::Recent;
use clawmcp_ports::driving::hub::Caller;
use serde_json::Value;
use tokio::{sync::Notify, time::Instant};

use super::client::Client;
use crate::usecase::locked;

const MAX_REMEMBERED_ELICITATIONS: usize = 256;

/// A request that the server has been sent.
#[derive(Clone)]
pub struct Call {
    client_id: u64,
    pub client: Weak<Client>,
    pub caller: Arc<dyn Caller>,
}

#[derive(Default)]
pub struct Callers {
    in_flight: Mutex<Vec<Call>>,
    one_has_ended: Notify,
    questions_asked: AtomicU64,
    /// The clients that gave up on a request, and until when the server may still be working on it.
    abandoned: Mutex<HashMap<u64, Instant>>,
    /// The client that each URL elicitation went to, by its id as JSON.
    elicitations: Mutex<Recent<String, Weak<Client>, MAX_REMEMBERED_ELICITATIONS>>,
}

/// Marks a request as in flight until it is dropped.
pub struct InFlight<'a> {
    callers: &'a Callers,
    call: Call,
    /// How long the server may keep working on the request if it is abandoned. `None` once it has answered.
    lingers: Option<Duration>,
}

impl InFlight<'_> {
    pub fn mark_answered(mut self) {
        self.lingers = None;
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        locked(&self.callers.in_flight)
            .retain(|call| !Arc::ptr_eq(&call.caller, &self.call.caller));
        self.callers.one_has_ended.notify_one();
        if let Some(lingers) = self.lingers {
            let mut abandoned = locked(&self.callers.abandoned);
            abandoned.retain(|_, until| *until > Instant::now());
            abandoned.insert(self.call.client_id, Instant::now() + lingers);
        }
    }
}

impl Callers {
    pub fn begin(
        &self,
        client: &Arc<Client>,
        caller: Arc<dyn Caller>,
        lingers: Duration,
    ) -> InFlight<'_> {
        let call = Call { client_id: client.id, client: Arc::downgrade(client), caller };
        locked(&self.in_flight).push(call.clone());
        InFlight { callers: self, call, lingers: Some(lingers) }
    }

    pub fn count(&self) -> usize {
        locked(&self.in_flight).len()
    }

    pub async fn until_none(&self) {
        while self.count() > 0 {
            self.one_has_ended.notified().await;
        }
    }

    /// The latest call, if the server can be working for no other client.
    pub fn only_call(&self) -> Option<Call> {
        let in_flight = locked(&self.in_flight);
        let latest = in_flight.last()?;
        if in_flight.iter().any(|call| call.client_id != latest.client_id) {
            return None;
        }
        for (client, until) in &*locked(&self.abandoned) {
            if *client != latest.client_id && *until > Instant::now() {
                return None;
            }
        }
        Some(latest.clone())
    }

    pub fn note_question(&self, client: Weak<Client>, params: &Value) {
        self.questions_asked.fetch_add(1, Ordering::Relaxed);
        if let Some(id) = params.get("elicitationId") {
            locked(&self.elicitations).insert(id.to_string(), client);
        }
    }

    pub fn questions_asked(&self) -> u64 {
        self.questions_asked.load(Ordering::Relaxed)
    }

    pub fn client_asked(&self, elicitation: &Value) -> Option<Arc<Client>> {
        locked(&self.elicitations).get(&elicitation.to_string())?.upgrade()
    }
}
