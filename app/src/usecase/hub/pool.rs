//! Every server that the hub supervises, and the catalogs that are merged from them.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    sync::{Arc, Mutex},
};

use clawmcp_domain::{
    hub::{Catalog, ServerLists},
    registry::Registry,
};

use super::{
    session::Session,
    supervisor::{Launch, Supervisor},
};
use crate::usecase::locked;

/// Clients with the same servers share a catalog, so few are needed.
const MAX_CATALOGS: usize = 8;

/// Why a session's servers are being worked out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Opening,
    Edit,
    /// `clawmcp reload`, which starts every server afresh.
    Reload,
}

type Parts = Vec<(String, Arc<ServerLists>)>;

#[derive(Default)]
pub struct Pool {
    by_name: Mutex<BTreeMap<String, Vec<Arc<Supervisor>>>>,
    /// The most recently used comes first.
    catalogs: Mutex<VecDeque<(Parts, Arc<Catalog>)>>,
}

impl Pool {
    pub fn all(&self) -> Vec<Arc<Supervisor>> {
        locked(&self.by_name).values().flatten().cloned().collect()
    }

    pub fn get_or_spawn(
        &self,
        launch: Launch,
        spawn: impl FnOnce(Launch, Vec<Arc<Supervisor>>) -> Arc<Supervisor>,
    ) -> Arc<Supervisor> {
        let mut by_name = locked(&self.by_name);
        let copies = by_name.entry(launch.name.clone()).or_default();
        if let Some(known) =
            copies.iter().find(|known| known.launch == launch && !known.is_stopping())
        {
            return known.clone();
        }
        let spawned = spawn(launch, copies.clone());
        copies.push_mut(spawned).clone()
    }

    pub fn stop_all(&self) -> Vec<Arc<Supervisor>> {
        let all = self.all();
        for supervisor in &all {
            supervisor.stop();
        }
        all
    }

    /// Stops what no session uses. A shared server that is running stays until it is idle, so that its
    /// state lasts from one `call` or client to the next.
    pub fn sweep(&self, sessions: &[Arc<Session>], registry: &Registry) {
        let members: Vec<_> = sessions.iter().map(|session| session.members()).collect();
        let used: HashSet<_> = members
            .iter()
            .flat_map(|all| all.iter())
            .map(|member| Arc::as_ptr(&member.supervisor))
            .collect();
        locked(&self.by_name).retain(|_, copies| {
            let unused =
                copies.iter().filter(|supervisor| !used.contains(&Arc::as_ptr(supervisor)));
            for supervisor in unused.filter(|supervisor| !supervisor.may_linger(registry)) {
                supervisor.stop();
            }
            copies.retain(|supervisor| !supervisor.stopped.initialized());
            !copies.is_empty()
        });
    }

    /// `parts` are each server's prefix and lists.
    pub fn catalog(&self, parts: Parts) -> Arc<Catalog> {
        let mut catalogs = locked(&self.catalogs);
        let is_same = |known: &Parts| {
            known.len() == parts.len()
                && known.iter().zip(&parts).all(|(a, b)| a.0 == b.0 && Arc::ptr_eq(&a.1, &b.1))
        };
        let known = catalogs.iter().position(|(known, _)| is_same(known));
        let entry = known.and_then(|index| catalogs.remove(index)).unwrap_or_else(|| {
            // A list that only the cached catalog still refers to is out of date, so that catalog is dropped.
            catalogs
                .retain(|(known, _)| known.iter().all(|(_, lists)| Arc::strong_count(lists) > 1));
            let catalog =
                Catalog::new(parts.iter().map(|(prefix, lists)| (prefix.as_str(), &**lists)));
            (parts, Arc::new(catalog))
        });
        catalogs.truncate(MAX_CATALOGS - 1);
        catalogs.push_front_mut(entry).1.clone()
    }
}
