//! Makes a listed item valid MCP. A strict client refuses a whole list over one bad item, and
//! through the hub that list holds every server's.

use serde_json::{Map, Value, json};

use super::output_schema;

/// A field's name, and the test that its value must pass.
type Field = (&'static str, fn(&Value) -> bool);

const COMMON: [Field; 4] = [
    ("title", Value::is_string),
    ("description", Value::is_string),
    ("_meta", Value::is_object),
    ("icons", are_icons),
];
const HINTS: [Field; 5] = [
    ("title", Value::is_string),
    ("readOnlyHint", Value::is_boolean),
    ("destructiveHint", Value::is_boolean),
    ("idempotentHint", Value::is_boolean),
    ("openWorldHint", Value::is_boolean),
];
const RESOURCE: [Field; 3] = [
    ("mimeType", Value::is_string),
    ("size", Value::is_number),
    ("annotations", are_resource_annotations),
];

fn is_list_of(value: &Value, test: impl Fn(&Value) -> bool) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(test))
}

fn is_one_of(value: &Value, words: &[&str]) -> bool {
    words.iter().any(|word| value == word)
}

fn are_icons(icons: &Value) -> bool {
    is_list_of(icons, |icon| {
        icon["src"].is_string()
            && icon.get("mimeType").is_none_or(Value::is_string)
            && icon.get("sizes").is_none_or(|sizes| is_list_of(sizes, Value::is_string))
            && icon.get("theme").is_none_or(|theme| is_one_of(theme, &["light", "dark"]))
    })
}

fn are_resource_annotations(notes: &Value) -> bool {
    let is_time = |time: &str| time.contains('T') && time.parse::<jiff::Timestamp>().is_ok();
    notes.is_object()
        && notes
            .get("audience")
            .is_none_or(|all| is_list_of(all, |who| is_one_of(who, &["user", "assistant"])))
        && notes
            .get("priority")
            .is_none_or(|rank| rank.as_f64().is_some_and(|rank| (0.0..=1.0).contains(&rank)))
        && notes.get("lastModified").is_none_or(|time| time.as_str().is_some_and(is_time))
}

/// Removes each optional field that fails its test, and says which.
fn drop_invalid(item: &mut Value, fields: &[Field], repairs: &mut Vec<String>) {
    let Some(item) = item.as_object_mut() else { return };
    for (name, is_valid) in fields {
        if item.get(*name).is_some_and(|value| !is_valid(value)) {
            item.shift_remove(*name);
            repairs.push(format!("its {name} is not valid"));
        }
    }
}

/// Gives the faults that were repaired, or the one that has no single meaning.
pub fn repair_tool(tool: &mut Value) -> Result<Vec<String>, &'static str> {
    let mut repairs = Vec::new();
    let schema =
        tool.get_mut("inputSchema").and_then(Value::as_object_mut).ok_or("has no inputSchema")?;
    repair_schema(schema, "inputSchema", &mut repairs)?;
    let is_execution = |execution: &Value| {
        execution.is_object()
            && execution
                .get("taskSupport")
                .is_none_or(|mode| is_one_of(mode, &["required", "optional", "forbidden"]))
    };
    drop_invalid(tool, &COMMON, &mut repairs);
    drop_invalid(
        tool,
        &[("annotations", Value::is_object), ("execution", is_execution)],
        &mut repairs,
    );
    if let Some(hints) = tool.get_mut("annotations") {
        drop_invalid(hints, &HINTS, &mut repairs);
    }
    if let Some(schema) = tool.get_mut("outputSchema") {
        // MCP 2026-07-28 allows output of any type, so this is no fault, though older clients refuse it.
        let is_of_other_type = schema["type"].as_str().is_some_and(|kind| kind != "object");
        let fields = schema.as_object_mut();
        let is_repaired = fields
            .is_some_and(|fields| repair_schema(fields, "outputSchema", &mut repairs).is_ok());
        if !is_repaired || !output_schema::compiles(schema) {
            tool.as_object_mut().map(|fields| fields.shift_remove("outputSchema"));
            repairs.extend((!is_of_other_type).then(|| "its outputSchema is not valid".to_owned()));
        }
    }
    Ok(repairs)
}

fn repair_schema(
    schema: &mut Map<String, Value>,
    name: &str,
    repairs: &mut Vec<String>,
) -> Result<(), &'static str> {
    let mut repaired = |what: &str| repairs.push(format!("its {name} {what}"));
    match schema.get("type").unwrap_or(&Value::Null) {
        kind if kind == "object" => {}
        kind if kind.is_null()
            || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("object"))) =>
        {
            schema.insert("type".into(), "object".into());
            repaired("does not say \"type\": \"object\"");
        }
        _ => return Err("takes something other than an object"),
    }
    // Go writes an empty list or map as null, PHP an empty map as a list, and Lua an empty list as a map.
    for (key, other_empty) in [("properties", json!([])), ("required", json!({}))] {
        if schema.get(key).is_some_and(|value| value.is_null() || *value == other_empty) {
            repaired(&format!("has {key}: {}", schema.shift_remove(key).unwrap_or_default()));
        }
    }
    if schema.get("required").is_some_and(|names| !is_list_of(names, Value::is_string)) {
        return Err("has a required that is not a list of names");
    }
    let Some(properties) = schema.get_mut("properties") else { return Ok(()) };
    for property in
        properties.as_object_mut().ok_or("has properties that are not an object")?.values_mut()
    {
        *property = match property {
            Value::Object(_) => continue,
            Value::Bool(true) => json!({}),
            Value::Bool(false) => json!({"not": {}}),
            Value::Array(items) if items.is_empty() => json!({}),
            _ => return Err("has a property that is not a schema"),
        };
        repaired("has a property that is not an object");
    }
    Ok(())
}

/// Whether the prompt can be listed, after its repair.
pub fn repair_prompt(prompt: &mut Value) -> bool {
    let unreported = &mut Vec::new();
    let fields = [("description", Value::is_string as _), ("required", Value::is_boolean as _)];
    drop_invalid(prompt, &COMMON, unreported);
    drop_invalid(prompt, &[("arguments", |arguments| !arguments.is_null())], unreported);
    for argument in prompt.get_mut("arguments").and_then(Value::as_array_mut).into_iter().flatten()
    {
        drop_invalid(argument, &fields, unreported);
    }
    prompt["name"].is_string()
        && prompt
            .get("arguments")
            .is_none_or(|all| is_list_of(all, |each| each["name"].is_string()))
}

/// Whether the resource or template can be listed, after its repair. `key` holds its address.
pub fn repair_resource(resource: &mut Value, key: &str) -> bool {
    if !resource[key].is_string() {
        return false;
    }
    drop_invalid(resource, &[&COMMON[..], &RESOURCE].concat(), &mut Vec::new());
    if !resource["name"].is_string() {
        resource["name"] = resource[key].clone();
    }
    true
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select};

    use super::*;

    #[test]
    fn what_has_one_meaning_is_repaired_and_the_rest_is_refused() {
        for (schema, expected) in [
            (json!({}), Some(json!({"type": "object"}))),
            (
                json!({"type": ["object", "null"], "required": null, "properties": []}),
                Some(json!({"type": "object"})),
            ),
            (
                json!({"properties": {"a": true}}),
                Some(json!({"properties": {"a": {}}, "type": "object"})),
            ),
            (json!({"type": "string"}), None),
            (json!({"required": true}), None),
            (json!({"properties": {"a": "string"}}), None),
            (json!(null), None),
        ] {
            let mut tool = json!({"name": "t", "inputSchema": schema});
            let repaired = repair_tool(&mut tool).ok().filter(|repairs| !repairs.is_empty());
            assert_eq!(repaired.map(|_| tool["inputSchema"].take()), expected, "{schema}");
        }
    }

    #[test]
    fn a_bad_optional_field_costs_only_itself() {
        let output = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/gone"}}});
        let hints = json!({"readOnlyHint": "true", "destructiveHint": false});
        let mut tool = json!({"inputSchema": {"type": "object"}, "description": null, "outputSchema": output, "annotations": hints, "future": 1});
        assert_eq!(repair_tool(&mut tool).unwrap().len(), 3);
        assert_eq!(
            tool,
            json!({"inputSchema": {"type": "object"}, "annotations": {"destructiveHint": false}, "future": 1})
        );
        let mut resource = json!({"uri": "a://b", "mimeType": null, "annotations": {"lastModified": "2026-01-01T00:00:00"}});
        assert!(repair_resource(&mut resource, "uri"));
        assert_eq!(resource, json!({"uri": "a://b", "name": "a://b"}));
        assert!(!repair_prompt(&mut json!({"name": "p", "arguments": ["a"]})));
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaves =
            select(vec![json!(null), json!(true), json!("object"), json!(1), json!([]), json!({})]);
        leaves.prop_recursive(4, 24, 4, |inner| {
            let keys = select(vec![
                "type",
                "properties",
                "required",
                "annotations",
                "title",
                "$ref",
                "arguments",
                "name",
            ]);
            prop::collection::vec((keys, inner), 0..4).prop_map(Value::from_iter)
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_repaired_item_needs_no_more_repair(mut item in any_json(), input in any_json(), output in any_json()) {
            let mut tool = json!({"inputSchema": input, "outputSchema": output, "annotations": item});
            if repair_tool(&mut tool).is_ok() {
                prop_assert_eq!(repair_tool(&mut tool.clone()), Ok(Vec::new()));
                prop_assert_eq!(&tool["inputSchema"]["type"], "object");
            }
            prop_assert_eq!(repair_prompt(&mut item), repair_prompt(&mut item));
        }
    }
}
