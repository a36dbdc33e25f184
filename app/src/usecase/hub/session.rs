//! One client of the hub: which servers it has, and what it is to be told.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use clawmcp_domain::{
    hub::{
        Catalog, ClientProfile, ListKind, LogLevel, ServerLists, SessionOptions, Sharing,
        idle_limit,
    },
    openclaw::config::Variables,
    registry::Registry,
};
use clawmcp_ports::driven::upstream::Listener;
use serde_json::Value;

use super::{
    Definitions, Hub,
    pool::Trigger,
    supervisor::{Launch, Supervisor},
};
use crate::usecase::{locked, registry::servers::Servers};

#[derive(Default)]
pub struct Sessions {
    all: Mutex<Vec<Weak<Session>>>,
    last_id: AtomicU64,
}

impl Sessions {
    pub fn add(&self, session: &Arc<Session>) {
        let mut all = locked(&self.all);
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(session));
    }

    pub fn all(&self) -> Vec<Arc<Session>> {
        locked(&self.all).iter().filter_map(Weak::upgrade).collect()
    }

    pub fn using(&self, supervisor: &Supervisor) -> Vec<Arc<Session>> {
        self.all().into_iter().filter(|session| session.uses(supervisor)).collect()
    }
}

/// One of a session's servers.
#[derive(Clone)]
pub struct Member {
    pub prefix: String,
    /// Whether list requests wait for this server to start. False for one added after the session opened, so
    /// that it does not delay a client that is already working.
    is_awaited: bool,
    pub supervisor: Arc<Supervisor>,
    /// One client's calls to a server take turns, unless the server allows parallel calls.
    pub turn: Arc<tokio::sync::Mutex<()>>,
}

/// A catalog, with the servers that the indexes in its routes refer to.
pub struct View {
    pub catalog: Arc<Catalog>,
    pub members: Arc<[Member]>,
}

pub struct Session {
    pub id: u64,
    pub hub: Arc<Hub>,
    pub client: ClientProfile,
    pub options: SessionOptions,
    /// Where notifications for the client go. `None` for the session that `Hub::hold_servers` opens.
    pub peer: Option<Arc<dyn Listener>>,
    servers: Servers,
    /// The config variables in a front's environment. `None` for any other client, which uses the hub's.
    variables: Mutex<Option<Variables>>,
    /// In the order of the file.
    members: Mutex<Arc<[Member]>>,
    /// The lists that the client has asked for. It is notified of changes to these only.
    pub seen_lists: Mutex<BTreeSet<ListKind>>,
    /// Maps a server's name and its own URI for a resource to the URI that the client subscribed with.
    pub subscriptions: Mutex<HashMap<(String, String), String>>,
    pub log_level: Mutex<Option<LogLevel>>,
}

impl Session {
    pub fn new(
        hub: &Arc<Hub>,
        client: ClientProfile,
        options: SessionOptions,
        peer: Option<Arc<dyn Listener>>,
    ) -> Arc<Self> {
        // A stateless client may have listed in another session.
        let seen_lists = ListKind::ALL.into_iter().filter(|_| client.is_stateless).collect();
        Arc::new(Self {
            id: hub.sessions.last_id.fetch_add(1, Ordering::Relaxed),
            hub: hub.clone(),
            servers: options
                .origin
                .as_ref()
                .map_or_else(|| hub.parts.servers.clone(), &hub.parts.servers_at),
            client,
            options,
            peer,
            variables: Mutex::default(),
            members: Mutex::new(Arc::new([])),
            seen_lists: Mutex::new(seen_lists),
            subscriptions: Mutex::default(),
            log_level: Mutex::default(),
        })
    }

    pub fn members(&self) -> Arc<[Member]> {
        locked(&self.members).clone()
    }

    pub fn uses(&self, supervisor: &Supervisor) -> bool {
        self.members().iter().any(|member| std::ptr::eq(&*member.supervisor, supervisor))
    }

    pub fn view(&self) -> View {
        let members = self.members();
        let parts = members.iter().map(|member| (member.prefix.clone(), member.supervisor.lists()));
        View { catalog: self.hub.pool.catalog(parts.collect()), members }
    }

    /// The catalog, once each server has given this list or has been waited for long enough.
    pub async fn settled_view(&self, kind: ListKind) -> View {
        let members = self.members();
        futures_util::future::join_all(
            members.iter().map(|member| member.supervisor.wait_for_list(kind, member.is_awaited)),
        )
        .await;
        locked(&self.seen_lists).insert(kind);
        self.view()
    }

    /// Gives whether a front's variables have changed, as they do when a `.env` file is edited.
    pub async fn read_variables(&self) -> bool {
        if self.options.origin.is_none() {
            return false;
        }
        let now = match self.servers.load().await {
            Ok(registry) => registry.variables,
            Err(_) if locked(&self.variables).is_some() => return false,
            Err(_) => self.servers.host.variables(&Value::Null),
        };
        locked(&self.variables).replace(now.clone()) != Some(now)
    }

    fn launch_of(&self, name: &str, registry: &Registry, is_marked: bool) -> Launch {
        let sharing = self.hub.parts.sharing;
        let may_show_views = registry.hosts_apps();
        let is_own = is_marked || sharing == Sharing::Sole;
        let mut server = registry.resolve(name);
        let surroundings =
            server.as_mut().map(|server| self.servers.host.anchor(server, is_marked));
        Launch {
            name: name.to_owned(),
            surroundings: surroundings.unwrap_or_default(),
            server,
            capabilities: if is_own {
                self.client.usable_capabilities(may_show_views)
            } else {
                sharing.capabilities(may_show_views)
            },
            owner: is_own.then_some(self.id),
        }
    }

    /// Keeps each server whose launch is the same, and tells the client what has changed.
    pub(super) fn apply(&self, definitions: &Definitions, trigger: Trigger) {
        let variables = locked(&self.variables).clone();
        let own = variables.map(|variables| Registry { variables, ..definitions.registry.clone() });
        let registry = own.as_ref().unwrap_or(&definitions.registry);
        let old = self.members();
        let mut old: HashMap<_, _> =
            old.iter().map(|member| (&*member.supervisor.launch.name, member)).collect();
        let is_marked = |name: &str| definitions.settings.per_client.contains(name);
        let names = registry.enabled_names().filter(|name| {
            let is_named = self.options.servers.is_empty()
                || self.options.servers.iter().any(|only| only == name);
            is_named
                && self.client.grant.allows_server(name)
                && (self.peer.is_some() || !is_marked(name))
        });
        let mut members = Vec::new();
        let mut changes = BTreeSet::new();
        for name in names {
            let before = old.remove(name);
            let predecessor = before.map(|member| member.supervisor.clone());
            let supervisor = self.hub.pool.get_or_spawn(
                self.launch_of(name, registry, is_marked(name)),
                |launch, copies| {
                    let saved = registry.section["servers"][name].clone();
                    Supervisor::spawn(
                        launch,
                        saved,
                        (predecessor.clone(), copies),
                        &self.hub,
                        self.servers.clone(),
                    )
                },
            );
            supervisor.set_idle_limit(idle_limit(&registry.section));
            if self.options.is_eager || trigger == Trigger::Reload {
                supervisor.want();
            }
            if predecessor.as_ref().is_none_or(|old| !Arc::ptr_eq(old, &supervisor)) {
                let lists = predecessor.map(|old| old.mark_replaced().lists()).unwrap_or_default();
                changes.extend(supervisor.lists().changes_since(&lists));
            }
            let prefix = locked(&self.hub.prefixes).of(name).to_owned();
            let turn = before.map(|member| member.turn.clone());
            let is_awaited = before.map_or(trigger == Trigger::Opening, |member| member.is_awaited);
            members.push(Member { prefix, supervisor, turn: turn.unwrap_or_default(), is_awaited });
        }
        changes.extend(
            old.values()
                .flat_map(|gone| ServerLists::default().changes_since(&gone.supervisor.lists())),
        );
        *locked(&self.members) = members.into();
        if trigger != Trigger::Opening {
            self.lists_changed(changes);
        }
    }

    pub fn tell(&self, method: &str, params: Value) {
        if let Some(peer) = &self.peer {
            peer.notified(method, params.clone());
        }
    }

    pub fn lists_changed(&self, kinds: impl IntoIterator<Item = ListKind>) {
        let seen = locked(&self.seen_lists).clone();
        for kind in kinds.into_iter().filter(|kind| seen.contains(kind)) {
            self.tell(kind.changed_method(), Value::Null);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let members = self.members();
        for member in members.iter().filter(|member| member.supervisor.launch.owner.is_some()) {
            member.supervisor.stop();
        }
    }
}
