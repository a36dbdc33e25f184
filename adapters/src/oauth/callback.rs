//! Receives the browser on the loopback redirect address.

use std::time::Duration;

use axum::{
    Router,
    http::{StatusCode, Uri, header},
};
use clawmcp_domain::{Problem, oauth::is_loopback};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use url::Url;

const MAX_WAITING_VISITS: usize = 8;
const LAST_PAGE_LIMIT: Duration = Duration::from_millis(500);

pub struct Callback {
    visits: mpsc::Receiver<Visit>,
    stop: CancellationToken,
    server: AbortOnDropHandle<()>,
}

pub struct Visit {
    /// The path and query.
    pub target: String,
    /// What the browser is to show.
    pub outcome: oneshot::Sender<Result<(), Problem>>,
}

impl Callback {
    /// Gives nothing where the address is not a loopback one, or is taken.
    pub async fn listen(redirect_url: &str) -> Option<Self> {
        let url = Url::parse(redirect_url)
            .ok()
            .filter(|url| url.scheme() == "http" && is_loopback(url))?;
        let host = if url.host_str() == Some("[::1]") { "::1" } else { "127.0.0.1" };
        let listener = TcpListener::bind((host, url.port_or_known_default()?)).await.ok()?;
        let ((sender, visits), stop) =
            (mpsc::channel(MAX_WAITING_VISITS), CancellationToken::new());
        let page = async move |uri: Uri| {
            let (outcome, answer) = oneshot::channel();
            if uri.path() == url.path() && uri.query().is_some() {
                let _ = sender.try_send(Visit { target: uri.to_string(), outcome });
            } else {
                drop(outcome);
            }
            // Plain text, so that a provider's words stay words.
            let (status, text) = match answer.await {
                Ok(Ok(())) => {
                    (StatusCode::OK, "You are logged in. You can close this page.".to_owned())
                }
                Ok(Err(problem)) => {
                    (StatusCode::BAD_REQUEST, format!("The login failed: {problem}"))
                }
                Err(_) => (StatusCode::NOT_FOUND, "Nothing is here.".to_owned()),
            };
            (
                status,
                [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")],
                text,
            )
        };
        let serving = axum::serve(listener, Router::new().fallback(page))
            .with_graceful_shutdown(stop.clone().cancelled_owned());
        let server = AbortOnDropHandle::new(tokio::spawn(async { drop(serving.await) }));
        Some(Self { visits, stop, server })
    }

    pub async fn next(&mut self) -> Option<Visit> {
        self.visits.recv().await
    }

    /// Lets the last page reach the browser.
    pub async fn close(self) {
        self.stop.cancel();
        let _ = tokio::time::timeout(LAST_PAGE_LIMIT, self.server).await;
    }
}
