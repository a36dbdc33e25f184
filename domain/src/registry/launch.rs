//! A saved entry, made ready to connect to.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::{
    containers::with_container_variables,
    fields::keys_of,
    mask::{Masker, masked},
    modernize, runner,
};
use crate::{
    Problem, Secret,
    common::text::non_blank,
    mcp::tool::ToolFilter,
    openclaw::config::{Proxies, Reference, Variables, is_blocked_variable},
    registry::RegistryError,
};

pub(super) const DEFAULT_CONNECT_MS: u64 = 30_000;
pub(super) const DEFAULT_REQUEST_MS: u64 = 60_000;
const DOWNLOAD_MS: u64 = 180_000;
/// Longer timeouts are cut to this, some 24 days, as JavaScript's timers would.
const MAX_TIMEOUT_MS: f64 = 2_147_483_647.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    /// The command line or URL, with secrets masked and references as written.
    pub summary: String,
    pub connect_timeout: Duration,
    /// Its command may have a package to fetch first, and `connect_timeout` allows for that.
    pub may_download: bool,
    pub request_timeout: Duration,
    pub allows_parallel_calls: bool,
    pub filter: ToolFilter,
    /// MCP Apps are on, so it may be told that its views can be shown.
    pub may_show_views: bool,
    /// References with no value. Connecting would hand the server a placeholder.
    pub unset_variables: Vec<UnsetVariable>,
    pub secrets: Masker,
}

#[derive(Debug, Clone, PartialEq)]
pub struct UnsetVariable {
    name: String,
    problem: Problem,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Transport {
    Stdio(StdioLaunch),
    Http(Box<HttpLaunch>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct StdioLaunch {
    pub command: String,
    pub args: Vec<Secret>,
    pub env: Vec<(String, Secret)>,
    pub blocked_env: Vec<String>,
    pub cwd: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HttpKind {
    Sse,
    Streamable,
}

#[derive(Debug, Clone, PartialEq)]
pub struct HttpLaunch {
    /// As written, since OpenClaw keys its logins by that.
    pub url: Secret,
    pub kind: HttpKind,
    pub headers: Vec<(String, Secret)>,
    pub tls: TlsSettings,
    pub oauth: Option<OAuthSettings>,
    /// Those of the client that it is for, in place of this process's own.
    pub proxies: Option<Proxies>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TlsSettings {
    pub verify: bool,
    pub client_cert: Option<String>,
    pub client_key: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OAuthSettings {
    pub scope: Option<String>,
    pub redirect_url: Option<String>,
    pub client_metadata_url: Option<String>,
    pub auth_profile: Option<String>,
    pub is_per_requester: bool,
    /// A newer OpenClaw may log in with these.
    pub unknown_keys: Vec<String>,
}

impl HttpKind {
    /// What a URL most likely speaks.
    pub fn likely_for(url: &str) -> Self {
        let path = url.split(['?', '#']).next().unwrap_or_default();
        if path.trim_end_matches('/').ends_with("/sse") { Self::Sse } else { Self::Streamable }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sse => "sse",
            Self::Streamable => "streamable-http",
        }
    }
}

impl HttpLaunch {
    pub fn parsed_url(&self) -> Result<Url, Problem> {
        let url = Url::parse(self.url.expose())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok(url.ok_or(RegistryError::BadUrl)?)
    }
}

fn text(value: &Value) -> Option<String> {
    non_blank(value).map(str::to_owned)
}

fn scalar(value: &Value) -> Option<Secret> {
    match value {
        Value::String(text) => Some(Secret::new(text)),
        Value::Number(_) | Value::Bool(_) => Some(Secret::new(value.to_string())),
        _ => None,
    }
}

fn pairs(map: &Value) -> Vec<(String, Secret)> {
    map.as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((name.clone(), scalar(value)?)))
        .collect()
}

fn timeout(value: &Value, default_ms: u64) -> Duration {
    let ms = value
        .as_f64()
        .filter(|ms| *ms > 0.0)
        .map_or(default_ms, |ms| ms.clamp(1.0, MAX_TIMEOUT_MS) as u64);
    Duration::from_millis(ms)
}

impl Server {
    /// Reads an entry in any spelling. As in OpenClaw, a command wins over a URL, and a URL with no
    /// transport means SSE.
    pub fn resolve(name: &str, saved: &Value, variables: &Variables) -> Result<Self, Problem> {
        let mut unset = Vec::new();
        let modern = modernize(saved).0;
        let saved = with_container_variables(&modern);
        let mut entry = variables.expand_all(&saved, &mut unset);
        leave_out_unset_options(&mut entry, &saved);
        unset.sort();
        unset.dedup();
        let mut unset_variables = Vec::new();
        for name in unset {
            unset_variables.push(UnsetVariable { problem: variables.why_unset(&name), name });
        }
        let mut secrets = Masker::for_variables(&saved, variables);
        // Learns the expanded secrets, which a server may repeat in an error.
        secrets.entry(&entry);
        let masked = masked(&saved);
        let (transport, summary) = match (text(&entry["command"]), text(&entry["url"])) {
            (Some(command), _) => (Transport::Stdio(stdio(command, &entry)), command_line(&masked)),
            (None, Some(url)) => {
                let launch = http(url, &entry)?;
                let unset_in_url =
                    || variables.require(saved["url"].as_str().unwrap_or_default()).err();
                launch.parsed_url().map_err(|invalid| unset_in_url().unwrap_or(invalid))?;
                (Transport::Http(Box::new(launch)), text(&masked["url"]).unwrap_or_default())
            }
            (None, None) => return Err(RegistryError::NoLaunch { name: name.into() }.into()),
        };
        let may_download =
            runner::may_download(&entry) && entry.get("connectionTimeoutMs").is_none();
        Ok(Self {
            name: name.to_owned(),
            transport,
            summary,
            connect_timeout: timeout(
                &entry["connectionTimeoutMs"],
                if may_download { DOWNLOAD_MS } else { DEFAULT_CONNECT_MS },
            ),
            may_download,
            request_timeout: timeout(&entry["requestTimeoutMs"], DEFAULT_REQUEST_MS),
            allows_parallel_calls: entry["supportsParallelToolCalls"] == true,
            may_show_views: false,
            filter: ToolFilter::from_json(&entry["toolFilter"]),
            unset_variables,
            secrets,
        })
    }

    pub fn check_variables(&self) -> Result<(), Problem> {
        self.unset_variables.first().map_or(Ok(()), |unset| Err(unset.problem.clone()))
    }

    /// A login is keyed by the URL, so none can be found while a part of that is missing.
    pub fn check_url_variables(&self) -> Result<(), Problem> {
        let url = self.http().map_or("", |http| http.url.expose());
        for unset in &self.unset_variables {
            if url.contains(&Reference::required(&unset.name).to_string()) {
                return Err(unset.problem.clone());
            }
        }
        Ok(())
    }

    pub fn transport_name(&self) -> &'static str {
        self.http().map_or("stdio", |http| http.kind.name())
    }

    pub fn http(&self) -> Option<&HttpLaunch> {
        match &self.transport {
            Transport::Http(http) => Some(http),
            Transport::Stdio(_) => None,
        }
    }

    pub fn oauth(&self) -> Option<&OAuthSettings> {
        self.http()?.oauth.as_ref()
    }

    /// Whether both start or reach the same thing in the same way, whatever their names and filters.
    pub fn connects_like(&self, other: &Self) -> bool {
        *self == Self { name: self.name.clone(), filter: self.filter.clone(), ..other.clone() }
    }

    /// The same server over the other HTTP transport.
    pub fn over_other_transport(&self) -> Option<Self> {
        let http = self.http()?;
        let kind = if http.kind == HttpKind::Sse { HttpKind::Streamable } else { HttpKind::Sse };
        Some(Self {
            transport: Transport::Http(Box::new(HttpLaunch { kind, ..http.clone() })),
            ..self.clone()
        })
    }

    /// Hides this server's secrets in a failure, which may quote the server's own words.
    pub fn scrub(&self, problem: &Problem) -> Problem {
        problem.with_cause(self.secrets.scrub(problem.cause()))
    }
}

/// A header that is only `${NAME:-}` is not sent empty, and a variable that is passed on in that way is not set empty.
fn leave_out_unset_options(entry: &mut Value, saved: &Value) {
    for section in ["env", "headers"] {
        let Some(pairs) = entry.get_mut(section).and_then(Value::as_object_mut) else { continue };
        pairs.retain(|key, value| {
            let written = saved[section][key].as_str().and_then(Reference::alone_in);
            let is_option =
                written.is_some_and(|reference| section == "headers" || reference.name == key);
            !(is_option && value == "")
        });
    }
}

fn stdio(command: String, entry: &Value) -> StdioLaunch {
    let (blocked, env): (Vec<_>, _) =
        pairs(&entry["env"]).into_iter().partition(|(name, _)| is_blocked_variable(name));
    StdioLaunch {
        command,
        args: entry["args"].as_array().into_iter().flatten().filter_map(scalar).collect(),
        env,
        blocked_env: blocked.into_iter().map(|(name, _)| name).collect(),
        cwd: text(&entry["cwd"]),
    }
}

fn command_line(masked: &Value) -> String {
    let words =
        [&masked["command"]].into_iter().chain(masked["args"].as_array().into_iter().flatten());
    let line =
        words.filter_map(scalar).map(|word| word.expose().to_owned()).collect::<Vec<_>>().join(" ");
    text(&masked["cwd"]).map_or(line.clone(), |cwd| format!("{line} (cwd={cwd})"))
}

fn unknown_oauth_keys(settings: &Value) -> Vec<String> {
    let mut unknown = Vec::new();
    for key in settings.as_object().into_iter().flat_map(|keys| keys.keys()) {
        if keys_of("oauth").all(|known| known != key) {
            unknown.push(format!("oauth.{key}"));
        }
    }
    unknown
}

fn http(url: String, entry: &Value) -> Result<HttpLaunch, Problem> {
    let kind = match non_blank(&entry["transport"]) {
        None | Some("sse") => HttpKind::Sse,
        Some("streamable-http") => HttpKind::Streamable,
        Some(_) => return Err(RegistryError::BadTransport.into()),
    };
    let settings = &entry["oauth"];
    let oauth = (entry["auth"] == "oauth").then(|| OAuthSettings {
        scope: text(&settings["scope"]),
        redirect_url: text(&settings["redirectUrl"]),
        client_metadata_url: text(&settings["clientMetadataUrl"]),
        auth_profile: text(&settings["authProfileId"]),
        is_per_requester: settings["identity"] == "per-requester",
        unknown_keys: unknown_oauth_keys(settings),
    });
    let mut headers = pairs(&entry["headers"]);
    headers.retain(|(name, _)| oauth.is_none() || !name.eq_ignore_ascii_case("authorization"));
    let tls = TlsSettings {
        verify: entry["sslVerify"] != false,
        client_cert: text(&entry["clientCert"]),
        client_key: text(&entry["clientKey"]),
    };
    Ok(HttpLaunch { url: Secret::new(url), kind, headers, tls, oauth, proxies: None })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve(entry: Value) -> Result<Server, Problem> {
        Server::resolve(
            "s",
            &entry,
            &Variables::from_iter([("DIR", "/srv"), ("MY_TOKEN", "hunter2")]),
        )
    }

    #[test]
    fn a_command_wins_and_its_summary_expands_no_variable() {
        let env = json!({"N": 1, "NODE_OPTIONS": "x"});
        let entry = json!({"command": "c", "url": "http://a", "args": ["${MY_TOKEN}", "${NO}"], "cwd": "${DIR}", "env": env});
        let server = resolve(entry).unwrap();
        assert_eq!(server.summary, "c ${MY_TOKEN} ${NO} (cwd=${DIR})");
        assert_eq!(server.check_variables().unwrap_err().cause(), "the variable NO is not set");
        let Transport::Stdio(launch) = server.transport else { panic!("not stdio") };
        assert_eq!(
            (launch.env, launch.blocked_env),
            (vec![("N".into(), Secret::new("1"))], vec!["NODE_OPTIONS".into()])
        );
    }

    #[test]
    fn a_bare_url_is_sse_and_oauth_replaces_the_authorization_header() {
        let server = resolve(json!({"url": "http://a", "auth": "oauth", "headers": {"authorization": "x"}, "timeout": 2})).unwrap();
        assert_eq!((server.transport_name(), server.request_timeout.as_secs()), ("sse", 2));
        assert_eq!(server.http().unwrap().headers, []);
    }

    #[test]
    fn an_entry_that_cannot_be_launched_says_why() {
        for (entry, cause) in [
            (json!(7), "neither"),
            (json!({"url": "${NO}/mcp"}), "NO is not set"),
            (json!({"url": "ftp://a"}), "http"),
        ] {
            assert!(resolve(entry).unwrap_err().cause().contains(cause), "{cause}");
        }
    }
}
