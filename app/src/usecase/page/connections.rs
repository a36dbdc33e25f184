//! Keeps a server up between runs, as a client would.

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use clawmcp_domain::{Problem, registry::Server};
use clawmcp_ports::{
    driven::upstream::{Access, Upstream, UpstreamError},
    driving::tool_runner::ConnectionState,
};
use futures_util::{FutureExt, future::join_all};
use tokio::{
    sync::{OnceCell, SetOnce},
    time::{Instant, sleep},
};

use crate::usecase::{locked, registry::servers::Servers, uninterrupted};

const IDLE_LIMIT: Duration = Duration::from_secs(600);
/// The oldest makes room, and ends once its runs have.
const MAX_CONNECTIONS: usize = 16;
const BETWEEN_CHECKS: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Connections {
    servers: Servers,
    open: Arc<Mutex<Vec<Arc<Connection>>>>,
    /// Those too that are no longer offered, but are still finishing a run.
    alive: Arc<Mutex<Vec<Weak<Connection>>>>,
}

struct Connection {
    /// It changes when the server is renamed.
    name: Mutex<String>,
    server: Server,
    login: String,
    upstream: OnceCell<Arc<dyn Upstream>>,
    last_used: Mutex<Instant>,
    /// Setting it ends a start that is under way.
    closed: SetOnce<()>,
}

/// The server stays up for as long as one of these is held.
pub struct InUse {
    pub upstream: Arc<dyn Upstream>,
    connection: Arc<Connection>,
}

impl Drop for InUse {
    fn drop(&mut self) {
        *locked(&self.connection.last_used) = Instant::now();
    }
}

impl Drop for Connection {
    /// Dropping the upstream by itself would kill the server.
    fn drop(&mut self) {
        if let Some(upstream) =
            self.upstream.take().filter(|_| tokio::runtime::Handle::try_current().is_ok())
        {
            uninterrupted::spawn(async move { upstream.close().await });
        }
    }
}

impl Connection {
    fn is_for(&self, name: &str) -> bool {
        *locked(&self.name) == name
    }

    fn end(&self) -> Option<Problem> {
        self.upstream.get()?.ended().now_or_never()
    }

    fn serves(&self, server: &Server, login: &str) -> bool {
        self.server.connects_like(server) && self.login == login
    }
}

impl Connections {
    pub fn new(servers: Servers) -> Self {
        Self { servers, open: Arc::default(), alive: Arc::default() }
    }

    fn named(&self, name: &str) -> Option<Arc<Connection>> {
        locked(&self.open).iter().find(|open| open.is_for(name)).cloned()
    }

    pub fn state(&self, name: &str) -> ConnectionState {
        match self.named(name) {
            Some(open) if open.upstream.initialized() => {
                open.end().map_or(ConnectionState::Running, ConnectionState::Ended)
            }
            // Besides the list and this function, only the task that is starting it holds it.
            Some(open) if Arc::strong_count(&open) > 2 => ConnectionState::Starting,
            _ => ConnectionState::Stopped,
        }
    }

    /// Starts the server unless it is running as it is saved now. Runs that come together share one start.
    pub async fn connect(&self, server: &Server) -> Result<InUse, UpstreamError> {
        let login = self.servers.logins.identity(server).await?;
        let usable = self
            .named(&server.name)
            .filter(|open| open.serves(server, &login) && open.end().is_none());
        let connection = usable.unwrap_or_else(|| self.add(server, login));
        let servers = self.servers.clone();
        // A run that is stopped meanwhile must not kill a server in the middle of its first download.
        let starting = tokio::spawn(async move {
            let open = || servers.open(&connection.server, Access::default());
            let upstream = tokio::select! {
                started = connection.upstream.get_or_try_init(open) => started?.clone(),
                () = connection.closed.wait().map(drop) => return Err(Problem::new("it was stopped while it started", "Run the tool again.").into()),
            };
            Ok(InUse { upstream, connection })
        });
        starting.await.map_err(|error| {
            Problem::new(format!("its start failed: {error}"), "Run the tool again.")
        })?
    }

    /// It starts nothing, since a view must learn that its server's state is gone.
    pub fn running(&self, server: &Server) -> Result<InUse, Problem> {
        let usable = self
            .named(&server.name)
            .filter(|open| open.server.connects_like(server) && open.end().is_none());
        let in_use = usable.and_then(|connection| {
            Some(InUse { upstream: connection.upstream.get()?.clone(), connection })
        });
        in_use.ok_or_else(|| {
            Problem::new("its server is not running", "Press Start it again, above the view.")
        })
    }

    fn add(&self, server: &Server, login: String) -> Arc<Connection> {
        let connection = Arc::new(Connection {
            name: Mutex::new(server.name.clone()),
            server: server.clone(),
            login,
            upstream: OnceCell::new(),
            closed: SetOnce::new(),
            last_used: Mutex::new(Instant::now()),
        });
        let mut open = locked(&self.open);
        open.retain(|other| !other.is_for(&server.name));
        open.insert(0, connection.clone());
        open.truncate(MAX_CONNECTIONS);
        let mut alive = locked(&self.alive);
        alive.retain(|other| other.strong_count() > 0);
        alive.push(Arc::downgrade(&connection));
        tokio::spawn(self.clone().end_when_unwanted(Arc::downgrade(&connection)));
        connection
    }

    /// A server is unwanted once it has been idle for long, or is changed, disabled, removed or logged out.
    async fn end_when_unwanted(self, watched: Weak<Connection>) {
        loop {
            sleep(BETWEEN_CHECKS).await;
            // A config that is half written ends nothing.
            let registry = self.servers.load().await;
            let Some(connection) = watched.upgrade() else { return };
            let is_idle = Arc::strong_count(&connection) <= 2
                && locked(&connection.last_used).elapsed() >= IDLE_LIMIT;
            let name = &locked(&connection.name).clone();
            let is_outdated = match registry
                .map(|now| now.check_enabled(name).and_then(|()| now.resolve(name)))
            {
                Ok(Ok(saved)) => self
                    .servers
                    .logins
                    .identity(&saved)
                    .await
                    .is_ok_and(|login| !connection.serves(&saved, &login)),
                Ok(Err(_)) => true,
                Err(_) => false,
            };
            if is_idle || is_outdated {
                return locked(&self.open).retain(|open| !Arc::ptr_eq(open, &connection));
            }
        }
    }

    fn alive(&self, only: Option<&str>) -> Vec<Arc<Connection>> {
        let all = locked(&self.alive);
        all.iter()
            .filter_map(Weak::upgrade)
            .filter(|each| only.is_none_or(|name| each.is_for(name)))
            .collect()
    }

    pub fn rename(&self, from: &str, to: &str) {
        for each in &self.alive(Some(from)) {
            to.clone_into(&mut locked(&each.name));
        }
    }

    /// Ends the named server, or all, whatever they are doing.
    pub async fn close(&self, only: Option<&str>) {
        let ending = self.alive(only);
        for each in &ending {
            let _ = each.closed.set(());
        }
        locked(&self.open).retain(|open| only.is_some_and(|name| !open.is_for(name)));
        join_all(ending.iter().filter_map(|each| Some(each.upstream.get()?.close()))).await;
    }
}
