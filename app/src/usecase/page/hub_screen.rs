//! The hub's state, tokens and calls, for the page.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{Problem, Secret, hub::Grant};
use clawmcp_ports::{
    driven::hub_control::HubMonitor,
    driving::screens::{HubOverview, HubScreen},
};

use crate::usecase::hub::access::HubAccess;

pub struct HubAdmin {
    access: HubAccess,
    monitor: Arc<dyn HubMonitor>,
}

impl HubAdmin {
    pub fn new(access: HubAccess, monitor: Arc<dyn HubMonitor>) -> Self {
        Self { access, monitor }
    }
}

#[async_trait]
impl HubScreen for HubAdmin {
    async fn overview(&self) -> HubOverview {
        HubOverview {
            status: self.monitor.status().await,
            tokens: self.access.tokens(),
            calls: self.monitor.latest_calls(),
        }
    }

    async fn add_token(&self, name: &str, grant: Grant) -> Result<Secret, Problem> {
        self.access.add_token(name, grant).await
    }

    async fn revoke_token(&self, name: &str) -> Result<(), Problem> {
        self.access.revoke_token(name).await
    }

    async fn stop(&self) -> Result<bool, Problem> {
        self.monitor.stop().await
    }
}
