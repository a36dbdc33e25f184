use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    bridge::{Answer, BridgeOptions, Changes, PermissionRequest, Push},
};
use serde_json::{Map, Value};

/// The bridge, as an MCP server or the command line drives it.
#[async_trait]
pub trait Conversations: Send + Sync {
    fn options(&self) -> &BridgeOptions;

    /// Runs a tool. Dropping the future cancels the call.
    async fn run(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        progress: Option<crate::upstream::Progress>,
    ) -> Result<Answer, Problem>;

    /// Runs a tool, for a caller that looks into the answer.
    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, Problem> {
        self.run(tool, arguments, None).await?.into_fields()
    }

    fn permission_requested(&self, request: PermissionRequest);

    fn newest_cursor(&self) -> u64;

    /// Waits for events after `cursor`, and says what they were about.
    async fn next_changes(&self, cursor: u64) -> Changes;

    /// Waits for the next pushes, in order. Dropping the future loses none.
    async fn next_pushes(&self) -> Vec<Push>;
}
