//! The bridge's tools and Claude's channel, in MCP's terms.
// The newest revision replaces `resources/subscribe`, which clients of the older ones still use.
#![allow(deprecated)]

use std::sync::{Arc, OnceLock};

use clawmcp_domain::{
    Problem,
    bridge::{
        CLAUDE_CAPABILITIES, CLAUDE_INSTRUCTIONS, PERMISSION_REQUEST_METHOD, PermissionRequest,
        Push, tools,
    },
};
use clawmcp_ports::conversations::Conversations;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::task::AbortOnDropHandle;

use super::{
    bridge_resources::{self, Subscriptions},
    bridge_results::tool_result,
    listener::HttpListener,
    progress::reporting,
    stdio,
    stdout::{StdoutWriter, append_line},
    transport::PendingReply,
};

/// Pushes that a listening bridge keeps for its slowest client.
const MAX_SHARED_PUSHES: usize = 1_024;

pub async fn serve_bridge(
    bridge: Arc<dyn Conversations>,
    listener: Option<HttpListener>,
) -> Result<(), Problem> {
    let Some(listener) = listener else {
        return stdio::serve(BridgeServer::new(bridge.clone(), None), |stdout| {
            push_forever(bridge, stdout)
        })
        .await;
    };
    let pushes = broadcast::Sender::new(MAX_SHARED_PUSHES);
    let (shared, to_clients) = (bridge.clone(), pushes.clone());
    let share = async {
        loop {
            bridge.next_pushes().await.into_iter().for_each(|push| drop(pushes.send(push)));
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        () = listener.serve(move || BridgeServer::new(shared.clone(), Some(to_clients.clone()))) => Ok(()),
        never = share => never,
    }
}

/// Takes no more from the bridge until the last batch is written, so the bridge's bound is the only
/// one. Going round rmcp saves a task and a write for each push.
async fn push_forever(bridge: Arc<dyn Conversations>, stdout: StdoutWriter) {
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
        stdout.write(lines).await;
    }
}

struct BridgeServer {
    bridge: Arc<dyn Conversations>,
    shared_pushes: Option<broadcast::Sender<Push>>,
    subscriptions: Arc<Subscriptions>,
    following: OnceLock<AbortOnDropHandle<()>>,
    pushing: OnceLock<AbortOnDropHandle<()>>,
}

impl BridgeServer {
    fn new(bridge: Arc<dyn Conversations>, shared_pushes: Option<broadcast::Sender<Push>>) -> Self {
        Self {
            bridge,
            shared_pushes,
            subscriptions: Arc::default(),
            following: OnceLock::new(),
            pushing: OnceLock::new(),
        }
    }
}

fn refused(problem: Problem) -> ErrorData {
    ErrorData::resource_not_found(problem.to_string(), None)
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for BridgeServer {
    fn get_info(&self) -> ServerConfig {
        let options = self.bridge.options();
        let mut info = ServerConfig::new(
            typed(json!({"tools": {}, "resources": {"subscribe": true}})).unwrap_or_default(),
        );
        info.server_info = Implementation::new("clawmcp", env!("CARGO_PKG_VERSION"));
        if options.claude_channel {
            let declared = CLAUDE_CAPABILITIES.into_iter().take(if options.relays_permissions() {
                2
            } else {
                1
            });
            info.capabilities.experimental =
                Some(declared.map(|name| (name.into(), Default::default())).collect());
            let caveat = if options.read_only {
                "\n\nThis bridge is read-only, so you cannot reply."
            } else {
                ""
            };
            info.instructions = Some(format!("{CLAUDE_INSTRUCTIONS}{caveat}"));
        }
        info
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Some(mut pushes) = self.shared_pushes.as_ref().map(broadcast::Sender::subscribe) else {
            return;
        };
        let forward = async move {
            loop {
                let push = match pushes.recv().await {
                    Ok(push) => push,
                    Err(RecvError::Lagged(count)) => Push::dropped(count),
                    Err(RecvError::Closed) => return,
                };
                let _ = context
                    .peer
                    .send_notification(
                        CustomNotification::new(push.method(), Some(json!(push))).into(),
                    )
                    .await;
            }
        };
        self.pushing.get_or_init(|| AbortOnDropHandle::new(tokio::spawn(forward)));
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        reserve_large_reply(&context).await;
        typed(
            bridge_resources::list(&*self.bridge)
                .await
                .map_err(|problem| ErrorData::internal_error(problem.to_string(), None))?,
        )
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        typed(bridge_resources::templates())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        reserve_large_reply(&context).await;
        typed::<ReadResourceResult>(
            bridge_resources::read(&*self.bridge, &request.uri).await.map_err(refused)?,
        )
        .map(Into::into)
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.subscriptions.add(&request.uri).map_err(refused)?;
        let (bridge, subscriptions, cursor, peer) = (
            self.bridge.clone(),
            self.subscriptions.clone(),
            self.bridge.newest_cursor(),
            context.peer,
        );
        let follow = async move {
            subscriptions
                .follow(&*bridge, cursor, |uri| {
                    peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri))
                })
                .await;
        };
        self.following.get_or_init(|| AbortOnDropHandle::new(tokio::spawn(follow)));
        Ok(())
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.subscriptions.remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let subscriptions = Subscriptions::default();
        context
            .accepted()
            .resource_subscriptions
            .iter()
            .flatten()
            .try_for_each(|uri| subscriptions.add(uri))
            .map_err(refused)?;
        tokio::select! {
            () = subscriptions.follow(&*self.bridge, self.bridge.newest_cursor(), |uri| context.sink().notify_resource_updated(uri)) => Ok(()),
            () = context.cancelled() => Ok(()),
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        reserve_large_reply(&context).await;
        let offered =
            tools::TOOLS.iter().filter(|tool| tool.check_offered(self.bridge.options()).is_ok());
        Ok(ListToolsResult::with_all_items(typed(offered.map(tools::Tool::definition).collect())?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::find(&request.name)
            .map_err(|problem| ErrorData::invalid_params(problem.to_string(), None))?;
        let (arguments, context) = (request.arguments.unwrap_or_default(), &context);
        let call = |progress| async move {
            if tool.may_answer_at_length() {
                reserve_large_reply(context).await;
            }
            self.bridge.run(tool.name, arguments, progress).await
        };
        Ok(tool_result(reporting(context, call).await?, pending_reply(context)).into())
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
            Some(request) => self.bridge.permission_requested(request),
            None => tracing::warn!(
                "passed over a permission request whose request_id is not five letters"
            ),
        }
    }
}

/// Only a request on stdio has one.
fn pending_reply(context: &RequestContext<RoleServer>) -> Option<&PendingReply> {
    context.extensions.get::<Arc<PendingReply>>().map(Arc::as_ref)
}

async fn reserve_large_reply(context: &RequestContext<RoleServer>) {
    if let Some(reply) = pending_reply(context) {
        reply.reserve_large_reply().await;
    }
}
