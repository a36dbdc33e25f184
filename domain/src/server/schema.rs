//! What OpenClaw's schema refuses in the `mcp` section. One such fault disables its whole config.

use serde_json::Value;
use url::Url;

use crate::{config::Variables, text::non_blank};

pub(super) const SERVER_KEYS: &[&str] = &[
    "enabled",
    "command",
    "args",
    "env",
    "cwd",
    "url",
    "transport",
    "headers",
    "connectionTimeoutMs",
    "requestTimeoutMs",
    "supportsParallelToolCalls",
    "auth",
    "oauth",
    "sslVerify",
    "clientCert",
    "clientKey",
    "toolFilter",
    "codex",
];
pub(super) const OAUTH_KEYS: &[&str] =
    &["identity", "authProfileId", "scope", "redirectUrl", "clientMetadataUrl"];
pub(super) const CODEX_KEYS: &[&str] = &["agents", "defaultToolsApprovalMode"];
const RETIRED_KEYS: &[&str] = &[
    "timeout",
    "connectTimeout",
    "connect_timeout",
    "disabled",
    "workingDirectory",
    "ssl_verify",
    "client_cert",
    "client_key",
    "supports_parallel_tool_calls",
];

/// A fault never quotes the value, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub path: String,
    pub rule: &'static str,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.path, self.rule)
    }
}

struct Checker<'a> {
    root: &'a Value,
    faults: Vec<Fault>,
}

impl Checker<'_> {
    fn at(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(self.root, |value, key| value.get(key))
    }

    fn each(&mut self, paths: &[&str], rule: &'static str, holds: impl Fn(&Value) -> bool) {
        for path in paths {
            if self.at(path).is_some_and(|value| !holds(value)) {
                self.faults.push(Fault { path: (*path).into(), rule });
            }
        }
    }

    fn closed(&mut self, path: &str, known: &[&str]) {
        self.each(&[path], "must be an object", Value::is_object);
        let keys =
            self.at(path).and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys());
        let unknown = keys.filter(|key| !known.contains(&key.as_str()));
        let faults: Vec<_> = unknown
            .map(|key| Fault { path: format!("{path}.{key}"), rule: "is not a known key" })
            .collect();
        self.faults.extend(faults);
    }
}

fn one_of(choices: &'static [&'static str]) -> impl Fn(&Value) -> bool {
    |value| value.as_str().is_some_and(|text| choices.contains(&text))
}

fn list_of(holds: impl Fn(&Value) -> bool) -> impl Fn(&Value) -> bool {
    move |value| value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(&holds))
}

/// A URL that still holds a reference cannot be judged here.
fn web_url(holds: impl Fn(&Url) -> bool) -> impl Fn(&Value) -> bool {
    move |value| {
        let url = value.as_str().and_then(|text| Url::parse(text).ok());
        url.is_some_and(|url| ["http", "https"].contains(&url.scheme()) && holds(&url))
            || (value.is_string() && !Variables::referenced_in(value).is_empty())
    }
}

pub fn is_agent_id(value: &Value) -> bool {
    non_blank(value).is_some_and(|id| {
        id.len() <= 64
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    })
}

/// The faults of one entry, whose references are already expanded.
pub fn entry_faults(entry: &Value) -> Vec<Fault> {
    if !entry.is_object() {
        return vec![Fault { path: "the entry".into(), rule: "must be an object" }];
    }
    let mut check = Checker { root: entry, faults: Vec::new() };
    let is_text = |value: &Value| non_blank(value).is_some();
    let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
    check.each(RETIRED_KEYS, "is a retired key", |_| false);
    check.each(
        &["enabled", "supportsParallelToolCalls", "sslVerify"],
        "must be true or false",
        Value::is_boolean,
    );
    check.each(&["command", "cwd", "clientCert", "clientKey"], "must be text", Value::is_string);
    check.each(&["args"], "must be a list of strings", |v| {
        v.as_array().is_some_and(|a| a.iter().all(Value::is_string))
    });
    check.each(&["env", "headers"], "must map names to strings, numbers or booleans", |value| {
        value.as_object().is_some_and(|fields| fields.values().all(is_scalar))
    });
    check.each(&["url", "oauth.redirectUrl"], "must be an http or https URL", web_url(|_| true));
    check.each(
        &["transport"],
        "must be stdio, sse or streamable-http",
        one_of(&["stdio", "sse", "streamable-http"]),
    );
    check.each(&["transport"], "is stdio, which needs a command", |v| {
        v != "stdio" || is_text(&entry["command"])
    });
    check.each(
        &["connectionTimeoutMs", "requestTimeoutMs"],
        "must be a positive number",
        |value| value.as_f64().is_some_and(|number| number > 0.0),
    );
    check.each(&["auth"], "can only be oauth", one_of(&["oauth"]));
    check.closed("oauth", OAUTH_KEYS);
    check.each(
        &["oauth.identity"],
        "must be shared or per-requester",
        one_of(&["shared", "per-requester"]),
    );
    check.each(
        &["oauth.identity"],
        "per-requester needs auth and url, and no command or authProfileId",
        |value| {
            let is_plain_oauth = entry["auth"] == "oauth" && is_text(&entry["url"]);
            value != "per-requester"
                || (is_plain_oauth
                    && entry["command"].is_null()
                    && entry["oauth"]["authProfileId"].is_null())
        },
    );
    check.each(&["oauth.authProfileId", "oauth.scope"], "must be text that is not blank", is_text);
    let is_document = web_url(|url| url.scheme() == "https" && url.path() != "/");
    check.each(&["oauth.clientMetadataUrl"], "must be an https URL with a path", is_document);
    check.closed("toolFilter", &["include", "exclude"]);
    check.each(
        &["toolFilter.include", "toolFilter.exclude"],
        "must list one or more names",
        list_of(is_text),
    );
    check.closed("codex", CODEX_KEYS);
    check.each(&["codex.agents"], "must list one or more agent ids", list_of(is_agent_id));
    let modes = one_of(&["auto", "prompt", "approve"]);
    check.each(&["codex.defaultToolsApprovalMode"], "must be auto, prompt or approve", modes);
    check.faults
}

/// The faults of the `mcp` section of `config`, outside its entries.
pub fn section_faults(config: &Value) -> Vec<Fault> {
    let mut check = Checker { root: config, faults: Vec::new() };
    check.closed("mcp", &["servers", "apps", "sessionIdleTtlMs"]);
    check.each(&["mcp.servers"], "must be an object", Value::is_object);
    check.each(&["mcp.sessionIdleTtlMs"], "must be a number, 0 or more", |v| {
        v.as_f64().is_some_and(|ms| ms >= 0.0)
    });
    check.closed("mcp.apps", &["enabled", "sandboxOrigin", "sandboxPort"]);
    check.each(&["mcp.apps.enabled"], "must be true or false", Value::is_boolean);
    let is_origin =
        web_url(|url| url.as_str() == format!("{}/", url.origin().ascii_serialization()));
    check.each(
        &["mcp.apps.sandboxOrigin"],
        "must be an http or https origin, with no path",
        is_origin,
    );
    check.each(&["mcp.apps.sandboxPort"], "must be from 1 to 65535", |v| {
        v.as_u64().is_some_and(|n| (1..=65_535).contains(&n))
    });
    check.faults
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_section_is_closed() {
        let faults = section_faults(
            &json!({"mcp": {"server": {}, "apps": {"sandboxOrigin": "https://a/b"}}}),
        );
        assert_eq!(
            faults.iter().map(|fault| &fault.path).collect::<Vec<_>>(),
            ["mcp.server", "mcp.apps.sandboxOrigin"]
        );
    }
}
