//! Routes the requests that a server makes of a client, such as sampling and elicitation. MCP does not say
//! which call such a request belongs to, so it is passed on only when just one client can be meant.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use clawmcp_ports::{driven::upstream::RpcError, driving::hub::Caller};
use serde_json::Value;
use tokio::time::Instant;

use super::{session::Session, supervisor::Supervisor};
use crate::usecase::locked;

const MAX_REMEMBERED_ELICITATIONS: usize = 256;

#[derive(Default)]
pub struct Callers {
    /// Requests that the server has been sent, each with its session.
    in_flight: Vec<(u64, Arc<dyn Caller>)>,
    /// Sessions that gave up on a request, and until when the server may still be working on it.
    abandoned: Vec<(u64, Instant)>,
    /// The session that each URL elicitation went to, by its id.
    elicitations: VecDeque<(Value, u64)>,
}

/// Marks a request as in flight until dropped, so that the server's own requests can be routed to its caller.
pub struct InFlight<'a> {
    supervisor: &'a Supervisor,
    session: u64,
    caller: Arc<dyn Caller>,
    /// How long the server may keep working on the request if it is abandoned. `None` once it has answered.
    pub lingers: Option<Duration>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut callers = locked(&self.supervisor.callers);
        callers.in_flight.retain(|(_, caller)| !Arc::ptr_eq(caller, &self.caller));
        if let Some(lingers) = self.lingers {
            callers
                .abandoned
                .retain(|(session, until)| *session != self.session && *until > Instant::now());
            callers.abandoned.push((self.session, Instant::now() + lingers));
        }
    }
}

impl Callers {
    fn only_caller(&self) -> Option<(u64, Arc<dyn Caller>)> {
        let (session, caller) = self.in_flight.last()?;
        let lingering = self
            .abandoned
            .iter()
            .filter(|(_, until)| *until > Instant::now())
            .map(|(other, _)| other);
        let mut possible = self.in_flight.iter().map(|(other, _)| other).chain(lingering);
        possible.all(|other| other == session).then(|| (*session, caller.clone()))
    }
}

fn refusal(words: String) -> RpcError {
    RpcError::new(RpcError::METHOD_NOT_FOUND, words)
}

impl Supervisor {
    pub fn in_flight(
        &self,
        session: u64,
        caller: Arc<dyn Caller>,
        lingers: Duration,
    ) -> InFlight<'_> {
        locked(&self.callers).in_flight.push((session, caller.clone()));
        InFlight { supervisor: self, session, caller, lingers: Some(lingers) }
    }

    fn session(&self, id: u64) -> Option<Arc<Session>> {
        self.sessions.all().into_iter().find(|session| session.id == id)
    }

    pub fn asked_by_id(&self, elicitation: &Value) -> Option<Arc<Session>> {
        let asked = locked(&self.callers)
            .elicitations
            .iter()
            .find(|(id, _)| id == elicitation)
            .map(|(_, session)| *session);
        self.session(self.launch.owner.or(asked)?)
    }

    pub async fn ask_its_caller(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let (id, caller) = locked(&self.callers).only_caller().unzip();
        let own_copy = || {
            format!(
                "`{}` gives each client its own.",
                clawmcp_domain::common::text::command_for("hub per-client", &self.launch.name, "")
            )
        };
        if method == "roots/list" && self.launch.owner.is_none() {
            return Err(refusal(format!(
                "Clients share this server, so it gets no client's roots. {}",
                own_copy()
            )));
        }
        let session = self.launch.owner.or(id).and_then(|id| self.session(id));
        let session = session.ok_or_else(|| {
            refusal(format!(
                "Clients share this server, and the hub cannot tell whom it is asking. {}",
                own_copy()
            ))
        })?;
        let peer = session
            .peer
            .clone()
            .filter(|_| session.client.answers(method) && !session.client.is_stateless);
        let peer =
            peer.ok_or_else(|| refusal(format!("the hub's client does not offer {method}")))?;
        if let Some(id) = params.get("elicitationId") {
            let elicitations = &mut locked(&self.callers).elicitations;
            elicitations.truncate(MAX_REMEMBERED_ELICITATIONS - 1);
            elicitations.push_front((id.clone(), session.id));
        }
        // An open question must not keep a session alive whose client has gone.
        drop(session);
        match caller {
            Some(caller) => caller.ask(method, params).await,
            None => peer.requested(method, params).await,
        }
    }
}
