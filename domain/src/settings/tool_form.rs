//! A form for a tool, from its input schema.

use serde_json::{Value, json};

use super::Form;
use crate::{
    Problem,
    tool::{resolved, type_name, typed_argument},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub description: String,
    pub is_required: bool,
    pub kind: FieldKind,
    /// The earlier argument or else the schema's default, as it would be typed.
    pub value: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FieldKind {
    Text,
    Integer,
    Number,
    Choice(Vec<String>),
    /// Holds the name of its type.
    Json(String),
}

fn as_typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn choices(property: &Value) -> Vec<Value> {
    match property["enum"].as_array() {
        Some(choices) => choices.clone(),
        None if property["type"] == "boolean" => vec![json!(true), json!(false)],
        None => Vec::new(),
    }
}

pub fn tool_fields(schema: &Value, earlier: &Value) -> Vec<Field> {
    let schema = &resolved(schema);
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let field = |(name, property): (&String, &Value)| Field {
        name: name.clone(),
        description: property["description"].as_str().unwrap_or_default().to_owned(),
        is_required: required.iter().any(|required| required == name),
        kind: match (choices(property), type_name(property).trim_end_matches("|null")) {
            (all, _) if !all.is_empty() => FieldKind::Choice(all.iter().map(as_typed).collect()),
            (_, "string") => FieldKind::Text,
            (_, "integer") => FieldKind::Integer,
            (_, "number") => FieldKind::Number,
            (_, other) => FieldKind::Json(other.to_owned()),
        },
        value: earlier
            .get(name)
            .or(property.get("default"))
            .filter(|v| !v.is_null())
            .map(as_typed)
            .unwrap_or_default(),
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

/// A blank field is left out, unless the tool requires it.
pub fn tool_arguments(schema: &Value, form: &Form) -> Result<Value, Problem> {
    let schema = &resolved(schema);
    let fields = tool_fields(schema, &Value::Null).into_iter();
    let given = fields.filter(|field| field.is_required || form.has(&field.name)).map(|field| {
        let (property, text) = (&schema["properties"][&field.name], form.text(&field.name));
        let chosen = choices(property).into_iter().find(|choice| as_typed(choice) == text);
        let value = chosen.map_or_else(|| typed_argument(&field.name, property, text), Ok)?;
        Ok((field.name, value))
    });
    given.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_comes_back_in_the_type_of_its_schema() {
        let properties = json!({
            "text": {"type": "string"}, "count": {"type": "integer"}, "flag": {"type": "boolean"},
            "size": {"enum": ["1", 2]}, "list": {"type": "array"}, "unused": {"type": "string"},
            "empty": {"type": "string"},
        });
        let schema = json!({"properties": properties, "required": ["empty"]});
        let arguments = |text: &str| tool_arguments(&schema, &Form::parse(text.as_bytes()));
        assert_eq!(
            arguments("text=7&count=7&flag=false&size=1&list=[1]&unused=&other=x"),
            Ok(
                json!({"text": "7", "count": 7, "flag": false, "size": "1", "list": [1], "empty": ""})
            )
        );
        assert!(arguments("list=a").unwrap_err().cause().contains("list is not of type array"));
    }
}
