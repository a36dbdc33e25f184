//! A tool as clients see it, and the check of a call against that.

use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Tool;
use crate::{Problem, bridge::BridgeOptions};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Reads,
    /// Reads from the Gateway a list that can run to megabytes.
    ReadsAtLength,
    /// Adds something to a chat.
    Adds,
    /// May let something happen that cannot be undone.
    Irreversible,
    /// Runs OpenClaw's agent, which needs `--allow-agent-ask`.
    RunsAgent,
}

impl Access {
    fn is_read_only(self) -> bool {
        matches!(self, Self::Reads | Self::ReadsAtLength)
    }

    /// Why this bridge hides and refuses the tool, if it does.
    pub fn check_offered(self, name: &str, options: &BridgeOptions) -> Result<(), Problem> {
        if options.read_only && !self.is_read_only() {
            let remedy = "The user can run it without --read-only.";
            Err(Problem::new(format!("{name} writes, and this bridge is read-only"), remedy))
        } else if self == Self::RunsAgent && !options.allows_agent_ask {
            Err(Problem::new(
                format!("{name} is off"),
                "The user can turn it on with --allow-agent-ask.",
            ))
        } else {
            Ok(())
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum JsonType {
    String,
    Integer,
    Boolean,
    Array,
    Null,
}

/// The part of JSON Schema that arguments use. An optional one is left out, and never null.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parameter {
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    is_required: bool,
    #[serde(rename = "type", deserialize_with = "first_type")]
    kind: JsonType,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_length: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    minimum: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    maximum: Option<u64>,
    #[serde(rename = "enum", default, skip_serializing_if = "Vec::is_empty")]
    choices: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
    #[serde(default)]
    description: String,
}

fn first_type<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<JsonType, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Types {
        One(JsonType),
        OrNull(JsonType, serde::de::IgnoredAny),
    }
    Types::deserialize(deserializer).map(|(Types::One(kind) | Types::OrNull(kind, _))| kind)
}

impl Parameter {
    fn expectation(&self) -> String {
        let choices: Vec<_> = self.choices.iter().filter_map(Value::as_str).collect();
        match (self.kind, self.minimum.zip(self.maximum)) {
            _ if !choices.is_empty() => format!("one of {}", choices.join(", ")),
            (_, Some((least, most))) => format!("a whole number from {least} to {most}"),
            (JsonType::Boolean, _) => "true or false".into(),
            (JsonType::Array, _) => "a list of texts".into(),
            _ => "text".into(),
        }
    }

    /// The value to use, where null stands for none.
    fn accept(&self, value: Value) -> Option<Value> {
        match (self.kind, value) {
            (_, Value::Null) => {
                (!self.is_required).then(|| self.default.clone().unwrap_or_default())
            }
            (JsonType::String, Value::String(text)) if text.trim().is_empty() => {
                self.accept(Value::Null)
            }
            (JsonType::String, Value::String(text)) if !self.choices.is_empty() => {
                self.choices.iter().find(|choice| *choice == text.trim()).cloned()
            }
            (JsonType::Integer, Value::Number(number)) => {
                let whole = number.as_f64().filter(|n| n.fract() == 0.0)?;
                (self.minimum? as f64..=self.maximum? as f64)
                    .contains(&whole)
                    .then(|| json!(whole as u64))
            }
            (JsonType::Array, Value::Array(items)) => {
                items.iter().all(Value::is_string).then(|| items.into())
            }
            (JsonType::String, value @ Value::String(_))
            | (JsonType::Boolean, value @ Value::Bool(_)) => Some(value),
            _ => None,
        }
    }
}

/// It is written as `tools/list` gives it.
#[derive(Debug, Clone)]
pub struct ToolSpec {
    pub name: &'static str,
    title: &'static str,
    pub description: String,
    access: Access,
    parameters: Vec<Parameter>,
}

impl ToolSpec {
    pub fn of<T: Tool>() -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Derived {
            description: String,
            properties: Map<String, Value>,
            required: Vec<String>,
        }
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>();
        let derived = Derived::deserialize(schema.as_value()).unwrap_or_default();
        let unwrapped = |comment: &str| comment.replace('\n', " ");
        let parameters = derived.properties.iter().filter_map(|(name, schema)| {
            let mut parameter = Parameter::deserialize(schema).ok()?;
            parameter.name.clone_from(name);
            parameter.description = unwrapped(&parameter.description);
            parameter.choices.retain(|choice| !choice.is_null());
            parameter.is_required = derived.required.contains(name) && parameter.default.is_none();
            let is_text = parameter.kind == JsonType::String && parameter.choices.is_empty();
            parameter.min_length = (is_text && parameter.is_required).then_some(1);
            Some(parameter)
        });
        Self {
            name: T::NAME,
            title: T::TITLE,
            description: unwrapped(&derived.description),
            access: T::ACCESS,
            parameters: parameters.collect(),
        }
    }

    /// Gives the call, and a warning for each argument that was passed over. OpenClaw's bridge
    /// passes over unknown arguments, so they are not errors.
    pub fn parse<T: Tool>(
        &self,
        mut given: Map<String, Value>,
    ) -> Result<(T, Vec<String>), Problem> {
        let mut checked = Map::new();
        for parameter in &self.parameters {
            let name = &parameter.name;
            let value = given.remove(name).unwrap_or_default();
            let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
            let absence =
                if value.is_null() { Some("missing") } else { is_blank.then_some("blank") };
            let value = parameter.accept(value).ok_or_else(|| {
                let remedy = if absence.is_some() && parameter.choices.is_empty() {
                    format!("{} needs it: {}", self.name, parameter.description)
                } else {
                    format!("Give {}.", parameter.expectation())
                };
                Problem::new(
                    format!("the argument {name} is {}", absence.unwrap_or("not valid")),
                    remedy,
                )
                .of_kind(crate::ProblemKind::InvalidArguments)
            })?;
            checked.extend((!value.is_null()).then(|| (name.clone(), value)));
        }
        let call = T::deserialize(checked)
            .map_err(|error| Problem::new(error.to_string(), "Follow the tool's input schema."))?;
        let warn =
            |name| format!("The argument {name} was ignored: {} does not take it.", self.name);
        Ok((call, given.keys().map(warn).collect()))
    }

    pub fn input_schema(&self) -> Value {
        let properties = self.parameters.iter().map(|each| (each.name.clone(), json!(each)));
        let required =
            self.parameters.iter().filter(|each| each.is_required).map(|each| &each.name);
        json!({
            "type": "object",
            "properties": properties.collect::<Map<_, _>>(),
            "required": required.collect::<Vec<_>>(),
        })
    }
}

impl Serialize for ToolSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let definition = json!({
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.input_schema(),
            "annotations": {
                "readOnlyHint": self.access.is_read_only(),
                "destructiveHint": matches!(self.access, Access::Irreversible | Access::RunsAgent),
                "idempotentHint": !matches!(self.access, Access::Adds | Access::RunsAgent),
                "openWorldHint": true,
            },
        });
        definition.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::bridge::tools::{
        approvals::PermissionsRespond,
        conversations::ConversationsList,
        events::{EventsPoll, EventsWait},
        sending::MessagesSend,
    };

    fn call<T: Tool>(arguments: Value) -> Result<(T, Vec<String>), Problem> {
        ToolSpec::of::<T>().parse(arguments.as_object().unwrap().clone())
    }

    #[test]
    fn defaults_are_filled_in_and_a_blank_filter_is_none() {
        let (wait, warnings) =
            call::<EventsWait>(json!({"session_key": " ", "timeout_ms": null})).unwrap();
        assert_eq!((wait.after_cursor.0, wait.session_key, wait.timeout_ms.0), (0, None, 30_000));
        assert_eq!(warnings, [""; 0]);
    }

    #[test]
    fn a_message_keeps_its_spaces_and_an_unknown_argument_is_named() {
        let (sent, warnings) =
            call::<MessagesSend>(json!({"session_key": " k", "text": " a\n", "to": "x"})).unwrap();
        assert_eq!((&*sent.session_key, &*sent.text), ("k", " a\n"));
        assert!(warnings[0].contains("to was ignored"));
    }

    #[test]
    fn a_bad_argument_is_named_with_what_it_should_be() {
        for (problem, words) in [
            (call::<MessagesSend>(json!({})).err(), "session_key is missing"),
            (
                call::<MessagesSend>(json!({"session_key": "k", "text": " "})).err(),
                "text is blank. messages_send needs it: ",
            ),
            (call::<ConversationsList>(json!({"limit": "5"})).err(), "from 1 to 500"),
            (
                call::<PermissionsRespond>(json!({"kind": "exec", "id": "a", "decision": "yes"}))
                    .err(),
                "allow-once",
            ),
        ] {
            assert!(problem.unwrap().to_string().contains(words), "{words}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_limit_is_taken_only_when_whole_and_in_bounds(halves in -4..404i32) {
            let outcome = call::<EventsPoll>(json!({"limit": f64::from(halves) / 2.0}));
            prop_assert_eq!(outcome.is_ok(), halves % 2 == 0 && (2..=400).contains(&halves));
        }
    }
}
