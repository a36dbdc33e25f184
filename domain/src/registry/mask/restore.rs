//! Puts real values back into an entry that was shown masked.

use serde_json::Value;

use super::{OPENCLAW_MASK, masked};
use crate::{Problem, common::masking::MASK, registry::RegistryError};

/// A mask is never saved: one that matches no saved value is an error.
pub fn restore(given: &Value, saved: &Value) -> Result<Value, Problem> {
    walk(given, saved, &masked(saved), "")
}

fn holds_mask(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(MASK) || text.contains(OPENCLAW_MASK))
}

/// Whether a mask is anywhere in it.
pub fn has_mask(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(has_mask),
        Value::Array(items) => items.iter().any(has_mask),
        other => holds_mask(other),
    }
}

fn walk(given: &Value, saved: &Value, shown: &Value, path: &str) -> Result<Value, Problem> {
    match given {
        Value::Object(fields) => {
            let each = fields.iter().map(|(key, value)| {
                Ok((
                    key.clone(),
                    walk(
                        value,
                        &saved[key],
                        &shown[key],
                        format!("{path}.{key}").trim_start_matches('.'),
                    )?,
                ))
            });
            each.collect()
        }
        Value::Array(items) => {
            let mut unused: Vec<_> = (0..shown.as_array().map_or(0, Vec::len)).collect();
            let each = items.iter().enumerate().map(|(index, item)| {
                // A bare mask could be any secret, so the flag before it must match too.
                let is_bare = item == MASK || item == OPENCLAW_MASK;
                let same_flag = |at: usize| {
                    index.checked_sub(1).map(|i| &items[i]) == at.checked_sub(1).map(|i| &shown[i])
                };
                let matches = |at: &usize| {
                    (shown[*at] == *item || item == OPENCLAW_MASK) && (!is_bare || same_flag(*at))
                };
                let mut position = unused.iter().position(matches);
                // Of several secrets that look alike, only an unchanged start of the list tells which is meant.
                if holds_mask(item)
                    && let Some(first) = position.map(|position| unused[position])
                {
                    let is_in_place = first == index && (0..index).all(|at| items[at] == shown[at]);
                    if !is_in_place
                        && unused.iter().any(|at| matches(at) && saved[*at] != saved[first])
                    {
                        position = None;
                    }
                }
                let found = position.map(|position| unused.remove(position));
                let at = found.or((!holds_mask(item)).then_some(index));
                let [saved, shown] =
                    [saved, shown].map(|list| at.map_or(&Value::Null, |at| &list[at]));
                walk(item, saved, shown, &format!("{path}[{index}]"))
            });
            each.collect()
        }
        _ if !holds_mask(given) => Ok(given.clone()),
        _ if given == shown || (given == OPENCLAW_MASK && !saved.is_null()) => Ok(saved.clone()),
        _ => Err(RegistryError::UnmatchedMask { path: path.into() }.into()),
    }
}
