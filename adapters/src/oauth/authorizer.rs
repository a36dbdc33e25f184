use std::time::Duration;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use clawmcp_domain::{
    Problem, Secret,
    common::text::{non_blank, one_line, shorten},
    oauth::{
        Challenge, Client, Login, Pending, Provider, TokenResponse, check_endpoint,
        resource_metadata_urls, server_metadata_urls,
    },
    registry::{HttpKind, HttpLaunch},
};
use clawmcp_ports::driven::oauth::{Authorizer, GrantError};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use crate::{http, mcp::client::configured_headers};

/// Well inside the minute for which a refresh holds OpenClaw's lease.
const REQUEST_LIMIT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct HttpAuthorizer;

struct Requests<'a> {
    launch: &'a HttpLaunch,
    server: Url,
    client: reqwest::Client,
}

/// A form that a client posts to its provider, which has one secret field.
struct ClientForm<'a> {
    provider: &'a Provider,
    client: &'a Client,
    fields: &'a [(&'a str, &'a str)],
    secret_name: &'a str,
    secret: &'a Secret,
}

impl<'a> Requests<'a> {
    fn new(launch: &'a HttpLaunch) -> Result<Self, Problem> {
        let mut server = launch.parsed_url()?;
        let _ = (server.set_username(""), server.set_password(None));
        Ok(Self {
            launch,
            server,
            client: http::builder_for(launch)?.build().map_err(http::explain)?,
        })
    }

    /// The configured headers go to the server's own origin alone.
    fn to(&self, method: Method, url: &Url) -> Result<RequestBuilder, Problem> {
        let request = self.client.request(method, url.clone()).timeout(REQUEST_LIMIT);
        Ok(if url.origin() == self.server.origin() {
            request.headers(configured_headers(self.launch)?)
        } else {
            request
        })
    }

    async fn json(request: RequestBuilder) -> Result<(StatusCode, Value), Problem> {
        let response =
            request.header("accept", "application/json").send().await.map_err(http::explain)?;
        let status = response.status();
        Ok((
            status,
            serde_json::from_slice(&http::read_body(response, MAX_ANSWER_BYTES).await?)
                .unwrap_or_default(),
        ))
    }

    async fn challenge(&self) -> Result<Challenge, Problem> {
        let client = json!({"name": "clawmcp", "version": env!("CARGO_PKG_VERSION")});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let request = match self.launch.kind {
            HttpKind::Sse => self.to(Method::GET, &self.server)?,
            HttpKind::Streamable => with_json(
                self.to(Method::POST, &self.server)?,
                &json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}),
            ),
        };
        let response = request
            .header("accept", "application/json, text/event-stream")
            .send()
            .await
            .map_err(http::explain)?;
        Ok(Challenge::parse(http::header(&response, "www-authenticate").unwrap_or_default()))
    }

    async fn first_document(&self, urls: Vec<Url>) -> Result<Option<Value>, Problem> {
        for url in urls {
            match Self::json(self.to(Method::GET, &url)?).await? {
                (status, document) if status.is_success() && document.is_object() => {
                    return Ok(Some(document));
                }
                (status, _) if status.is_server_error() => {
                    let cause = format!(
                        "{} answered HTTP {status} for its OAuth metadata",
                        url.origin().ascii_serialization()
                    );
                    return Err(Problem::new(cause, "Try again later."));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    async fn post_form(&self, endpoint: &str, form: ClientForm<'_>) -> Result<Value, GrantError> {
        let ClientForm { provider, client, fields, secret_name: name, secret } = form;
        let mut request = self.to(Method::POST, &provider.endpoint(&self.server, endpoint)?)?;
        let mut fields = [fields, &[(name, secret.expose())]].concat();
        let client_secret = client.secret(provider);
        match &client_secret {
            Some((password, true)) => {
                let encode = |text: &str| {
                    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
                };
                request = request.basic_auth(encode(client.id()), Some(encode(password.expose())));
            }
            Some((password, false)) => {
                fields.extend([("client_id", client.id()), ("client_secret", password.expose())])
            }
            None => fields.push(("client_id", client.id())),
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let (status, answer) = Self::json(
            request.header("content-type", "application/x-www-form-urlencoded").body(form),
        )
        .await?;
        let secrets: Vec<_> =
            client_secret.iter().map(|(secret, _)| secret).chain([secret]).collect();
        accepted(status, answer, &secrets)
    }

    async fn tokens(&self, form: ClientForm<'_>) -> Result<TokenResponse, GrantError> {
        let resource = form.provider.resource(&self.server);
        let fields = [form.fields, &[("resource", &resource)]].concat();
        let answer = self.post_form("token", ClientForm { fields: &fields, ..form }).await?;
        TokenResponse::parse(&answer).ok_or_else(|| lacking("access_token"))
    }
}

fn with_json(request: RequestBuilder, body: &Value) -> RequestBuilder {
    request.header("content-type", "application/json").body(body.to_string())
}

/// An error is given in the provider's own words.
fn accepted(status: StatusCode, answer: Value, secrets: &[&Secret]) -> Result<Value, GrantError> {
    let error = non_blank(&answer["error"]);
    if status.is_success() && error.is_none() {
        return Ok(answer);
    }
    // Many providers use other keys than the standard's.
    let places =
        ["/error", "/error_description", "/message", "/detail", "/error/message", "/errorSummary"];
    let said: Vec<_> =
        places.iter().filter_map(|place| non_blank(answer.pointer(place)?)).collect();
    let words = format!("HTTP {status} {}", said.join(" "));
    let words = secrets.iter().fold(words, |words, secret| secret.scrub(&words));
    let cause = format!("the provider answered {}", shorten(one_line(&words).trim(), 600));
    let is_final = matches!(status.as_u16(), 200 | 400 | 401 | 403)
        && error.is_some_and(|error| {
            !["temporarily_unavailable", "server_error", "slow_down"].contains(&error)
        });
    Err(if is_final {
        GrantError::Rejected(Problem::new(cause, "Log in again."))
    } else {
        Problem::new(cause, "Try again later.").into()
    })
}

fn lacking(key: &str) -> GrantError {
    Problem::new(format!("the provider's answer has no {key}"), "Report that to its makers.").into()
}

#[async_trait]
impl Authorizer for HttpAuthorizer {
    async fn discover(
        &self,
        server: &HttpLaunch,
        accepted: Option<String>,
    ) -> Result<(Provider, Challenge), Problem> {
        let requests = Requests::new(server)?;
        let server = &requests.server;
        let challenge = requests.challenge().await?;
        let named = challenge
            .resource_metadata
            .as_ref()
            .map(|url| check_endpoint(server, url))
            .transpose()?;
        let resource = requests
            .first_document(named.into_iter().chain(resource_metadata_urls(server)).collect())
            .await?;
        let issuer = Provider::locate(server, resource.as_ref())?;
        let metadata = requests.first_document(server_metadata_urls(&issuer)).await?;
        Ok((Provider::new(server, resource, &issuer, metadata, accepted.as_deref())?, challenge))
    }

    async fn register(
        &self,
        server: &HttpLaunch,
        provider: &Provider,
        request: Value,
    ) -> Result<Client, GrantError> {
        let requests = Requests::new(server)?;
        let post =
            requests.to(Method::POST, &provider.endpoint(&requests.server, "registration")?)?;
        let (status, answer) = Requests::json(with_json(post, &request)).await?;
        let is_refusal =
            [StatusCode::BAD_REQUEST, StatusCode::UNPROCESSABLE_ENTITY].contains(&status);
        let answer = accepted(status, answer, &[])
            .map_err(|error| if is_refusal { GrantError::Rejected(error.into()) } else { error })?;
        if non_blank(&answer["client_id"]).is_none() {
            return Err(lacking("client_id"));
        }
        let mut client = answer;
        clawmcp_domain::drop_nulls(&mut client);
        Ok(Client(client))
    }

    fn authorization_url(&self, server: &HttpLaunch, pending: &Pending) -> Result<String, Problem> {
        let digest =
            aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, pending.verifier.as_bytes());
        pending.authorization_url(&server.parsed_url()?, &BASE64_URL_SAFE_NO_PAD.encode(digest))
    }

    async fn exchange(
        &self,
        server: &HttpLaunch,
        pending: &Pending,
        code: &Secret,
    ) -> Result<TokenResponse, GrantError> {
        let fields = [
            ("grant_type", "authorization_code"),
            ("redirect_uri", &pending.redirect_url),
            ("code_verifier", &pending.verifier),
        ];
        Requests::new(server)?
            .tokens(ClientForm {
                provider: &pending.provider(),
                client: &pending.client(),
                fields: &fields,
                secret_name: "code",
                secret: code,
            })
            .await
    }

    async fn refresh(
        &self,
        server: &HttpLaunch,
        login: &Login,
        token: &Secret,
    ) -> Result<TokenResponse, GrantError> {
        let mut provider = login.provider();
        // OpenClaw keeps no metadata for a provider that publishes none.
        if !provider.has_endpoint("token") {
            let found = self.discover(server, login.accepted_issuer()).await?.0;
            if found.0["authorizationServerUrl"] == provider.0["authorizationServerUrl"] {
                provider = found;
            }
        }
        Requests::new(server)?
            .tokens(ClientForm {
                provider: &provider,
                client: &login.client(),
                fields: &[("grant_type", "refresh_token")],
                secret_name: "refresh_token",
                secret: token,
            })
            .await
    }

    async fn revoke(&self, server: &HttpLaunch, login: &Login) -> Result<(), GrantError> {
        let requests = Requests::new(server)?;
        let provider = login.provider();
        let client = login.client();
        let mut is_grant_revoked = false;
        for (kind, token) in
            [("refresh_token", login.refresh_token()), ("access_token", login.access_token())]
        {
            let Some(token) = token else { continue };
            let form = ClientForm {
                provider: &provider,
                client: &client,
                fields: &[("token_type_hint", kind)],
                secret_name: "token",
                secret: &token,
            };
            match requests.post_form("revocation", form).await {
                Ok(_) => is_grant_revoked = true,
                // RFC 7009 lets a provider revoke only refresh tokens.
                Err(GrantError::Rejected(_)) if is_grant_revoked => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
