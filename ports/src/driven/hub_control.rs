//! How one process watches, stops and reloads a hub in another.

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    hub::{CallRecord, HubStatus},
};

/// The shared hub and the record of calls, as another process sees them.
#[async_trait]
pub trait HubMonitor: Send + Sync {
    /// Nothing if no hub is running. Asking starts none.
    async fn status(&self) -> Result<Option<HubStatus>, Problem>;

    /// Gives whether one was running.
    async fn stop(&self) -> Result<bool, Problem>;

    /// A bounded number of them, newest first.
    fn latest_calls(&self) -> Result<Vec<CallRecord>, Problem>;
}

/// How `clawmcp reload` reaches a running hub.
#[async_trait]
pub trait ReloadRequests: Send + Sync {
    /// Waits for the next request. Dropping the future loses none.
    async fn next(&self);

    fn answer(&self, outcome: Result<(), Problem>);
}
