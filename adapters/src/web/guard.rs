//! What every request to the page passes first.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Bytes,
    extract::Request,
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use clawmcp_domain::{
    Problem,
    page::{Form, PageRequest, Verdict},
};
use tokio::sync::OwnedSemaphorePermit;

use super::{Site, html, links, reply};
use crate::locked;

pub const MAX_REQUESTS: usize = 32;
/// A config of the greatest size, percent-encoded.
const MAX_BODY_BYTES: usize = 8 << 20;
const READ_LIMIT: Duration = Duration::from_secs(30);

impl Site {
    pub(super) async fn answer(self: Arc<Self>, request: Request) -> Response {
        let response = reply::confined(self.admit(request).await, &reply::page_policy("'none'"));
        let isolation = [
            ("x-frame-options", "DENY"),
            ("cross-origin-opener-policy", "same-origin"),
            ("cross-origin-resource-policy", "same-origin"),
        ];
        (isolation, response).into_response()
    }

    async fn admit(self: Arc<Self>, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let query = Form::parse(head.uri.query().unwrap_or_default().as_bytes());
        let text = |name| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let is_change = ![Method::GET, Method::HEAD].contains(&head.method);
        // Another program on this host may have set a cookie that is not ASCII.
        let cookies =
            head.headers.get(header::COOKIE).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let verdict = locked(&self.guard).check(PageRequest {
            is_change,
            host: text("host"),
            origin: text("origin"),
            cookies: &cookies.unwrap_or_default(),
            key: text("x-clawmcp-key"),
            token: query.all("token").next(),
        });
        let refuse = |status, cause: &str, remedy: &str| match Problem::new(cause, remedy) {
            problem if is_change => reply::refusal(status, &problem),
            problem => reply::markup(status, html::bare_page(&problem)),
        };
        let use_link = "Open the link that `clawmcp ui` printed when it last started.";
        match verdict {
            Verdict::Foreign => {
                refuse(StatusCode::FORBIDDEN, "this Host or Origin is not the page's", use_link)
            }
            Verdict::NotLoggedIn => {
                refuse(StatusCode::UNAUTHORIZED, "you are not logged in", use_link)
            }
            Verdict::LogIn => self.log_in(head.uri.path(), &query),
            Verdict::Allowed if !is_change => self.show(head.uri.path(), &query).await,
            Verdict::Allowed if head.method != Method::POST => {
                StatusCode::METHOD_NOT_ALLOWED.into_response()
            }
            Verdict::Allowed => {
                let Ok(place) = self.room.clone().try_acquire_owned() else {
                    let cause = format!("{MAX_REQUESTS} requests are under way");
                    return refuse(StatusCode::SERVICE_UNAVAILABLE, &cause, "Wait for one to end.");
                };
                match tokio::time::timeout(READ_LIMIT, axum::body::to_bytes(body, MAX_BODY_BYTES))
                    .await
                {
                    Ok(Ok(body)) => self.act_to_the_end(head.uri.path(), query, body, place).await,
                    _ => refuse(
                        StatusCode::PAYLOAD_TOO_LARGE,
                        "the request is larger than 8 MiB, or took over 30 s to arrive",
                        "Send less.",
                    ),
                }
            }
        }
    }

    /// A browser that reloads drops its request. That must not cut a save short, or kill a server in mid-probe.
    async fn act_to_the_end(
        self: Arc<Self>,
        path: &str,
        query: Form,
        body: Bytes,
        place: OwnedSemaphorePermit,
    ) -> Response {
        let action = path.strip_prefix(links::PAGE).unwrap_or_default().to_owned();
        let only_waits = ["/login/wait", "/follow", "/view/ask"].contains(&action.as_str());
        let acting = async move {
            let _place = place;
            self.act(&action, &query, &body).await
        };
        if only_waits {
            return acting.await;
        }
        tokio::spawn(acting).await.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR.into_response())
    }

    /// The key travels in the fragment, which a browser sends to no server.
    fn log_in(&self, path: &str, query: &Form) -> Response {
        let guard = locked(&self.guard);
        let target = match path {
            links::VIEW => links::view(path, &links::view_address(query), query.text("run")),
            _ => links::PAGE.to_owned(),
        };
        let cookie = format!(
            "{}={}; Path=/; HttpOnly; SameSite=Strict",
            guard.cookie_name(),
            guard.cookie.expose()
        );
        let location = format!("{target}#key={}", guard.key.expose());
        (StatusCode::SEE_OTHER, [(header::SET_COOKIE, cookie), (header::LOCATION, location)])
            .into_response()
    }
}
