use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    bridge::{PermissionRequest, Push},
};
use serde_json::{Map, Value};

/// The bridge, as an MCP server or the command line drives it.
#[async_trait]
pub trait Conversations: Send + Sync {
    fn has_claude_channel(&self) -> bool;

    /// Runs a tool and gives its structured answer. Dropping the future cancels the call.
    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, Problem>;

    fn permission_requested(&self, request: PermissionRequest);

    /// Waits for the next pushes, in order. Dropping the future loses none.
    async fn next_pushes(&self) -> Vec<Push>;
}
