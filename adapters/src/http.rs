//! HTTP clients that keep headers to their own origin, and failures in plain words.

use std::error::Error;

use clawmcp_domain::{Problem, ProblemKind, registry::HttpLaunch};
use reqwest::{Client, NoProxy, Proxy, Response, redirect::Policy};

use crate::tls;

const MAX_REDIRECTS: usize = 10;

/// Proxies come from `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.
pub fn builder(tls: rustls::ClientConfig) -> reqwest::ClientBuilder {
    let same_origin = Policy::custom(|attempt| {
        let stays = attempt
            .previous()
            .first()
            .is_some_and(|first| first.origin() == attempt.url().origin());
        if stays && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let builder = Client::builder().user_agent(concat!("clawmcp/", env!("CARGO_PKG_VERSION")));
    builder.tls_backend_preconfigured(tls).redirect(same_origin).referer(false)
}

/// For a server and for its authorization server.
pub fn builder_for(launch: &HttpLaunch) -> Result<reqwest::ClientBuilder, Problem> {
    let mut builder = builder(tls::server_config(&launch.tls)?);
    let Some(proxies) = &launch.proxies else { return Ok(builder) };
    let http = proxies.http.as_ref().map(|url| Proxy::http(url.expose()));
    let https = proxies.https.as_ref().map(|url| Proxy::https(url.expose()));
    builder = builder.no_proxy();
    // A value that is no URL is ignored, as it is in this process's own variables.
    for proxy in http.into_iter().chain(https).flatten() {
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&proxies.exceptions)));
    }
    Ok(builder)
}

/// Names the origin and the root cause. The rest of a URL may hold a secret.
pub fn explain(error: reqwest::Error) -> Problem {
    let origin = error.url().map_or("the server".into(), |url| url.origin().ascii_serialization());
    let error = error.without_url();
    let root = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source())
        .last()
        .map(ToString::to_string);
    let root = root.unwrap_or_default();
    let remedy = if root.contains("CertificateRequired") || root.contains("HandshakeFailure") {
        "It may want a client certificate: set clientCert and clientKey."
    } else if root.contains("certificate") {
        "For a private certificate authority, set NODE_EXTRA_CA_CERTS to its PEM file."
    } else {
        "Check the URL, that the server is running, and any proxy variables."
    };
    Problem::new(format!("the request to {origin} failed: {root}"), remedy)
        .of_kind(ProblemKind::Unreachable)
}

pub async fn read_body(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, Problem> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        if body.len() + chunk.len() > max_bytes {
            return Err(too_large(max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub fn too_large(max_bytes: usize) -> Problem {
    Problem::new(
        format!("it sent a message of more than {} MiB", max_bytes >> 20),
        "Ask for less at once.",
    )
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn has_media_type(response: &Response, media_type: &str) -> bool {
    header(response, "content-type")
        .is_some_and(|value| value.to_ascii_lowercase().starts_with(media_type))
}
