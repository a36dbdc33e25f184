//! The background hub's side: it takes connections until it has had no client for a while.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use clawmcp_domain::{
    Problem, Secret,
    common::stored,
    hub::{Build, HubStatus, SessionOptions, ShutdownReason},
    mcp::tool::RawResult,
};
use clawmcp_ports::{driven::system::System, driving::hub::ToolHub};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, interval, sleep_until, timeout},
};

use super::{
    Address, Connection, GREETING_WAIT, Hello, Purpose, Reply, SharedHub, build_of, direct,
};
use crate::{
    files,
    mcp::server::{StdoutWriter, append_line, serve_hub_connection},
    platform::{self, LocalListener},
    system::LocalSystem,
};

const MAX_CONNECTIONS: usize = 1_024;
/// A hub that is ending may still hold the lock for a moment.
const CLAIM_WAIT: Duration = Duration::from_secs(5);
const ADDRESS_CHECK: Duration = Duration::from_secs(1);
const SHUTDOWN_WAIT: Duration = Duration::from_millis(200);

/// The right to be the hub of this config.
struct Claim {
    listener: LocalListener,
    address_file: PathBuf,
    _lock: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.address_file);
    }
}

pub struct BackgroundHub {
    claim: Option<Claim>,
    key: Secret,
    program: PathBuf,
    build: Option<Build>,
    /// `hub stop` waits for its connection to close, which is when this is dropped.
    stoppers: Vec<Connection>,
}

impl SharedHub {
    /// Gives nothing if another hub has the place.
    pub async fn claim(&self) -> Result<Option<BackgroundHub>, Problem> {
        platform::leave_session();
        if self.connect().await.is_some() {
            return Ok(None);
        }
        let lock = files::lock(&self.file("lock"), CLAIM_WAIT).await?;
        let listener = LocalListener::bind(&self.file("sock"))
            .map_err(|error| files::failed("listen at", &self.file("sock"), &error))?;
        let address_file = self.file("json");
        let key = LocalSystem.random_token()?;
        let text = stored::to_text(&Address { address: listener.address(), key: key.clone() });
        files::replace_unflushed(&address_file, text.as_bytes())?;
        let program = std::env::current_exe().unwrap_or_default();
        let claim = Some(Claim { listener, address_file, _lock: lock });
        Ok(Some(BackgroundHub {
            claim,
            key: Secret::new(key),
            build: build_of(&program),
            program,
            stoppers: Vec::new(),
        }))
    }
}

async fn hello_on(mut connection: Connection) -> Option<(Connection, Hello)> {
    let hello = timeout(GREETING_WAIT, connection.receive()).await.ok()??;
    Some((connection, hello))
}

impl BackgroundHub {
    fn is_outdated(&self, front: Option<&Build>) -> bool {
        let is_older =
            front.zip(self.build.as_ref()).is_some_and(|(front, own)| front.is_newer_than(own));
        is_older || build_of(&self.program) != self.build
    }

    /// Serves until it is stopped or replaced, or has had no client for `linger`.
    pub async fn serve(&mut self, hub: Arc<dyn ToolHub>, linger: Duration) {
        let mut clients = JoinSet::new();
        let mut replies = JoinSet::new();
        let mut greetings = FuturesUnordered::new();
        let shutdown = watch::Sender::new(None);
        let mut checks = interval(ADDRESS_CHECK);
        let mut asked_to_stop = std::pin::pin!(platform::asked_to_stop());
        // The front that started it needs a moment to connect.
        let mut idle_until = Instant::now() + linger.max(GREETING_WAIT);
        while self.claim.is_some() || !clients.is_empty() {
            let has_room = clients.len() + greetings.len() < MAX_CONNECTIONS;
            let accepting = futures_util::future::OptionFuture::from(
                self.claim.as_mut().map(|claim| claim.listener.accept()),
            );
            let mut arrival = None;
            tokio::select! {
                Some(accepted) = accepting, if has_room => match accepted {
                    Ok(halves) => greetings.push(hello_on(Connection::new(halves))),
                    // The files have run out, and trying again at once would spin.
                    Err(_) => tokio::time::sleep(SHUTDOWN_WAIT).await,
                },
                Some(greeted) = greetings.next() => arrival = greeted,
                Some(_) = clients.join_next() => idle_until = Instant::now() + linger,
                Some(_) = replies.join_next() => {}
                () = sleep_until(idle_until), if clients.is_empty() && greetings.is_empty() => break,
                // Without its file no front can find it, so it makes way.
                _ = checks.tick() => {
                    if self.claim.take_if(|claim| !claim.address_file.exists()).is_some() {
                        shutdown.send_replace(Some(ShutdownReason::Replaced));
                    }
                }
                () = &mut asked_to_stop => break,
            }
            let Some((mut connection, hello)) = arrival else { continue };
            if !self.key.is(&hello.key) {
                continue;
            }
            match hello.purpose {
                Purpose::Front { build, .. }
                    if self.claim.is_none() || self.is_outdated(build.as_ref()) =>
                {
                    self.claim = None;
                    shutdown.send_replace(Some(ShutdownReason::Replaced));
                    replies.spawn(async move { connection.send(&Reply::Outdated).await });
                }
                Purpose::Front { options, .. } => {
                    clients.spawn(serve_front(
                        hub.clone(),
                        connection,
                        options,
                        shutdown.subscribe(),
                    ));
                }
                Purpose::Call { options, capabilities } => {
                    clients.spawn(direct::serve(hub.clone(), connection, options, capabilities));
                }
                Purpose::Status => {
                    replies.spawn(send_status(connection, hub.status()));
                }
                Purpose::Stop => {
                    connection.send(&Reply::Done(RawResult::default())).await;
                    self.stoppers.push(connection);
                    break;
                }
            }
        }
        self.claim = None;
        shutdown.send_replace(Some(ShutdownReason::Stopped));
        let _ =
            timeout(SHUTDOWN_WAIT, async { tokio::join!(clients.join_all(), replies.join_all()) })
                .await;
    }
}

async fn serve_front(
    hub: Arc<dyn ToolHub>,
    mut connection: Connection,
    options: SessionOptions,
    mut shutdown: watch::Receiver<Option<ShutdownReason>>,
) {
    if connection.send(&Reply::Done(RawResult::default())).await.is_none() {
        return;
    }
    let (output, writer) = StdoutWriter::new(connection.output);
    let announce_shutdown = async {
        while shutdown.changed().await.is_ok() {
            let word = *shutdown.borrow_and_update();
            let mut line = Vec::new();
            append_line(
                &mut line,
                &json!({"jsonrpc": "2.0", "method": word.map(ShutdownReason::method)}),
            );
            output.write(line).await;
            if word == Some(ShutdownReason::Stopped) {
                break;
            }
        }
    };
    tokio::select! {
        _ = serve_hub_connection(hub, options, Box::new(connection.lines.reader), output.clone()) => {}
        () = writer => {}
        () = announce_shutdown => {}
    }
}

async fn send_status(mut connection: Connection, status: HubStatus) -> Option<()> {
    let status =
        HubStatus { pid: std::process::id(), version: env!("CARGO_PKG_VERSION").into(), ..status };
    let reply = Reply::Done(RawResult::of(&json!(status)));
    timeout(GREETING_WAIT, connection.send(&reply)).await.ok()?
}
