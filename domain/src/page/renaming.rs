//! Gives a server another name, and knows that in a section that was edited as text.

use std::collections::BTreeSet;

use serde_json::Value;

use super::merge;
use crate::{
    Problem, ProblemKind,
    openclaw::config::Variables,
    registry::{Edit, Registry, RegistryError, mask},
};

/// The old and the new name of each server that was renamed. One that was also changed counts only
/// if nothing else went or came, and it still starts or reaches the same thing.
pub fn renames(old: &Value, new: &Value) -> Vec<(String, String)> {
    let only_in = |one: &Value, other: &Value| -> Vec<(String, Value)> {
        let entries = one["servers"].as_object().into_iter().flatten();
        let own = entries.filter(|(name, _)| other["servers"].get(name).is_none());
        own.map(|(name, entry)| (name.clone(), entry.clone())).collect()
    };
    let gone = only_in(old, new);
    let come = only_in(new, old);
    if let ([(from, before)], [(to, after)]) = (&*gone, &*come)
        && ["command", "args", "url"].iter().all(|key| before.get(key) == after.get(key))
    {
        return vec![(from.clone(), to.clone())];
    }
    let sole = |list: &[(String, Value)], wanted: &Value| {
        let mut equal = list.iter().filter(|(_, entry)| entry == wanted);
        equal.next().filter(|_| equal.next().is_none()).map(|(name, _)| name.clone())
    };
    gone.iter().filter_map(|(_, entry)| sole(&gone, entry).zip(sole(&come, entry))).collect()
}

/// Where an entry may send its secrets: its URL, and any URL or host that its program is given.
fn hosts(entry: &Value, variables: &Variables) -> BTreeSet<String> {
    let arguments =
        Vec::from_iter(entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str));
    let flags = arguments.iter().enumerate().map(|(at, word)| match word.split_once('=') {
        Some(pair) if !pair.0.contains('/') => pair,
        _ => (at.checked_sub(1).map_or("", |before| arguments[before]), *word),
    });
    let env = entry["env"].as_object().into_iter().flatten();
    let named = env.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    let host_in = |(name, text): (&str, &str)| {
        let name = name.to_lowercase();
        let text = variables.expand(text).text.to_lowercase();
        // PGHOST is a host, and GHOST_API_KEY is none.
        let is_for_a_host = ["host", "hostname", "domain", "endpoint", "url"]
            .iter()
            .any(|word| name.ends_with(word));
        let (before, rest) = text.split_once("://").or(is_for_a_host.then_some(("", &text)))?;
        let scheme = before.rsplit(|each: char| !each.is_ascii_alphanumeric()).next()?;
        let host = rest.split(['/', '\\', '?', '#', ' ']).next()?.rsplit('@').next()?;
        Some(format!("{scheme}://{host}"))
    };
    flags
        .chain(named)
        .chain(entry["url"].as_str().map(|url| ("url", url)))
        .filter_map(host_in)
        .collect()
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

    /// Saves an entry that was edited with its secrets masked. They stay only if their host does.
    pub fn set_masked(&mut self, name: &str, entry: &Value) -> Result<Vec<String>, Problem> {
        if let Some((_, saved)) = self.get(name).filter(|_| mask::has_mask(entry))
            && !hosts(&mask::restore(entry, saved)?, &self.variables)
                .is_subset(&hosts(saved, &self.variables))
        {
            let cause = "its address has changed, and a saved secret is not sent to a new one";
            let remedy = "Type each *** value again, or remove it. Nothing was saved.";
            return Err(Problem::new(cause, remedy).of_kind(ProblemKind::InvalidDefinition));
        }
        self.edit(name, &Edit::Set(entry.clone()))
    }

    /// Takes back the change from `before` to `after`, and keeps what has been changed since.
    pub fn undo(&mut self, before: &Value, after: &Value) -> Result<(), Problem> {
        // A section or a list that was emptied may have been dropped from the file.
        let [base, mine, theirs] = [after, before, &self.section].map(|section| {
            let mut section = section.as_object().cloned().unwrap_or_default();
            section.entry("servers").or_insert(serde_json::json!({}));
            Value::from(section)
        });
        let joined = merge(&base, &mine, &theirs);
        if let Some(conflict) = joined.conflicts.first() {
            let cause = format!("mcp.{} has been changed since", conflict.path.join("."));
            let remedy = "Nothing was undone. Take back or rename that first.";
            return Err(Problem::new(cause, remedy).of_kind(ProblemKind::Outdated));
        }
        self.section = joined.merged;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn registry(servers: Value) -> Registry {
        Registry {
            location: "here".into(),
            section: json!({"servers": servers}),
            variables: Variables::default(),
        }
    }

    #[test]
    fn a_masked_secret_goes_only_where_it_went_before() {
        let web = |url: &str, key: &str| json!({"url": url, "headers": {"X-Api-Key": key}});
        let proxy = |url: &str, key: &str| json!({"command": "x", "args": [format!("--to={url}"), "--token", key]});
        for entry in [web, proxy] {
            for (url, key, is_saved) in [
                ("https://a.test/other", "***", true),
                ("https://b.test/mcp", "***", false),
                ("http://a.test/mcp", "***", false),
                ("https://a.test:8443/mcp", "***", false),
                ("https://a.test@b.test/mcp", "***", false),
                ("https://b.test/mcp", "typed", true),
            ] {
                let mut registry = registry(json!({"s": entry("https://a.test/mcp", "hush")}));
                assert_eq!(registry.set_masked("s", &entry(url, key)).is_ok(), is_saved, "{url}");
            }
        }
    }

    #[test]
    fn a_host_without_a_scheme_counts_too() {
        let in_env = |host: &str, key: &str| json!({"command": "x", "env": {"GIT_HOST": host, "GIT_TOKEN": key}});
        let in_args = |host: &str, key: &str| json!({"command": "x", "args": ["--host", host, "--token", key]});
        for entry in [in_env, in_args] {
            let mut registry = registry(json!({"s": entry("a.test", "hush")}));
            let saves = ["b.test", "a.test"]
                .map(|host| registry.set_masked("s", &entry(host, "***")).is_ok());
            assert_eq!(saves, [false, true]);
        }
    }

    #[test]
    fn a_new_key_is_no_new_host_whatever_its_name_holds() {
        let entry = |ghost: &str, other: &str| json!({"command": "x", "env": {"GHOST_API_KEY": ghost, "OTHER_TOKEN": other}});
        assert!(
            registry(json!({"s": entry("old", "hush")}))
                .set_masked("s", &entry("new", "***"))
                .is_ok()
        );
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

    #[test]
    fn an_undo_does_not_overwrite_a_server_that_took_the_name() {
        let before = registry(json!({"a": {"url": "u"}}));
        let mut now = registry(json!({"a": {"command": "c"}}));
        assert!(
            now.undo(&before.section, &Value::Null).unwrap_err().cause().contains("mcp.servers.a")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_rename_is_recognised_and_its_undo_keeps_a_later_change(from in "[abc]", to in "[d-z]{1,5}") {
            let before = registry(json!({"a": {"url": "1"}, "b": {"url": "2"}, "c": 3}));
            let mut now = before.clone();
            now.rename(&from, &to).unwrap();
            prop_assert_eq!(renames(&before.section, &now.section), [(from, to)]);
            let after = now.section.clone();
            now.section["servers"]["0"] = json!({});
            now.undo(&before.section, &after).unwrap();
            prop_assert_eq!(Vec::from_iter(now.entries().map(|(name, _)| name)), ["a", "b", "c", "0"]);
        }
    }
}
