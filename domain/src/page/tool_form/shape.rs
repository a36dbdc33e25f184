//! The controls that an input schema calls for.

use serde_json::{Value, json};

use crate::mcp::tool::{resolved_part, type_name};

/// A schema may refer to itself, or fan out. Past these, the rest of an argument is typed as JSON.
const MAX_DEPTH: usize = 6;
const MAX_CONTROLS: usize = 300;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Argument {
    /// An item and an alternative have none. Nor have alternatives that add to their object's own members.
    pub name: Option<String>,
    pub title: String,
    pub description: String,
    pub is_required: bool,
    pub is_nullable: bool,
    /// It is only shown. Leaving the control blank lets the server apply it.
    pub default: Option<Value>,
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shape {
    Text,
    /// A number, or JSON, typed by this schema.
    Typed(Value),
    Choice(Vec<Value>),
    /// What tells one alternative from another. Choosing that alternative chooses it.
    Constant(Value),
    Object(Vec<Argument>),
    List(Box<Argument>),
    OneOf(Vec<Argument>),
}

fn alternatives(node: &Value) -> impl Iterator<Item = &Value> {
    ["oneOf", "anyOf"].into_iter().filter_map(|key| node[key].as_array()).flatten()
}

fn is_null(node: &Value) -> bool {
    node["type"] == "null"
}

fn choices(node: &Value) -> Option<Vec<Value>> {
    let each: Vec<_> = alternatives(node).map(choices).collect();
    match (node["enum"].as_array(), node.get("const")) {
        (Some(choices), _) => Some(choices.clone()),
        (None, Some(only)) => Some(vec![only.clone()]),
        _ if type_name(node).trim_end_matches("|null") == "boolean" => {
            Some(vec![json!(true), json!(false)])
        }
        _ if is_null(node) => Some(vec![Value::Null]),
        _ => Some(each.into_iter().collect::<Option<Vec<_>>>()?.concat()),
    }
    .filter(|choices| !choices.is_empty())
}

struct Builder<'a> {
    root: &'a Value,
    controls: usize,
}

impl Builder<'_> {
    fn argument(&mut self, node: &Value, depth: usize) -> Argument {
        self.controls += 1;
        let outer = resolved_part(self.root, node);
        // Generators write an optional value as a choice between it and null.
        let node = match &*alternatives(&outer).filter(|each| !is_null(each)).collect::<Vec<_>>() {
            [only] if outer.get("properties").is_none() => only,
            _ => &outer,
        };
        let text =
            |key: &str| outer[key].as_str().or(node[key].as_str()).unwrap_or_default().to_owned();
        Argument {
            name: None,
            title: text("title"),
            description: text("description"),
            is_required: true,
            is_nullable: type_name(&outer).split('|').any(|name| name == "null"),
            default: outer.get("default").filter(|value| !value.is_null()).cloned(),
            shape: self.shape(node, depth),
        }
    }

    fn shape(&mut self, node: &Value, depth: usize) -> Shape {
        let has_parts =
            |node: &Value| node["properties"].as_object().is_some_and(|all| !all.is_empty());
        let has_items =
            |node: &Value| node["items"].is_object() && node.get("prefixItems").is_none();
        match choices(node) {
            Some(choices) => Shape::Choice(choices),
            None if type_name(node).trim_end_matches("|null") == "string" => Shape::Text,
            None if depth >= MAX_DEPTH || self.controls >= MAX_CONTROLS => {
                Shape::Typed(node.clone())
            }
            None if has_parts(node) => Shape::Object(self.members(node, depth)),
            None if has_items(node) => {
                Shape::List(Box::new(self.argument(&node["items"], depth + 1)))
            }
            None if alternatives(node).any(|each| has_parts(each) || has_items(each)) => {
                Shape::OneOf(self.alternatives(node, depth))
            }
            None => Shape::Typed(node.clone()),
        }
    }

    fn members(&mut self, node: &Value, depth: usize) -> Vec<Argument> {
        let required = node["required"].as_array().map_or(&[][..], Vec::as_slice);
        let mut members = Vec::new();
        for (name, property) in node["properties"].as_object().into_iter().flatten() {
            let is_required = required.iter().any(|each| each == name);
            members.push(Argument {
                name: Some(name.clone()),
                is_required,
                ..self.argument(property, depth + 1)
            });
        }
        if alternatives(node).any(|each| each["properties"].is_object()) {
            let shape = Shape::OneOf(self.alternatives(node, depth));
            members.push(Argument {
                shape,
                is_required: members.is_empty(),
                ..self.argument(&Value::Null, depth)
            });
        }
        members
    }

    fn alternatives(&mut self, node: &Value, depth: usize) -> Vec<Argument> {
        let each = alternatives(node).enumerate().map(|(index, part)| {
            let mut option = self.argument(part, depth + 1);
            let mut signs = Vec::new();
            if let Shape::Object(members) = &mut option.shape {
                for member in members {
                    let name = member.name.clone().unwrap_or_default();
                    match &member.shape {
                        Shape::Choice(choices)
                            if choices.len() == 1
                                && (member.is_required || member.default.is_some()) =>
                        {
                            signs.insert(0, format!("{name}: {}", Argument::as_typed(&choices[0])));
                            member.shape = Shape::Constant(choices[0].clone());
                        }
                        _ => signs.push(name),
                    }
                }
            }
            if option.title.is_empty() {
                let what = if signs.is_empty() { type_name(part) } else { signs.join(", ") };
                option.title =
                    format!("{}. {}", index + 1, crate::common::text::shorten(&what, 80));
            }
            option
        });
        each.collect()
    }
}

pub(super) fn arguments_of(schema: &Value) -> Vec<Argument> {
    Builder { root: schema, controls: 0 }.members(&resolved_part(schema, schema), 0)
}
