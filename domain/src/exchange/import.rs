//! Another client's entries as ours. Whatever has no place here is named.

use serde_json::{Value, json};

use super::Client;
use crate::{
    config::{Variables, merge},
    server::modernize,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Imported {
    pub name: String,
    pub entry: Value,
    pub notes: Vec<String>,
}

/// `documents` are a client's files, of which a later one wins. `project` is the folder that project
/// settings and `${workspaceFolder}` refer to.
pub fn import(client: Client, documents: &[Value], project: &str) -> Vec<Imported> {
    let general =
        documents.iter().flat_map(|all| [&all[client.list_key()], &all["mcp"]["servers"]]);
    // In Claude Code, a person's own choices for a project win over the project's file.
    // On Windows it writes the project's path with forward slashes.
    let keys = [project.to_owned(), project.replace('\\', "/")];
    let personal = || documents.iter().flat_map(|all| keys.iter().map(|key| &all["projects"][key]));
    let merged: serde_json::Map<_, _> = general
        .chain(personal().map(|own| &own["mcpServers"]))
        .filter_map(Value::as_object)
        .flatten()
        .map(|(name, entry)| (name.clone(), entry.clone()))
        .collect();
    let turned_off: Vec<_> = personal()
        .chain(documents)
        .flat_map(|own| [&own["disabledMcpServers"], &own["disabledMcpjsonServers"]])
        .filter_map(Value::as_array)
        .flatten()
        .collect();
    let each = merged.into_iter().map(|(name, theirs)| {
        let mut converter = Converter { client, project, notes: Vec::new() };
        let mut entry = converter.entry(&theirs);
        if turned_off.iter().any(|off| **off == name) {
            entry["enabled"] = false.into();
            converter.notes.push("it is turned off there, so it is disabled here".into());
        }
        Imported { name, entry, notes: converter.notes }
    });
    each.collect()
}

fn escape(text: &str, names: &[String]) -> String {
    names.iter().fold(text.to_owned(), |text, name| {
        text.replace(&format!("${{{name}}}"), &format!("$${{{name}}}"))
    })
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

struct Converter<'a> {
    client: Client,
    project: &'a str,
    notes: Vec<String>,
}

impl Converter<'_> {
    fn entry(&mut self, theirs: &Value) -> Value {
        let mut ours = json!({});
        for (key, value) in
            theirs.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            let value = self.references(value);
            match self.field(key, value) {
                Some(fields) => merge(&mut ours, fields),
                None => self.notes.push(format!("{key} is not carried over")),
            }
        }
        let mut ours = modernize(&ours).0;
        leave_own_variables(&mut ours);
        if let Some(url) = ours["url"].as_str().filter(|_| ours.get("transport").is_none()) {
            let is_sse = self.client == Client::Gemini
                || (self.client != Client::Codex && url.trim_end_matches('/').ends_with("/sse"));
            ours["transport"] = if is_sse { "sse" } else { "streamable-http" }.into();
        }
        ours.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| ![json!([]), json!({})].contains(value)));
        ours
    }

    fn field(&self, key: &str, value: Value) -> Option<Value> {
        let reference = |name: &Value| Some(format!("${{{}}}", name.as_str()?));
        let by_reference = |map: &Value| {
            map.as_object()?
                .iter()
                .map(|(name, variable)| Some((name.clone(), reference(variable)?)))
                .collect::<Option<Value>>()
        };
        Some(match key {
            "command"
                if let Some((program, args)) =
                    value.as_array().and_then(|words| words.split_first()) =>
            {
                json!({"command": program, "args": args})
            }
            "command"
                if self.client == Client::Mcporter
                    && value.as_str().is_some_and(|line| {
                        line.contains(' ')
                            && !line.contains(['"', '\'', '\\'])
                            && !line.starts_with('/')
                    }) =>
            {
                return self.field(key, value.as_str()?.split_whitespace().collect());
            }
            "command" | "args" | "env" | "cwd" | "url" | "headers" | "enabled" | "disabled" => {
                json!({key: value})
            }
            "type" | "transport"
                if ["stdio", "sse", "http", "streamable-http", "streamableHttp"]
                    .iter()
                    .any(|known| value == *known) =>
            {
                json!({"type": value})
            }
            "baseUrl" | "serverUrl" => json!({"url": value}),
            "httpUrl" => json!({"url": value, "transport": "streamable-http"}),
            "auth" if value == "oauth" => json!({"auth": value}),
            "http_headers" => json!({"headers": value}),
            "env_http_headers" => json!({"headers": by_reference(&value)?}),
            "bearer_token_env_var" | "bearerTokenEnv" => {
                json!({"headers": {"Authorization": format!("Bearer {}", reference(&value)?)}})
            }
            "env_vars" => {
                json!({"env": value.as_array()?.iter().map(|name| Some((name.as_str()?, reference(name)?))).collect::<Option<Value>>()?})
            }
            // To these clients an empty list of allowed tools allows none.
            "enabled_tools" | "allowedTools" | "includeTools" if value == json!([]) => {
                json!({"toolFilter": {"exclude": ["*"]}})
            }
            "enabled_tools" | "allowedTools" | "includeTools" => {
                json!({"toolFilter": {"include": value}})
            }
            "disabled_tools" | "blockedTools" | "excludeTools" => {
                json!({"toolFilter": {"exclude": value}})
            }
            "timeout" => json!({"requestTimeoutMs": value}),
            "tool_timeout_sec" => json!({"timeout": value}),
            "startup_timeout_sec" => json!({"connectTimeout": value}),
            "startup_timeout_ms" => json!({"connectionTimeoutMs": value}),
            "supports_parallel_tool_calls" => json!({"supportsParallelToolCalls": value}),
            "default_tools_approval_mode" => json!({"codex": {"defaultToolsApprovalMode": value}}),
            _ => return None,
        })
    }

    fn references(&mut self, value: &Value) -> Value {
        match value {
            // To Codex, `${X}` is plain text.
            Value::String(text) if self.client == Client::Codex => {
                escape(text, &Variables::referenced_in(value)).into()
            }
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.references(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, item)| (key.clone(), self.references(item))).collect()
            }
            other => other.clone(),
        }
    }

    fn text(&mut self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let bare = match self.client {
                Client::Gemini => Some(piece),
                Client::Mcporter => piece.strip_prefix("env:"),
                _ => None,
            };
            let bare = bare.map(|rest| {
                rest.split_at(
                    rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                        .unwrap_or(rest.len()),
                )
            });
            match piece
                .strip_prefix('{')
                .and_then(|rest| rest.split_once('}'))
                .or(bare)
                .filter(|(name, _)| !name.is_empty())
            {
                Some((inside, rest)) => out.extend([&self.reference(inside), rest]),
                None => out.extend(["$", piece]),
            }
        }
        out
    }

    fn reference(&mut self, inside: &str) -> String {
        let name = match inside {
            "workspaceFolder" => return self.project.to_owned(),
            "userHome" => "HOME",
            other => other.strip_prefix("env:").unwrap_or(other),
        };
        let (name, default) = name.split_once(":-").unwrap_or((name, ""));
        let ours = name
            .trim_start_matches("input:")
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if ours != name {
            self.notes.push(format!("${{{name}}} is now ${{{ours}}}, which you must set"));
        }
        if !default.is_empty() {
            self.notes.push(format!("the default of ${{{ours}}} is not carried over"));
        }
        format!("${{{ours}}}")
    }
}
