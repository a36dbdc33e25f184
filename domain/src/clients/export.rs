//! Saved servers in another client's form. What it cannot say goes through the hub.

use serde_json::{Map, Value, json};

use super::{Client, Invocation, Verb, table::References};
use crate::{
    common::text::non_blank,
    mcp::tool::ToolFilter,
    oauth::KEYRING_VARIABLES,
    openclaw::config::{Piece, Reference, Variables, is_blocked_variable, pieces},
    registry::{
        Registry,
        fields::{FIELDS, Kind, value_at},
        mask::masked,
    },
};

/// How a client is to start clawmcp itself.
#[derive(Debug, Clone, Default)]
pub struct Launcher {
    pub program: String,
    pub global_args: Vec<String>,
    /// Variables that say where the config is. Clients strip the environment.
    pub location_variables: Vec<String>,
    /// The variables for proxies and certificates that are set.
    pub network_variables: Vec<String>,
}

pub struct Exporter {
    pub client: Client,
    pub launcher: Launcher,
    pub reveal: bool,
    pub agent: Option<String>,
}

/// The variable, if the text is only a reference to it. Its default may be empty, and nothing else.
fn sole_reference(text: &str) -> Option<&str> {
    let reference = Reference::alone_in(text)?;
    reference.default.is_none_or(str::is_empty).then_some(reference.name)
}

fn strings(map: &Value) -> Map<String, Value> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    map.as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), text(value).into()))
        .collect()
}

fn without_empty(mut entry: Value) -> Value {
    if let Some(fields) = entry.as_object_mut() {
        fields.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    }
    entry
}

impl Exporter {
    pub fn document(&self, servers: Map<String, Value>) -> Value {
        json!({self.client.files.list_key: servers})
    }

    /// The entry that starts clawmcp with `args`, and passes it the variables that it needs.
    pub fn own_entry(&self, args: &[&str], needed: &[String]) -> Value {
        let dialect = self.client.dialect;
        let is_hub = args.contains(&"hub");
        let mut names = Vec::new();
        if is_hub {
            names.extend(KEYRING_VARIABLES);
        }
        names.extend(self.launcher.location_variables.iter().chain(needed).map(String::as_str));
        let mut all_args = Vec::from_iter(self.launcher.global_args.iter().map(String::as_str));
        all_args.extend(args);

        let mut entry = json!({"command": self.launcher.program, "args": all_args});
        for name in &names {
            entry["env"][name] = match dialect.references {
                References::WithDefaults => format!("${{{name}:-}}").into(),
                References::EnvPrefix | References::Shell | References::PowerShell => {
                    self.references(&format!("${{{name}}}").into())
                }
                References::ByName | References::Absent => break,
            };
        }
        if dialect.references == References::ByName {
            // Only here does a variable that is unset later stay unset. An empty one would break TLS.
            for name in &self.launcher.network_variables {
                if !needed.contains(name) {
                    names.push(name);
                }
            }
            entry["env_vars"] = json!(names);
        }
        if let Some(key) = dialect.required_key
            && is_hub
            && !args.contains(&"--server")
        {
            entry[key] = true.into();
        }
        if dialect.needs_type {
            entry["type"] = "stdio".into();
        }
        without_empty(entry)
    }

    /// The enabled servers, and a note on each thing that did not carry over as it is.
    pub fn servers(&self, registry: &Registry) -> (Map<String, Value>, Vec<String>) {
        let mut servers = Map::new();
        let mut notes = Vec::new();
        for (name, saved) in registry.entries() {
            let entry = registry.completed(saved).0;
            if let Some(reason) = self.reason_to_leave_out(&entry) {
                notes.push(format!("{name} is left out: {reason}."));
                continue;
            }
            let direct = if registry.stored_secrets_of(&entry).is_empty() {
                self.direct(&entry, &mut |note| notes.push(format!("{name}: {note}.")))
            } else {
                Err("it uses a secret that clawmcp stores".to_owned())
            };
            let is_direct = direct.is_ok();
            let mut exported = direct.unwrap_or_else(|reason| {
                notes.push(format!("{name} goes through `clawmcp hub`: {reason}."));
                self.own_entry(&["hub", "--server", name], &registry.variables_to_pass([&entry]))
            });
            // The hub applies the filter itself.
            for field in FIELDS.iter().filter(|field| is_direct || field.kind != Kind::ToolNames) {
                let Some(value) = value_at(&entry, field.path) else { continue };
                if let Some(spelling) = self.client.dialect.spelling_of(field) {
                    if let Some(value) = spelling.unit.write(value) {
                        exported[spelling.key] = value;
                    }
                } else if is_direct && field.kind == Kind::Milliseconds {
                    notes.push(format!("{name}: {} is not carried over.", field.path));
                }
            }
            servers.insert(name.to_owned(), exported);
        }
        (servers, notes)
    }

    fn reason_to_leave_out(&self, entry: &Value) -> Option<&'static str> {
        let is_wanted = |id: &Value| {
            non_blank(id)
                .zip(self.agent.as_ref())
                .is_some_and(|(id, agent)| id.eq_ignore_ascii_case(agent.trim()))
        };
        let is_for_agent = |agents: &Value| {
            Kind::AgentIds.accepts(agents)
                && agents.as_array().is_some_and(|ids| ids.iter().any(is_wanted))
        };
        let is_own_hub =
            Invocation::of_entry(entry, &self.launcher.program).is_some_and(|started| {
                started.verb == Verb::Hub && started.globals == self.launcher.global_args
            });
        if !Registry::is_enabled(entry) {
            Some("it is disabled")
        } else if is_own_hub {
            Some("it is the hub, which would offer the other servers a second time")
        } else if non_blank(&entry["command"]).or(non_blank(&entry["url"])).is_none() {
            Some("it has neither a command nor a url")
        } else if self.client.dialect.is_limited_by_agents
            && entry["codex"].get("agents").is_some_and(|agents| !is_for_agent(agents))
        {
            Some("its codex.agents does not match --agent")
        } else {
            None
        }
    }

    /// The client's own entry, or why it has none.
    fn direct(&self, entry: &Value, note: &mut dyn FnMut(String)) -> Result<Value, String> {
        let filter = ToolFilter::from_json(&entry["toolFilter"]);
        let is_stdio = non_blank(&entry["command"]).is_some();
        let mut env = strings(&entry["env"]);
        let blocked: Vec<_> =
            env.keys().filter(|name| is_blocked_variable(name)).cloned().collect();
        env.retain(|name, _| !blocked.contains(name));
        let mut out = without_empty(if is_stdio {
            json!({"type": "stdio", "command": entry["command"], "args": entry["args"], "env": env, "cwd": entry["cwd"]})
        } else {
            let kind = if entry["transport"] == "streamable-http" { "http" } else { "sse" };
            json!({"type": kind, "url": entry["url"], "headers": strings(&entry["headers"])})
        });
        let has_filters = FIELDS.iter().any(|field| {
            field.kind == Kind::ToolNames && self.client.dialect.spelling_of(field).is_some()
        });
        let text = out.to_string();
        let no_sse = format!("{} does not speak SSE", self.client.title);
        let obstacles = [
            (!is_stdio && entry["auth"] == "oauth", "its OAuth login is clawmcp's"),
            (
                !is_stdio && (entry["sslVerify"] == false || entry.get("clientCert").is_some()),
                "this client has no TLS settings",
            ),
            (!has_filters && filter != ToolFilter::default(), "this client has no tool filter"),
            (
                filter.patterns().any(|pattern| pattern.contains('*')),
                "this client's filter has no globs",
            ),
            (!self.reveal && masked(&out) != out, "it holds a secret, which only --reveal prints"),
            (text.contains("$${"), "this client has no escape for ${"),
            (
                self.would_expand_plain_text(&out),
                "this client would take its $ or % for a variable",
            ),
            (out.get("cwd").is_some() && !self.client.dialect.has_cwd, "this client ignores cwd"),
            (out["type"] == "sse" && !self.client.dialect.speaks_sse, &no_sse),
        ];
        if let Some((_, reason)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            return Err(reason.to_owned());
        }
        if self.client.dialect.references == References::ByName {
            out = with_variables_by_name(out);
            if !Variables::referenced_in(&out).is_empty() {
                return Err(format!("{} cannot expand a reference there", self.client.title));
            }
        } else if self.client.dialect.references != References::WithDefaults {
            if Reference::all_in(&out).iter().any(|reference| reference.default.is_some()) {
                return Err(format!("{} has no default for a variable", self.client.title));
            }
            out = self.references(&out);
        }
        if is_stdio {
            for name in blocked {
                note(format!("env.{name} is blocked, and left out"));
            }
        }
        Ok(without_empty(out))
    }

    fn would_expand_plain_text(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => pieces(text).into_iter().any(|piece| {
                matches!(piece, Piece::Text(text) if self.client.dialect.references.are_in(text))
            }),
            Value::Array(items) => items.iter().any(|item| self.would_expand_plain_text(item)),
            Value::Object(fields) => fields.values().any(|item| self.would_expand_plain_text(item)),
            _ => false,
        }
    }

    /// Writes `${VAR}` as this client does.
    fn references(&self, value: &Value) -> Value {
        let names = Variables::referenced_in(value)
            .into_iter()
            .filter(|_| self.client.dialect.references == References::EnvPrefix);
        names
            .map(|name| (name.clone(), format!("${{env:{name}}}")))
            .collect::<Variables>()
            .expand_all(value, &mut Vec::new())
    }
}

/// The entry for a client that expands nothing, but can pass on a variable by its name.
fn with_variables_by_name(mut entry: Value) -> Value {
    let mut out = json!({"command": entry["command"], "args": entry["args"], "cwd": entry["cwd"], "url": entry["url"], "env_vars": []});
    for (name, value) in strings(&entry["env"]) {
        match value.as_str().and_then(sole_reference) {
            Some(variable) if variable == name => {
                crate::openclaw::config::merge(&mut out["env_vars"], json!([name]))
            }
            _ => out["env"][name] = value,
        }
    }
    for (name, value) in strings(&entry["headers"].take()) {
        let text = value.as_str().unwrap_or_default();
        let bearer = text
            .strip_prefix("Bearer ")
            .and_then(sole_reference)
            .filter(|_| name.eq_ignore_ascii_case("authorization"));
        match (bearer, sole_reference(text)) {
            (Some(variable), _) => out["bearer_token_env_var"] = variable.into(),
            (None, Some(variable)) => out["env_http_headers"][name] = variable.into(),
            (None, None) => out["http_headers"][name] = value,
        }
    }
    out
}
