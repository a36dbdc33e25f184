//! Progress and cancellation for one request.

use std::sync::Arc;

use clawmcp_ports::upstream::Progress;
use rmcp::{ErrorData, RoleServer, service::RequestContext};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::hub_client::{MAX_WAITING_NOTIFICATIONS, notification};

/// Runs `work` until it ends or is cancelled. Its progress goes out in order, and before the answer.
pub async fn reporting<F: Future>(
    context: &RequestContext<RoleServer>,
    work: impl FnOnce(Option<Progress>) -> F,
) -> Result<F::Output, ErrorData> {
    let cancelled = || ErrorData::internal_error("cancelled", None);
    let Some(token) = context.meta.get_progress_token() else {
        return context.ct.run_until_cancelled(work(None)).await.ok_or_else(cancelled);
    };
    let (reports, mut reported) = mpsc::channel(MAX_WAITING_NOTIFICATIONS);
    let mut answer = std::pin::pin!(work(Some(Arc::new(move |mut params: Value| {
        params["progressToken"] = json!(token);
        if let Some(report) = notification("notifications/progress", params) {
            let _ = reports.try_send(report);
        }
    }))));
    let answer = loop {
        tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(cancelled()),
            Some(report) = reported.recv() => drop(context.peer.send_notification(report).await),
            answer = &mut answer => break answer,
        }
    };
    while let Ok(report) = reported.try_recv() {
        let _ = context.peer.send_notification(report).await;
    }
    Ok(answer)
}
