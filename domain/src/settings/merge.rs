//! Joins an edit of the section with what others have saved since its text was loaded.

use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merge {
    /// Where both have changed the same value, it has the edit's.
    pub section: Value,
    pub has_conflict: bool,
}

/// A list counts as one value, since its order has meaning.
fn join(
    base: Option<&Value>,
    mine: Option<&Value>,
    theirs: Option<&Value>,
    has_conflict: &mut bool,
) -> Option<Value> {
    match (mine, theirs) {
        _ if mine == base => theirs.cloned(),
        _ if theirs == base || theirs == mine => mine.cloned(),
        (Some(Value::Object(mine)), Some(Value::Object(theirs)))
            if base.is_some_and(Value::is_object) =>
        {
            let keys = mine.keys().chain(theirs.keys().filter(|key| !mine.contains_key(*key)));
            let each = keys.filter_map(|key| {
                Some((key, join(base?.get(key), mine.get(key), theirs.get(key), has_conflict)?))
            });
            Some(each.collect())
        }
        _ => {
            *has_conflict = true;
            mine.cloned()
        }
    }
}

pub fn merge(base: &Value, mine: &Value, theirs: &Value) -> Merge {
    let mut has_conflict = false;
    let section = join(Some(base), Some(mine), Some(theirs), &mut has_conflict).unwrap_or_default();
    Merge { section, has_conflict }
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
            prop_assert_eq!(merge(&section(base), &section(mine), &section(theirs)), Merge { section: section(expected), has_conflict });
        }
    }
}
