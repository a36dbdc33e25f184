//! The hub's clients, as its servers see them.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use clawmcp_domain::{apps, server::Server};
use clawmcp_ports::upstream::{Listener, RpcError};
use serde_json::Value;
use tokio::sync::SetOnce;

use crate::usecase::locked;

/// Each request that a server may make of a client, with the capability that allows it.
const SERVER_REQUESTS: [(&str, &str); 3] = [
    ("roots/list", "roots"),
    ("sampling/createMessage", "sampling"),
    ("elicitation/create", "elicitation"),
];

#[derive(Default)]
pub struct Clients {
    all: Mutex<Vec<Weak<dyn Listener>>>,
    /// The capabilities to declare to servers, and the client that they belong to.
    sole: SetOnce<(Value, Option<Weak<dyn Listener>>)>,
    /// Rises whenever what a server offers changes.
    pub revision: AtomicU64,
    /// No one needs to hear of a change to a list that no one has seen.
    pub has_listed: AtomicBool,
    pub log_level: Mutex<Option<Value>>,
}

impl Clients {
    pub fn attach(&self, client: &Arc<dyn Listener>) {
        let mut all = locked(&self.all);
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(client));
    }

    pub fn open(&self, sole: Option<(&Arc<dyn Listener>, Value)>) {
        let (client, declared) = sole.unzip();
        let passed = SERVER_REQUESTS
            .iter()
            .filter_map(|(_, name)| Some((*name, declared.as_ref()?.get(name)?.clone())));
        let mut capabilities: Value = passed.collect();
        // Clients that share a server may differ, so it must be ready for one that shows views.
        if declared.as_ref().is_none_or(apps::is_declared_in) {
            capabilities["extensions"] = apps::extensions();
        }
        let _ = self.sole.set((capabilities, client.map(Arc::downgrade)));
    }

    /// Waits for the hub's start.
    pub async fn capabilities(&self, server: &Server) -> Value {
        let mut capabilities = self.sole.wait().await.0.clone();
        if let Some(fields) = capabilities.as_object_mut().filter(|_| !server.may_show_views) {
            fields.shift_remove("extensions");
        }
        capabilities
    }

    pub fn tell_all(&self, method: &str, params: &Value) {
        let all: Vec<_> = locked(&self.all).iter().filter_map(Weak::upgrade).collect();
        all.iter().for_each(|client| client.notified(method, params.clone()));
    }

    pub fn lists_changed(&self, methods: &[&str]) {
        self.revision.fetch_add(1, Ordering::Relaxed);
        if self.has_listed.load(Ordering::Relaxed) {
            methods.iter().for_each(|method| self.tell_all(method, &Value::Null));
        }
    }

    pub async fn ask(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let (declared, client) = self.sole.wait().await;
        let is_allowed = SERVER_REQUESTS
            .iter()
            .any(|(known, capability)| *known == method && declared.get(capability).is_some());
        match client.as_ref().and_then(Weak::upgrade).filter(|_| is_allowed) {
            Some(client) => client.requested(method, params).await,
            None => Err(RpcError::new(
                RpcError::METHOD_NOT_FOUND,
                format!("the hub's client does not offer {method}"),
            )),
        }
    }
}
