//! Finds the servers in another client's files, and which of them are turned off there.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::{
    Client,
    convert::{Converter, field_named},
};
use crate::{
    config::{Os, Variables},
    errors::RegistryError,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Imported {
    pub name: String,
    pub entry: Value,
    pub notes: Vec<String>,
}

/// One file, or pasted text.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Source {
    pub document: Value,
    /// The folder that the file is in.
    pub folder: Option<String>,
    /// The project that the file belongs to. A user's own file has none.
    pub project: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Importer {
    pub client: Client,
    pub os: Os,
    pub variables: Variables,
    /// The folder that the command is run in.
    pub folder: String,
    /// The root of the git repository around that, by which Claude Code knows a project.
    pub repository: Option<String>,
}

fn is_entry(value: &Value) -> bool {
    let is_launch = |key: &str| {
        key == "httpUrl"
            || field_named(key).is_some_and(|(field, _)| ["command", "url"].contains(&field.path))
    };
    value.as_object().is_some_and(|fields| {
        fields.iter().any(|(key, value)| is_launch(key) && !value.is_object())
    })
}

/// The servers in a document, under whichever wrapper it has. A plugin's file and many READMEs have none.
fn servers_in(document: &Value) -> Vec<(&String, &Value)> {
    let wrappers = [
        &document["mcpServers"],
        &document["mcp_servers"],
        &document["servers"],
        &document["mcp"]["servers"],
        &document["mcp.servers"],
    ];
    let wrapped: Vec<_> = wrappers.into_iter().filter_map(Value::as_object).flatten().collect();
    match document.as_object() {
        Some(all) if wrapped.is_empty() && all.values().all(Value::is_object) => {
            all.iter().filter(|(_, entry)| is_entry(entry)).collect()
        }
        _ => wrapped,
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

impl Source {
    pub fn pasted(document: Value) -> Self {
        Self { document, ..Self::default() }
    }

    /// Gives the name to the one server in it, which may have had none.
    pub fn named(self, name: Option<&str>) -> Result<Self, RegistryError> {
        let entry = match (name, &servers_in(&self.document)[..]) {
            (None, []) if is_entry(&self.document) => return Err(RegistryError::Unnamed),
            (None, _) => return Ok(self),
            (Some(_), []) => self.document.clone(),
            (Some(_), [(_, entry)]) => (*entry).clone(),
            (Some(_), several) => {
                return Err(RegistryError::SeveralServers {
                    names: several.iter().map(|(name, _)| (*name).clone()).collect(),
                });
            }
        };
        Ok(Self {
            document: serde_json::json!({"mcpServers": Map::from_iter(name.map(|name| (name.to_owned(), entry)))}),
            ..self
        })
    }

    /// Whether it holds named servers, and is not itself the definition of one.
    pub fn is_a_list(&self) -> bool {
        let is_definition = self
            .document
            .as_object()
            .is_some_and(|all| all.keys().any(|key| field_named(key).is_some()));
        !is_definition && !servers_in(&self.document).is_empty()
    }
}

impl Importer {
    /// On Windows, Claude Code writes a project's path with forward slashes.
    fn is_here(&self, project: &str) -> bool {
        self.repository
            .iter()
            .chain([&self.folder])
            .any(|folder| folder.replace('\\', "/") == project.replace('\\', "/"))
    }

    /// A person's own settings for each project, which Claude Code keeps in their file.
    fn projects(sources: &[Source]) -> impl Iterator<Item = (&String, &Value)> {
        sources.iter().filter_map(|source| source.document["projects"].as_object()).flatten()
    }

    /// The projects whose servers are not read, since they are for another folder.
    pub fn other_folders(&self, sources: &[Source]) -> Vec<String> {
        let others = Self::projects(sources)
            .filter(|(folder, own)| !self.is_here(folder) && !servers_in(own).is_empty());
        others.map(|(folder, _)| folder.clone()).collect()
    }

    /// A later source wins, and a person's own choices for this project win over all.
    pub fn import(&self, sources: &[Source]) -> Vec<Imported> {
        let own: Vec<_> = Self::projects(sources)
            .filter(|(folder, _)| self.is_here(folder))
            .map(|(folder, own)| Source {
                document: own.clone(),
                folder: None,
                project: Some(folder.clone()),
            })
            .collect();
        let all = || sources.iter().chain(&own);
        let (mut found, mut places) = (Vec::new(), HashMap::new());
        for source in all() {
            for (name, entry) in servers_in(&source.document) {
                match *places.entry(name).or_insert(found.len()) {
                    place if place < found.len() => found[place] = (name, entry, source),
                    _ => found.push((name, entry, source)),
                }
            }
        }
        let switches = Switches::of(self.client, all().map(|source| &source.document));
        let each = found.into_iter().map(|(name, theirs, source)| {
            let mut converter = Converter { importer: self, source, notes: Vec::new() };
            let mut entry = converter.entry(theirs);
            if switches.is_off(name) {
                entry["enabled"] = false.into();
                converter.notes.push("it is turned off there, so it is disabled here".into());
            }
            converter.notes.dedup();
            Imported { name: name.clone(), entry, notes: converter.notes }
        });
        each.collect()
    }
}

/// The lists in which clients turn servers off, away from their entries.
#[derive(Default)]
struct Switches {
    off: HashSet<String>,
    /// Gemini CLI's `mcp.allowed`, if there is one.
    only: Option<HashSet<String>>,
    ignores_case: bool,
}

impl Switches {
    fn of<'a>(client: Client, documents: impl Iterator<Item = &'a Value>) -> Self {
        let mut switches = Self { ignores_case: client == Client::Gemini, ..Self::default() };
        for all in documents {
            let lists = [
                &all["disabledMcpServers"],
                &all["disabledMcpjsonServers"],
                &all["mcp"]["excluded"],
                &all["excludeMCPServers"],
            ];
            // Gemini CLI's enablement file holds nothing else.
            let is_switch = |value: &Value| {
                *value == serde_json::json!({"enabled": false}) && client == Client::Gemini
            };
            let switched = all
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| is_switch(value))
                .map(|(name, _)| name.as_str());
            let off: Vec<_> = lists
                .into_iter()
                .flat_map(texts)
                .chain(switched)
                .map(|name| switches.key(name))
                .collect();
            switches.off.extend(off);
            let allowed: HashSet<_> = [&all["mcp"]["allowed"], &all["allowMCPServers"]]
                .into_iter()
                .flat_map(texts)
                .map(|name| switches.key(name))
                .collect();
            if !allowed.is_empty() {
                switches.only = Some(allowed);
            }
        }
        switches
    }

    fn key(&self, name: &str) -> String {
        if self.ignores_case { name.trim().to_lowercase() } else { name.into() }
    }

    fn is_off(&self, name: &str) -> bool {
        let key = self.key(name);
        self.off.contains(&key) || self.only.as_ref().is_some_and(|only| !only.contains(&key))
    }
}
