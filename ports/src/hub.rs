use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::Problem;
use serde_json::Value;

use crate::upstream::{Listener, Progress, RpcError};

/// The hub, as an MCP server drives it. A client is known for as long as its `Listener` lives.
#[async_trait]
pub trait ToolHub: Send + Sync {
    /// Tells a client of changes from now on.
    fn attach(&self, client: &Arc<dyn Listener>);

    /// Starts the servers, once. A hub with a single client lets them ask it for what it declares.
    fn start(&self, sole_client: Option<(&Arc<dyn Listener>, Value)>);

    /// Answers one MCP request. Dropping the future cancels it.
    async fn request(
        &self,
        client: &Arc<dyn Listener>,
        method: &str,
        params: Value,
        progress: Option<Progress>,
    ) -> Result<Value, RpcError>;

    async fn roots_changed(&self);
}

/// How `clawmcp reload` reaches a running hub.
#[async_trait]
pub trait ReloadRequests: Send + Sync {
    /// Waits for the next request. Dropping the future loses none.
    async fn next(&self);

    fn answer(&self, outcome: Result<(), Problem>);
}
