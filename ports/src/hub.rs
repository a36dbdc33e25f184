//! The hub, as an MCP server drives it, and what the hub needs from outside.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{
    Millis, Problem,
    hub::{CallRecord, ClientProfile, Request, SessionOptions, Token},
    owner::Preview,
    tool::RawResult,
};
use serde_json::Value;

use crate::upstream::{Listener, RpcError, UpstreamError};

#[async_trait]
pub trait ToolHub: Send + Sync {
    /// Goes into its capabilities, so that it knows itself among its own servers.
    fn id(&self) -> &str;

    /// The session lasts until the result is dropped. `peer` hears of changes until then.
    async fn open(
        &self,
        client: ClientProfile,
        options: SessionOptions,
        peer: Arc<dyn Listener>,
    ) -> Arc<dyn HubSession>;

    /// The client's token that this secret is, as of now.
    fn find_token(&self, presented: &str) -> Option<Token>;

    /// Its clients and servers, for `hub status`.
    fn status(&self) -> Value;
}

#[async_trait]
pub trait HubSession: Send + Sync {
    /// Dropping the future cancels the request.
    async fn request(
        &self,
        request: Request,
        caller: Arc<dyn Caller>,
    ) -> Result<RawResult, UpstreamError>;

    async fn roots_changed(&self);
}

/// The way back to a client during one of its requests.
#[async_trait]
pub trait Caller: Send + Sync {
    /// It must not block.
    fn progress(&self, params: Value);

    /// Puts a server's question to the client.
    async fn ask(&self, method: &str, params: Value) -> Result<Value, RpcError>;

    /// Whether the client has read enough of its results for another to be fetched.
    fn has_room(&self) -> bool {
        true
    }

    async fn wait_for_room(&self) {}
}

/// A call that waits for the owner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeldCall {
    pub asker: String,
    pub tool: String,
    pub arguments: Preview,
    pub timeout: Millis,
}

#[cfg_attr(feature = "mock", mockall::automock)]
#[async_trait]
pub trait Confirmer: Send + Sync {
    /// Succeeds only on the owner's yes to this very call. Dropping the future withdraws the question.
    async fn confirm(&self, call: HeldCall) -> Result<(), Problem>;
}

/// Small owner-only texts by name, which several processes share.
#[async_trait]
pub trait DocumentStore: Send + Sync {
    /// Where a document is, for messages.
    fn location(&self, name: &str) -> String;

    fn read(&self, name: &str) -> Result<Option<String>, Problem>;

    /// Replaces it whole or not at all.
    fn write(&self, name: &str, text: &str) -> Result<(), Problem>;

    /// The same for a document that can be made again. The oldest of these go when there are too many.
    fn cache(&self, name: &str, text: &str) -> Result<(), Problem>;

    /// Waits, within a bound, until no one else is changing a document. Dropping the result lets go.
    async fn lock(&self) -> Result<Box<dyn Send + Sync>, Problem>;

    /// Adds a line to the record of calls, which is rotated.
    fn append_call(&self, line: &str) -> Result<(), Problem>;
}

/// The shared hub and the record of calls, as another process sees them.
#[async_trait]
pub trait HubMonitor: Send + Sync {
    /// Nothing if no hub is running. Asking starts none.
    async fn status(&self) -> Result<Option<Value>, Problem>;

    /// Gives whether one was running.
    async fn stop(&self) -> Result<bool, Problem>;

    /// A bounded number of them, newest first.
    fn latest_calls(&self) -> Result<Vec<CallRecord>, Problem>;
}

/// How `clawmcp reload` reaches a running hub.
#[async_trait]
pub trait ReloadRequests: Send + Sync {
    /// Waits for the next request. Dropping the future loses none.
    async fn next(&self);

    fn answer(&self, outcome: Result<(), Problem>);
}
