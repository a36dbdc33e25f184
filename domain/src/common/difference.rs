//! What changed between two `mcp` sections.

use serde_json::Value;

/// One value that was added, removed or replaced. A list changes as a whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub path: Vec<String>,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

pub(crate) fn at<'a>(value: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| value.get(key))
}

impl Difference {
    pub fn dotted_path(&self) -> String {
        format!("mcp.{}", self.path.join("."))
    }

    /// The same change, with its values taken from the masked sections.
    pub(crate) fn shown_from(self, old: &Value, new: &Value) -> Self {
        let shown = |real: Option<Value>, masked| real.and(at(masked, &self.path).cloned());
        Self { old: shown(self.old, old), new: shown(self.new, new), path: self.path }
    }
}

/// An absent section, or an absent `servers`, counts as an empty one.
pub fn differences(old: &Value, new: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare_fields(old, new, &[], &mut found);
    found
}

fn compare_fields(old: &Value, new: &Value, path: &[String], found: &mut Vec<Difference>) {
    let keys = |value: &Value| -> Vec<String> {
        value.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect()
    };
    let added = keys(new).into_iter().filter(|key| old.get(key).is_none());
    for key in keys(old).into_iter().chain(added) {
        let before = old.get(&key);
        let after = new.get(&key);
        let path = [path, std::slice::from_ref(&key)].concat();
        let holds_fields =
            |side: Option<&Value>| side.map_or(path == ["servers"], Value::is_object);
        if holds_fields(before) && holds_fields(after) {
            compare_fields(&old[&key], &new[&key], &path, found);
        } else if before != after {
            found.push(Difference { path, old: before.cloned(), new: after.cloned() });
        }
    }
}
