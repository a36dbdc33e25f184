//! Fetches attachments from the Gateway's HTTP side. Every request goes to the Gateway's own origin.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use clawmcp_domain::{Problem, Secret, bridge::SessionKey, openclaw::gateway::Endpoint};
use serde_json::Value;
use url::Url;

use super::handshake::Credentials;
use crate::{http, tls};

const REQUEST_LIMIT: Duration = Duration::from_secs(60);
const MAX_TICKET_BYTES: usize = 64 << 10;

pub struct Media {
    pub endpoint: Endpoint,
    pub credentials: Credentials,
}

pub fn unavailable(why: impl Into<String>) -> Problem {
    Problem::new(why, "Open it in the chat itself.")
}

pub fn too_large() -> Problem {
    unavailable("it is past the 5 MiB that one call returns")
}

impl Media {
    fn url(&self, path: &str) -> Result<Url, Problem> {
        let own = Url::parse(&self.endpoint.address.to_string().replacen("ws", "http", 1)).ok();
        let joined = own.and_then(|own| {
            Url::parse(&format!("{}{path}", own.as_str().trim_end_matches('/')))
                .ok()
                .filter(|url| url.origin() == own.origin())
        });
        joined
            .filter(|_| path.starts_with('/'))
            .ok_or_else(|| unavailable("it is not kept on the Gateway"))
    }

    async fn get(&self, url: Url, max_bytes: usize) -> Result<Vec<u8>, Problem> {
        let trust = if self.endpoint.address.is_tls() {
            &self.endpoint.trust
        } else {
            &clawmcp_domain::openclaw::gateway::Trust::SystemRoots
        };
        // The socket takes no proxy, so neither does a request that carries the same secret.
        let client =
            http::builder(tls::gateway_config(trust)?).no_proxy().build().map_err(http::explain)?;
        let mut request = client.get(url).timeout(REQUEST_LIMIT);
        for (name, value) in &self.credentials.headers {
            request = request.header(name, value.expose());
        }
        if let Some(secret) = self
            .credentials
            .token
            .as_ref()
            .or(self.credentials.password.as_ref())
            .map(Secret::expose)
        {
            request = request.bearer_auth(secret);
        }
        match request.send().await.map_err(http::explain)? {
            response if !response.status().is_success() => {
                Err(unavailable(format!("the Gateway answered HTTP {}", response.status())))
            }
            response
                if response.content_length().is_some_and(|length| length > max_bytes as u64) =>
            {
                Err(too_large())
            }
            response => http::read_body(response, max_bytes).await,
        }
    }

    pub async fn at(&self, path: &str, max_bytes: usize) -> Result<String, Problem> {
        Ok(BASE64_STANDARD.encode(self.get(self.url(path)?, max_bytes).await?))
    }

    /// A file on the Gateway's host, which takes a ticket.
    pub async fn stored(
        &self,
        session_key: &SessionKey,
        source: &str,
        max_bytes: usize,
    ) -> Result<String, Problem> {
        let url = |last: (&str, &str)| {
            let mut url = self.url("/__openclaw__/assistant-media")?;
            let agent = session_key.agent().map(|id| ("agentId", id));
            url.query_pairs_mut().extend_pairs(
                [("source", source), ("sessionKey", &**session_key), last].into_iter().chain(agent),
            );
            Ok::<_, Problem>(url)
        };
        let meta: Value =
            serde_json::from_slice(&self.get(url(("meta", "1"))?, MAX_TICKET_BYTES).await?)
                .unwrap_or_default();
        let ticket = meta["mediaTicket"].as_str().ok_or_else(|| {
            unavailable("the Gateway no longer has it, or is too old to give it out")
        })?;
        Ok(BASE64_STANDARD.encode(self.get(url(("mediaTicket", ticket))?, max_bytes).await?))
    }
}
