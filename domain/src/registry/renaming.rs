//! Gives a server another name, and recognises that in a section that was edited as text.

use serde_json::{Map, Value};

use super::{
    Registry, RegistryError,
    fields::{self, Kind},
};
use crate::Problem;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renamed {
    pub from: String,
    pub to: String,
}

/// The entries whose names `other` lacks.
fn only_in<'a>(
    entries: &'a Map<String, Value>,
    other: &Map<String, Value>,
) -> Vec<(&'a String, &'a Value)> {
    entries.iter().filter(|(name, _)| !other.contains_key(*name)).collect()
}

/// The name of the entry that equals `wanted`, if just one does.
fn sole_name(entries: &[(&String, &Value)], wanted: &Value) -> Option<String> {
    let mut equal = entries.iter().filter(|(_, entry)| *entry == wanted);
    match (equal.next(), equal.next()) {
        (Some((name, _)), None) => Some((*name).clone()),
        _ => None,
    }
}

/// The servers that were renamed between two sections.
pub fn renames(old: &Value, new: &Value) -> Vec<Renamed> {
    match (old["servers"].as_object(), new["servers"].as_object()) {
        (Some(old), Some(new)) => renamed_entries(old, new),
        _ => Vec::new(),
    }
}

/// An entry that was also changed counts only if nothing else went or came, and it still
/// starts or reaches the same thing.
pub fn renamed_entries(old: &Map<String, Value>, new: &Map<String, Value>) -> Vec<Renamed> {
    let gone = only_in(old, new);
    let come = only_in(new, old);
    if let ([(from, before)], [(to, after)]) = (&*gone, &*come)
        && ["command", "args", "url"].iter().all(|key| before.get(key) == after.get(key))
    {
        return vec![Renamed { from: (*from).clone(), to: (*to).clone() }];
    }
    let mut renames = Vec::new();
    for (_, entry) in &gone {
        if let (Some(from), Some(to)) = (sole_name(&gone, entry), sole_name(&come, entry)) {
            renames.push(Renamed { from, to });
        }
    }
    renames
}

impl Renamed {
    /// With other variables, headers or credentials, the same program may be another account.
    pub fn keeps_account(&self, before: &Registry, after: &Registry) -> bool {
        let (Some(old), Some(new)) = (before.entry(&self.from), after.entry(&self.to)) else {
            return false;
        };
        let says_nothing_of_it = |key: &str| {
            key == "toolFilter"
                || fields::find(key).is_some_and(|field| matches!(field.kind, Kind::Milliseconds))
                || ["enabled", "supportsParallelToolCalls"].contains(&key)
        };
        let mut keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
        keys.all(|key| says_nothing_of_it(key) || old[key] == new[key])
    }
}

impl Registry {
    /// The entry keeps its place, which decides the prefix of its tools.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<(), Problem> {
        let from = self.find(from)?.0.to_owned();
        let to = Self::new_name(to)?;
        if from != to && self.section["servers"].get(&to).is_some() {
            return Err(RegistryError::NameTaken { name: to }.into());
        }
        let renamed = self
            .entries()
            .map(|(name, entry)| (if name == from { &*to } else { name }, entry.clone()));
        self.section["servers"] = renamed.collect();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_new_timeout_is_the_same_account_and_a_new_variable_is_not() {
        let with = |name: &str, entry| Registry {
            section: json!({"servers": {name: entry}}),
            ..Registry::default()
        };
        let before = with("a", json!({"command": "c"}));
        let renamed = Renamed { from: "a".into(), to: "b".into() };
        for (entry, is_same) in [
            (json!({"command": "c", "requestTimeoutMs": 5}), true),
            (json!({"command": "c", "env": {"USER_ID": "2"}}), false),
        ] {
            assert_eq!(renamed.keeps_account(&before, &with("b", entry)), is_same);
        }
    }

    #[test]
    fn another_package_of_the_same_runner_is_no_rename() {
        let [old, new] = ["notes", "shell"]
            .map(|name| json!({"servers": {name: {"command": "npx", "args": [name]}}}));
        assert_eq!(renames(&old, &new), []);
    }

    #[test]
    fn twins_are_not_guessed_at() {
        let [old, new] = [["a", "b"], ["c", "d"]]
            .map(|[x, y]| json!({"servers": {x: {"url": "u"}, y: {"url": "u"}}}));
        assert_eq!(renames(&old, &new), []);
    }
}
