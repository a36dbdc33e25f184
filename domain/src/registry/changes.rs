//! The settings that `add`, `configure` and `tools` can name.

use serde_json::{Map, Value, json};

use super::{
    current_name,
    fields::{self, Field, Kind, Transports, Unit},
    transport_name,
};
use crate::{Problem, ProblemKind, common::text::non_blank, registry::RegistryError};

/// Each path is set or, with no value, removed, in order. Nothing else is touched.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Changes(Vec<(&'static str, Option<Value>)>);

/// A header is split at its first `:` or `=`. The error counts and never quotes, as a value may be secret.
fn pairs(path: &str, separator: char, texts: &[String]) -> Result<Value, Problem> {
    // A token alone, with its padding, would otherwise be shown as the name of an empty header.
    let is_bare_token = |text: &str| {
        separator == ':' && !text.trim_end().trim_end_matches('=').contains([':', '='])
    };
    let pair = |(index, text): (usize, &String)| match text.split_once([separator, '=']) {
        Some((name, value))
            if !name.trim().is_empty()
                && !name.trim().contains([':', ' '])
                && !is_bare_token(text) =>
        {
            Ok((
                name.trim().to_owned(),
                Value::from(if separator == ':' { value.trim() } else { value }),
            ))
        }
        _ => Err(Problem::new(
            format!("item {} of {path} has no name, or no {separator}", index + 1),
            format!("Write each as NAME{separator}VALUE."),
        )
        .of_kind(ProblemKind::InvalidDefinition)),
    };
    texts.iter().enumerate().map(pair).collect()
}

impl Changes {
    pub fn set(&mut self, path: &'static str, value: Option<impl Into<Value>>) -> &mut Self {
        self.0.extend(value.map(|value| (path, Some(value.into()))));
        self
    }

    pub fn clear(&mut self, when: bool, paths: &[&'static str]) -> &mut Self {
        self.0.extend(paths.iter().filter(|_| when).map(|path| (*path, None)));
        self
    }

    /// Sets a field from what was typed for it in flags or in a form. A time is in seconds.
    pub fn set_typed(&mut self, field: &Field, texts: &[String]) -> Result<&mut Self, Problem> {
        let Some(last) = texts.last().map(|text| text.trim()) else { return Ok(self) };
        // What does not parse stays text, for the schema to refuse.
        let value = match field.kind {
            Kind::ToolNames | Kind::AgentIds => return Ok(self.set_names(field.path, Some(texts))),
            Kind::Arguments => json!(texts),
            Kind::Pairs(separator) => pairs(field.path, separator, texts)?,
            _ if last.is_empty() => return Ok(self),
            Kind::Switch => last.parse::<bool>().map_or(last.into(), Value::from),
            Kind::Milliseconds => last
                .parse::<f64>()
                .ok()
                .and_then(|seconds| Unit::Seconds.read(&seconds.into()))
                .unwrap_or(last.into()),
            Kind::Choice(_) => transport_name(last).map_or(last.to_lowercase().into(), Value::from),
            Kind::Text | Kind::Word | Kind::Url | Kind::DocumentUrl | Kind::Section => last.into(),
        };
        Ok(self.set(field.path, Some(value)))
    }

    /// Replaces one side of the tool filter, sorted and without repeats. An empty list removes it.
    pub fn set_names(&mut self, path: &'static str, names: Option<&[String]>) -> &mut Self {
        let Some(names) = names else { return self };
        let mut names: Vec<_> =
            names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        crate::common::text::sort_by_locale(&mut names, |name| name);
        names.dedup();
        self.0.push((path, (!names.is_empty()).then(|| json!(names))));
        self
    }

    pub fn apply(&self, entry: &Value) -> Result<Value, Problem> {
        let mut fields = entry.as_object().cloned().ok_or(RegistryError::NotAnObject)?;
        for (path, value) in &self.0 {
            change(&mut fields, path, value.clone());
        }
        let entry = Value::from(fields);
        self.check_transport(&entry)?;
        Ok(entry)
    }

    fn check_transport(&self, entry: &Value) -> Result<(), RegistryError> {
        let is_for = match (non_blank(&entry["command"]), non_blank(&entry["url"])) {
            (Some(_), _) => Transports::Http,
            (None, Some(_)) => Transports::Stdio,
            (None, None) => return Ok(()),
        };
        let mut set = self.0.iter().filter(|(path, value)| {
            value.as_ref().is_some_and(|v| *path != "transport" || v != "stdio")
        });
        let foreign = set
            .find(|(path, _)| fields::find(path).is_some_and(|field| field.transports == is_for));
        foreign.map_or(Ok(()), |(path, _)| Err(RegistryError::ForeignField { path, is_for }))
    }
}

fn change(fields: &mut Map<String, Value>, path: &str, value: Option<Value>) {
    let (key, inner_key) =
        path.split_once('.').map_or((path, None), |(key, inner)| (key, Some(inner)));
    // An older spelling that stayed would come back into force, or contradict the new value.
    let older: Vec<_> = fields
        .keys()
        .filter(|name| current_name(name).is_some_and(|(current, _)| current == key))
        .cloned()
        .collect();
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
