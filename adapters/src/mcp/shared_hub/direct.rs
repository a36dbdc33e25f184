//! `clawmcp call` through a running hub. It sees one server as that server is, one request at a time.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    hub::{ClientProfile, Origin, Request, SessionOptions},
    mcp::tool::{RawResult, ServerInfo},
};
use clawmcp_ports::{
    driven::upstream::{Listener, Progress, RequestOptions, RpcError, Upstream, UpstreamError},
    driving::hub::{Caller, ToolHub},
};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Connection, Purpose, Reply, SharedHub};

/// A client that takes neither notifications nor requests.
struct Unreachable;

#[async_trait]
impl Listener for Unreachable {
    fn notified(&self, _: &str, _: Value) {}

    async fn requested(&self, method: &str, _: Value) -> Result<Value, RpcError> {
        Err(RpcError::new(RpcError::METHOD_NOT_FOUND, method))
    }
}

#[async_trait]
impl Caller for Unreachable {
    fn progress(&self, _: Value) {}

    async fn ask(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        self.requested(method, params).await
    }
}

/// The hub's side. Its first reply after the greeting says that the server has started.
pub(super) async fn serve(
    hub: Arc<dyn ToolHub>,
    mut connection: Connection,
    options: SessionOptions,
    capabilities: Value,
) {
    let server = options.servers.first().cloned().unwrap_or_default();
    let client = ClientProfile {
        name: "clawmcp call".into(),
        capabilities,
        is_stateless: true,
        ..ClientProfile::default()
    };
    let session = hub.open(client, options, Arc::new(Unreachable)).await;
    let greeted = connection.send(&Reply::Done(RawResult::default())).await;
    let mut next = greeted.map(|()| Request::Start { server: server.clone() });
    while let Some(request) = next {
        let outcome = tokio::select! {
            outcome = session.request(request, Arc::new(Unreachable)) => outcome,
            // The command has been interrupted, which cancels its request.
            _ = connection.lines.next() => return,
        };
        connection.send(&Reply::of(outcome)).await;
        next = connection.receive().await.map(|(method, params)| Request::Direct {
            server: server.clone(),
            method,
            params,
        });
    }
}

/// Each wait is bounded by the server's timeouts, which the hub applies.
struct ServerInHub {
    connection: Mutex<Connection>,
    capabilities: Value,
}

impl SharedHub {
    /// Gives nothing if no hub is running.
    pub async fn open_server(
        &self,
        name: &str,
        origin: Origin,
        capabilities: Value,
    ) -> Result<Option<Arc<dyn Upstream>>, Problem> {
        let options = SessionOptions {
            servers: vec![name.to_owned()],
            origin: Some(origin),
            ..SessionOptions::default()
        };
        let Some((mut connection, _)) = self.greet(Purpose::Call { options, capabilities }).await?
        else {
            return Ok(None);
        };
        let capabilities = Reply::outcome(connection.receive().await)?.to_value();
        Ok(Some(Arc::new(ServerInHub { connection: Mutex::new(connection), capabilities })))
    }
}

#[async_trait]
impl Upstream for ServerInHub {
    fn info(&self) -> ServerInfo {
        ServerInfo { capabilities: self.capabilities.clone(), instructions: None }
    }

    async fn request(
        &self,
        method: &str,
        params: Value,
        _: Option<Progress>,
    ) -> Result<Value, UpstreamError> {
        Ok(self.request_raw(method, &params, RequestOptions::default()).await?.to_value())
    }

    async fn request_raw(
        &self,
        method: &str,
        params: &Value,
        _: RequestOptions,
    ) -> Result<RawResult, UpstreamError> {
        let mut connection = self.connection.lock().await;
        connection.send(&(method, params)).await;
        Reply::outcome(connection.receive().await)
    }

    /// The server is the hub's to notify and to close.
    async fn notify(&self, _: &str, _: Value) {}

    async fn ended(&self) -> Problem {
        self.connection.lock().await.lines.next().await;
        Problem::new("the shared hub has ended", "Run this again.")
    }

    async fn close(&self) {}
}
