//! One client of the hub, as the hub's use-case sees it.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use clawmcp_ports::upstream::{Listener, RpcError};
use rmcp::{
    Peer, RoleServer, ServiceError,
    model::{ClientResult, CustomRequest, ServerNotification},
    service::{PeerRequestOptions, RequestHandle},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::upstream::{cancel_in_background, from_error_data};

/// Notifications for a client that is not reading. Later ones are dropped.
pub const MAX_WAITING_NOTIFICATIONS: usize = 1_024;

pub struct HubClient {
    pub peer: OnceLock<Peer<RoleServer>>,
    pub hosts_views: OnceLock<bool>,
    notifications: mpsc::Sender<ServerNotification>,
}

pub fn notification(method: &str, params: Value) -> Option<ServerNotification> {
    let mut frame = json!({"method": method, "params": params});
    clawmcp_domain::drop_nulls(&mut frame);
    serde_json::from_value(frame).ok()
}

/// A request that is dropped unanswered is cancelled, so that the client can close its dialog.
struct Unanswered(Option<RequestHandle<RoleServer>>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        cancel_in_background(self.0.take());
    }
}

async fn ask(
    peer: &Peer<RoleServer>,
    request: CustomRequest,
) -> Result<ClientResult, ServiceError> {
    let options = PeerRequestOptions::no_options();
    let handle = peer.send_cancellable_request(request.into(), options).await?;
    let mut unanswered = Unanswered(None);
    let answer = (&mut unanswered.0.insert(handle).rx).await;
    unanswered.0 = None;
    answer.unwrap_or(Err(ServiceError::TransportClosed))
}

impl HubClient {
    pub fn new() -> (Arc<Self>, mpsc::Receiver<ServerNotification>) {
        let (notifications, waiting) = mpsc::channel(MAX_WAITING_NOTIFICATIONS);
        (
            Arc::new(Self { peer: OnceLock::new(), hosts_views: OnceLock::new(), notifications }),
            waiting,
        )
    }
}

#[async_trait]
impl Listener for HubClient {
    fn notified(&self, method: &str, params: Value) {
        if let Some(notification) = notification(method, params) {
            let _ = self.notifications.try_send(notification);
        }
    }

    fn hosts_views(&self) -> bool {
        self.hosts_views.get() == Some(&true)
    }

    async fn requested(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let peer = self
            .peer
            .get()
            .ok_or_else(|| RpcError::new(RpcError::INTERNAL, "the client has no session"))?;
        let request = CustomRequest::new(method, Some(params).filter(|params| !params.is_null()));
        match ask(peer, request).await {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(error)) => Err(from_error_data(error)),
            Err(error) => Err(RpcError::new(RpcError::INTERNAL, error)),
        }
    }
}
