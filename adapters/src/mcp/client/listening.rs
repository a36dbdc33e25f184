//! On MCP 2026-07-28 a server announces changes only while a `subscriptions/listen` request is open.
//! This keeps one open, so that the rest of clawmcp can subscribe as on any other revision.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use clawmcp_domain::{common::backoff::Backoff, hub::ListKind};
use clawmcp_ports::driven::upstream::RpcError;
use rmcp::{Peer, RoleClient, ServiceError, model::CustomRequest, service::PeerRequestOptions};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{connection::cancel_in_background, inbound::Inbound};

const ACKNOWLEDGEMENT_WAIT: Duration = Duration::from_secs(1);
const MAX_URIS: usize = 4_096;
/// The reconnect backoff is reset after a stream that lasted this long.
const STEADY_AFTER: Duration = Duration::from_secs(30);

pub struct Listening {
    uris: watch::Sender<BTreeSet<String>>,
    inbound: Arc<Inbound>,
    _task: AbortOnDropHandle<()>,
}

impl Listening {
    /// Waits briefly for the server's acknowledgement, so that a change just after the first list is not
    /// missed.
    pub async fn start(peer: Peer<RoleClient>, inbound: Arc<Inbound>) -> Self {
        let uris = watch::Sender::default();
        let acknowledged = inbound.acknowledged.notified();
        let task = AbortOnDropHandle::new(tokio::spawn(listen_for_ever(
            peer,
            inbound.clone(),
            uris.subscribe(),
        )));
        let _ = timeout(ACKNOWLEDGEMENT_WAIT, acknowledged).await;
        Self { uris, inbound: inbound.clone(), _task: task }
    }

    pub async fn follow(&self, uri: &str, is_followed: bool) -> Result<(), RpcError> {
        if is_followed && self.uris.borrow().len() >= MAX_URIS {
            return Err(RpcError::new(
                RpcError::INTERNAL,
                format!("{MAX_URIS} of its resources are followed already"),
            ));
        }
        let acknowledged = self.inbound.acknowledged.notified();
        if self.uris.send_if_modified(|uris| {
            if is_followed { uris.insert(uri.to_owned()) } else { uris.remove(uri) }
        }) {
            let _ = timeout(ACKNOWLEDGEMENT_WAIT, acknowledged).await;
        }
        Ok(())
    }
}

async fn listen_for_ever(
    peer: Peer<RoleClient>,
    inbound: Arc<Inbound>,
    mut uris: watch::Receiver<BTreeSet<String>>,
) {
    let mut failures = 0;
    let mut replaced = None;
    let mut has_gap = false;
    loop {
        let mut filter = json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
        let followed = uris.borrow_and_update().clone();
        if !followed.is_empty() {
            filter["resourceSubscriptions"] = json!(followed);
        }
        let request =
            CustomRequest::new("subscriptions/listen", Some(json!({"notifications": filter})));
        let started = Instant::now();
        let Ok(mut handle) =
            peer.send_cancellable_request(request.into(), PeerRequestOptions::no_options()).await
        else {
            return;
        };
        cancel_in_background(replaced.take());
        // Whatever changed while no stream was open was not announced.
        for listener in inbound.listener.iter().filter(|_| has_gap) {
            for kind in &ListKind::ALL {
                listener.notified(kind.changed_method(), Value::Null);
            }
        }
        let ended = tokio::select! {
            ended = &mut handle.rx => Some(ended),
            _ = uris.changed() => None,
        };
        has_gap = ended.is_some();
        match ended {
            None => replaced = Some(handle),
            Some(Ok(Err(ServiceError::McpError(error))))
                if error.code.0 == RpcError::METHOD_NOT_FOUND =>
            {
                return inbound.acknowledged.notify_waiters();
            }
            Some(_) => {
                failures = if started.elapsed() >= STEADY_AFTER { 0 } else { failures };
                sleep(Backoff::RESTART.after(failures)).await;
                failures = failures.saturating_add(1);
            }
        }
    }
}
