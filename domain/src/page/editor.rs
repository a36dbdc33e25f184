//! The whole `mcp` section, out to an editor with its secrets masked, and back.

use serde_json::{Value, json};

use crate::{
    Problem,
    common::difference::{Difference, differences},
    registry::{Edit, Registry, Renamed, mask, renames, schema},
};

pub fn masked_section(section: &Value) -> Value {
    let Some(fields) = section.as_object() else { return json!({"servers": {}}) };
    let each = fields.iter().map(|(key, value)| match value.as_object() {
        Some(servers) if key == "servers" => {
            (key, servers.iter().map(|(name, entry)| (name, mask::masked(entry))).collect())
        }
        _ => (key, mask::masked(value)),
    });
    each.collect()
}

/// Names one state of the section. The salt keeps it from confirming a guess at a secret.
pub fn revision(section: &Value, salt: &str) -> String {
    crate::common::stored::digest(&format!("{salt}{section}"))
}

impl Registry {
    /// Makes the section what `edited` says, by the rules of `set`, and gives the warnings.
    /// An entry that is as it was shown is left alone, faults and all.
    pub fn replace_section(&mut self, edited: &Value) -> Result<Vec<String>, Problem> {
        let saved = self.section.clone();
        let shown = masked_section(&self.section);
        let faults = |section: &Value| schema::section_faults(&json!({"mcp": section}));
        let known = faults(&shown);
        let mut added = faults(edited);
        added.retain(|fault| !known.contains(fault) || fault.path == "mcp.servers");
        let mut warnings = self.excuse_newer_keys(&mut added);
        let added = Vec::from_iter(added.iter().map(ToString::to_string));
        let Some(fields) = edited.as_object().filter(|_| added.is_empty()) else {
            let cause = if added.is_empty() {
                "the text is not an object".into()
            } else {
                added.join("; ")
            };
            return Err(Problem::new(cause, "OpenClaw would refuse the whole file. Correct that."));
        };
        // A renamed entry takes its secrets along.
        for Renamed { from, to } in renames(&shown, edited) {
            self.rename(&from, &to)?;
        }
        let shown = masked_section(&self.section);
        let mut section = json!({});
        for (key, value) in fields {
            section[key] = match key.as_str() {
                "servers" => {
                    let still_named = self.entries().filter(|(name, _)| value.get(name).is_some());
                    still_named.map(|(name, entry)| (name, entry.clone())).collect()
                }
                _ => mask::restore(value, &saved[key]).map_err(|problem| problem.context(key))?,
            };
        }
        self.section = section;
        for (name, entry) in edited["servers"].as_object().into_iter().flatten() {
            if shown["servers"].get(name) != Some(entry) {
                let noted = self.edit(name, &Edit::Set(entry.clone()));
                let noted = noted.map_err(|problem| problem.context(format!("{name:?}")))?;
                warnings.extend(noted.iter().map(|warning| format!("{name:?}: {warning}")));
            }
        }
        let typed = edited["servers"].as_object().into_iter().flat_map(|servers| servers.keys());
        let was_saved = |name: &&str| shown["servers"].get(name).is_some();
        let kept = self.entries().map(|(name, _)| name).filter(was_saved);
        if !typed.map(String::as_str).filter(was_saved).eq(kept) {
            warnings.push(
                "The order of the servers stays as it was. Change it in the file itself.".into(),
            );
        }
        if differences(&saved, &self.section).is_empty() {
            self.section = saved;
        }
        Ok(warnings)
    }

    /// What changed since `earlier`, with secrets masked. A changed secret counts.
    pub fn changes_since(&self, earlier: &Value) -> Vec<Difference> {
        let old = masked_section(earlier);
        let new = masked_section(&self.section);
        let changes = differences(earlier, &self.section).into_iter();
        changes.map(|change| change.shown_from(&old, &new)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn registry(section: Value) -> Registry {
        Registry {
            written_by: None,
            location: "here".into(),
            section,
            variables: Default::default(),
        }
    }

    fn with_secret(secret: &str) -> Registry {
        let entry =
            json!({"command": "x", "args": ["--token", secret], "env": {"API_KEY": secret}});
        registry(json!({"servers": {"a": entry, "old": {"type": "http", "url": "http://h/"}}}))
    }

    #[test]
    fn an_unknown_key_of_the_section_is_taken_only_from_a_newer_openclaw() {
        let edited = json!({"servers": {}, "future": 1});
        let mut registry = registry(json!({"servers": {}}));
        assert!(registry.replace_section(&edited).is_err());
        registry.written_by = crate::openclaw::Release::parse("2099.1.1");
        assert!(registry.replace_section(&edited).unwrap()[0].contains("does not know"));
        assert_eq!(registry.section, edited);
    }

    #[test]
    fn a_new_order_is_not_dropped_in_silence() {
        let entry = json!({"command": "x"});
        let mut registry = registry(json!({"servers": {"a": entry, "b": entry}}));
        let warnings = registry.replace_section(&json!({"servers": {"b": entry, "a": entry}}));
        assert!(warnings.unwrap()[0].contains("order"));
        let added = json!({"servers": {"a": entry, "b": entry, "c": entry}});
        assert_eq!(registry.replace_section(&added), Ok(vec![]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_edit_beside_a_mask_keeps_the_secret_and_never_shows_it(secret in "hush[a-z0-9]{8}", cwd in "/[a-z]{1,9}") {
            let (before, mut after) = (with_secret(&secret), with_secret(&secret));
            let mut edited = masked_section(&before.section);
            prop_assert!(!edited.to_string().contains(&secret));
            edited["servers"]["a"]["cwd"] = json!(cwd);
            after.replace_section(&edited).unwrap();
            let mut expected = before.section.clone();
            expected["servers"]["a"]["cwd"] = json!(cwd);
            prop_assert_eq!(after.section, expected);
        }
    }

    #[test]
    fn a_changed_secret_is_a_change_that_shows_neither_value() {
        let changes = with_secret("second-one").changes_since(&with_secret("first-one").section);
        let paths: Vec<_> = changes.iter().map(Difference::dotted_path).collect();
        assert_eq!(paths, ["mcp.servers.a.args", "mcp.servers.a.env.API_KEY"]);
        assert!(!format!("{changes:?}").contains("-one"));
    }

    #[test]
    fn what_openclaw_would_refuse_and_a_moved_mask_are_refused() {
        let moved = json!({"servers": {"b": {"command": "x", "env": {"API_KEY": "***"}}}});
        for (edited, words) in [
            (moved, "holds a mask"),
            (json!({"server": {}}), "mcp.server"),
            (json!({"servers": []}), "mcp.servers"),
            (json!({"servers": {"b": {"command": "x", "args": "y"}}}), "args"),
            (json!([]), "object"),
        ] {
            let problem = with_secret("first-one").replace_section(&edited).unwrap_err();
            assert!(problem.cause().contains(words), "{problem}");
        }
    }

    #[test]
    fn a_renamed_entry_keeps_its_secrets() {
        let mut registry = with_secret("first-one");
        let text = masked_section(&registry.section).to_string().replace(r#""a":"#, r#""b":"#);
        registry.replace_section(&text.parse().unwrap()).unwrap();
        assert_eq!(
            registry.section["servers"]["b"],
            with_secret("first-one").section["servers"]["a"]
        );
    }

    #[test]
    fn saving_the_empty_editor_adds_nothing_to_the_file() {
        let mut empty = registry(Value::Null);
        empty.replace_section(&masked_section(&Value::Null)).unwrap();
        assert_eq!(empty.section, Value::Null);
    }
}
