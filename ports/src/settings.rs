//! What the settings page drives.

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    apps::{SandboxSettings, ViewAddress, ViewDocument},
    server::doctor::Finding,
    settings::{Difference, Form, NewServer, Ticks},
    tool::{Listing, ToolFilter},
};
use serde_json::Value;

use crate::oauth::{LoggedIn, Visits};

use crate::upstream::RpcError;

/// No secret is in it.
#[derive(Debug, Clone)]
pub struct Overview {
    pub location: String,
    pub rows: Vec<Row>,
    pub findings: Vec<Finding>,
    pub editor_text: String,
    pub revision: String,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub name: String,
    /// Its row of `status --json`.
    pub status: Value,
    pub findings: Vec<Finding>,
}

/// What saving the editor's text would do to the section as it is now.
#[derive(Debug, Clone)]
pub struct Review {
    pub changes: Vec<Difference>,
    pub warnings: Vec<String>,
    pub revision: String,
}

#[derive(Debug, Clone)]
pub struct Published {
    pub gateway: Result<String, Problem>,
    pub hubs: Vec<Result<(), Problem>>,
}

#[derive(Debug, Clone)]
pub struct Probed {
    /// Every tool, whatever the filter.
    pub listing: Listing,
    pub filter: ToolFilter,
    pub may_show_views: bool,
}

#[derive(Debug, Clone)]
pub struct LoginStart {
    pub url: String,
    pub redirect_url: String,
    pub state: String,
    pub notice: Option<String>,
}

/// An edit gives its warnings.
#[async_trait]
pub trait RegistryAdmin: Send + Sync {
    /// It starts no server and makes no request.
    async fn overview(&self) -> Result<Overview, Problem>;

    async fn set_enabled(&self, name: &str, enabled: bool) -> Result<Vec<String>, Problem>;

    async fn add(&self, server: NewServer) -> Result<Vec<String>, Problem>;

    async fn choose_tools(&self, name: &str, ticks: &Ticks) -> Result<Vec<String>, Problem>;

    async fn review(&self, edited: &Value) -> Result<Review, Problem>;

    /// Gives nothing, and saves nothing, unless the section is still at `revision`.
    async fn save(&self, edited: &Value, revision: &str) -> Result<Option<Vec<String>>, Problem>;

    /// Passes on every change made through this port that the Gateway does not have yet.
    async fn publish(&self) -> Published;

    async fn probe(&self, name: &str) -> Result<Probed, Problem>;

    async fn begin_login(&self, name: &str) -> Result<LoginStart, Problem>;

    /// Waits, within a bound, until the login with this `state` has been finished by any way.
    async fn await_login(
        &self,
        name: &str,
        state: &str,
        visits: &mut dyn Visits,
    ) -> Result<LoggedIn, Problem>;

    async fn finish_login(&self, name: &str, redirect: &str) -> Result<LoggedIn, Problem>;

    async fn logout(&self, name: &str) -> Result<Vec<String>, Problem>;
}

#[derive(Debug, Clone)]
pub struct Ran {
    pub result: Value,
    /// The address and id of its view, if the tool has one and Apps are on.
    pub view: Option<Result<(ViewAddress, String), Problem>>,
}

#[derive(Debug, Clone)]
pub struct OpenView {
    pub id: String,
    pub tool: Value,
    pub document: ViewDocument,
    /// The arguments and the result. A rebuilt view has none, and is read-only.
    pub run: Option<(Value, Value)>,
}

#[async_trait]
pub trait ToolRunner: Send + Sync {
    async fn run(&self, server: &str, tool: &str, arguments: &Form) -> Result<Ran, Problem>;

    /// Nothing if Apps are off.
    async fn sandbox(&self) -> Result<Option<SandboxSettings>, Problem>;

    /// The view with this id while it is in memory, and else one rebuilt from its address.
    async fn open_view(&self, address: &ViewAddress, id: &str) -> Result<OpenView, Problem>;

    /// Answers a view's MCP request, from its own server alone.
    async fn ask_for_view(&self, id: &str, method: &str, params: Value) -> Result<Value, RpcError>;
}
