//! One connection to a Gateway. Reconnecting is the caller's job.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{
    Millis, Problem,
    bridge::{
        Action, Approval, ApprovalKind, ApprovalUpdate, Decision, Message, MessageEvent, Outgoing,
        Session,
    },
    gateway::Greeting,
};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

#[cfg_attr(feature = "mock", mockall::automock)]
#[async_trait]
pub trait Dialer: Send + Sync {
    /// Connects and subscribes to messages, within a bounded time. A failure names the address.
    ///
    /// It may be called every second: an implementation itself spares a Gateway that refused it.
    async fn dial(&self) -> Result<Link, Problem>;

    /// The address of the latest attempt, safe to show.
    fn address(&self) -> Option<String>;
}

pub struct Link {
    pub greeting: Greeting,
    pub gateway: Arc<dyn Gateway>,
    /// Dropping this closes the connection.
    pub events: Box<dyn GatewayEvents>,
}

#[async_trait]
pub trait GatewayEvents: Send {
    /// The next event in the Gateway's order, or why the connection ended.
    async fn next(&mut self) -> Result<GatewayEvent, Problem>;
}

#[derive(Debug, Clone)]
pub enum GatewayEvent {
    Message(Box<MessageEvent>),
    Approval(ApprovalUpdate),
    SessionChanged {
        key: String,
    },
    Tick {
        gateway_time: Millis,
    },
    /// Events were lost at this point of the stream, by the Gateway or for lack of room.
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GatewayError {
    /// The connection ended. The request may or may not have been carried out.
    #[error(transparent)]
    Lost(Problem),
    /// No answer came in time. The request may or may not have been carried out.
    #[error(transparent)]
    Unanswered(Problem),
    /// This Gateway is too old for the request.
    #[error(transparent)]
    Unsupported(Problem),
    #[error(transparent)]
    Refused(Problem),
}

impl From<GatewayError> for Problem {
    fn from(error: GatewayError) -> Self {
        use GatewayError::{Lost, Refused, Unanswered, Unsupported};
        let (Lost(problem) | Unanswered(problem) | Unsupported(problem) | Refused(problem)) = error;
        problem
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SessionQuery {
    pub search: Option<String>,
    pub derived_titles: bool,
    pub last_message: bool,
}

/// Where a page starts, counted from the newest item.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub skip: usize,
    /// The Gateway gave this position. Older ones give none, and are asked for a longer list.
    pub is_offset: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<Position>,
}

/// One run of the agent. Its id is the idempotency key that started it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub session_key: String,
    pub id: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PendingApprovals {
    pub approvals: Vec<Approval>,
    pub is_complete: bool,
}

#[cfg_attr(feature = "mock", mockall::automock)]
#[async_trait]
pub trait Gateway: Send + Sync {
    /// Sessions with or without a route, most recently updated first.
    async fn sessions(
        &self,
        query: &SessionQuery,
        from: Position,
        limit: usize,
    ) -> Result<Page<Session>, GatewayError>;

    async fn session(&self, key: &str) -> Result<Option<Session>, GatewayError>;

    /// The latest messages, whole and oldest first. An unknown key gives none.
    async fn latest_messages(&self, key: &str, limit: usize) -> Result<Vec<Message>, GatewayError>;

    /// The same, as text, for passing on.
    async fn latest_messages_verbatim(
        &self,
        key: &str,
        limit: usize,
    ) -> Result<Vec<Box<RawValue>>, GatewayError> {
        let messages = self.latest_messages(key, limit).await?;
        Ok(messages.iter().filter_map(|message| to_raw_value(&message.0).ok()).collect())
    }

    /// Messages as events show them. Pages go back in time; each is oldest first.
    async fn history(
        &self,
        key: &str,
        from: Position,
        limit: usize,
    ) -> Result<Page<Message>, GatewayError>;

    /// One message of any age, whole. An older Gateway is searched, starting with `window` messages.
    async fn message(
        &self,
        key: &str,
        id: &str,
        window: usize,
    ) -> Result<Option<Message>, GatewayError>;

    /// Sends once, and never retries.
    async fn send(&self, message: &Outgoing) -> Result<Value, GatewayError>;

    /// A failure inside a successful frame is an error too.
    async fn act(&self, action: &Action) -> Result<Value, GatewayError>;

    /// Hits in these sessions, which are all one agent's.
    async fn search(
        &self,
        query: &str,
        keys: &[String],
        limit: usize,
    ) -> Result<Vec<Value>, GatewayError>;

    /// The bytes of a message's attachment, in base64.
    async fn download(
        &self,
        key: &str,
        id: &str,
        index: usize,
        max_bytes: usize,
    ) -> Result<String, GatewayError>;

    /// Starts the agent, delivering nothing to the chat.
    async fn start_run(&self, run: &Run, question: &str) -> Result<(), GatewayError>;

    /// Waits a few seconds, and gives the answer if the run has ended.
    async fn wait_for_run(&self, run: &Run) -> Result<Option<String>, GatewayError>;

    async fn abort_run(&self, run: &Run) -> Result<(), GatewayError>;

    /// Turns on this session's approval events for this connection, and gives those pending now.
    async fn watch_approvals(&self, key: &str) -> Result<PendingApprovals, GatewayError>;

    /// The pending approvals that are announced without a subscription.
    async fn broadcast_approvals(&self) -> Result<Vec<Approval>, GatewayError>;

    /// How an approval stands now, if the Gateway still knows it.
    async fn approval(&self, id: &str) -> Result<Option<ApprovalUpdate>, GatewayError>;

    async fn resolve(
        &self,
        kind: ApprovalKind,
        id: &str,
        decision: Decision,
    ) -> Result<Value, GatewayError>;
}
