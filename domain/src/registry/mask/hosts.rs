//! Keeps a secret that was shown masked from being saved for another host.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{Problem, ProblemKind, openclaw::config::Variables};

/// A variable or a flag whose name ends so, or in the plural, holds a host even with no scheme before it.
const HOST_ENDINGS: [&str; 15] = [
    "host",
    "hostname",
    "domain",
    "endpoint",
    "url",
    "uri",
    "server",
    "address",
    "addr",
    "_base",
    "-base",
    "site",
    "instance",
    "broker",
    "addresses",
];

pub fn check_same_hosts(
    entry: &Value,
    saved: &Value,
    variables: &Variables,
) -> Result<(), Problem> {
    // With a host taken away, a program falls back to its own, such as the public service.
    if hosts(entry, variables) == hosts(saved, variables) {
        return Ok(());
    }
    let cause = "its address has changed, and a saved secret is not sent to a new one";
    let remedy = "Type each *** value again, or remove it. Nothing was saved.";
    Err(Problem::new(cause, remedy).of_kind(ProblemKind::InvalidDefinition))
}

/// Where an entry may send its secrets: its URL, and any URL or host that its program is given.
pub fn hosts(entry: &Value, variables: &Variables) -> BTreeSet<String> {
    let arguments =
        Vec::from_iter(entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str));
    let flags = arguments.iter().enumerate().map(|(at, word)| match word.split_once('=') {
        Some(pair) if !pair.0.contains('/') => pair,
        _ => (at.checked_sub(1).map_or("", |before| arguments[before]), *word),
    });
    let env = entry["env"].as_object().into_iter().flatten();
    let named = env.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    let mut hosts = BTreeSet::new();
    for (name, text) in flags.chain(named).chain(entry["url"].as_str().map(|url| ("url", url))) {
        let text = variables.expand(text).text.to_lowercase();
        let is_for_a_host = names_a_host(&name.to_lowercase());
        // In a URL, a comma may also be part of the path.
        let is_list = !text.contains("://") || text.matches("://").count() > 1;
        for item in text.split(|each| is_list && each == ',') {
            hosts.extend(host_in(item.trim(), is_for_a_host));
        }
    }
    hosts
}

/// PGHOST is a host, and GHOST_API_KEY is none.
fn names_a_host(name: &str) -> bool {
    let singular = name.strip_suffix('s').unwrap_or(name);
    name == "-h" || HOST_ENDINGS.iter().any(|word| name.ends_with(word) || singular.ends_with(word))
}

fn is_host_and_port(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else { return false };
    let is_name = host.chars().all(|each| each.is_ascii_alphanumeric() || ".-".contains(each));
    is_name && host.contains('.') && port.parse::<u16>().is_ok()
}

fn host_in(text: &str, is_for_a_host: bool) -> Option<String> {
    let is_bare_host = is_for_a_host || is_host_and_port(text);
    let (before, rest) = text.split_once("://").or(is_bare_host.then_some(("", text)))?;
    let scheme = before.rsplit(|each: char| !each.is_ascii_alphanumeric()).next()?;
    let host = rest.split(['/', '\\', '?', '#', ' ']).next()?.rsplit('@').next()?;
    Some(format!("{scheme}://{host}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::registry::{Edit, Registry};

    fn registry(servers: Value) -> Registry {
        Registry { section: json!({"servers": servers}), ..Registry::default() }
    }

    #[test]
    fn a_masked_secret_goes_only_where_it_went_before() {
        let web = |url: &str, key: &str| json!({"url": url, "headers": {"X-Api-Key": key}});
        let proxy = |url: &str, key: &str| json!({"command": "x", "args": [format!("--to={url}"), "--token", key]});
        for entry in [web, proxy] {
            for (url, key, is_saved) in [
                ("https://a.test/other", "***", true),
                ("https://b.test/mcp", "***", false),
                ("http://a.test/mcp", "***", false),
                ("https://a.test:8443/mcp", "***", false),
                ("https://a.test@b.test/mcp", "***", false),
                ("https://b.test/mcp", "typed", true),
            ] {
                let mut registry = registry(json!({"s": entry("https://a.test/mcp", "hush")}));
                assert_eq!(
                    registry.edit("s", &Edit::Set(entry(url, key))).is_ok(),
                    is_saved,
                    "{url}"
                );
            }
        }
    }

    #[test]
    fn a_host_without_a_scheme_counts_too() {
        let in_env = |host: &str, key: &str| json!({"command": "x", "env": {"GIT_HOST": host, "GIT_TOKEN": key}});
        let in_args = |host: &str, key: &str| json!({"command": "x", "args": ["--host", host, "--token", key]});
        let as_base = |host: &str, key: &str| json!({"command": "x", "env": {"API_BASE": host, "API_KEY": key}});
        let as_server = |host: &str, key: &str| json!({"command": "x", "args": ["--server", host, "--token", key]});
        for entry in [in_env, in_args, as_base, as_server] {
            let mut registry = registry(json!({"s": entry("a.test", "hush")}));
            let saves = ["b.test", "a.test"]
                .map(|host| registry.edit("s", &Edit::Set(entry(host, "***"))).is_ok());
            assert_eq!(saves, [false, true]);
        }
    }

    #[test]
    fn a_host_counts_in_a_list_under_a_plural_and_by_its_port() {
        for (name, old, new) in [
            ("ES_HOSTS", "a,b", "a,c"),
            ("JIRA_SITE", "a.test", "b.test"),
            ("TARGET", "a.test:9200", "b.test:9200"),
            ("NODES", "https://a.test,https://b.test", "https://a.test,https://c.test"),
        ] {
            let entry = |host, key| json!({"command": "x", "env": {name: host, "PASSWORD": key}});
            let mut registry = registry(json!({"s": entry(old, "hush")}));
            let saves =
                [new, old].map(|host| registry.edit("s", &Edit::Set(entry(host, "***"))).is_ok());
            assert_eq!(saves, [false, true], "{name}");
        }
    }

    #[test]
    fn masks_that_look_alike_do_not_change_places() {
        let entry = |[a, b]: [&str; 2], [x, y]: [&str; 2]| json!({"command": "x", "args": [a, "--token", x, b, "--token", y]});
        let hosts = ["https://a.test", "https://b.test"];
        let saved = entry(hosts, ["one", "two"]);
        let mut registry = registry(json!({"s": saved}));
        assert!(registry.edit("s", &Edit::Set(entry([hosts[1], hosts[0]], ["***"; 2]))).is_err());
        registry.edit("s", &Edit::Set(entry(hosts, ["***"; 2]))).unwrap();
        assert_eq!(registry.entry("s"), Some(&saved));
    }

    #[test]
    fn a_host_that_is_taken_away_is_a_change_too() {
        let saved =
            json!({"command": "x", "env": {"GIT_URL": "https://a.test", "GIT_TOKEN": "hush"}});
        let without = json!({"command": "x", "env": {"GIT_TOKEN": "***"}});
        assert!(registry(json!({"s": saved})).edit("s", &Edit::Set(without)).is_err());
    }

    #[test]
    fn a_new_key_is_no_new_host_whatever_its_name_holds() {
        let entry = |ghost: &str, other: &str| json!({"command": "x", "env": {"GHOST_API_KEY": ghost, "OTHER_TOKEN": other}});
        assert!(
            registry(json!({"s": entry("old", "hush")}))
                .edit("s", &Edit::Set(entry("new", "***")))
                .is_ok()
        );
    }
}
