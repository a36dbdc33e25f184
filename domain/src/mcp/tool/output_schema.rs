//! The official TypeScript client compiles every `outputSchema` as it lists, and fails the whole list
//! if one does not compile. These are the faults that make its compiler throw.

use serde_json::Value;

const TYPES: [&str; 7] = ["null", "boolean", "object", "array", "number", "integer", "string"];
const NUMBERS: [&str; 11] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

pub fn compiles(schema: &Value) -> bool {
    is_valid(schema, schema)
}

fn is_valid(schema: &Value, root: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return schema.is_boolean() };
    let all_valid = |schemas: &Vec<Value>| schemas.iter().all(|each| is_valid(each, root));
    let is_type = |kind: &Value| TYPES.iter().any(|known| kind == known);
    keywords.iter().all(|(keyword, value)| match keyword.as_str() {
        "type" => value.as_array().map_or(is_type(value), |kinds| kinds.iter().all(is_type)),
        "$ref" => value.as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)).is_some(),
        "pattern" => value.as_str().is_some_and(is_javascript_pattern),
        "required" => value.is_array(),
        "enum" => value.as_array().is_some_and(|options| !options.is_empty()),
        "format" => value.is_string(),
        "uniqueItems" => value.is_boolean(),
        "nullable" => value.is_boolean() && keywords.contains_key("type"),
        "id" => false,
        "properties" | "$defs" | "definitions" | "patternProperties" => {
            value.as_object().is_some_and(|named| {
                named.iter().all(|(name, each)| {
                    is_valid(each, root)
                        && (keyword != "patternProperties" || is_javascript_pattern(name))
                })
            })
        }
        "allOf" | "anyOf" | "oneOf" => value.as_array().is_some_and(all_valid),
        "items" => value.as_array().map_or_else(|| is_valid(value, root), all_valid),
        "additionalProperties" | "propertyNames" | "contains" | "not" | "if" | "then" | "else" => {
            is_valid(value, root)
        }
        other => !NUMBERS.contains(&other) || value.is_number(),
    })
}

/// Refuses what Python's and Go's patterns have, and JavaScript's Unicode mode lacks.
fn is_javascript_pattern(pattern: &str) -> bool {
    let mut rest = pattern.chars();
    let mut is_in_class = false;
    let mut depth = 0u32;
    while let Some(c) = rest.next() {
        let is_fine = match c {
            '\\' => rest.next().is_some_and(|next| {
                "dDwWsSbBfnrtvcxupPk^$\\.*+?()[]{}|/".contains(next)
                    || next.is_ascii_digit()
                    || (next == '-' && is_in_class)
            }),
            '[' => !std::mem::replace(&mut is_in_class, true) || !rest.as_str().starts_with(':'),
            ']' => std::mem::take(&mut is_in_class),
            '(' if !is_in_class => {
                depth += 1;
                rest.as_str()
                    .strip_prefix('?')
                    .is_none_or(|kind| kind.starts_with([':', '=', '!', '<']))
            }
            ')' if !is_in_class => depth.checked_sub(1).map(|less| depth = less).is_some(),
            _ => true,
        };
        if !is_fine {
            return false;
        }
    }
    depth == 0 && !is_in_class
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_fault_is_found_at_any_depth_and_a_property_may_have_any_name() {
        let compiles = |inner| {
            super::compiles(&json!({"$defs": {"a": {}}, "properties": {"id": {"items": inner}}}))
        };
        for good in
            [json!({"$ref": "#/$defs/a"}), json!({"pattern": r"^(?:[\w\-]+)\.$"}), json!(true)]
        {
            assert!(compiles(good.clone()), "{good}");
        }
        for bad in [
            json!({"$ref": "other.json"}),
            json!({"type": "str"}),
            json!({"required": true}),
            json!({"exclusiveMinimum": true}),
            json!({"pattern": "(?i)a"}),
            json!({"pattern": r"a\-b\Z"}),
            json!({"pattern": "(a"}),
        ] {
            assert!(!compiles(bad.clone()), "{bad}");
        }
    }
}
