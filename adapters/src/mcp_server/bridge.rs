//! The bridge's tools and Claude's channel, in MCP's terms.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    bridge::{
        CLAUDE_CAPABILITIES, CLAUDE_INSTRUCTIONS, PERMISSION_REQUEST_METHOD, PermissionRequest,
        Push, tools, without_message_payloads,
    },
};
use clawmcp_ports::conversations::Conversations;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomNotification,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{NotificationContext, RequestContext},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    outlet::{Outlet, append_line},
    stdio,
    transport::Place,
};

pub async fn serve_bridge_on_stdio(bridge: Arc<dyn Conversations>) -> Result<(), Problem> {
    stdio::serve(BridgeServer(bridge.clone()), |outlet| push_forever(bridge, outlet)).await
}

/// Takes no more from the bridge until the last batch is written, so the bridge's bound is the only
/// one. Going round rmcp saves a task and a write for each push.
async fn push_forever(bridge: Arc<dyn Conversations>, outlet: Outlet) {
    #[derive(Serialize)]
    struct Notification<'a> {
        jsonrpc: &'static str,
        method: &'static str,
        params: &'a Push,
    }
    loop {
        let mut lines = Vec::new();
        for params in &bridge.next_pushes().await {
            append_line(
                &mut lines,
                &Notification { jsonrpc: "2.0", method: params.method(), params },
            );
        }
        outlet.write(lines).await;
    }
}

struct BridgeServer(Arc<dyn Conversations>);

impl ServerHandler for BridgeServer {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new("clawmcp", env!("CARGO_PKG_VERSION"));
        if self.0.has_claude_channel() {
            info.capabilities.experimental =
                Some(CLAUDE_CAPABILITIES.map(|name| (name.into(), Default::default())).into());
            info.instructions = Some(CLAUDE_INSTRUCTIONS.into());
        }
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        reserve_large_reply(&context).await;
        let tools = tools::TOOLS.iter().map(|tool| serde_json::from_value(tool.definition()));
        let tools = tools
            .collect::<Result<_, _>>()
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::find(&request.name)
            .map_err(|problem| ErrorData::invalid_params(problem.to_string(), None))?;
        let call = async {
            if tool.may_answer_at_length() {
                reserve_large_reply(&context).await;
            }
            self.0.call(tool.name, request.arguments.unwrap_or_default()).await
        };
        match context.ct.run_until_cancelled(call).await {
            Some(outcome) => Ok(tool_result(outcome).into()),
            None => Err(ErrorData::internal_error("cancelled", None)),
        }
    }

    async fn on_custom_notification(
        &self,
        notification: CustomNotification,
        _: NotificationContext<RoleServer>,
    ) {
        if notification.method != PERMISSION_REQUEST_METHOD {
            return;
        }
        match notification.params.as_ref().and_then(PermissionRequest::from_params) {
            Some(request) => self.0.permission_requested(request),
            None => tracing::warn!(
                "passed over a permission request whose request_id is not five letters"
            ),
        }
    }
}

async fn reserve_large_reply(context: &RequestContext<RoleServer>) {
    if let Some(place) = context.extensions.get::<Arc<Place>>() {
        place.reserve_large_reply().await;
    }
}

/// Some clients show a model only the text and others only the structure, so each holds it all.
fn tool_result(outcome: Result<Value, Problem>) -> CallToolResult {
    let (mut result, structured) = match outcome {
        Ok(answer) => {
            let text = without_message_payloads(&answer).as_ref().unwrap_or(&answer).to_string();
            (CallToolResult::success(vec![ContentBlock::text(text)]), answer)
        }
        Err(problem) => {
            let error = json!({"error": problem.cause(), "remedy": problem.remedy()});
            (CallToolResult::error(vec![ContentBlock::text(problem.to_string())]), error)
        }
    };
    result.structured_content = Some(structured);
    result
}
