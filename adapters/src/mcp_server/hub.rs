//! The hub in MCP's terms. What passes through keeps the fields that rmcp knows, and `_meta`.
// Logging is deprecated in the newest revision, and clients of the older ones still use it.
#![allow(deprecated)]

use std::sync::{Arc, Mutex};

use clawmcp_domain::{Problem, apps};
use clawmcp_ports::{hub::ToolHub, upstream::Listener};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{hub_client::HubClient, listener::HttpListener, progress::reporting, stdio};
use crate::{locked, upstream::to_error_data};

type Context = RequestContext<RoleServer>;

pub async fn serve_hub(
    hub: Arc<dyn ToolHub>,
    listener: Option<HttpListener>,
) -> Result<(), Problem> {
    let Some(listener) = listener else {
        return stdio::serve(HubServer::new(hub, true), |_| std::future::pending()).await;
    };
    hub.start(None);
    let sessions = listener.sessions.clone();
    listener.serve(sessions, move || HubServer::new(hub.clone(), false)).await;
    Ok(())
}

struct HubServer {
    hub: Arc<dyn ToolHub>,
    is_sole_client: bool,
    client: Arc<HubClient>,
    waiting: Mutex<Option<mpsc::Receiver<ServerNotification>>>,
}

/// One item that rmcp cannot read must not cost the others.
fn typed<T: DeserializeOwned>(
    mut result: Value,
    list: &str,
    mend: impl Fn(&Value) -> Option<Value>,
) -> Result<T, ErrorData> {
    T::deserialize(&result)
        .or_else(|_| {
            if let Some(Value::Array(items)) = result.get_mut(list) {
                *items = items.iter().filter_map(mend).collect();
            }
            T::deserialize(&result)
        })
        .map_err(|_| ErrorData::internal_error("The server's answer is not in MCP's form.", None))
}

fn if_readable<T: DeserializeOwned>(item: &Value) -> Option<Value> {
    T::deserialize(item).is_ok().then(|| item.clone())
}

impl HubServer {
    fn new(hub: Arc<dyn ToolHub>, is_sole_client: bool) -> Self {
        let (client, waiting) = HubClient::new();
        Self { hub, is_sole_client, client, waiting: Mutex::new(Some(waiting)) }
    }

    fn listener(&self) -> Arc<dyn Listener> {
        self.client.clone()
    }

    async fn ask(
        &self,
        method: &str,
        params: impl Serialize,
        context: Context,
    ) -> Result<Value, ErrorData> {
        let mut params =
            serde_json::to_value(params).ok().filter(Value::is_object).unwrap_or_else(|| json!({}));
        let own_meta = context.meta.iter().filter(|(key, _)| {
            *key != "progressToken" && !key.starts_with("io.modelcontextprotocol/")
        });
        own_meta.for_each(|(key, value)| params["_meta"][key] = value.clone());
        self.client
            .hosts_views
            .get_or_init(|| apps::is_declared_in(&json!(context.client_capabilities())));
        let client = self.listener();
        let answer =
            reporting(&context, |progress| self.hub.request(&client, method, params, progress))
                .await?;
        answer.map_err(to_error_data)
    }
}

impl ServerHandler for HubServer {
    fn get_info(&self) -> ServerConfig {
        let changing = json!({"listChanged": true});
        let capabilities = json!({"tools": changing, "prompts": changing, "resources": {"listChanged": true, "subscribe": true}, "completions": {}, "logging": {}});
        let mut info = ServerConfig::new(serde_json::from_value(capabilities).unwrap_or_default());
        info.server_info = Implementation::new("clawmcp-hub", env!("CARGO_PKG_VERSION"));
        info.instructions = Some("Tools and prompts are named server__name. If a server's tools are missing or fail, call hub_status.".into());
        info
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Some(mut waiting) = locked(&self.waiting).take() else { return };
        let peer = self.client.peer.get_or_init(|| context.peer).clone();
        self.hub.attach(&self.listener());
        if self.is_sole_client {
            self.hub.start(Some((
                &self.listener(),
                peer.peer_info().map(|info| json!(info.capabilities)).unwrap_or_default(),
            )));
        }
        tokio::spawn(async move {
            while let Some(notification) = waiting.recv().await {
                let _ = peer.send_notification(notification).await;
            }
        });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    /// The newest revision's way to hear of changes. Its sink refuses what was not asked for.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (client, mut waiting) = HubClient::new();
        let client: Arc<dyn Listener> = client;
        self.hub.attach(&client);
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            let _ =
                self.hub.request(&client, "resources/subscribe", json!({"uri": uri}), None).await;
        }
        loop {
            tokio::select! {
                Some(notification) = waiting.recv() => drop(context.sink().send(notification).await),
                () = context.cancelled() => return Ok(()),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        typed(self.ask("tools/list", (), context).await?, "tools", if_readable::<Tool>)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        typed(self.ask("prompts/list", (), context).await?, "prompts", if_readable::<Prompt>)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        typed(self.ask("resources/list", (), context).await?, "resources", if_readable::<Resource>)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        typed(
            self.ask("resources/templates/list", (), context).await?,
            "resourceTemplates",
            if_readable::<ResourceTemplate>,
        )
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let as_text = |block: &Value| {
            if_readable::<ContentBlock>(block)
                .or(Some(json!({"type": "text", "text": block.to_string()})))
        };
        typed::<CallToolResult>(self.ask("tools/call", request, context).await?, "content", as_text)
            .map(Into::into)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        typed::<GetPromptResult>(
            self.ask("prompts/get", request, context).await?,
            "messages",
            if_readable::<PromptMessage>,
        )
        .map(Into::into)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        typed::<ReadResourceResult>(
            self.ask("resources/read", request, context).await?,
            "contents",
            if_readable::<ResourceContents>,
        )
        .map(Into::into)
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        typed(self.ask("completion/complete", request, context).await?, "", |_| None)
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.ask("resources/subscribe", request, context).await.map(drop)
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.ask("resources/unsubscribe", request, context).await.map(drop)
    }

    async fn set_level(
        &self,
        request: SetLevelRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.ask("logging/setLevel", request, context).await.map(drop)
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.hub.roots_changed().await;
    }
}
