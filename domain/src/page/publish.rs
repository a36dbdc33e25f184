//! Whether a Gateway reads our file, and the patch for one that does not.

use serde_json::{Value, json};

use crate::{
    common::difference::{Difference, at},
    registry::mask::OPENCLAW_MASK,
};

/// A Gateway's answer to `config.get`. Its secrets are redacted and its variables expanded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GatewayConfig(pub Value);

/// How the path of a Gateway's file compares, on this machine, with ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathMatch {
    Same,
    AnotherFile,
    NotHere,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    /// A container may have our file under another path. It does if our change shows up there.
    IfItShowsTheChange,
    Separate,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Patch {
    /// A JSON merge patch of the whole config.
    pub merge: Value,
    /// The lists that it may shorten or remove.
    pub replace_paths: Vec<String>,
    pub changed_paths: Vec<String>,
}

/// Whether `theirs` can be what OpenClaw makes of `ours`.
fn may_be(theirs: &Value, ours: &Value) -> bool {
    match (theirs, ours) {
        (Value::String(text), _) if text.contains(OPENCLAW_MASK) => !ours.is_null(),
        (Value::String(_), Value::String(text)) if text.contains("${") => true,
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, value)| may_be(&theirs[key], value))
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| may_be(a, b))
        }
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        _ => theirs == ours,
    }
}

fn lists_under(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Array(_) => vec![path.to_owned()],
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, item)| lists_under(item, &format!("{path}.{key}")))
            .collect(),
        _ => Vec::new(),
    }
}

impl GatewayConfig {
    fn document(&self) -> &Value {
        let forms = ["sourceConfig", "resolved", "config"].map(|form| &self.0[form]);
        forms.into_iter().find(|form| form.is_object()).unwrap_or(&Value::Null)
    }

    pub fn path(&self) -> &str {
        self.0["path"].as_str().unwrap_or_default()
    }

    pub fn hash(&self) -> Option<&str> {
        self.0["hash"].as_str()
    }

    pub fn is_valid(&self) -> bool {
        self.0["valid"] != false
    }

    /// Whether the running Gateway uses what its file says. Older ones do not tell.
    pub fn is_applied(&self) -> Option<bool> {
        Some(self.0["appliedConfigHash"].as_str()? == self.0["configRevisionHash"].as_str()?)
    }

    /// Two machines often use one path, so the `gateway` sections must agree too.
    pub fn sharing(&self, path: PathMatch, our_gateway: &Value) -> Sharing {
        let theirs = &self.document()["gateway"];
        let agrees = !self.is_valid()
            || ["mode", "port"].iter().all(|key| may_be(&theirs[key], &our_gateway[key]));
        match path {
            PathMatch::Same if agrees => Sharing::Shared,
            PathMatch::NotHere if agrees => Sharing::IfItShowsTheChange,
            _ => Sharing::Separate,
        }
    }

    pub fn shows(&self, changes: &[Difference]) -> bool {
        changes.iter().all(|change| {
            let theirs = at(&self.document()["mcp"], &change.path).unwrap_or(&Value::Null);
            may_be(theirs, change.new.as_ref().unwrap_or(&Value::Null))
        })
    }

    /// Whether it shows the new value and cannot be showing the old one, as a redacted secret could.
    pub fn proves(&self, change: &Difference) -> bool {
        let undone = Difference { new: change.old.clone(), ..change.clone() };
        self.shows(std::slice::from_ref(change)) && !self.shows(&[undone])
    }

    /// `section` is ours, after `changes`. A server that the Gateway lacks is sent whole.
    pub fn patch_for(&self, changes: &[Difference], section: &Value) -> Option<Patch> {
        let theirs = &self.document()["mcp"];
        let mut merge = json!({});
        let mut replace_paths = Vec::new();
        let mut changed_paths = Vec::new();
        for change in changes {
            let entry = change.path.get(..2).filter(|entry| entry[0] == "servers");
            let path = entry.filter(|entry| at(theirs, entry).is_none()).unwrap_or(&change.path);
            let old = at(theirs, path);
            let new = at(section, path);
            let dotted = format!("mcp.{}", path.join("."));
            if (old.is_none() && new.is_none()) || changed_paths.contains(&dotted) {
                continue;
            }
            let old = old.unwrap_or(&Value::Null);
            *path.iter().fold(&mut merge, |merge, key| &mut merge[key]) =
                replacing(old, new.unwrap_or(&Value::Null));
            replace_paths.extend(lists_under(old, &dotted));
            changed_paths.push(dotted);
        }
        let patch = Patch { merge: json!({"mcp": merge}), replace_paths, changed_paths };
        (!patch.changed_paths.is_empty()).then_some(patch)
    }
}

/// Objects merge, so one that is to replace another must remove the keys that it lacks.
fn replacing(old: &Value, new: &Value) -> Value {
    let mut patch = new.clone();
    for (key, value) in old.as_object().filter(|_| new.is_object()).into_iter().flatten() {
        patch[key] = replacing(value, &new[key]);
    }
    patch
}

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_map, prelude::*};

    use super::*;
    use crate::common::difference::differences;

    fn gateway_with(section: &Value) -> GatewayConfig {
        GatewayConfig(json!({"sourceConfig": {"gateway": {"mode": "local"}, "mcp": section}}))
    }

    /// RFC 7386.
    fn apply(target: &mut Value, patch: &Value) {
        let Some(fields) = patch.as_object() else { return *target = patch.clone() };
        if !target.is_object() {
            *target = json!({});
        }
        for (key, value) in fields {
            match value {
                Value::Null => drop(target.as_object_mut().unwrap().shift_remove(key)),
                _ => apply(&mut target[key], value),
            }
        }
    }

    fn section() -> impl Strategy<Value = Value> {
        let field = prop_oneof![
            (0..3).prop_map(Value::from),
            proptest::collection::vec("[xy]", 0..3).prop_map(Value::from),
            btree_map("[kl]", 0..2, 0..3).prop_map(|map| json!(map)),
        ];
        btree_map("[abc]", btree_map("[pqr]", field, 1..3), 0..4)
            .prop_map(|servers| json!({"servers": servers}))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_patch_makes_the_change_and_spares_the_gateways_own_servers(old in section(), new in section()) {
            let (mut theirs, mut expected) = (old.clone(), new.clone());
            theirs["servers"]["own"] = json!({"args": ["z"]});
            expected["servers"]["own"] = json!({"args": ["z"]});
            let changes = differences(&old, &new);
            if let Some(patch) = gateway_with(&theirs).patch_for(&changes, &new) {
                prop_assert!(!patch.replace_paths.iter().any(|path| path.contains("own")));
                apply(&mut theirs, &patch.merge["mcp"]);
            }
            prop_assert!(gateway_with(&theirs).shows(&changes));
            prop_assert_eq!(theirs, expected);
        }
    }

    #[test]
    fn a_shortened_list_is_named_and_a_server_that_is_missing_there_goes_whole() {
        let old =
            json!({"servers": {"a": {"args": ["1", "2"], "cwd": "/"}, "b": {"command": "x"}}});
        let new = json!({"servers": {"a": {"args": ["1"], "cwd": "/"}, "b": {"command": "x", "cwd": "/"}}});
        let theirs = gateway_with(&json!({"servers": {"a": old["servers"]["a"]}}));
        let patch = theirs.patch_for(&differences(&old, &new), &new).unwrap();
        let servers = json!({"a": {"args": ["1"]}, "b": {"command": "x", "cwd": "/"}});
        assert_eq!(patch.merge, json!({"mcp": {"servers": servers}}));
        assert_eq!(patch.replace_paths, ["mcp.servers.a.args"]);
    }

    #[test]
    fn the_same_path_on_another_machine_is_not_the_same_file() {
        let sharing = |path, mode| gateway_with(&json!({})).sharing(path, &json!({"mode": mode}));
        assert_eq!(sharing(PathMatch::Same, "local"), Sharing::Shared);
        assert_eq!(sharing(PathMatch::Same, "remote"), Sharing::Separate);
        assert_eq!(sharing(PathMatch::AnotherFile, "local"), Sharing::Separate);
        assert_eq!(sharing(PathMatch::NotHere, "local"), Sharing::IfItShowsTheChange);
    }
}
