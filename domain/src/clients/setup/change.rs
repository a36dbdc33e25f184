//! One change to a client's file. It holds what is needed to take it back, even after other edits.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    common::text::shell_word,
    registry::mask::{masked, masked_text},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Change {
    /// An object or a list that is made to hold a later change.
    Container { path: Vec<String>, empty: Value },
    /// A new server, or with `before`, new values for some keys of one.
    Entry { path: Vec<String>, before: Option<Value>, after: Value },
    /// A new hook, or with `before`, a new command for one.
    Hook {
        event: String,
        before: Option<String>,
        after: String,
        /// A new hook's other keys, such as its timeout.
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        settings: Map<String, Value>,
    },
    /// New values for some other keys of a hook.
    HookSettings { event: String, command: String, before: Value, after: Value },
    /// Lets a tool run with no prompt, by a rule at the end of a list, or else by a new key.
    Allow { tool: String, path: Vec<String>, value: Value },
}

fn at<'a>(document: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(document, |value, key| value.get_mut(key))
}

fn put(document: &mut Value, path: &[String], value: Option<&Value>) {
    let Some((key, parent)) = path.split_last() else { return };
    let Some(fields) = at(document, parent).and_then(Value::as_object_mut) else { return };
    match value {
        Some(value) => fields.insert(key.clone(), value.clone()),
        None => fields.shift_remove(key),
    };
}

/// Gives each key that is in `keys` the value that it has in `from`, or none.
fn set_keys(entry: &mut Value, keys: &Value, from: &Value) {
    for key in keys.as_object().into_iter().flat_map(|fields| fields.keys()) {
        put(entry, std::slice::from_ref(key), from.get(key));
    }
}

/// Whether nothing of the user's would go with an entry that `setup` added. Clients write some keys themselves.
fn is_as_added(entry: &Value, added: &Value) -> bool {
    entry.as_object().into_iter().flatten().all(|(key, value)| {
        added[key] == *value
            || ["type", "tools", "enabled", "disabled"].contains(&key.as_str())
            || *value == json!({})
    })
}

/// A document with the objects and lists that earlier changes have made in it.
pub(super) struct Containers(Value);

impl Containers {
    pub fn of(document: &Value) -> Self {
        Self(document.clone())
    }

    /// Adds the changes that make `empty` at `path`, and an object at each step to it, where there is nothing.
    pub fn make(&mut self, path: &[&str], empty: Value, changes: &mut Vec<Change>) {
        let path = Vec::from_iter(path.iter().map(|key| (*key).to_owned()));
        for length in 1..=path.len() {
            if at(&mut self.0, &path[..length]).is_none() {
                let empty = if length == path.len() { empty.clone() } else { json!({}) };
                let change = Change::Container { path: path[..length].to_vec(), empty };
                change.apply(&mut self.0);
                changes.push(change);
            }
        }
    }
}

/// What taking back one change did.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reverted {
    pub words: String,
    /// The user has edited it, so it stays.
    pub is_left: bool,
}

fn groups<'a>(document: &'a mut Value, event: &str) -> Option<&'a mut Vec<Value>> {
    at(document, &["hooks".into(), event.into()])?.as_array_mut()
}

fn hook_with<'a>(document: &'a mut Value, event: &str, command: &str) -> Option<&'a mut Value> {
    let lists = groups(document, event)?
        .iter_mut()
        .filter_map(|group| group.get_mut("hooks")?.as_array_mut());
    lists.flatten().find(|hook| hook["command"] == command)
}

/// Gives the first hook with the command `old` a new one, or removes it and a group that it empties.
fn rewrite_hook(groups: &mut Vec<Value>, old: &str, new: Option<&str>) {
    for (place, group) in groups.iter_mut().enumerate() {
        let Some(hooks) = group.get_mut("hooks").and_then(Value::as_array_mut) else { continue };
        let Some(index) = hooks.iter().position(|hook| hook["command"] == old) else { continue };
        match new {
            Some(new) => hooks[index]["command"] = new.into(),
            None if hooks.len() > 1 => _ = hooks.remove(index),
            None => _ = groups.remove(place),
        }
        return;
    }
}

fn command_line(entry: &Value) -> String {
    let entry = masked(entry);
    let words =
        [&entry["command"]].into_iter().chain(entry["args"].as_array().into_iter().flatten());
    words.filter_map(Value::as_str).map(shell_word).collect::<Vec<_>>().join(" ")
}

fn entry_name(path: &[String]) -> String {
    match path {
        [_, folder, _, name] => format!("{name} (in {folder})"),
        _ => path.last().cloned().unwrap_or_default(),
    }
}

impl Change {
    pub fn apply(&self, document: &mut Value) {
        match self {
            Self::Container { path, empty: value }
            | Self::Entry { path, before: None, after: value } => {
                put(document, path, Some(value));
            }
            Self::Entry { path, after, .. } => {
                if let Some(entry) = at(document, path) {
                    set_keys(entry, after, after);
                }
            }
            Self::HookSettings { event, command, after, .. } => {
                if let Some(hook) = hook_with(document, event, command) {
                    set_keys(hook, after, after);
                }
            }
            Self::Allow { path, value, .. } => {
                match at(document, path).and_then(Value::as_array_mut) {
                    Some(rules) => rules.push(value.clone()),
                    None => put(document, path, Some(value)),
                }
            }
            Self::Hook { event, before, after, settings } => {
                match (groups(document, event), before) {
                    (Some(groups), Some(before)) => rewrite_hook(groups, before, Some(after)),
                    (Some(groups), None) => {
                        let mut hook = Map::from_iter([
                            ("type".into(), "command".into()),
                            ("command".into(), json!(after)),
                        ]);
                        hook.extend(settings.clone());
                        groups.push(json!({"hooks": [hook]}));
                    }
                    (None, _) => {}
                }
            }
        }
    }

    /// Takes the change back, and says what it did. What the user has changed since then stays.
    pub(super) fn revert(&self, document: &mut Value) -> Option<Reverted> {
        let [done, left] =
            [false, true].map(|is_left| move |words| Some(Reverted { words, is_left }));
        match self {
            Self::Container { path, empty } => {
                if at(document, path)? == empty {
                    put(document, path, None);
                }
                None
            }
            Self::Entry { path, before, after } => {
                let entry = at(document, path)?;
                let name = entry_name(path);
                let has = |key: &str, of: &Value| entry[key] == of[key];
                match before {
                    None if is_as_added(entry, after) => {
                        put(document, path, None);
                        done(format!("remove {name}"))
                    }
                    Some(before) if has("command", after) && has("args", after) => {
                        let mut unedited = after.clone();
                        unedited.as_object_mut()?.retain(|key, value| entry[key] == *value);
                        set_keys(entry, &unedited, before);
                        done(format!("put back {name}: {}", command_line(before)))
                    }
                    Some(before) if has("command", before) && has("args", before) => None,
                    Some(before) => left(format!(
                        "leave {name}, which has been edited since. Before setup it was: {}",
                        command_line(before)
                    )),
                    None => left(format!(
                        "leave {name}, which has been edited since. Remove it yourself if you no longer want it"
                    )),
                }
            }
            Self::HookSettings { event, command, before, after } => {
                set_keys(hook_with(document, event, command)?, after, before);
                done(format!("put back the settings of the {event} hook"))
            }
            Self::Allow { tool, path, value } => {
                match at(document, path)? {
                    Value::Array(rules) => {
                        drop(rules.remove(rules.iter().rposition(|rule| rule == value)?))
                    }
                    found if found == value => put(document, path, None),
                    _ => return None,
                }
                done(format!("ask again before {tool}"))
            }
            Self::Hook { event, before, after, .. } => {
                let groups = groups(document, event)?;
                let found = groups.clone();
                rewrite_hook(groups, after, before.as_deref());
                let verb = if before.is_some() { "put back" } else { "remove" };
                done(format!("{verb} the {event} hook")).filter(|_| *groups != found)
            }
        }
    }

    /// The change in words, with secrets masked.
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::Container { .. } => return None,
            Self::Entry { path, before: None, after } => {
                format!("add {}: {}", entry_name(path), command_line(after))
            }
            Self::Entry { path, before: Some(before), after }
                if before["command"] == after["command"] && before["args"] == after["args"] =>
            {
                format!("give {} the settings that it lacks", entry_name(path))
            }
            Self::Entry { path, before: Some(before), after } => format!(
                "replace {}: {}\n  with {}",
                entry_name(path),
                command_line(before),
                command_line(after)
            ),
            Self::HookSettings { event, .. } => {
                format!("let the {event} hook wait for as long as its prompt does")
            }
            Self::Allow { tool, .. } => format!("allow {tool}, which writes only to you"),
            Self::Hook { event, before, after, .. } => {
                let verb = if before.is_some() { "update" } else { "add" };
                format!("{verb} the {event} hook: {}", masked_text(after))
            }
        })
    }
}
