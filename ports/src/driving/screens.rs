//! The bridge and the hub, as the settings page shows them.

use async_trait::async_trait;
use clawmcp_domain::{
    Problem, Secret,
    bridge::{Approval, ApprovalId, Decision, Destination, Visible},
    clients::setup::Check,
    hub::{CallRecord, Grant, HubStatus, Token},
};

#[derive(Debug, Clone)]
pub struct WaitingApprovals {
    /// Oldest first.
    pub approvals: Vec<Visible<Approval>>,
    pub warnings: Vec<String>,
}

/// It is connected to the Gateway only while it is in use.
#[async_trait]
pub trait BridgeScreen: Send + Sync {
    /// The list of `setup --check`, on a new connection.
    async fn checklist(&self) -> Result<Vec<Check>, Problem>;

    async fn approvals(&self) -> Result<WaitingApprovals, Problem>;

    /// Gives warnings.
    async fn decide(&self, id: &ApprovalId, decision: Decision) -> Result<Vec<String>, Problem>;

    /// Gives the chat that it went to.
    async fn send_test_message(&self) -> Result<Destination, Problem>;
}

/// Each part fails by itself, so that one damaged file hides no other.
#[derive(Debug, Clone)]
pub struct HubOverview {
    /// Nothing if no shared hub is running.
    pub status: Result<Option<HubStatus>, Problem>,
    pub tokens: Result<Vec<Token>, Problem>,
    /// The latest, newest first.
    pub calls: Result<Vec<CallRecord>, Problem>,
}

#[async_trait]
pub trait HubScreen: Send + Sync {
    async fn overview(&self) -> HubOverview;

    async fn add_token(&self, name: &str, grant: Grant) -> Result<Secret, Problem>;

    async fn revoke_token(&self, name: &str) -> Result<(), Problem>;

    /// Gives whether one was running.
    async fn stop(&self) -> Result<bool, Problem>;
}
