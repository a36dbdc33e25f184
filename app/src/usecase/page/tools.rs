//! Runs tools for the page.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{
    Problem, ProblemKind,
    mcp::{
        apps::{SandboxSettings, ViewAddress},
        tool::ListedTool,
    },
    page::{Form, ToolForm},
    registry::Server,
};
use clawmcp_ports::{
    driven::upstream::{RpcError, Upstream, UpstreamError},
    driving::tool_runner::{Activity, OpenView, Ran, Run, RunState, ToolRunner},
};
use serde_json::{Value, json};

use super::{
    connections::{Connections, InUse},
    runs::Runs,
    views::Views,
};
use crate::usecase::registry::{
    calling::{self, Answerer},
    probe::list_tools,
    servers::Servers,
};

#[derive(Clone)]
pub struct Tools {
    pub(super) servers: Servers,
    pub(super) connections: Connections,
    pub(super) views: Views,
    runs: Runs,
}

/// A connection, and the tool that it is wanted for.
pub(super) struct Reached {
    pub server: Server,
    pub connection: InUse,
    pub tool: ListedTool,
}

pub(super) async fn call_tool(
    upstream: &dyn Upstream,
    tool: &ListedTool,
    params: Value,
) -> Result<Value, UpstreamError> {
    Ok(calling::call_tool(upstream, tool, params, (Default::default(), Answerer::Nobody))
        .await?
        .to_value())
}

impl Tools {
    pub fn new(servers: Servers) -> Self {
        Self {
            connections: Connections::new(servers.clone()),
            views: Views::default(),
            runs: Runs::default(),
            servers,
        }
    }

    pub async fn close(&self) {
        self.runs.stop(|_, _| true);
        self.connections.close(None).await;
    }

    pub(super) async fn reach(&self, server: Server, tool: &str) -> Result<Reached, Problem> {
        let connection = self.connections.connect(&server).await?;
        let mut tools = list_tools(&server, &*connection.upstream).await?.tools.into_iter();
        let tool = tools.find(|listed| listed.name == tool && listed.is_for_models()).ok_or_else(
            || {
                let cause = format!("{:?} offers no tool named {tool}", server.name);
                Problem::new(cause, "Probe it again, and see that the tool is ticked.")
                    .of_kind(ProblemKind::ToolNotFound)
            },
        )?;
        Ok(Reached { server, connection, tool })
    }

    async fn run(self, id: String, [server, tool]: [String; 2], arguments: Value) -> Ran {
        let mut view = None;
        let running = async {
            let reached = self.reach(self.servers.enabled(&server).await?, &tool).await?;
            let Reached { server, connection, tool } = &reached;
            let result = call_tool(&*connection.upstream, tool, json!({"arguments": arguments}))
                .await
                .map_err(|error| match error {
                    UpstreamError::Rpc(error) => UpstreamError::Rpc(RpcError {
                        data: error.data.map(|data| server.secrets.scrub_all(&data)),
                        ..error
                    }),
                    other => other,
                })?;
            if server.may_show_views && tool.view_uri().is_some() {
                let kept =
                    self.views.keep(id, &reached, Some((arguments.clone(), result.clone()))).await;
                view = Some(kept.map(|kept| kept.address.clone()));
            }
            Ok(result)
        };
        let result = running.await;
        Ran { arguments, result, view }
    }
}

#[async_trait]
impl ToolRunner for Tools {
    fn activity(&self, server: &str) -> Activity {
        Activity { connection: self.connections.state(server), runs: self.runs.of(server) }
    }

    async fn arguments(&self, server: &str, tool: &str, form: &Form) -> Result<Value, Problem> {
        let reached = self.reach(self.servers.enabled(server).await?, tool).await?;
        ToolForm::new(&reached.tool.definition["inputSchema"]).arguments(form)
    }

    fn start(&self, server: &str, tool: &str, arguments: Value) -> Result<String, Problem> {
        let system = &self.servers.logins.system;
        let id = system.random_token()?;
        let run = Run {
            id: id.clone(),
            tool: tool.into(),
            started_at: system.now(),
            state: RunState::Running,
        };
        self.runs.start(
            server,
            run,
            self.clone().run(id.clone(), [server, tool].map(str::to_owned), arguments),
        )?;
        Ok(id)
    }

    async fn outcome(&self, run: &str) -> Result<Arc<Ran>, Problem> {
        self.runs.outcome(run).await
    }

    fn stop(&self, id: &str) {
        self.runs.stop(|_, run| run.id == id);
    }

    async fn start_server(&self, server: &str) -> Result<(), Problem> {
        self.connections.connect(&self.servers.enabled(server).await?).await?;
        Ok(())
    }

    async fn stop_server(&self, name: &str) {
        self.runs.stop(|server, _| server == name);
        self.connections.close(Some(name)).await;
    }

    fn rename(&self, from: &str, to: &str) {
        self.runs.rename(from, to);
        self.connections.rename(from, to);
    }

    async fn sandbox(&self) -> Result<Option<SandboxSettings>, Problem> {
        Ok(self.servers.load().await?.sandbox())
    }

    async fn open_view(&self, address: &ViewAddress, id: &str) -> Result<OpenView, Problem> {
        self.kept_or_rebuilt_view(address, id).await
    }

    async fn ask_for_view(&self, id: &str, method: &str, params: Value) -> Result<Value, RpcError> {
        let params = if params.is_object() { params } else { json!({}) };
        self.answer_view(id, method, params).await.map_err(|error| match error {
            UpstreamError::Rpc(error) => error,
            other => RpcError::new(RpcError::INTERNAL, Problem::from(other)),
        })
    }
}
