//! `${VAR}` references, and the layers that give them values.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use serde_json::Value;

use super::{Os, dotenv};
use crate::{Problem, ProblemKind};

/// Named values. A layer added later only fills in what earlier layers left unset.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variables {
    values: BTreeMap<String, String>,
    ignores_case: bool,
}

/// Text with its references replaced. A reference with no value stays as written.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Expanded {
    pub text: String,
    pub unset: Vec<String>,
}

impl Variables {
    /// Names have no case on Windows, where the usual ones are spelt `Path` and `SystemRoot`.
    pub fn of_process(os: Os, entries: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut variables = Self { ignores_case: os == Os::Windows, ..Self::default() };
        variables.fill(entries);
        variables
    }

    fn key<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.ignores_case { name.to_ascii_uppercase().into() } else { name.into() }
    }

    /// The value of `name`, unless it is unset or blank.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values
            .get(&*self.key(name))
            .map(String::as_str)
            .filter(|value| !value.trim().is_empty())
    }

    pub fn entries(&self) -> Vec<(String, String)> {
        self.values.clone().into_iter().collect()
    }

    pub fn add_trusted_dotenv(&mut self, text: &str) {
        self.fill(dotenv::parse(text));
    }

    /// The working folder may be a stranger's repository, so its `.env` cannot redirect anything.
    pub fn add_workspace_dotenv(&mut self, text: &str) {
        self.fill(dotenv::parse(text).into_iter().filter(|(name, _)| !redirects(name)));
    }

    /// Adds the config's `env` section: `env.vars`, then strings directly under `env`.
    pub fn add_config_section(&mut self, env: &Value) {
        let entries = [&env["vars"], env].into_iter().filter_map(Value::as_object).flatten();
        let strings = entries.filter_map(|(name, value)| Some((name.clone(), value.as_str()?)));
        // OpenClaw skips a value here that is itself a reference.
        let literal = strings.filter(|(_, value)| Self::default().expand(value).unset.is_empty());
        self.fill(literal.map(|(name, value)| (name, value.to_owned())));
    }

    fn fill(&mut self, layer: impl IntoIterator<Item = (String, String)>) {
        // Within one layer the last assignment wins.
        for (name, value) in layer.into_iter().collect::<BTreeMap<_, _>>() {
            if self.get(&name).is_none() {
                self.values.insert(self.key(&name).into_owned(), value);
            }
        }
    }

    pub fn expand(&self, text: &str) -> Expanded {
        let mut out = Expanded::default();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            let Some((name, after)) = split_reference(after) else {
                out.text.extend([before, "${"]);
                rest = after;
                continue;
            };
            match (before.strip_suffix('$'), self.get(name)) {
                (Some(before), _) => out.text.extend([before, "${", name, "}"]),
                (None, Some(value)) => out.text.extend([before, value]),
                (None, None) => {
                    out.text.extend([before, "${", name, "}"]);
                    out.unset.push(name.to_owned());
                }
            }
            rest = after;
        }
        out.text.push_str(rest);
        out
    }

    /// Expands every string in a value, and adds the names that have no value to `unset`.
    pub fn expand_all(&self, value: &Value, unset: &mut Vec<String>) -> Value {
        match value {
            Value::String(text) => {
                let expanded = self.expand(text);
                unset.extend(expanded.unset);
                expanded.text.into()
            }
            Value::Array(items) => items.iter().map(|item| self.expand_all(item, unset)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, item)| (key.clone(), self.expand_all(item, unset)))
                .collect(),
            other => other.clone(),
        }
    }

    /// The names that a value refers to.
    pub fn referenced_in(value: &Value) -> Vec<String> {
        let mut names = Vec::new();
        Self::default().expand_all(value, &mut names);
        names.sort();
        names.dedup();
        names
    }

    /// The text with each of its references taken out.
    pub fn without_references(text: &str) -> String {
        let mut kept = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            kept.push_str(before);
            match split_reference(after) {
                Some((_, after)) if !before.ends_with('$') => rest = after,
                _ => {
                    kept.push_str("${");
                    rest = after;
                }
            }
        }
        kept + rest
    }

    /// Expands text that is useless while a reference in it has no value.
    pub fn require(&self, text: &str) -> Result<String, Problem> {
        let expanded = self.expand(text);
        expanded.unset.first().map_or(Ok(expanded.text), |name| Err(unset(name)))
    }
}

/// Reads `NAME}` from the start of a text, and gives the name and the rest. It looks no further than a name can
/// reach, so that a long line with many `${` is read in linear time.
fn split_reference(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    let (name, rest) = text.split_at(end);
    if !is_name(name) {
        return None;
    }
    Some((name, rest.strip_prefix('}')?))
}

pub(crate) fn unset(name: &str) -> Problem {
    let remedy = "Set it in the environment, or in the .env file of OpenClaw's state folder.";
    Problem::new(format!("the variable {name} is not set"), remedy)
        .of_kind(ProblemKind::VariableUnset)
}

pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

fn redirects(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let prefixes = ["OPENCLAW_", "CLAWMCP_", "CLAWHUB_", "CLOUDSDK_", "AWS_ENDPOINT_URL"];
    let suffixes = ["_API_HOST", "_BASE_URL", "_ENDPOINT", "_HOMESERVER", "_PROXY"];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
        || suffixes.iter().any(|suffix| name.ends_with(suffix))
        || ["HOME", "USERPROFILE", "PATH"].contains(&name.as_str())
        || crate::openclaw::config::is_blocked_variable(&name)
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let values = entries.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { values: values.collect(), ignores_case: false }
    }
}

impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn references_expand_by_openclaws_rules() {
        let variables = Variables::from_iter([("A", "${B}"), ("B", "2"), ("EMPTY", "")]);
        let out = variables.expand("${A} $${B} ${b} ${B:-x} ${EMPTY} ${ ${B}${NO}");
        assert_eq!(out.text, "${B} ${B} ${b} ${B:-x} ${EMPTY} ${ 2${NO}");
        assert_eq!(out.unset, ["EMPTY", "NO"]);
    }

    #[test]
    fn the_first_layer_wins_and_the_workspace_cannot_redirect() {
        let mut variables = Variables::from_iter([("A", "process")]);
        variables.add_workspace_dotenv("A=cwd\nB=x\nB=cwd\nOPENCLAW_GATEWAY_URL=ws://elsewhere");
        variables.add_trusted_dotenv("B=state\nC=state");
        variables.add_config_section(&json!({"vars": {"C": "config", "D": "config"}, "E": "top"}));
        assert_eq!(
            variables.expand("${A} ${B} ${C} ${D} ${E}").text,
            "process cwd state config top"
        );
        assert_eq!(variables.get("OPENCLAW_GATEWAY_URL"), None);
    }

    #[test]
    fn names_have_no_case_on_windows_alone() {
        for (os, path, key) in [(Os::Windows, Some("real"), Some("k")), (Os::Mac, None, None)] {
            let mut variables = Variables::of_process(os, [("Path".into(), "real".into())]);
            variables.add_trusted_dotenv("path=other\nKey=k");
            assert_eq!([variables.get("PATH"), variables.get("KEY")], [path, key]);
            assert_eq!(variables.get("Path"), Some("real"));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn with_no_values_and_no_escape_text_is_unchanged(text in "[${}A_é]{0,16}") {
            prop_assume!(!text.contains("$${"));
            prop_assert_eq!(Variables::default().expand(&text).text, text);
        }
    }
}
