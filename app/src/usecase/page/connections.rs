//! Keeps a server up between runs, as a client would.

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use clawmcp_domain::{Problem, hub::IdleLimit, registry::Server};
use clawmcp_ports::{driven::upstream::Upstream, driving::tool_runner::ConnectionState};
use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::sleep;

use crate::usecase::{
    locked,
    registry::{RegistryPorts, SavedServers},
    supervisor::{self, Launch, Phase, Supervision, Supervisor, User},
    uninterrupted,
};

const IDLE_LIMIT: IdleLimit =
    IdleLimit { after: Duration::from_secs(600), waits_for_callers: false };
/// The oldest makes room, and ends once its runs have.
const MAX_CONNECTIONS: usize = 16;
const BETWEEN_CHECKS: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Connections {
    ports: RegistryPorts,
    open: Arc<Mutex<Vec<Arc<Connection>>>>,
    /// These include the connections that are no longer offered, but are still finishing a run.
    alive: Arc<Mutex<Vec<Weak<Connection>>>>,
}

struct Connection {
    /// It changes when the server is renamed.
    name: Mutex<String>,
    server: Server,
    login: String,
    supervisor: Arc<Supervisor>,
}

/// The server stays up for as long as one of these is held.
pub struct Connected {
    pub upstream: Arc<dyn Upstream>,
    _in_use: supervisor::InUse,
    _connection: Arc<Connection>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.supervisor.stop();
        if tokio::runtime::Handle::try_current().is_ok() {
            let supervisor = self.supervisor.clone();
            uninterrupted::spawn(async move { supervisor.until_stopped().await });
        }
    }
}

impl Connection {
    fn is_for(&self, name: &str) -> bool {
        *locked(&self.name) == name
    }

    fn serves(&self, server: &Server, login: &str) -> bool {
        self.server.connects_like(server) && self.login == login
    }

    fn state(&self) -> ConnectionState {
        match self.supervisor.phase() {
            Phase::Starting => ConnectionState::Starting,
            Phase::Ready(_) => ConnectionState::Running,
            Phase::Idle | Phase::Skipped => ConnectionState::Stopped,
            Phase::Restarting(problem) | Phase::Failed(problem) => ConnectionState::Ended(problem),
        }
    }
}

impl Connections {
    pub fn new(ports: RegistryPorts) -> Self {
        Self { ports, open: Arc::default(), alive: Arc::default() }
    }

    fn named(&self, name: &str) -> Option<Arc<Connection>> {
        locked(&self.open).iter().find(|open| open.is_for(name)).cloned()
    }

    pub fn state(&self, name: &str) -> ConnectionState {
        self.named(name).map_or(ConnectionState::Stopped, |open| open.state())
    }

    /// Starts the server unless it is running as it is saved now. Runs that come together share one start.
    pub async fn connect(&self, server: &Server) -> Result<Connected, Problem> {
        let login = self.ports.logins.identity(server).await?;
        let has_ended = |open: &Connection| matches!(open.state(), ConnectionState::Ended(_));
        let connection = match self.named(&server.name) {
            Some(open) if open.serves(server, &login) && !has_ended(&open) => open,
            _ => self.add(server, login),
        };
        let in_use = connection.supervisor.in_use();
        match connection.supervisor.upstream().await {
            Ok(upstream) => Ok(Connected { upstream, _in_use: in_use, _connection: connection }),
            Err(problem) => {
                // The run reports why it did not start, so the server is shown only as stopped.
                self.withdraw(&connection);
                Err(problem)
            }
        }
    }

    /// It starts nothing, since a view must learn that its server's state is gone.
    pub fn running(&self, server: &Server) -> Result<Connected, Problem> {
        if let Some(connection) = self.named(&server.name)
            && connection.server.connects_like(server)
            && let Some(upstream) = connection.supervisor.running()
        {
            return Ok(Connected {
                upstream,
                _in_use: connection.supervisor.in_use(),
                _connection: connection,
            });
        }
        Err(Problem::new("its server is not running", "Press Start it again, above the view."))
    }

    fn add(&self, server: &Server, login: String) -> Arc<Connection> {
        let supervision = Supervision {
            launch: Launch {
                name: server.name.clone(),
                server: Ok(server.clone()),
                surroundings: String::new(),
                capabilities: Value::Null,
                roots: None,
                owner: None,
            },
            saved: Value::Null,
            predecessor: None,
            copies: Vec::new(),
            user: User::Page,
        };
        let supervisor = supervisor::spawn(supervision, &self.ports);
        supervisor.set_idle_limit(Some(IDLE_LIMIT));
        let name = Mutex::new(server.name.clone());
        let connection = Arc::new(Connection { name, server: server.clone(), login, supervisor });
        let mut open = locked(&self.open);
        open.retain(|other| !other.is_for(&server.name));
        open.insert(0, connection.clone());
        open.truncate(MAX_CONNECTIONS);
        let mut alive = locked(&self.alive);
        alive.retain(|other| other.strong_count() > 0);
        alive.push(Arc::downgrade(&connection));
        tokio::spawn(self.clone().withdraw_when_outdated(Arc::downgrade(&connection)));
        connection
    }

    /// No new run gets it, and it ends once its runs have.
    fn withdraw(&self, connection: &Arc<Connection>) {
        locked(&self.open).retain(|open| !Arc::ptr_eq(open, connection));
    }

    async fn withdraw_when_outdated(self, watched: Weak<Connection>) {
        loop {
            sleep(BETWEEN_CHECKS).await;
            let Some(connection) = watched.upgrade() else { return };
            if connection.state() == ConnectionState::Stopped || self.is_outdated(&connection).await
            {
                return self.withdraw(&connection);
            }
        }
    }

    /// Whether its server has been changed, disabled, removed or logged out.
    async fn is_outdated(&self, connection: &Connection) -> bool {
        // A config that is half written ends nothing.
        let Ok(registry) = SavedServers::new(&self.ports).load().await else { return false };
        let name = locked(&connection.name).clone();
        let Ok(server) = registry.check_enabled(&name).and_then(|()| registry.resolve(&name))
        else {
            return true;
        };
        match self.ports.logins.identity(&server).await {
            Ok(login) => !connection.serves(&server, &login),
            Err(_) => false,
        }
    }

    fn alive(&self, only: Option<&str>) -> Vec<Arc<Connection>> {
        let mut alive = Vec::from_iter(locked(&self.alive).iter().filter_map(Weak::upgrade));
        alive.retain(|connection| only.is_none_or(|name| connection.is_for(name)));
        alive
    }

    pub fn rename(&self, from: &str, to: &str) {
        for connection in self.alive(Some(from)) {
            to.clone_into(&mut locked(&connection.name));
        }
    }

    /// Ends the named server, or all, whatever they are doing.
    pub async fn close(&self, only: Option<&str>) {
        let ending = self.alive(only);
        for connection in &ending {
            connection.supervisor.stop();
            self.withdraw(connection);
        }
        join_all(ending.iter().map(|connection| connection.supervisor.until_stopped())).await;
    }
}
