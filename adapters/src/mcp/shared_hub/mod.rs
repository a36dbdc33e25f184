//! One background hub for a config, and the local connections to it.
//!
//! A connection opens with one line each way, a `Hello` and a `Reply`. A front then speaks MCP.

mod background;
mod direct;
mod front;
pub mod monitor;

use std::{
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

pub use background::BackgroundHub;
use clawmcp_domain::{
    Problem, ProblemKind,
    common::stored::{self, Stored},
    hub::{Build, HubStatus, SessionOptions},
    mcp::tool::RawResult,
};
use clawmcp_ports::driven::upstream::{RpcError, UpstreamError};
pub use front::{Front, HubCommand};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, time::timeout};

use crate::{
    files,
    lines::Lines,
    mcp::server::append_line,
    platform::{self, Input, Output},
};

/// A result of the largest size that a server may send, which a utility tool holds twice.
const MAX_LINE_BYTES: usize = 128 << 20;
const GREETING_WAIT: Duration = Duration::from_secs(10);

/// The files by which the hub of one config is found.
#[derive(Clone)]
pub struct SharedHub(PathBuf);

#[derive(Serialize, Deserialize)]
struct Address {
    address: String,
    /// Only someone who can read this file can greet the hub.
    key: String,
}

impl Stored for Address {
    const VERSION: u64 = 1;
}

#[derive(Serialize, Deserialize)]
struct Hello {
    key: String,
    purpose: Purpose,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Purpose {
    /// With a `build`, the front would rather start a newer hub than use an older one.
    Front {
        options: SessionOptions,
        build: Option<Build>,
    },
    Call {
        options: SessionOptions,
        capabilities: Value,
    },
    Status,
    Stop,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Reply {
    Done(RawResult),
    /// The hub has made way for a newer one.
    Outdated,
    Failed {
        cause: String,
        remedy: String,
        /// A hub of another version may give none.
        #[serde(default)]
        kind: ProblemKind,
    },
    Refused {
        code: i32,
        message: String,
        data: Option<Value>,
    },
}

impl Reply {
    fn of(outcome: Result<RawResult, UpstreamError>) -> Self {
        match outcome {
            Ok(result) => Self::Done(result),
            Err(UpstreamError::Rpc(RpcError { code, message, data })) => {
                Self::Refused { code, message, data }
            }
            Err(UpstreamError::Failed(problem) | UpstreamError::NotThisTransport(problem)) => {
                Self::Failed {
                    cause: problem.cause().into(),
                    remedy: problem.remedy().into(),
                    kind: problem.kind(),
                }
            }
        }
    }

    fn outcome(reply: Option<Self>) -> Result<RawResult, UpstreamError> {
        match reply {
            Some(Self::Done(result)) => Ok(result),
            Some(Self::Refused { code, message, data }) => {
                Err(UpstreamError::Rpc(RpcError { code, message, data }))
            }
            Some(Self::Failed { cause, remedy, kind }) => {
                Err(Problem::new(cause, remedy).of_kind(kind).into())
            }
            Some(Self::Outdated) | None => Err(Problem::new(
                "the shared hub ended before it answered",
                "A call may have run, so check before you repeat it.",
            )
            .into()),
        }
    }
}

struct Connection {
    lines: Lines<Input>,
    output: Output,
}

impl Connection {
    fn new((input, output): (Input, Output)) -> Self {
        Self { lines: Lines::new(input, MAX_LINE_BYTES), output }
    }

    async fn send(&mut self, message: &impl Serialize) -> Option<()> {
        let mut line = Vec::new();
        append_line(&mut line, message);
        self.output.write_all(&line).await.ok()
    }

    async fn receive<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_slice(&self.lines.next().await?.ok()?).ok()
    }
}

fn build_of(program: &Path) -> Option<Build> {
    let modified = program.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(Build {
        version: env!("CARGO_PKG_VERSION").into(),
        modified_at: modified.as_millis() as u64,
    })
}

impl SharedHub {
    /// Two configs may have one state folder, and each has its own hub.
    pub fn new(folder: &Path, config_location: &str) -> Self {
        let id: String = stored::digest(config_location).chars().take(8).collect();
        Self(std::path::absolute(folder).unwrap_or(folder.into()).join(format!("shared-{id}")))
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.0.with_extension(extension)
    }

    /// Nothing is sent to an address whose hub has gone, since anyone may have taken it since.
    async fn connect(&self) -> Option<(Connection, String)> {
        let text = files::is_held(&self.file("lock"))
            .then(|| files::read_text(&self.file("json"), 64 << 10))?;
        let Address { address, key } = stored::parse(&text.ok()?).ok()?;
        Some((Connection::new(platform::connect_local(&address).await.ok()?), key))
    }

    /// Gives nothing if no hub is running, or it ends before it replies.
    async fn greet(&self, purpose: Purpose) -> Result<Option<(Connection, RawResult)>, Problem> {
        let greeting = async {
            let (mut connection, key) = self.connect().await?;
            connection.send(&Hello { key, purpose }).await?;
            let reply =
                connection.receive().await.filter(|reply| !matches!(reply, Reply::Outdated))?;
            Some(Reply::outcome(Some(reply)).map(|result| (connection, result)))
        };
        let reply = timeout(GREETING_WAIT, greeting).await.map_err(|_| {
            let cause = format!("the shared hub did not answer in {} s", GREETING_WAIT.as_secs());
            Problem::new(
                cause,
                "End the process that runs `clawmcp hub --background`. A new one then starts.",
            )
        })?;
        Ok(reply.transpose()?)
    }

    pub async fn status(&self) -> Result<Option<HubStatus>, Problem> {
        let Some((_, reply)) = self.greet(Purpose::Status).await? else { return Ok(None) };
        match HubStatus::deserialize(reply.to_value()) {
            Ok(status) => Ok(Some(status)),
            Err(_) => Err(Problem::new(
                "the shared hub is of a version that this one cannot read",
                "Update clawmcp.",
            )),
        }
    }

    /// Gives whether one was running, once it has ended.
    pub async fn stop(&self) -> Result<bool, Problem> {
        let Some((mut connection, _)) = self.greet(Purpose::Stop).await? else { return Ok(false) };
        let _ = timeout(GREETING_WAIT, connection.lines.next()).await;
        Ok(true)
    }
}
