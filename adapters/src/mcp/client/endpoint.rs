//! One HTTP server: its headers, its token, and what its refusals mean.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use clawmcp_domain::{
    Problem, Secret,
    common::text::one_line,
    registry::{ConnectError, HttpLaunch},
};
use clawmcp_ports::driven::upstream::{TokenSource, UpstreamError};
use percent_encoding::percent_decode_str;
use reqwest::{
    Client, Method, Response, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue},
};
use url::Url;

use super::outbound::Outbound;
use crate::http;

const MAX_ERROR_BYTES: usize = 1 << 20;

pub struct Endpoint {
    name: String,
    pub url: Url,
    client: Client,
    headers: HeaderMap,
    tokens: Option<Arc<dyn TokenSource>>,
}

fn header_value(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Problem> {
    let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
    let remedy = "A name has no spaces or colons, and a value no line breaks.";
    parsed.ok_or_else(|| Problem::new(format!("the header {name:?} is not valid"), remedy))
}

pub fn configured_headers(launch: &HttpLaunch) -> Result<HeaderMap, Problem> {
    launch.headers.iter().map(|(name, value)| header_value(name, value.expose())).collect()
}

impl Endpoint {
    pub fn new(
        name: &str,
        launch: &HttpLaunch,
        tokens: Option<Arc<dyn TokenSource>>,
    ) -> Result<Self, Problem> {
        let mut url = launch.parsed_url()?;
        let mut headers = HeaderMap::new();
        if !url.username().is_empty() || url.password().is_some() {
            let user_info: Vec<_> = percent_decode_str(&format!(
                "{}:{}",
                url.username(),
                url.password().unwrap_or_default()
            ))
            .collect();
            headers.extend([header_value(
                "authorization",
                &format!("Basic {}", BASE64_STANDARD.encode(user_info)),
            )?]);
            let _ = (url.set_username(""), url.set_password(None));
        }
        headers.extend(configured_headers(launch)?);
        Ok(Self {
            name: name.to_owned(),
            url,
            // A load balancer keeps a session on one machine by its cookie.
            client: http::builder_for(launch)?.cookie_store(true).build().map_err(http::explain)?,
            headers,
            tokens,
        })
    }

    /// Sends one request with the configured headers, and returns the response whatever its status.
    async fn attempt(
        &self,
        method: &Method,
        url: &Url,
        own: &HeaderMap,
        body: &Bytes,
        token: Option<&Secret>,
    ) -> Result<Response, Problem> {
        if url.origin() != self.url.origin() {
            let cause = format!(
                "it directs requests to another origin, {}",
                url.origin().ascii_serialization()
            );
            return Err(Problem::new(
                cause,
                "Its headers are not sent there. If you trust that address, save it as the url.",
            ));
        }
        let mut headers = self.headers.clone();
        headers.extend(own.clone());
        if let Some(token) = token {
            headers.insert(
                AUTHORIZATION,
                header_value("authorization", &format!("Bearer {}", token.expose()))?.1,
            );
        }
        self.client
            .request(method.clone(), url.clone())
            .headers(headers)
            .body(body.clone())
            .send()
            .await
            .map_err(http::explain)
    }

    /// A request with the token, renewed once if it is refused. A refusal of access is an error.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        own: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Problem> {
        let Some(tokens) = &self.tokens else {
            let response = self.attempt(&method, url, &own, &body, None).await?;
            return if matches!(response.status().as_u16(), 401 | 403) {
                Err(self.denied(response.status()))
            } else {
                Ok(response)
            };
        };
        let token = tokens.token().await?;
        let mut response = self.attempt(&method, url, &own, &body, Some(&token)).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            response =
                self.attempt(&method, url, &own, &body, Some(&tokens.renew(&token).await?)).await?;
        }
        let challenge = http::header(&response, "www-authenticate").unwrap_or_default();
        match response.status() {
            StatusCode::FORBIDDEN if !challenge.contains("insufficient_scope") => {
                Err(self.denied(response.status()))
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(tokens.needs_login(challenge).await)
            }
            _ => Ok(response),
        }
    }

    fn denied(&self, status: StatusCode) -> Problem {
        ConnectError::Denied {
            server: &self.name,
            status: status.to_string(),
            has_login: self.tokens.is_some(),
        }
        .into()
    }

    pub async fn error_body(&self, response: Response) -> Vec<u8> {
        http::read_body(response, MAX_ERROR_BYTES).await.unwrap_or_default()
    }

    /// Turns a response that the transport cannot use, such as a redirect or an error page, into an error.
    pub async fn unexpected(&self, response: Response) -> UpstreamError {
        let status = response.status();
        let target =
            http::header(&response, "location").and_then(|location| self.url.join(location).ok());
        if let Some(target) = target.filter(|_| status.is_redirection()) {
            let cause =
                format!("it redirects to {}, or in a loop", target.origin().ascii_serialization());
            return Problem::new(
                cause,
                "Headers are not sent to another origin. If you trust it, save the new url.",
            )
            .into();
        }
        let is_page = http::has_media_type(&response, "text/html");
        let body = if is_page { Vec::new() } else { self.error_body(response).await };
        self.refusal(status, &body).await
    }

    pub async fn refusal(&self, status: StatusCode, body: &[u8]) -> UpstreamError {
        let mut words = one_line(String::from_utf8_lossy(body).trim());
        if let Some(tokens) = &self.tokens
            && let Ok(token) = tokens.token().await
        {
            words = token.scrub(&words);
        }
        let is_passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        let status = status.to_string();
        if is_passing {
            UpstreamError::Failed(ConnectError::Unavailable { status, words }.into())
        } else {
            UpstreamError::NotThisTransport(
                ConnectError::WrongEndpoint { server: &self.name, status, words }.into(),
            )
        }
    }
}

pub fn headers<const N: usize>(pairs: [(&'static str, &'static str); N]) -> HeaderMap {
    pairs
        .into_iter()
        .map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)))
        .collect()
}

pub fn json_body(message: &rmcp::model::ClientJsonRpcMessage) -> Bytes {
    serde_json::to_vec(&Outbound(message)).unwrap_or_default().into()
}
