//! Runs tools for the page, and keeps their views, in memory alone.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    apps::{self, SandboxSettings, ViewAddress, ViewDocument},
    server::Server,
    settings::{Form, tool_arguments},
    tool::ListedTool,
};
use clawmcp_ports::{
    settings::{OpenView, Ran, ToolRunner},
    upstream::{Access, RpcError, Upstream, UpstreamError},
};
use serde_json::{Value, json};

use crate::usecase::{
    calling::{self, Answerer},
    locked,
    probe::{list_all, list_tools},
    servers::Servers,
};

const VIEW_LIFE: Duration = Duration::from_secs(600);
/// Each holds a connection to its server. The oldest makes room.
const MAX_VIEWS: usize = 16;

pub struct Views {
    servers: Servers,
    kept: Arc<Mutex<VecDeque<Arc<Kept>>>>,
}

struct Kept {
    address: ViewAddress,
    view: OpenView,
    server: Server,
    upstream: Arc<dyn Upstream>,
}

/// A connection, and the tool that it was made for.
struct Reached {
    server: Server,
    upstream: Arc<dyn Upstream>,
    tool: ListedTool,
}

fn expired() -> Problem {
    Problem::new("this view has expired, or its server has changed", "Run the tool again.")
}

impl Views {
    pub fn new(servers: Servers) -> Self {
        Self { servers, kept: Arc::default() }
    }

    pub async fn close(&self) {
        let all = std::mem::take(&mut *locked(&self.kept));
        futures_util::future::join_all(all.iter().map(|kept| kept.upstream.close())).await;
    }

    async fn enabled_server(&self, name: &str) -> Result<Server, Problem> {
        let registry = self.servers.load().await?;
        registry.check_enabled(name)?;
        registry.resolve(name)
    }

    async fn reach(&self, server: Server, tool: &str) -> Result<Reached, Problem> {
        let upstream = self.servers.open(&server, Access::default()).await?;
        let mut tools = list_tools(&server, &*upstream).await?.tools.into_iter();
        match tools.find(|listed| listed.name == tool && listed.is_for_models()) {
            Some(tool) => Ok(Reached { server, upstream, tool }),
            None => {
                upstream.close().await;
                let cause = format!("{:?} offers no tool named {tool}", server.name);
                Err(Problem::new(cause, "Probe it again, and see that the tool is ticked."))
            }
        }
    }

    async fn keep(
        &self,
        reached: &Reached,
        run: Option<(Value, Value)>,
    ) -> Result<Arc<Kept>, Problem> {
        let Reached { server, upstream, tool } = reached;
        let uri = tool.view_uri().unwrap_or_default();
        let answer = upstream.request("resources/read", json!({"uri": uri}), None).await?;
        let listed = match answer["contents"][0]["_meta"].get("ui") {
            Some(_) => Vec::new(),
            None => list_all(&**upstream, "resources/list", "resources").await.unwrap_or_default(),
        };
        let listed = listed.iter().find(|resource| resource["uri"] == uri);
        let document = ViewDocument::new(uri, &answer, listed.unwrap_or(&Value::Null))?;
        let id = self.servers.logins.system.random_token()?;
        let kept = Arc::new(Kept {
            address: ViewAddress {
                server: server.name.clone(),
                tool: tool.name.clone(),
                resource: uri.into(),
            },
            view: OpenView { id: id.clone(), tool: tool.definition.clone(), document, run },
            server: server.clone(),
            upstream: upstream.clone(),
        });
        let mut all = locked(&self.kept);
        let too_many = (all.len() + 1).saturating_sub(MAX_VIEWS);
        all.drain(..too_many);
        all.push_back(kept.clone());
        let all = self.kept.clone();
        tokio::spawn(async move {
            tokio::time::sleep(VIEW_LIFE).await;
            locked(&all).retain(|kept| kept.view.id != id);
        });
        Ok(kept)
    }

    /// The view, with its server as it is saved now: a filter or a switch binds views that are open.
    async fn current(&self, id: &str) -> Result<(Arc<Kept>, Server), Problem> {
        let kept = locked(&self.kept).iter().find(|kept| kept.view.id == id).cloned();
        let kept = kept.ok_or_else(expired)?;
        match self.enabled_server(&kept.server.name).await? {
            server if !server.may_show_views => Err(apps::switched_off()),
            server if server.transport != kept.server.transport => Err(expired()),
            server => Ok((kept, server)),
        }
    }

    async fn answer(&self, id: &str, method: &str, params: Value) -> Result<Value, UpstreamError> {
        let (kept, server) = self.current(id).await?;
        let upstream = &*kept.upstream;
        let refuse = |code, words: &str| Err(UpstreamError::Rpc(RpcError::new(code, words)));
        let callable = async || {
            let tools = list_tools(&server, upstream).await?.tools.into_iter();
            Ok::<Vec<_>, UpstreamError>(tools.filter(ListedTool::is_for_apps).collect())
        };
        match method {
            "resources/read" | "resources/list" | "resources/templates/list" => {
                upstream.request(method, params, None).await
            }
            "tools/list" => {
                let tools = callable().await?.into_iter().map(|tool| tool.definition);
                Ok(json!({"tools": tools.collect::<Value>()}))
            }
            "tools/call" if kept.view.run.is_none() => refuse(
                RpcError::INVALID_PARAMS,
                "This view is read-only until its tool is run again.",
            ),
            "tools/call" => {
                match callable().await?.iter().find(|tool| params["name"] == tool.name) {
                    Some(tool) => call_tool(upstream, tool, params).await,
                    None => refuse(RpcError::INVALID_PARAMS, "This view may not call that tool."),
                }
            }
            _ => refuse(RpcError::METHOD_NOT_FOUND, "This host does not offer that method."),
        }
    }
}

#[async_trait]
impl ToolRunner for Views {
    async fn run(&self, server: &str, tool: &str, form: &Form) -> Result<Ran, Problem> {
        let reached = self.reach(self.enabled_server(server).await?, tool).await?;
        let Reached { server, upstream, tool } = &reached;
        let arguments = tool_arguments(&tool.definition["inputSchema"], form)?;
        let result = call_tool(&**upstream, tool, json!({"arguments": arguments})).await?;
        let mut view = None;
        if server.may_show_views && tool.view_uri().is_some() {
            let kept = self.keep(&reached, Some((arguments, result.clone()))).await;
            view = Some(kept.map(|kept| (kept.address.clone(), kept.view.id.clone())));
        }
        if !matches!(view, Some(Ok(_))) {
            upstream.close().await;
        }
        Ok(Ran { result, view })
    }

    async fn sandbox(&self) -> Result<Option<SandboxSettings>, Problem> {
        Ok(self.servers.load().await?.sandbox())
    }

    async fn open_view(&self, address: &ViewAddress, id: &str) -> Result<OpenView, Problem> {
        if let Ok((kept, server)) = self.current(id).await
            && kept.address == *address
            && server.filter.allows(&address.tool)
        {
            return Ok(kept.view.clone());
        }
        let server = self.enabled_server(&address.server).await?;
        if !server.may_show_views {
            return Err(apps::switched_off());
        }
        let reached = self.reach(server, &address.tool).await?;
        if reached.tool.view_uri() != Some(&address.resource) {
            let cause = format!("that is not the view of {}", address.tool);
            return Err(Problem::new(cause, "Run the tool again from the list of servers."));
        }
        Ok(self.keep(&reached, None).await?.view.clone())
    }

    async fn ask_for_view(&self, id: &str, method: &str, params: Value) -> Result<Value, RpcError> {
        let params = if params.is_object() { params } else { json!({}) };
        self.answer(id, method, params).await.map_err(|error| match error {
            UpstreamError::Rpc(error) => error,
            other => RpcError::new(RpcError::INTERNAL, Problem::from(other)),
        })
    }
}

async fn call_tool(
    upstream: &dyn Upstream,
    tool: &ListedTool,
    params: Value,
) -> Result<Value, UpstreamError> {
    Ok(calling::call_tool(upstream, tool, params, (Default::default(), Answerer::Nobody))
        .await?
        .to_value())
}

#[cfg(test)]
mod tests {
    use clawmcp_ports::{
        config_store::MockConfigStore,
        host::MockHost,
        upstream::{MockConnector, MockUpstream},
    };

    use super::*;

    fn views() -> Views {
        let (mut config, mut host, mut connector) =
            (MockConfigStore::new(), MockHost::new(), MockConnector::new());
        config.expect_location().return_const("here");
        let section = json!({"apps": {"enabled": true}, "servers": {"a": {"command": "x"}}});
        config.expect_load().return_const(Ok(json!({"mcp": section})));
        host.expect_variables().returning(|_| Default::default());
        connector.expect_connect().returning(|_, _| {
            let mut upstream = MockUpstream::new();
            upstream.expect_info().returning(Default::default);
            let tool =
                json!({"name": "t", "inputSchema": {}, "_meta": {"ui": {"resourceUri": "ui://v"}}});
            let answer =
                json!({"tools": [tool], "contents": [{"mimeType": apps::MIME_TYPE, "text": "v"}]});
            upstream.expect_request_raw().return_const(Ok(Default::default()));
            upstream.expect_request().return_const(Ok(answer));
            Ok(Arc::new(upstream))
        });
        let logins = crate::usecase::logins::tests::unused();
        Views::new(Servers {
            config: Arc::new(config),
            host: Arc::new(host),
            connector: Arc::new(connector),
            logins,
            documents: crate::usecase::documents::tests::in_memory(),
        })
    }

    #[tokio::test(start_paused = true)]
    async fn after_ten_minutes_a_view_is_rebuilt_without_its_run_and_cannot_call() {
        let views = views();
        let may_call = async |id: &str| {
            views.ask_for_view(id, "tools/call", json!({"name": "t"})).await.is_ok()
        };
        let (address, id) =
            views.run("a", "t", &Form::default()).await.unwrap().view.unwrap().unwrap();
        tokio::time::sleep(Duration::from_secs(599)).await;
        assert!(views.open_view(&address, &id).await.unwrap().run.is_some() && may_call(&id).await);
        tokio::time::sleep(Duration::from_secs(2)).await;
        let rebuilt = views.open_view(&address, &id).await.unwrap();
        assert_eq!((rebuilt.document.html.as_str(), &rebuilt.run), ("v", &None));
        assert!(!may_call(&id).await && !may_call(&rebuilt.id).await);
    }

    #[tokio::test(start_paused = true)]
    async fn the_seventeenth_view_ends_the_first() {
        let (views, mut ids) = (views(), Vec::new());
        for _ in 0..17 {
            ids.push(views.run("a", "t", &Form::default()).await.unwrap().view.unwrap().unwrap().1);
        }
        assert!(views.current(&ids[0]).await.is_err() && views.current(&ids[1]).await.is_ok());
    }
}
