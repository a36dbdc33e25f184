//! Passes what a server announces, and what it asks, on to the right clients.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use clawmcp_domain::{
    common::text::command_for,
    hub::{ListKind, LogLevel},
};
use clawmcp_ports::driven::upstream::{Listener, RpcError};
use serde_json::{Value, json};

use super::{
    client::{Client, Subscription},
    state::Supervisor,
};
use crate::usecase::locked;

/// It is weak, since the supervisor holds the connection, which holds this.
pub struct ServerListener(pub Weak<Supervisor>);

#[async_trait]
impl Listener for ServerListener {
    fn notified(&self, method: &str, params: Value) {
        let Some(supervisor) = self.0.upgrade() else { return };
        match method {
            "notifications/resources/updated" => pass_on_update(&supervisor, method, &params),
            "notifications/message" if params.is_object() => pass_on_log(&supervisor, params),
            "notifications/elicitation/complete" => {
                let asked = supervisor.callers.client_asked(&params["elicitationId"]);
                if let Some(client) = asked.or_else(|| sole_client(&supervisor)) {
                    client.tell(method, params);
                }
            }
            _ => {
                for kind in ListKind::ALL {
                    if kind.changed_method() == method {
                        supervisor.list_again(kind);
                    }
                }
            }
        }
    }

    async fn requested(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let Some(supervisor) = self.0.upgrade() else {
            return Err(RpcError::new(RpcError::INTERNAL, "the hub is stopping"));
        };
        if method == "roots/list"
            && let Some(roots) = &supervisor.launch.roots
        {
            return Ok(roots.clone());
        }
        if method == "roots/list" && supervisor.launch.owner.is_none() {
            return Err(refusal_as_shared(&supervisor, "so it gets no client's roots"));
        }
        // The call is asked even if an edit has moved its client to another copy.
        if let Some(call) = supervisor.callers.only_call() {
            supervisor.callers.note_question(call.client, &params);
            return call.caller.ask(method, params).await;
        }
        let Some(client) = sole_client(&supervisor) else {
            return Err(refusal_as_shared(
                &supervisor,
                "and the hub cannot tell whom it is asking",
            ));
        };
        let peer = client.peer.clone().filter(|_| client.profile.can_be_asked(method));
        supervisor.callers.note_question(Arc::downgrade(&client), &params);
        // An open question must not keep a client that has gone among the server's.
        drop(client);
        match peer {
            Some(peer) => peer.requested(method, params).await,
            None => Err(refusal(format!("the hub's client does not offer {method}"))),
        }
    }
}

/// A server that one client has to itself can mean only that one.
fn sole_client(supervisor: &Supervisor) -> Option<Arc<Client>> {
    let id = supervisor.launch.owner?;
    supervisor.clients().into_iter().find(|client| client.id == id)
}

fn refusal(words: String) -> RpcError {
    RpcError::new(RpcError::METHOD_NOT_FOUND, words)
}

fn refusal_as_shared(supervisor: &Supervisor, consequence: &str) -> RpcError {
    let command = command_for("hub per-client", &supervisor.launch.name, "");
    refusal(format!(
        "Clients share this server, {consequence}. `{command}` gives each client its own."
    ))
}

fn pass_on_update(supervisor: &Supervisor, method: &str, params: &Value) {
    let resource = Subscription {
        server: supervisor.launch.name.clone(),
        uri: params["uri"].as_str().unwrap_or_default().to_owned(),
    };
    for client in supervisor.clients() {
        let known_as = locked(&client.subscriptions).get(&resource).cloned();
        if let Some(uri) = known_as {
            client.tell(method, json!({"uri": uri}));
        }
    }
}

fn pass_on_log(supervisor: &Supervisor, mut params: Value) {
    let name = &supervisor.launch.name;
    params["logger"] = match params["logger"].as_str() {
        Some(logger) => format!("{name}/{logger}").into(),
        None => name.as_str().into(),
    };
    let level = serde_json::from_value(params["level"].clone()).unwrap_or(LogLevel::Emergency);
    for client in supervisor.clients() {
        let is_wanted = locked(&client.log_level).is_none_or(|least| level >= least);
        // A shared server's log may reveal other clients' calls, so only a client that may use every tool gets it.
        if is_wanted && client.profile.grant.allows_every_tool() {
            client.tell("notifications/message", params.clone());
        }
    }
}
