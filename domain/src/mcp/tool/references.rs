//! `$ref` and `allOf` in a tool's input schema, which generators write for any named type.

use serde_json::{Map, Value};

/// A schema may refer to itself, or fan out without end.
const MAX_STEPS: usize = 64;

/// `node` with what it refers to merged in, and the same for its alternatives. Its own keys win.
fn flattened(root: &Value, node: &Value, steps: &mut usize) -> Value {
    let Some(own) = node.as_object().filter(|_| *steps < MAX_STEPS) else { return node.clone() };
    *steps += 1;
    let pointer = node["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    let decoded =
        pointer.map(|pointer| percent_encoding::percent_decode_str(pointer).decode_utf8_lossy());
    let target = decoded.and_then(|pointer| root.pointer(&pointer));
    let mut merged = Map::new();
    for (key, value) in own
        .iter()
        .filter(|(key, _)| !["$ref", "allOf", "$defs", "definitions"].contains(&key.as_str()))
    {
        let value = match value.as_array().filter(|_| key == "anyOf" || key == "oneOf") {
            Some(alternatives) => {
                alternatives.iter().map(|each| flattened(root, each, steps)).collect()
            }
            None => value.clone(),
        };
        merged.insert(key.clone(), value);
    }
    for part in target.into_iter().chain(node["allOf"].as_array().into_iter().flatten()) {
        let Value::Object(part) = flattened(root, part, steps) else { continue };
        for (key, value) in part {
            match merged.get_mut(&key) {
                Some(known) if key == "properties" || key == "required" => {
                    crate::openclaw::config::merge(known, value)
                }
                Some(_) => {}
                None => _ = merged.insert(key, value),
            }
        }
    }
    merged.into()
}

/// One part of the schema `root`, with its own type written out.
pub fn resolved_part(root: &Value, part: &Value) -> Value {
    flattened(root, part, &mut 0)
}

/// The schema with each of its arguments' types written out.
pub fn resolved(schema: &Value) -> Value {
    let mut top = flattened(schema, schema, &mut 0);
    for property in top
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut)
    {
        *property = flattened(schema, property, &mut 0);
    }
    top
}
