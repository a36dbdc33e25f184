//! The saved servers as one value, and the edits that may be made to it.

use serde_json::{Value, json};

use super::{
    Changes, Server, mask, modernize,
    schema::{self, SERVER_KEYS},
};
use crate::{
    Problem,
    config::Variables,
    text::{command_for, nearest, sort_by_locale},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Registry {
    /// Where it is kept, for messages.
    pub location: String,
    /// The raw `mcp` section, or null.
    pub section: Value,
    pub variables: Variables,
}

#[derive(Debug, Clone)]
pub enum Edit {
    /// A new entry, whose name must be free.
    Add(Value),
    /// A whole entry in any spelling, perhaps with masks.
    Set(Value),
    Change(Changes),
    Modernize,
    Remove,
}

impl Registry {
    /// In the order of the file.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.section["servers"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, entry)| (name.as_str(), entry))
    }

    /// The named entry, or all of them sorted.
    pub fn select<'a>(
        &'a self,
        name: Option<&'a str>,
    ) -> Result<Vec<(&'a str, &'a Value)>, Problem> {
        let mut entries = match name {
            Some(name) => vec![self.find(name)?],
            None => self.entries().collect(),
        };
        sort_by_locale(&mut entries, |(name, _)| name);
        Ok(entries)
    }

    /// The entry, and its name as saved.
    pub fn find<'a>(&'a self, name: &'a str) -> Result<(&'a str, &'a Value), Problem> {
        let found = [name, name.trim()]
            .into_iter()
            .find_map(|name| Some((name, self.section["servers"].get(name)?)));
        found.ok_or_else(|| {
            let remedy = match nearest(name, self.entries().map(|(name, _)| name)) {
                Some(near) => format!("Did you mean {near:?}?"),
                None => "`clawmcp list` shows the saved ones.".to_owned(),
            };
            Problem::new(format!("no MCP server named {name:?} is in {}", self.location), remedy)
        })
    }

    /// Each name as it is saved.
    pub fn saved_names(&self, names: &[String]) -> Result<Vec<String>, Problem> {
        names.iter().map(|name| Ok(self.find(name)?.0.to_owned())).collect()
    }

    pub fn variables_in_use(&self) -> Vec<String> {
        let entries = self.entries().map(|(_, entry)| entry.clone());
        Variables::referenced_in(&entries.filter(Self::is_enabled).collect())
    }

    pub fn is_enabled(entry: &Value) -> bool {
        entry.get("enabled").map_or(entry["disabled"] != true, |enabled| enabled != false)
    }

    /// In the order of the file, which decides the prefixes of their tools.
    pub fn enabled_names(&self) -> impl Iterator<Item = &str> {
        self.entries().filter(|(_, entry)| Self::is_enabled(entry)).map(|(name, _)| name)
    }

    pub fn resolve(&self, name: &str) -> Result<Server, Problem> {
        let (name, entry) = self.find(name)?;
        let server = Server::resolve(name, entry, &self.variables)?;
        Ok(Server { may_show_views: self.hosts_apps(), ..server })
    }

    pub fn check_enabled(&self, name: &str) -> Result<(), Problem> {
        let remedy = format!("Enable it with `{}`.", command_for("configure", name, "--enable"));
        let is_enabled = Self::is_enabled(self.find(name)?.1);
        is_enabled
            .then_some(())
            .ok_or_else(|| Problem::new(format!("the server {name:?} is disabled"), remedy))
    }

    pub fn faults(&self, entry: &Value) -> Vec<schema::Fault> {
        schema::entry_faults(&self.variables.expand_all(entry, &mut Vec::new()))
    }

    /// Makes one edit, and gives warnings about it. It adds no fault; those already there stay.
    pub fn edit(&mut self, name: &str, edit: &Edit) -> Result<Vec<String>, Problem> {
        let found = self.find(name).map(|(name, entry)| (name.to_owned(), entry.clone()));
        let (name, saved) = match (edit, found) {
            (Edit::Add(_), Ok(_)) => {
                let remedy =
                    "Change it with `clawmcp configure`, or replace it with `clawmcp set`.";
                return Err(Problem::new(
                    format!("a server named {name:?} already exists"),
                    remedy,
                ));
            }
            (Edit::Add(_) | Edit::Set(_), Err(_)) => (new_name(name)?, Value::Null),
            (_, found) => found?,
        };
        let entry = match edit {
            Edit::Add(entry) | Edit::Set(entry) => {
                Some(modernize(&mask::restore(entry, &saved)?).0)
            }
            // An entry that only switched a server off has no purpose once that is undone.
            Edit::Change(changes) => {
                Some(changes.apply(&saved)?).filter(|entry| *entry != json!({}) || *entry == saved)
            }
            Edit::Modernize => Some(modernize(&saved).0),
            Edit::Remove => None,
        };
        let warnings = entry.as_ref().map_or(Ok(Vec::new()), |entry| self.vet(entry, &saved))?;
        let servers = self.servers_mut()?;
        match entry {
            Some(entry) => servers.insert(name, entry),
            None => servers.shift_remove(&name),
        };
        Ok(warnings)
    }

    fn servers_mut(&mut self) -> Result<&mut serde_json::Map<String, Value>, Problem> {
        if self.section.is_null() {
            self.section = json!({});
        }
        let servers = self
            .section
            .as_object_mut()
            .map(|section| section.entry("servers").or_insert(json!({})));
        let cause = format!("mcp or mcp.servers in {} is not an object", self.location);
        servers
            .and_then(Value::as_object_mut)
            .ok_or_else(|| Problem::new(cause, "Mend or remove it in the file."))
    }

    fn vet(&self, entry: &Value, saved: &Value) -> Result<Vec<String>, Problem> {
        let known = if saved.is_null() { Vec::new() } else { self.faults(saved) };
        let at = |entry: &Value, path: &str| {
            path.split('.').fold(entry, |value, key| &value[key]).clone()
        };
        let is_old = |fault: &schema::Fault| {
            known.contains(fault) && at(entry, &fault.path) == at(saved, &fault.path)
        };
        let mut added: Vec<_> =
            self.faults(entry).iter().filter(|f| !is_old(f)).map(ToString::to_string).collect();
        added.extend(
            holds_key(entry, "$include").then(|| "$include cannot be saved from here".to_owned()),
        );
        if !added.is_empty() {
            return Err(Problem::new(
                added.join("; "),
                "Nothing was saved, as OpenClaw would refuse the whole file. Correct that.",
            ));
        }
        let urls = json!([
            entry["url"],
            entry["oauth"]["redirectUrl"],
            entry["oauth"]["clientMetadataUrl"]
        ]);
        let in_urls = Variables::referenced_in(&urls);
        let unset = Variables::referenced_in(entry)
            .into_iter()
            .filter(|name| self.variables.get(name).is_none());
        let warnings = unset.map(|name| match in_urls.contains(&name) {
            true => format!(
                "{name} is not set here. OpenClaw will refuse the whole file until it is set."
            ),
            false => format!("{name} is not set here, and the server cannot start until it is."),
        });
        let fresh = unknown_keys(entry).filter(|key| saved.get(key).is_none());
        Ok(warnings
            .chain(fresh.map(|key| format!("{key} is not a known key, and has no effect.")))
            .collect())
    }
}

pub(super) fn unknown_keys(entry: &Value) -> impl Iterator<Item = &str> {
    entry
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
        .map(String::as_str)
        .filter(|key| !SERVER_KEYS.contains(key))
}

fn holds_key(value: &Value, wanted: &str) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(key, item)| key == wanted || holds_key(item, wanted))
        }
        Value::Array(items) => items.iter().any(|item| holds_key(item, wanted)),
        _ => false,
    }
}

fn new_name(name: &str) -> Result<String, Problem> {
    match name.trim() {
        "" | "__proto__" | "$include" => {
            Err(Problem::new(format!("{name:?} cannot be a server's name"), "Choose another."))
        }
        name => Ok(name.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn registry(servers: Value) -> Registry {
        Registry {
            location: "here".into(),
            section: json!({"servers": servers}),
            variables: Variables::default(),
        }
    }

    #[test]
    fn an_old_fault_stays_and_a_new_one_is_refused() {
        let mut registry = registry(json!({"a": {"command": "c", "timeout": 5, "args": 1}}));
        let disable = Changes::default().set("enabled", Some(false)).clone();
        assert_eq!(registry.edit("a", &Edit::Change(disable)), Ok(vec![]));
        let before = registry.clone();
        for entry in
            [json!({"command": "c", "args": 2}), json!([]), json!({"env": {"$include": "x"}})]
        {
            assert!(registry.edit("a", &Edit::Set(entry)).is_err());
        }
        assert_eq!(registry, before);
    }

    #[test]
    fn a_url_with_an_unset_variable_is_saved_with_a_warning() {
        let mut registry = registry(json!({}));
        let warnings =
            registry.edit(" a ", &Edit::Set(json!({"url": "${BASE}/mcp", "comand": 1}))).unwrap();
        assert!(warnings[0].contains("refuse the whole file") && warnings[1].contains("comand"));
        assert!(registry.find("a").is_ok());
    }

    #[test]
    fn a_mistyped_name_gets_a_suggestion_and_a_bad_entry_can_be_removed() {
        let mut registry = registry(json!({"github": 7}));
        assert_eq!(
            registry.edit("gihtub", &Edit::Remove).unwrap_err().remedy(),
            "Did you mean \"github\"?"
        );
        registry.edit("github", &Edit::Remove).unwrap();
        assert_eq!(registry.entries().count(), 0);
    }
}
