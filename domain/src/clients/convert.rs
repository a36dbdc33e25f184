//! One of another client's entries as ours. Whatever has no place here is named.

use serde_json::{Value, json};

use super::{Importer, Source, references::escape};
use crate::{
    common::masking::{is_secret_name, is_token},
    openclaw::config::{Os, Reference, Variables, is_variable_name, merge},
    registry::{
        HttpKind, current_name,
        fields::{self, FIELDS, Field, Unit},
        modernize, transport_name,
    },
};

/// Codex's keys for what it takes from its own environment.
const PASSED_VARIABLES: &str = "env_vars";
const VARIABLE_HEADERS: &str = "env_http_headers";

pub(super) struct Converter<'a> {
    pub importer: &'a Importer,
    pub source: &'a Source,
    pub notes: Vec<String>,
}

/// An argument that names a variable of the entry's own `env` is for the child to expand, as
/// `mcp-remote` does, which keeps the secret off its command line.
fn leave_own_variables(entry: &mut Value) {
    let mut names = Variables::referenced_in(&entry["args"]);
    names.retain(|name| {
        entry["env"].get(name).is_some_and(|value| !Variables::referenced_in(value).contains(name))
    });
    for arg in entry.get_mut("args").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Value::String(text) = arg {
            *text = escape(text, &names);
        }
    }
}

/// Another client's meaning of a key wins over OpenClaw's older one: their `timeout` is in milliseconds.
pub(super) fn field_named(key: &str) -> Option<(&'static Field, Unit)> {
    let theirs = FIELDS.iter().find_map(|field| {
        Some((field, field.elsewhere.iter().find(|spelling| spelling.key == key)?.unit))
    });
    theirs.or_else(|| {
        let (path, unit) = current_name(key).unwrap_or((key, Unit::Same));
        Some((fields::find(path)?, unit))
    })
}

impl Converter<'_> {
    pub fn entry(&mut self, theirs: &Value) -> Value {
        let mut ours = json!({});
        let mut pairs = Vec::from_iter(theirs.as_object().into_iter().flatten());
        pairs.retain(|(_, value)| !value.is_null());
        // What these mean depends on the fixed values that the entry also has.
        pairs.sort_by_key(|(key, _)| [PASSED_VARIABLES, VARIABLE_HEADERS].contains(&key.as_str()));
        for (key, value) in pairs {
            let value = self.expanded(value);
            let fields = match key.as_str() {
                PASSED_VARIABLES => self.passed_on(&value, &ours["env"]),
                VARIABLE_HEADERS => self.variable_headers(&value, &ours["headers"]),
                _ => self.particular(key, &value).or_else(|| self.field(key, &value)),
            };
            match fields {
                Some(fields) => merge(&mut ours, fields),
                None => self.notes.push(format!("{key} is not carried over")),
            }
        }
        let mut ours = modernize(&ours).0;
        leave_own_variables(&mut ours);
        if let Some(url) = ours["url"].as_str().filter(|_| ours.get("transport").is_none()) {
            let kind = if self.importer.client.dialect.speaks_sse {
                HttpKind::likely_for(url)
            } else {
                HttpKind::Streamable
            };
            ours["transport"] = kind.name().into();
        }
        self.anchor(&mut ours);
        if let Some(fields) = ours.as_object_mut() {
            fields.retain(|_, value| ![json!([]), json!({})].contains(value));
        }
        ours
    }

    /// A project's server starts in that project's folder, wherever it is used from now.
    fn anchor(&self, ours: &mut Value) {
        let Some(project) = self.source.project.as_ref().filter(|_| ours.get("command").is_some())
        else {
            return;
        };
        let separator = if self.importer.os == Os::Windows { '\\' } else { '/' };
        ours["cwd"] = match ours["cwd"].as_str().map(|cwd| cwd.strip_prefix("./").unwrap_or(cwd)) {
            None | Some("" | ".") => project.clone(),
            Some(cwd) if cwd.starts_with(['/', '\\', '$', '~']) || cwd.get(1..2) == Some(":") => {
                return;
            }
            Some(cwd) => format!("{project}{separator}{cwd}"),
        }
        .into();
    }

    fn field(&mut self, key: &str, theirs: &Value) -> Option<Value> {
        let (field, mut unit) = field_named(key)?;
        // Cline and Roo Code write this key in seconds, and no server answers in under a second.
        let number = theirs.as_f64().or_else(|| theirs.as_str()?.trim().parse().ok());
        if key == "timeout"
            && !self.importer.client.dialect.spellings.contains(&key)
            && number.is_some_and(|number| number > 0.0 && number < 1_000.0)
        {
            self.notes.push("timeout is taken to be in seconds".into());
            unit = Unit::Seconds;
        }
        let value = match field.kind.coerce(theirs, unit) {
            Some((value, note)) => {
                self.notes.push(format!("{key} {note}"));
                let mut items = theirs
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(theirs.as_object().into_iter().flat_map(|pairs| pairs.values()));
                if items.any(Value::is_f64) {
                    self.notes.push(format!("check the numbers in {key}: one such as 3.10 is read as 3.1 unless it is in quotes"));
                }
                value
            }
            None => unit.read(theirs).unwrap_or_else(|| theirs.clone()),
        };
        // To these clients an empty list of allowed tools allows none.
        if field.path == "toolFilter.include" && value == json!([]) {
            return Some(json!({"toolFilter": {"exclude": ["*"]}}));
        }
        // The server would run differently, or offer more, without one of these, so a wrong one refuses it.
        let is_essential =
            field.is_launch || field.path == "enabled" || field.path.starts_with("toolFilter");
        (is_essential || field.kind.accepts(&value)).then(|| field.alone(value))
    }

    /// The keys that are more than another spelling of one field.
    fn particular(&mut self, key: &str, value: &Value) -> Option<Value> {
        Some(match key {
            "command"
                if let Some((program, args)) =
                    value.as_array().and_then(|words| words.split_first()) =>
            {
                json!({"command": program, "args": args})
            }
            "command"
                if self.importer.client.dialect.takes_command_line
                    && value.as_str().is_some_and(|line| {
                        line.contains(' ')
                            && !line.contains(['"', '\'', '\\'])
                            && !line.starts_with('/')
                    }) =>
            {
                return self.particular(key, &value.as_str()?.split_whitespace().collect());
            }
            "type" | "transport" if value == "stdio" => json!({}),
            "type" | "transport" => json!({"transport": transport_name(value.as_str()?)?}),
            "httpUrl" => json!({"url": value, "transport": "streamable-http"}),
            "oauth" if value.is_object() => self.oauth(value),
            "bearer_token_env_var" | "bearerTokenEnv" => {
                let token = self.reference(&format!("env:{}", value.as_str()?));
                json!({"headers": {"Authorization": format!("Bearer {token}")}})
            }
            _ => return None,
        })
    }

    /// A value in `env` wins over the same name here.
    fn passed_on(&mut self, items: &Value, fixed: &Value) -> Option<Value> {
        let mut env = json!({});
        for name in
            items.as_array()?.iter().filter_map(|item| item.get("name").unwrap_or(item).as_str())
        {
            if fixed.get(name).is_none()
                && let Some(reference) = self.optional(name)
            {
                env[name] = reference.into();
            }
        }
        Some(json!({"env": env}))
    }

    /// A fixed header of the same name is sent while the variable is unset.
    fn variable_headers(&mut self, variables: &Value, fixed: &Value) -> Option<Value> {
        let mut headers = json!({});
        for (header, variable) in variables.as_object()? {
            let name = variable.as_str()?;
            let Some(optional) = self.optional(name) else { continue };
            let mut pairs = fixed.as_object().into_iter().flatten();
            let Some((header, value)) = pairs.find(|(own, _)| own.eq_ignore_ascii_case(header))
            else {
                headers[header] = optional.into();
                continue;
            };
            // A secret inside a reference could not be moved to the keyring.
            let can_be_default = |text: &&str| {
                !text.contains(['$', '{', '}']) && !is_secret_name(header) && !is_token(text)
            };
            let default = value.as_str().filter(can_be_default);
            if default.is_some() {
                headers[header] = Reference { name, default }.to_string().into();
            } else {
                self.notes
                    .push(format!("{header} keeps its fixed value, and is not taken from {name}"));
            }
        }
        Some(json!({"headers": headers}))
    }

    /// Codex passes on such a variable only if it is set.
    fn optional(&mut self, name: &str) -> Option<String> {
        if !is_variable_name(name) {
            self.notes.push(format!(
                "{name} is left out, since OpenClaw's file can refer only to names in upper case"
            ));
            return None;
        }
        Some(Reference::optional(name).to_string())
    }

    fn oauth(&mut self, theirs: &Value) -> Value {
        if theirs["enabled"] == false {
            return json!({});
        }
        let mut ours = json!({"auth": "oauth"});
        for (key, value) in
            theirs.as_object().into_iter().flatten().filter(|(key, _)| *key != "enabled")
        {
            let (path, value) = match (key.as_str(), value.as_array()) {
                ("scopes", Some(scopes)) => (
                    "oauth.scope".into(),
                    scopes.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").into(),
                ),
                ("redirectUri", _) => ("oauth.redirectUrl".into(), value.clone()),
                _ => (format!("oauth.{key}"), value.clone()),
            };
            match fields::find(&path).filter(|field| field.kind.accepts(&value)) {
                Some(field) => merge(&mut ours, field.alone(value)),
                None => self.notes.push(format!("oauth.{key} is not carried over")),
            }
        }
        ours
    }

    fn expanded(&mut self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.expanded(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, item)| (key.clone(), self.expanded(item))).collect()
            }
            other => other.clone(),
        }
    }
}
