//! Progress and cancellation for one request.

use std::sync::Arc;

use clawmcp_ports::driven::upstream::Progress;
use rmcp::{ErrorData, RoleServer, service::RequestContext};
use serde_json::{Value, json};

use super::notifications::Notifications;

/// Runs `work` until it ends or is cancelled. Its progress goes out in order, and before the answer.
pub async fn reporting<F: Future>(
    context: &RequestContext<RoleServer>,
    work: impl FnOnce(Option<Progress>) -> F,
) -> Result<F::Output, ErrorData> {
    let cancelled = || ErrorData::internal_error("cancelled", None);
    let Some(token) = context.meta.get_progress_token() else {
        return context.ct.run_until_cancelled(work(None)).await.ok_or_else(cancelled);
    };
    let reported = Arc::new(Notifications::default());
    let reports = reported.clone();
    let mut answer = std::pin::pin!(work(Some(Arc::new(move |mut params: Value| {
        params["progressToken"] = json!(token);
        reports.push("notifications/progress", &params);
    }))));
    let answer = loop {
        tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(cancelled()),
            report = reported.next() => drop(context.peer.send_notification(report).await),
            answer = &mut answer => break answer,
        }
    };
    while let Some(report) = reported.try_next() {
        let _ = context.peer.send_notification(report).await;
    }
    Ok(answer)
}
