//! Joins an edit with what others have saved since its form was loaded.

use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merge {
    /// Where both have changed the same value, it has the edit's.
    pub merged: Value,
    pub conflicts: Vec<Conflict>,
}

/// A value that both sides have changed, each in its own way. A side that removed it has none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    pub path: Vec<String>,
    pub mine: Option<Value>,
    pub theirs: Option<Value>,
}

impl Conflict {
    /// Names the conflicts that a user was shown, so that a decision holds for no others.
    pub fn digest(all: &[Self]) -> String {
        let sides = all.iter().map(|conflict| serde_json::json!([conflict.path, conflict.theirs]));
        crate::common::stored::digest(&sides.collect::<Value>().to_string())
    }
}

/// A list counts as one value, since its order has meaning.
fn join(
    [base, mine, theirs]: [Option<&Value>; 3],
    path: &[String],
    conflicts: &mut Vec<Conflict>,
) -> Option<Value> {
    match (mine, theirs) {
        _ if mine == base => theirs.cloned(),
        _ if theirs == base || theirs == mine => mine.cloned(),
        // Two new servers of one name must not be mixed into a third.
        (Some(Value::Object(mine)), Some(Value::Object(theirs)))
            if base.is_some_and(Value::is_object)
                || !matches!(path, [list, _] if list == "servers") =>
        {
            let keys = mine.keys().chain(theirs.keys().filter(|key| !mine.contains_key(*key)));
            let each = keys.filter_map(|key| {
                let sides = [base.and_then(|base| base.get(key)), mine.get(key), theirs.get(key)];
                Some((key, join(sides, &[path, std::slice::from_ref(key)].concat(), conflicts)?))
            });
            Some(each.collect())
        }
        _ => {
            conflicts.push(Conflict {
                path: path.into(),
                mine: mine.cloned(),
                theirs: theirs.cloned(),
            });
            mine.cloned()
        }
    }
}

/// Joins two sections, or two entries.
pub fn merge(base: &Value, mine: &Value, theirs: &Value) -> Merge {
    let mut conflicts = Vec::new();
    let merged = join([base, mine, theirs].map(Some), &[], &mut conflicts).unwrap_or_default();
    Merge { merged, conflicts }
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*};
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_side_keeps_its_changes_and_only_two_changes_to_one_value_conflict(values in [[option::of(0..2u8), option::of(0..2u8)], [option::of(0..2u8), option::of(0..2u8)], [option::of(0..2u8), option::of(0..2u8)]]) {
            let section = |[a, b]: [Option<u8>; 2]| {
                let mut entry = json!({"a": a, "b": b});
                crate::drop_nulls(&mut entry);
                json!({"servers": {"s": entry}})
            };
            let [base, mine, theirs] = values;
            let expected = [0, 1].map(|at| if mine[at] == base[at] { theirs[at] } else { mine[at] });
            let has_conflict = (0..2).any(|at| mine[at] != base[at] && theirs[at] != base[at] && mine[at] != theirs[at]);
            let Merge { merged, conflicts } = merge(&section(base), &section(mine), &section(theirs));
            prop_assert_eq!((merged, !conflicts.is_empty()), (section(expected), has_conflict));
        }
    }
}
