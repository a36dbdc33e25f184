//! The hub's state, tokens and calls, for the page.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{Problem, Secret, hub::Grant};
use clawmcp_ports::{
    driven::hub_control::HubMonitor,
    driving::screens::{HubOverview, HubScreen},
};

use crate::usecase::registry::servers::Servers;

pub struct HubAdmin {
    pub servers: Servers,
    pub monitor: Arc<dyn HubMonitor>,
}

#[async_trait]
impl HubScreen for HubAdmin {
    async fn overview(&self) -> HubOverview {
        HubOverview {
            status: self.monitor.status().await,
            tokens: self.servers.documents.tokens().load().map(|all| all.tokens),
            calls: self.monitor.latest_calls(),
        }
    }

    async fn add_token(&self, name: &str, grant: Grant) -> Result<Secret, Problem> {
        self.servers.add_token(name, grant).await
    }

    async fn revoke_token(&self, name: &str) -> Result<(), Problem> {
        self.servers.revoke_token(name).await
    }

    async fn stop(&self) -> Result<bool, Problem> {
        self.monitor.stop().await
    }
}
