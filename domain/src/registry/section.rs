//! The saved servers as one value, and the edits that may be made to it.

use serde_json::{Value, json};

use super::{
    Changes, Server,
    containers::{unprovided_variables, with_container_variables},
    fields::{self, FIELDS, Kind, value_at},
    mask, modernize,
    schema::{self, Fault},
};
use crate::{
    Problem,
    common::text::{nearest, non_blank, sort_by_locale},
    openclaw::{
        Release,
        config::{Reference, Variables},
    },
    registry::RegistryError,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Registry {
    /// Where it is kept, for messages.
    pub location: String,
    /// The raw `mcp` section, or null.
    pub section: Value,
    pub variables: Variables,
    /// The OpenClaw that last wrote the config.
    pub written_by: Option<Release>,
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

/// What `doctor --fix` did to one entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Modernized {
    pub name: String,
    /// What was respelt, or why the entry was left as it is.
    pub outcome: Result<Vec<String>, Problem>,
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

    /// As `select`, less those that are disabled. To name one of those is an error.
    pub fn select_enabled<'a>(
        &'a self,
        name: Option<&'a str>,
    ) -> Result<Vec<(&'a str, &'a Value)>, Problem> {
        if let Some(name) = name {
            self.check_enabled(name)?;
        }
        let mut entries = self.select(name)?;
        entries.retain(|(_, entry)| Self::is_enabled(entry));
        Ok(entries)
    }

    /// The entry of exactly this name.
    pub fn entry(&self, name: &str) -> Option<&Value> {
        self.section["servers"].get(name)
    }

    /// The entry, and its name as saved.
    pub fn get<'a>(&'a self, name: &'a str) -> Option<(&'a str, &'a Value)> {
        [name, name.trim()]
            .into_iter()
            .find_map(|name| Some((name, self.section["servers"].get(name)?)))
    }

    /// As `get`. A miss costs a look at every name, for a suggestion.
    pub fn find<'a>(&'a self, name: &'a str) -> Result<(&'a str, &'a Value), Problem> {
        self.get(name).ok_or_else(|| {
            let nearest = nearest(name, self.entries().map(|(name, _)| name)).map(str::to_owned);
            RegistryError::NotFound { name: name.into(), location: self.location.clone(), nearest }
                .into()
        })
    }

    /// Each name as it is saved.
    pub fn saved_names(&self, names: &[String]) -> Result<Vec<String>, Problem> {
        names.iter().map(|name| Ok(self.find(name)?.0.to_owned())).collect()
    }

    /// The variables that an entry refers to, or passes to a container.
    pub fn variables_of(entry: &Value) -> Vec<String> {
        Variables::referenced_in(&with_container_variables(entry))
    }

    /// The variables that a hub for these entries needs from whoever starts it.
    pub fn variables_to_pass<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a Value>,
    ) -> Vec<String> {
        let mut names = Vec::from_iter(entries.into_iter().flat_map(Self::variables_of));
        names.retain(|name| !self.variables.is_stored(name));
        names.sort();
        names.dedup();
        names
    }

    pub fn variables_in_use(&self) -> Vec<String> {
        self.variables_to_pass(
            self.entries().map(|(_, entry)| entry).filter(|entry| Self::is_enabled(entry)),
        )
    }

    pub fn stored_secrets_of(&self, entry: &Value) -> Vec<String> {
        let mut names = Self::variables_of(entry);
        names.retain(|name| self.variables.is_stored(name));
        names
    }

    /// Such a config may have keys that are valid, and that clawmcp does not know.
    pub fn is_from_newer_openclaw(&self) -> bool {
        self.written_by.is_some_and(Release::is_newer_than_known)
    }

    /// Takes out the faults that may be none to a newer OpenClaw, and gives a warning for each.
    pub(crate) fn excuse_newer_keys(&self, faults: &mut Vec<Fault>) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.is_from_newer_openclaw() {
            for fault in faults.extract_if(.., |fault| fault.is_unknown_key()) {
                warnings.push(format!("clawmcp does not know {}. `openclaw config validate` says whether OpenClaw does.", fault.path));
            }
        }
        warnings
    }

    /// The entry as it is saved, and what that changes in it. OpenClaw passes a container only what `env` has.
    pub(crate) fn completed(&self, entry: &Value) -> (Value, Vec<String>) {
        let (mut entry, mut notes) = modernize(entry);
        for name in unprovided_variables(&entry) {
            if self.variables.has(&name) {
                entry["env"][&name] = Reference::required(&name).to_string().into();
                notes.push(format!("-e {name} needs {name} in env"));
            }
        }
        (entry, notes)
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
        if Self::is_enabled(self.find(name)?.1) {
            Ok(())
        } else {
            Err(RegistryError::Disabled { name: name.into() }.into())
        }
    }

    pub fn faults(&self, entry: &Value) -> Vec<schema::Fault> {
        schema::entry_faults(&self.variables.expand_all(entry, &mut Vec::new()))
    }

    /// Makes one edit, and gives warnings about it. It adds no fault; those already there stay.
    pub fn edit(&mut self, name: &str, edit: &Edit) -> Result<Vec<String>, Problem> {
        let (name, saved) = match (edit, self.get(name)) {
            (Edit::Add(_), Some(_)) => {
                return Err(RegistryError::NameTaken { name: name.into() }.into());
            }
            (Edit::Add(_) | Edit::Set(_), None) => (Self::new_name(name)?, Value::Null),
            _ => self.find(name).map(|(name, entry)| (name.to_owned(), entry.clone()))?,
        };
        let entry = match edit {
            Edit::Add(entry) | Edit::Set(entry) => {
                let restored = mask::restore(entry, &saved)?;
                if mask::has_mask(entry) {
                    mask::check_same_hosts(&restored, &saved, &self.variables)?;
                }
                Some(self.completed(&restored).0)
            }
            // An entry that only switched a server off has no purpose once that is undone.
            Edit::Change(changes) => {
                let entry = changes.apply(&saved)?;
                let is_emptied = entry == json!({}) && entry != saved;
                if is_emptied { None } else { Some(entry) }
            }
            Edit::Modernize => Some(self.completed(&saved).0),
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

    pub(crate) fn new_name(name: &str) -> Result<String, Problem> {
        match name.trim() {
            "" | "__proto__" | "$include" => {
                Err(RegistryError::BadName { name: name.into() }.into())
            }
            name => Ok(name.to_owned()),
        }
    }

    fn servers_mut(&mut self) -> Result<&mut serde_json::Map<String, Value>, Problem> {
        if self.section.is_null() {
            self.section = json!({});
        }
        let servers = self
            .section
            .as_object_mut()
            .map(|section| section.entry("servers").or_insert(json!({})));
        let misshapen =
            || RegistryError::SectionMisshapen { location: self.location.clone() }.into();
        servers.and_then(Value::as_object_mut).ok_or_else(misshapen)
    }

    /// Rewrites the named entry, or each one, that has an older spelling.
    pub fn modernize(&mut self, name: Option<&str>) -> Result<Vec<Modernized>, Problem> {
        let each = self
            .select(name)?
            .into_iter()
            .map(|(name, entry)| (name.to_owned(), self.completed(entry).1));
        let older: Vec<_> = each.filter(|(_, notes)| !notes.is_empty()).collect();
        let fix = |(name, notes): (String, _)| Modernized {
            outcome: self.edit(&name, &Edit::Modernize).map(|_| notes),
            name,
        };
        Ok(older.into_iter().map(fix).collect())
    }

    fn vet(&self, entry: &Value, saved: &Value) -> Result<Vec<String>, RegistryError> {
        let known = if saved.is_null() { Vec::new() } else { self.faults(saved) };
        let mut faults = self.faults(entry);
        faults.retain(|fault| {
            !known.contains(fault) || value_at(entry, &fault.path) != value_at(saved, &fault.path)
        });
        let mut warnings = self.excuse_newer_keys(&mut faults);
        faults.extend(
            holds_key(entry, "$include").then(|| Fault {
                path: "$include".into(),
                rule: "cannot be saved from here".into(),
            }),
        );
        if !faults.is_empty() {
            return Err(RegistryError::Refused { faults });
        }
        // OpenClaw leaves a reference with no value as it is, which most parts of a URL can hold.
        let urls =
            FIELDS.iter().filter(|field| matches!(field.kind, Kind::Url | Kind::DocumentUrl));
        let expanded = urls.filter_map(|field| {
            Some(self.variables.expand(value_at(entry, field.path)?.as_str()?))
        });
        let spoil_a_url: Vec<_> = expanded
            .filter(|url| url::Url::parse(&url.text).is_err())
            .flat_map(|url| url.unset)
            .collect();
        for name in self.variables.missing_from(entry) {
            warnings.push(if spoil_a_url.contains(&name) {
                format!(
                    "{name} is not set here. OpenClaw will refuse the whole file until it is set."
                )
            } else {
                format!("{name} is not set here, and the server cannot start until it is.")
            });
        }
        for key in unknown_keys(entry).filter(|key| saved.get(key).is_none()) {
            warnings.push(format!("{key} is not a known key, and has no effect."));
        }
        let mut problems = self.unset_for_container(entry);
        problems.extend(command_with_http(entry));
        problems.extend(unexpanded_default(entry, self.written_by));
        warnings.extend(problems.iter().map(Problem::to_string));
        Ok(warnings)
    }

    pub(super) fn unset_for_container(&self, entry: &Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        for name in unprovided_variables(entry) {
            if !self.variables.has(&name) {
                problems.push(Problem::new(
                    format!("-e {name} passes nothing to the container, since {name} is not set"),
                    format!(
                        "If the server needs it, run `clawmcp secret set {name}`, or set it in env."
                    ),
                ));
            }
        }
        problems
    }
}

pub(super) fn unexpanded_default(entry: &Value, openclaw: Option<Release>) -> Option<Problem> {
    let openclaw = openclaw.filter(|release| !release.expands_defaults())?;
    let name =
        Reference::all_in(entry).into_iter().find(|reference| reference.default.is_some())?.name;
    Some(Problem::new(
        format!("OpenClaw {openclaw} does not expand ${{{name}:-…}}, so its agent gets that text"),
        "Update OpenClaw, or run `clawmcp hub openclaw`.",
    ))
}

/// People expect the command to be started and then reached over HTTP, which no client does.
pub(super) fn command_with_http(entry: &Value) -> Option<Problem> {
    let transport = non_blank(&entry["command"])
        .and(non_blank(&entry["transport"]).filter(|name| *name != "stdio"))?;
    Some(Problem::new(
        format!(
            "it has a command, so it is spoken to over stdio and its transport, {transport}, is ignored"
        ),
        "If the program serves HTTP, start it yourself and save its url in place of the command. If not, remove transport.",
    ))
}

pub(crate) fn unknown_keys(entry: &Value) -> impl Iterator<Item = &str> {
    entry
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
        .map(String::as_str)
        .filter(|key| fields::keys_of("").all(|known| known != *key))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn registry(servers: Value) -> Registry {
        Registry {
            written_by: None,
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
        for url in ["https://a/${KEY}/mcp", "https://a?key=${KEY}", "https://${HOST}/mcp"] {
            let warnings = registry.edit("a", &Edit::Set(json!({"url": url}))).unwrap();
            assert!(warnings[0].contains("cannot start"), "{url}");
        }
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
