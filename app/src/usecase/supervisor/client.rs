//! A client, as the servers that it uses know it: what it follows, and how it is told of a change.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use clawmcp_domain::hub::{ClientProfile, ListKind, LogLevel};
use clawmcp_ports::driven::upstream::Listener;
use serde_json::Value;

use crate::usecase::locked;

/// A resource, under its server's own URI.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subscription {
    pub server: String,
    pub uri: String,
}

pub struct Client {
    pub id: u64,
    pub profile: ClientProfile,
    /// Where its notifications go. `None` for the client that only holds a listening hub's servers.
    pub peer: Option<Arc<dyn Listener>>,
    /// The lists that it has asked for. It is notified of changes to these only.
    seen_lists: Mutex<BTreeSet<ListKind>>,
    /// Each is with the URI that the client subscribed by.
    pub subscriptions: Mutex<HashMap<Subscription, String>>,
    pub log_level: Mutex<Option<LogLevel>>,
    /// The servers that it has sent a request to, by name.
    used: Mutex<BTreeSet<String>>,
}

impl Client {
    pub fn new(id: u64, profile: ClientProfile, peer: Option<Arc<dyn Listener>>) -> Self {
        let mut seen_lists = BTreeSet::new();
        // A stateless client may have listed in another session.
        if profile.is_stateless {
            seen_lists.extend(ListKind::ALL);
        }
        Self {
            id,
            profile,
            peer,
            seen_lists: Mutex::new(seen_lists),
            subscriptions: Mutex::default(),
            log_level: Mutex::default(),
            used: Mutex::default(),
        }
    }

    pub fn tell(&self, method: &str, params: Value) {
        if let Some(peer) = &self.peer {
            peer.notified(method, params);
        }
    }

    pub fn note_use_of(&self, server: &str) {
        if !self.has_used(server) {
            locked(&self.used).insert(server.to_owned());
        }
    }

    pub fn has_used(&self, server: &str) -> bool {
        locked(&self.used).contains(server)
    }

    pub fn mark_seen(&self, kind: ListKind) {
        locked(&self.seen_lists).insert(kind);
    }

    pub fn lists_changed(&self, kinds: impl IntoIterator<Item = ListKind>) {
        let seen = locked(&self.seen_lists).clone();
        for kind in kinds {
            if seen.contains(&kind) {
                self.tell(kind.changed_method(), Value::Null);
            }
        }
    }
}
