//! The settings that `add`, `configure` and `tools` can name.

use serde_json::{Map, Value, json};

use super::spelling::{current_name, milliseconds};
use crate::{Problem, text::non_blank};

/// Each path is set or, with no value, removed, in order. Nothing else is touched.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Changes(Vec<(&'static str, Option<Value>)>);

const HTTP_ONLY: [&str; 7] =
    ["transport", "headers", "auth", "oauth", "sslVerify", "clientCert", "clientKey"];
const STDIO_ONLY: [&str; 3] = ["args", "env", "cwd"];

impl Changes {
    pub fn set(&mut self, path: &'static str, value: Option<impl Into<Value>>) -> &mut Self {
        self.0.extend(value.map(|value| (path, Some(value.into()))));
        self
    }

    pub fn clear(&mut self, when: bool, paths: &[&'static str]) -> &mut Self {
        self.0.extend(paths.iter().filter(|_| when).map(|path| (*path, None)));
        self
    }

    pub fn set_seconds(&mut self, path: &'static str, seconds: Option<f64>) -> &mut Self {
        self.set(path, seconds.map(milliseconds))
    }

    /// Replaces one side of the tool filter, sorted and without repeats. An empty list removes it.
    pub fn set_names(&mut self, path: &'static str, names: Option<&[String]>) -> &mut Self {
        let Some(names) = names else { return self };
        let mut names: Vec<_> =
            names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        crate::text::sort_by_locale(&mut names, |name| name);
        names.dedup();
        self.0.push((path, (!names.is_empty()).then(|| json!(names))));
        self
    }

    pub fn apply(&self, entry: &Value) -> Result<Value, Problem> {
        let mut fields = entry.as_object().cloned().ok_or_else(|| {
            Problem::new(
                "the entry is not an object",
                "Replace it with `clawmcp set`, or remove it with `clawmcp unset`.",
            )
        })?;
        for (path, value) in &self.0 {
            change(&mut fields, path, value.clone());
        }
        let entry = Value::from(fields);
        self.check_transport(&entry)?;
        Ok(entry)
    }

    fn check_transport(&self, entry: &Value) -> Result<(), Problem> {
        let (foreign, kind, other) = match (non_blank(&entry["command"]), non_blank(&entry["url"]))
        {
            (Some(_), _) => (&HTTP_ONLY[..], "a command", "a url"),
            (None, Some(_)) => (&STDIO_ONLY[..], "a url", "a command"),
            (None, None) => return Ok(()),
        };
        let set = self.0.iter().filter(|(path, value)| {
            value.as_ref().is_some_and(|v| *path != "transport" || v != "stdio")
        });
        match set
            .map(|(path, _)| *path)
            .find(|path| foreign.contains(&path.split('.').next().unwrap_or(path)))
        {
            Some(path) => Err(Problem::new(
                format!("{path} is for a server with {other}, and this one has {kind}"),
                "Leave that flag out.",
            )),
            None => Ok(()),
        }
    }
}

fn change(fields: &mut Map<String, Value>, path: &str, value: Option<Value>) {
    let (key, inner_key) =
        path.split_once('.').map_or((path, None), |(key, inner)| (key, Some(inner)));
    // An older spelling that stayed would come back into force, or contradict the new value.
    let older: Vec<_> =
        fields.keys().filter(|name| current_name(name) == Some(key)).cloned().collect();
    let older_value = older.iter().filter_map(|name| fields.shift_remove(name)).last();
    let value = match inner_key {
        None => value,
        Some(inner_key) => {
            let section = fields.get(key).or(older_value.as_ref());
            let mut inner = section.and_then(Value::as_object).cloned().unwrap_or_default();
            inner.retain(|name, _| {
                name == inner_key || !name.replace('_', "").eq_ignore_ascii_case(inner_key)
            });
            change(&mut inner, inner_key, value);
            (!inner.is_empty()).then(|| inner.into())
        }
    };
    match value {
        Some(value) => fields.insert(key.to_owned(), value),
        None => fields.shift_remove(key),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_named_changes_along_with_its_older_spelling() {
        let entry = json!({"command": "c", "disabled": true, "timeout": 5, "toolFilter": {"exclude": ["x"]}});
        let names = ["b ", "a", "b", ""].map(String::from);
        let changed = Changes::default()
            .clear(true, &["enabled"])
            .set_names("toolFilter.include", Some(&names))
            .apply(&entry);
        assert_eq!(
            changed,
            Ok(
                json!({"command": "c", "timeout": 5, "toolFilter": {"exclude": ["x"], "include": ["a", "b"]}})
            )
        );
        let emptied = Changes::default().set_names("toolFilter.exclude", Some(&[])).apply(&entry);
        assert_eq!(emptied.unwrap().get("toolFilter"), None);
    }

    #[test]
    fn a_setting_of_the_other_transport_is_an_error() {
        assert!(
            Changes::default()
                .set("oauth.scope", Some("a"))
                .apply(&json!({"command": "c"}))
                .is_err()
        );
        assert!(
            Changes::default().set("cwd", Some("/")).apply(&json!({"url": "http://a"})).is_err()
        );
    }
}
