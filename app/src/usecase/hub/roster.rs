//! Which servers the hub has, and their merged catalog.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, atomic::Ordering},
};

use clawmcp_domain::{
    Problem,
    hub::{Catalog, Offering, idle_limit, is_a_hub},
    server::Registry,
    tool::server_prefixes,
};

use super::{clients::Clients, slot::Slot};
use crate::usecase::{locked, servers::Servers};

/// A catalog, with the servers that its routes count.
pub struct View {
    revision: u64,
    pub catalog: Catalog,
    pub slots: Vec<Arc<Slot>>,
}

impl View {
    pub fn may_show_views(&self) -> bool {
        self.slots.iter().any(|slot| slot.offering().may_show_views)
    }
}

#[derive(Default)]
pub struct Roster {
    only: Vec<String>,
    /// Each server with its prefix, in the order of the file.
    members: Mutex<Vec<(String, Arc<Slot>)>>,
    view: Mutex<Option<Arc<View>>>,
    pub config_problem: Mutex<Option<Problem>>,
}

impl Roster {
    pub fn new(only: Vec<String>) -> Self {
        Self { only, ..Self::default() }
    }

    pub fn slots(&self) -> Vec<Arc<Slot>> {
        locked(&self.members).iter().map(|(_, slot)| slot.clone()).collect()
    }

    pub fn note_config_problem(&self, problem: Option<&Problem>) {
        *locked(&self.config_problem) = problem.cloned();
    }

    /// Restarts only the servers whose launch changed, unless told to restart all.
    pub fn apply(
        &self,
        registry: &Registry,
        restart_all: bool,
        servers: &Servers,
        clients: &Arc<Clients>,
    ) {
        let prefixes = server_prefixes(registry.enabled_names());
        let mut members = locked(&self.members);
        let mut old: HashMap<_, _> =
            members.drain(..).map(|(prefix, slot)| (slot.name.clone(), (prefix, slot))).collect();
        let mut gone = Vec::new();
        for name in registry
            .enabled_names()
            .filter(|name| self.only.is_empty() || self.only.iter().any(|only| only == name))
        {
            let (server, prefix) =
                (registry.resolve(name), prefixes.get(name).cloned().unwrap_or_default());
            if server.as_ref().is_ok_and(is_a_hub) {
                continue;
            }
            let slot = match old.remove(name) {
                Some((old_prefix, slot)) if slot.server == server && !restart_all => {
                    gone.extend((old_prefix != prefix).then(|| slot.offering()));
                    slot
                }
                replaced => {
                    let replaced = replaced.map(|(_, slot)| slot);
                    gone.extend(replaced.iter().map(|slot| slot.offering()));
                    Slot::spawn(name, server, replaced, servers.clone(), clients.clone())
                }
            };
            slot.set_idle_limit(idle_limit(&registry.section));
            members.push((prefix, slot));
        }
        drop(members);
        for (_, slot) in old.into_values() {
            gone.push(slot.offering());
            slot.stop();
        }
        let mut methods: Vec<_> =
            gone.iter().flat_map(|offering| Offering::default().changes_since(offering)).collect();
        methods.sort_unstable();
        methods.dedup();
        clients.lists_changed(&methods);
    }

    /// Made again only when it is asked for after a change.
    pub fn view(&self, clients: &Clients) -> Arc<View> {
        let (mut cached, revision) = (locked(&self.view), clients.revision.load(Ordering::Relaxed));
        if let Some(view) = cached.as_ref().filter(|view| view.revision == revision) {
            return view.clone();
        }
        let members = locked(&self.members).clone();
        let offerings: Vec<_> = members.iter().map(|(_, slot)| slot.offering()).collect();
        let catalog = Catalog::new(
            members
                .iter()
                .zip(&offerings)
                .map(|((prefix, _), offering)| (prefix.as_str(), &**offering)),
        );
        cached
            .insert(Arc::new(View {
                revision,
                catalog,
                slots: members.into_iter().map(|(_, slot)| slot).collect(),
            }))
            .clone()
    }
}
