//! Chooses the Gateway's address and secret from the flags, the environment and the config.

use std::path::PathBuf;

use serde_json::Value;

use super::{Address, Fingerprint};
use crate::{
    Problem,
    common::text::{identifier, non_blank},
    openclaw::config::{Locations, SecretSource, Variables},
};

const DEFAULT_PORT: u16 = 18789;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    Reader,
    #[default]
    Operator,
    /// Only for patching the config of a Gateway that does not read ours.
    Admin,
}

#[derive(Debug, Clone, Default)]
pub struct ConnectionFlags {
    pub role: Role,
    pub url: Option<String>,
    pub token: Option<SecretSource>,
    pub password: Option<SecretSource>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trust {
    SystemRoots,
    Pinned(Fingerprint),
    /// The certificate that a local Gateway made for itself.
    CertificateFile(PathBuf),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub address: Address,
    pub trust: Trust,
    pub token: Option<SecretSource>,
    pub password: Option<SecretSource>,
    /// Headers for a proxy in front of the Gateway, from `gateway.remote.edgeAuth`.
    pub edge_headers: Vec<(String, SecretSource)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Environment,
    Remote,
    Local,
}

struct Sources<'a> {
    config: &'a Value,
    variables: &'a Variables,
    locations: &'a Locations,
}

impl Role {
    pub fn scopes(self) -> &'static [&'static str] {
        match self {
            Self::Reader => &super::SCOPES[..1],
            Self::Operator => &super::SCOPES,
            Self::Admin => &["operator.admin"],
        }
    }
}

impl Endpoint {
    /// The endpoint that `--url` names. It sees no config, so no stored secret can reach that URL.
    pub fn from_flags(
        flags: &ConnectionFlags,
        variables: &Variables,
    ) -> Result<Option<Self>, Problem> {
        let Some(url) = &flags.url else { return Ok(None) };
        Ok(Some(Self {
            address: address(url, "--url", variables)?,
            trust: Trust::SystemRoots,
            token: flags.token.clone(),
            password: flags.password.clone(),
            edge_headers: Vec::new(),
        }))
    }

    /// The endpoint that OpenClaw itself would use. `config` holds `gateway` and `secrets`.
    pub fn discover(
        flags: &ConnectionFlags,
        config: &Value,
        variables: &Variables,
        locations: &Locations,
    ) -> Result<Self, Problem> {
        let sources = Sources { config, variables, locations };
        let (address, origin) = sources.address()?;
        let (token, password) = match (&flags.token, &flags.password) {
            (None, None) => sources.secrets(origin)?,
            (token, password) => (token.clone(), password.clone()),
        };
        let trust = sources.trust(origin)?;
        let edge_headers = sources.edge_headers(&address)?;
        if matches!(trust, Trust::Pinned(_)) && !address.is_tls() {
            let cause = format!("gateway.remote.tlsFingerprint is set, but {address} has no TLS");
            return Err(Problem::new(cause, "Use a wss:// URL, or remove the fingerprint."));
        }
        Ok(Self { address, trust, token, password, edge_headers })
    }
}

fn address(url: &str, origin: &str, variables: &Variables) -> Result<Address, Problem> {
    let any_hostname = variables.get("OPENCLAW_ALLOW_INSECURE_PRIVATE_WS") == Some("1");
    Address::parse(url, any_hostname).map_err(|problem| problem.context(origin))
}

impl Sources<'_> {
    fn field(&self, path: &str) -> &Value {
        path.split('.').fold(self.config, |value, key| &value[key])
    }

    fn text(&self, path: &str) -> Result<Option<String>, Problem> {
        let Some(text) = non_blank(self.field(path)) else { return Ok(None) };
        self.variables.require(text).map(Some).map_err(|problem| problem.context(path))
    }

    fn is_remote(&self) -> Result<bool, Problem> {
        Ok(self.text("gateway.mode")?.as_deref() == Some("remote"))
    }

    fn address(&self) -> Result<(Address, Origin), Problem> {
        let variable = "OPENCLAW_GATEWAY_URL";
        if let Some(url) = self.variables.get(variable) {
            return Ok((address(url, variable, self.variables)?, Origin::Environment));
        }
        if self.is_remote()? {
            let url = self.text("gateway.remote.url")?.ok_or_else(|| {
                let cause = "gateway.mode is remote, but gateway.remote.url is not set";
                Problem::new(cause, "Set it, or pass --url.")
            })?;
            return Ok((address(&url, "gateway.remote.url", self.variables)?, Origin::Remote));
        }
        let scheme = if self.field("gateway.tls.enabled") == true { "wss" } else { "ws" };
        let url = format!("{scheme}://127.0.0.1:{}", self.local_port()?);
        Ok((Address::parse(&url, false)?, Origin::Local))
    }

    fn local_port(&self) -> Result<u16, Problem> {
        let parse = |text: &str| text.trim().parse::<u16>().ok().filter(|port| *port > 0);
        // OpenClaw passes over a variable that holds no port, as container runtimes set such ones.
        let variable = self.variables.get("OPENCLAW_GATEWAY_PORT");
        if let Some(port) = variable.and_then(|text| parse(text.rsplit(':').next()?)) {
            return Ok(port);
        }
        match identifier(self.field("gateway.port")) {
            Some(text) => parse(&self.variables.expand(&text).text).ok_or_else(|| {
                Problem::new("gateway.port is not a port", "Use a number from 1 to 65535.")
            }),
            None => Ok(self.locations.profile.as_deref().map_or(DEFAULT_PORT, profile_port)),
        }
    }

    fn trust(&self, origin: Origin) -> Result<Trust, Problem> {
        if origin == Origin::Local {
            return Ok(Trust::CertificateFile(match self.text("gateway.tls.certPath")? {
                Some(path) => self.locations.user_path(&path),
                None => self.locations.state_dir.join("gateway/tls/gateway-cert.pem"),
            }));
        }
        let path = "gateway.remote.tlsFingerprint";
        match self.text(path)? {
            Some(pin) if self.is_remote()? => {
                Fingerprint::parse(&pin).map(Trust::Pinned).map_err(|problem| problem.context(path))
            }
            _ => Ok(Trust::SystemRoots),
        }
    }

    fn secrets(
        &self,
        origin: Origin,
    ) -> Result<(Option<SecretSource>, Option<SecretSource>), Problem> {
        const TOKEN: &str = "OPENCLAW_GATEWAY_TOKEN";
        const PASSWORD: &str = "OPENCLAW_GATEWAY_PASSWORD";
        let (token, password): (&[&str], &[&str]) = match origin {
            Origin::Environment => (&[TOKEN], &[PASSWORD]),
            Origin::Remote => (
                &["gateway.remote.token", TOKEN, "gateway.auth.token"],
                &[PASSWORD, "gateway.remote.password", "gateway.auth.password"],
            ),
            Origin::Local => {
                let token = &["gateway.auth.token", TOKEN, "gateway.remote.token"];
                let password = &["gateway.auth.password", PASSWORD, "gateway.remote.password"];
                match self.text("gateway.auth.mode")?.as_deref() {
                    Some("token") => (token, &[]),
                    Some("password" | "trusted-proxy") => (&[], password),
                    Some("none") => (&[], &[]),
                    _ => (token, password),
                }
            }
        };
        // An unresolved reference matters only when the other kind of secret is missing too.
        match (self.first_secret(token), self.first_secret(password)) {
            (Err(problem), Ok(None) | Err(_)) | (Ok(None), Err(problem)) => Err(problem),
            (token, password) => Ok((token.unwrap_or(None), password.unwrap_or(None))),
        }
    }

    /// Each place is a config path or, having no dot, a variable.
    fn first_secret(&self, places: &[&str]) -> Result<Option<SecretSource>, Problem> {
        let found = places.iter().find_map(|place| {
            if place.contains('.') {
                self.secret(self.field(place), place).transpose()
            } else {
                SecretSource::from_variable(place, self.variables).ok().map(Ok)
            }
        });
        found.transpose()
    }

    fn secret(&self, field: &Value, path: &str) -> Result<Option<SecretSource>, Problem> {
        SecretSource::from_field(field, &self.config["secrets"], self.variables, self.locations)
            .map_err(|problem| problem.context(path))
    }

    fn edge_headers(&self, address: &Address) -> Result<Vec<(String, SecretSource)>, Problem> {
        let path = "gateway.remote.edgeAuth";
        let Some(fields) = self.field(path).as_object() else { return Ok(Vec::new()) };
        let configured =
            self.text("gateway.remote.url")?.and_then(|url| Address::parse(&url, true).ok());
        if !address.is_tls() || configured.as_ref() != Some(address) {
            return Ok(Vec::new());
        }
        let headers = fields.iter().filter_map(|(name, field)| {
            Some(self.secret(field, path).transpose()?.map(|source| (name.clone(), source)))
        });
        headers.collect()
    }
}

/// OpenClaw spreads named profiles over 40,000 ports by the 32-bit FNV-1a of the name.
fn profile_port(name: &str) -> u16 {
    let hash = name
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    if name == "dev" { 19001 } else { 20_000 + (hash % 40_000) as u16 }
}

#[cfg(test)]
#[path = "endpoint_tests.rs"]
mod tests;
