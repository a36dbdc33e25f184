//! Older spellings of a server's keys. Current OpenClaw refuses a whole file over most of them.

use serde_json::{Map, Value, json};

use super::fields::{FIELDS, Unit, keys_of};

/// Rewrites an entry in today's spelling, and says what changed. Today's key beats an older one.
pub fn modernize(entry: &Value) -> (Value, Vec<String>) {
    let mut entry = entry.clone();
    let mut notes = Vec::new();
    let Some(fields) = entry.as_object_mut() else { return (entry, notes) };
    rename(fields, &mut notes, |key, value| match key {
        "type" if value == "stdio" => Some(("transport", None)),
        "type" => Some(("transport", Some(json!(transport_name(value.as_str()?)?)))),
        _ => {
            let (current, unit) = current_name(key)?;
            Some((current, Some(unit.read(value)?)))
        }
    });
    for section in ["codex", "oauth"] {
        if let Some(Value::Object(inner)) = fields.get_mut(section) {
            rename(inner, &mut notes, |key, value| {
                Some((snake_case_of(key, section)?, Some(value.clone())))
            });
        }
    }
    if let Some(transport) = fields.get_mut("transport")
        && let Some(name) =
            transport.as_str().and_then(transport_name).filter(|name| transport != name)
    {
        notes.push(format!("the transport {transport} is spelled {name}"));
        *transport = json!(name);
    }
    if let Some(Value::Object(filter)) = fields.get_mut("toolFilter") {
        let before = filter.len();
        filter.retain(|_, list| *list != json!([]));
        if filter.len() < before {
            notes.push("an empty toolFilter list is not allowed".into());
            if filter.is_empty() {
                fields.shift_remove("toolFilter");
            }
        }
    }
    (entry, notes)
}

/// Today's name for an older key of an entry.
pub(crate) fn current_name(key: &str) -> Option<(&'static str, Unit)> {
    let camel = camel_case(key);
    let renamed = FIELDS.iter().find_map(|field| {
        Some((field.path, field.older.iter().find(|(name, _)| *name == camel)?.1))
    });
    renamed.or_else(|| Some((snake_case_of(key, "")?, Unit::Same)))
}

fn rename(
    fields: &mut Map<String, Value>,
    notes: &mut Vec<String>,
    convert: impl Fn(&str, &Value) -> Option<(&'static str, Option<Value>)>,
) {
    let older: Vec<_> = fields
        .iter()
        .filter_map(|(key, value)| Some((key.clone(), convert(key, value)?)))
        .collect();
    for (key, (current, value)) in older {
        fields.shift_remove(&key);
        notes.push(format!("{key} is an older spelling of {current}"));
        if let Some(value) = value {
            fields.entry(current).or_insert(value);
        }
    }
}

/// Our name for an HTTP transport, however it is spelt.
pub fn transport_name(text: &str) -> Option<&'static str> {
    match text.to_ascii_lowercase().replace(['-', '_'], "").trim() {
        "http" | "streamablehttp" => Some("streamable-http"),
        "sse" => Some("sse"),
        _ => None,
    }
}

fn snake_case_of(key: &str, section: &str) -> Option<&'static str> {
    let camel = key.contains('_').then(|| camel_case(key))?;
    keys_of(section).find(|name| *name == camel)
}

fn camel_case(key: &str) -> String {
    let capitalized = |word: &str| -> String {
        word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
    };
    let mut words = key.split('_');
    words.next().map(str::to_owned).into_iter().chain(words.map(capitalized)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_older_spelling_is_converted() {
        let older = json!({
            "type": "http", "timeout": 1.1, "connect_timeout": 2, "workingDirectory": "/w", "disabled": true,
            "ssl_verify": false, "codex": {"default_tools_approval_mode": "auto"},
            "tool_filter": {"include": [], "exclude": ["x"]}, "mine": 1,
        });
        let current = json!({
            "transport": "streamable-http", "requestTimeoutMs": 1100, "connectionTimeoutMs": 2000, "cwd": "/w",
            "enabled": false, "sslVerify": false, "codex": {"defaultToolsApprovalMode": "auto"},
            "toolFilter": {"exclude": ["x"]}, "mine": 1,
        });
        assert_eq!(modernize(&older).0, current);
        let both = json!({"connectionTimeout": 5, "timeout": 9, "requestTimeoutMs": 1, "toolFilter": {"include": []}});
        assert_eq!(modernize(&both).0, json!({"connectionTimeoutMs": 5, "requestTimeoutMs": 1}));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn converting_twice_changes_nothing_more(entry in proptest::collection::vec((
            "type|transport|timeout|disabled|enabled|ssl_verify|tool_filter|toolFilter|other",
            proptest::sample::select(vec![json!("http"), json!("stdio"), json!(2), json!(true), json!({"include": []})]),
        ), 0..6)) {
            let (once, _) = modernize(&Value::from_iter(entry));
            prop_assert_eq!(modernize(&once), (once, vec![]));
        }
    }
}
