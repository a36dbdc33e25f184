//! Finding a server's authorization server, and deciding whether to trust what was found.

use serde_json::{Value, json};
use url::{Host, Url};

use crate::{Problem, common::text::non_blank, oauth::LoginError};

/// All of an authorization server's metadata that is kept, as a keyring has little room.
const KEPT: [&str; 11] = [
    "scopes_supported",
    "issuer",
    "authorization_endpoint",
    "token_endpoint",
    "registration_endpoint",
    "revocation_endpoint",
    "response_types_supported",
    "code_challenge_methods_supported",
    "token_endpoint_auth_methods_supported",
    "client_id_metadata_document_supported",
    "authorization_response_iss_parameter_supported",
];

/// The scope with which OpenID providers give a refresh token.
pub(super) const OFFLINE_ACCESS: &str = "offline_access";

/// What discovery found, in the form of OpenClaw's `discoveryState`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Provider(pub Value);

fn at_root(url: &Url, path: &str) -> Option<Url> {
    Url::parse(&format!("{}{path}", url.origin().ascii_serialization())).ok()
}

/// RFC 9728's places, the most specific first.
pub fn resource_metadata_urls(server: &Url) -> Vec<Url> {
    let paths = [server.path().trim_end_matches('/'), ""]
        .map(|path| format!("/.well-known/oauth-protected-resource{path}"));
    let mut urls: Vec<_> = paths.iter().filter_map(|path| at_root(server, path)).collect();
    urls.dedup();
    urls
}

/// RFC 8414's place, and then those of OpenID Connect.
pub fn server_metadata_urls(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let paths = [
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    let mut urls: Vec<_> = paths.iter().filter_map(|path| at_root(issuer, path)).collect();
    urls.dedup();
    urls
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        None => false,
    }
}

/// A server chooses these addresses, so it may not point at this machine, or away from TLS.
pub fn check_endpoint(server: &Url, endpoint: &str) -> Result<Url, Problem> {
    let refuse = |why: &str| {
        Problem::new(
            format!("its OAuth metadata names an address that {why}"),
            "Report that to the server's makers.",
        )
    };
    let url = Url::parse(endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or_else(|| refuse("is not an http or https URL"))?;
    let is_as_local = (is_loopback(server) && is_loopback(&url))
        || (url.host() == server.host() && url.scheme() == server.scheme());
    match url.scheme() {
        _ if is_as_local => Ok(url),
        _ if is_loopback(&url) => Err(refuse("is on this machine, though the server is not")),
        "https" => Ok(url),
        _ => Err(refuse("has no TLS")),
    }
}

fn covers(outer: &Url, inner: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    outer.origin() == inner.origin() && folder(inner).starts_with(&folder(outer))
}

/// Microsoft Entra's metadata for several tenants has `{tenantid}` where one part of the path is.
pub(super) fn is_same_issuer(stated: &str, other: &str) -> bool {
    let Some((head, tail)) = stated.split_once("/{tenantid}") else { return stated == other };
    let rest =
        other.trim_end_matches('/').strip_prefix(head).and_then(|rest| rest.strip_prefix('/'));
    let tenant = rest.and_then(|rest| rest.strip_suffix(tail.trim_end_matches('/')));
    Url::parse(head).is_ok_and(|url| url.has_host())
        && tenant.is_some_and(|tenant| {
            !tenant.is_empty()
                && tenant.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        })
}

impl Provider {
    /// The authorization server for `server`. With no resource metadata it is the server's origin.
    pub fn locate(server: &Url, resource: Option<&Value>) -> Result<Url, Problem> {
        let claimed = resource
            .map(|resource| non_blank(&resource["resource"]).and_then(|url| Url::parse(url).ok()));
        if claimed.is_some_and(|claimed| !claimed.is_some_and(|claimed| covers(&claimed, server))) {
            let cause = "its OAuth metadata describes another resource, so a token would be for another server";
            return Err(Problem::new(
                cause,
                "Check the url, or report that to the server's makers.",
            ));
        }
        let named = resource.and_then(|resource| non_blank(&resource["authorization_servers"][0]));
        check_endpoint(server, named.unwrap_or(&server.origin().ascii_serialization()))
    }

    /// With no `metadata`, the fixed paths of MCP 2025-03-26 are used. `accepted` is an issuer that the
    /// user has vouched for.
    pub fn new(
        server: &Url,
        resource: Option<Value>,
        issuer: &Url,
        metadata: Option<Value>,
        accepted: Option<&str>,
    ) -> Result<Self, Problem> {
        let origin = issuer.origin().ascii_serialization();
        let mut metadata = metadata.unwrap_or_else(|| {
            let at = |path| format!("{origin}/{path}");
            json!({"issuer": origin, "authorization_endpoint": at("authorize"), "token_endpoint": at("token"), "registration_endpoint": at("register")})
        });
        let named = non_blank(&metadata["issuer"]).unwrap_or_default();
        let is_asked = Url::parse(named).is_ok_and(|stated| {
            covers(&stated, issuer) || (resource.is_none() && covers(issuer, &stated))
        });
        if !is_asked && !is_same_issuer(named, issuer.as_str()) && accepted != Some(named) {
            return Err(LoginError::OtherIssuer {
                place: "the OAuth metadata",
                asked: issuer.as_str(),
                named,
            }
            .into());
        }
        if let Some(fields) = metadata.as_object_mut() {
            fields.retain(|key, value| KEPT.contains(&key.as_str()) && !value.is_null());
            if let Some(Value::Array(scopes)) = fields.get_mut("scopes_supported") {
                scopes.retain(|scope| scope == OFFLINE_ACCESS);
            }
            fields.entry("response_types_supported").or_insert(json!(["code"]));
        }
        let address = resource
            .as_ref()
            .and_then(|resource| non_blank(&resource["authorization_servers"][0]))
            .unwrap_or(issuer.as_str());
        let mut state = json!({"authorizationServerUrl": address, "resourceMetadata": resource, "authorizationServerMetadata": metadata});
        crate::drop_nulls(&mut state);
        let provider = Self(state);
        if provider.offers("code_challenge_methods_supported", "S256") == Some(false) {
            return Err(Problem::new(
                "its authorization server does not support PKCE with S256",
                "MCP needs that. Use a static header instead.",
            ));
        }
        provider.endpoint(server, "authorization")?;
        provider.endpoint(server, "token")?;
        Ok(provider)
    }

    pub fn metadata(&self, key: &str) -> &Value {
        &self.0["authorizationServerMetadata"][key]
    }

    /// Whether a list in the metadata holds `item`, if there is such a list.
    pub fn offers(&self, list: &str, item: &str) -> Option<bool> {
        self.metadata(list).as_array().map(|items| items.iter().any(|offered| offered == item))
    }

    pub fn has_endpoint(&self, kind: &str) -> bool {
        self.metadata(&format!("{kind}_endpoint")).is_string()
    }

    pub fn endpoint(&self, server: &Url, kind: &str) -> Result<Url, Problem> {
        check_endpoint(
            server,
            self.metadata(&format!("{kind}_endpoint")).as_str().unwrap_or_default(),
        )
    }

    /// RFC 8707's `resource`. It leaves out the URL's user info and query, which may be secret.
    pub fn resource(&self, server: &Url) -> String {
        let own = || {
            format!(
                "{}{}",
                server.origin().ascii_serialization(),
                server.path().trim_end_matches('/')
            )
        };
        non_blank(&self.0["resourceMetadata"]["resource"]).map_or_else(own, str::to_owned)
    }

    /// RFC 7591's request: a public client, where the provider allows one.
    pub fn registration(&self, redirect_url: &str, scope: Option<&str>) -> Value {
        let methods = ["none", "client_secret_basic", "client_secret_post"];
        let method = methods.into_iter().find(|method| {
            self.offers("token_endpoint_auth_methods_supported", method) != Some(false)
        });
        let mut request = json!({
            "client_name": "clawmcp",
            "application_type": "native",
            "redirect_uris": [redirect_url],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
            "scope": scope,
        });
        crate::drop_nulls(&mut request);
        request
    }

    pub fn resource_scopes(&self) -> Option<String> {
        let scopes: Vec<_> = self.0["resourceMetadata"]["scopes_supported"]
            .as_array()?
            .iter()
            .filter_map(non_blank)
            .collect();
        (!scopes.is_empty()).then(|| scopes.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn only_a_local_server_may_name_a_local_or_plain_address() {
        for (server, endpoint, is_allowed) in [
            ("http://127.0.0.1:1/mcp", "http://localhost:2/token", true),
            ("https://a.example/mcp", "https://sso.example/token", true),
            ("https://a.example/mcp", "https://127.0.0.1/token", false),
            ("https://a.example/mcp", "http://a.example/token", false),
            ("http://127.0.0.1/mcp", "http://sso.example/token", false),
            ("https://a.example/mcp", "javascript:alert(1)", false),
        ] {
            assert_eq!(check_endpoint(&url(server), endpoint).is_ok(), is_allowed, "{endpoint}");
        }
    }

    #[test]
    fn another_issuer_passes_only_as_a_tenant_or_by_its_exact_name() {
        let discover = |named: &str, accepted| {
            let metadata = json!({"issuer": named, "authorization_endpoint": "https://as/a", "token_endpoint": "https://as/t"});
            Provider::new(
                &url("https://a/mcp"),
                Some(json!({})),
                &url("https://as/common/v2.0"),
                Some(metadata),
                accepted,
            )
        };
        assert!(
            discover("https://as/{tenantid}/v2.0", None).is_ok()
                && discover("https://b", Some("https://b")).is_ok()
        );
        for named in [
            "https://b/{tenantid}/v2.0",
            "https://{tenantid}/common/v2.0",
            "https://as/{tenantid}",
            "https://b.c",
        ] {
            let problem = discover(named, Some("https://b")).unwrap_err().to_string();
            assert!(
                [named, "https://as/common/v2.0", "--issuer"]
                    .iter()
                    .all(|words| problem.contains(words)),
                "{problem}"
            );
        }
    }

    #[test]
    fn metadata_for_another_resource_or_issuer_is_refused() {
        let server = url("https://a.example/mcp");
        let locate = |resource| Provider::locate(&server, Some(&json!({"resource": resource})));
        assert!(
            locate("https://a.example").is_ok()
                && locate("https://a.example/mc").is_err()
                && locate("https://b.example/mcp").is_err()
        );
        let metadata = json!({"issuer": "https://other.example"});
        assert!(
            Provider::new(&server, None, &url("https://a.example"), Some(metadata), None)
                .unwrap_err()
                .cause()
                .contains("issuer")
        );
    }
}
