//! The registry, as the settings page drives it.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{
    Millis, Problem,
    common::difference::Difference,
    mcp::tool::{Listing, ToolFilter},
    page::{Form, FormOutcome, Health, Pasted, ServerEdit, ServerForm, Ticks},
    registry::{ServerStatus, doctor::Finding},
};
use serde_json::Value;

use crate::driven::oauth::{LoggedIn, Visits};

/// No secret is in it.
#[derive(Debug, Clone)]
pub struct Overview {
    pub location: String,
    pub rows: Vec<Row>,
    pub findings: Vec<Finding>,
    pub editor_text: String,
    pub revision: String,
    /// Newest first.
    pub undoable: Vec<Undoable>,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub name: String,
    pub status: ServerStatus,
    pub findings: Vec<Finding>,
    pub health: Health,
    pub form: ServerForm,
    pub filter: ToolFilter,
    pub may_show_views: bool,
    /// The last probe, unless the server or its login has changed since.
    pub probed: Option<Probed>,
}

#[derive(Debug, Clone)]
pub struct Probed {
    pub at: Millis,
    /// Every tool, whatever the filter.
    pub outcome: Result<Arc<Listing>, Problem>,
}

/// A removal or a renaming that can still be taken back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undoable {
    pub id: String,
    pub old_name: String,
    /// A removed server has none.
    pub new_name: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Added {
    pub name: String,
    /// What was found out or assumed, as a sentence, where the transport was left open.
    pub transport: Option<String>,
    pub needs_login: bool,
    pub warnings: Vec<String>,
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
pub struct LoginStart {
    pub url: String,
    pub redirect_url: String,
    pub state: String,
    pub notice: Option<String>,
}

/// An edit gives its warnings.
#[async_trait]
pub trait RegistryAdmin: Send + Sync {
    /// The named server, or all. It starts no server and makes no request.
    async fn overview(&self, only: Option<&str>) -> Result<Overview, Problem>;

    /// Text that changes when the overview does. It opens no keyring, so it may be asked for often.
    async fn stamp(&self) -> Result<String, Problem>;

    async fn set_enabled(&self, name: &str, enabled: bool) -> Result<Vec<String>, Problem>;

    /// One server that fails does not stop the others.
    async fn add(
        &self,
        form: &Form,
        pasted: Pasted,
    ) -> Result<Vec<Result<Added, Problem>>, Problem>;

    /// Saves nothing, and gives the conflicts, unless `decided` is their `Conflict::digest`.
    async fn edit(
        &self,
        name: &str,
        edit: &ServerEdit,
        decided: &str,
    ) -> Result<FormOutcome, Problem>;

    async fn rename(&self, name: &str, new_name: &str) -> Result<(), Problem>;

    async fn remove(&self, name: &str) -> Result<(), Problem>;

    /// Gives the change that it took back, with the warnings of doing so.
    async fn undo(&self, id: &str) -> Result<Undoable, Problem>;

    async fn choose_tools(&self, name: &str, ticks: &Ticks) -> Result<Vec<String>, Problem>;

    /// Takes its changed tools for the right ones.
    async fn accept_tools(&self, name: &str) -> Result<(), Problem>;

    async fn review(&self, edited: &Value) -> Result<Review, Problem>;

    /// Gives nothing, and saves nothing, unless the section is still at `revision`.
    async fn save(&self, edited: &Value, revision: &str) -> Result<Option<Vec<String>>, Problem>;

    /// Passes on every change made through this port that the Gateway does not have yet.
    async fn publish(&self) -> Published;

    /// The overview has the result from then on.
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
