//! How a tool is described, and how its arguments are checked against that.

use serde_json::{Map, Value, json};

use crate::Problem;

#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub(super) title: &'static str,
    pub description: &'static str,
    pub(super) effect: Effect,
    pub(super) params: &'static [Param],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    /// Adds something to a chat.
    Adds,
    /// May let something happen that cannot be undone.
    Irreversible,
}

#[derive(Debug)]
pub(super) struct Param(pub &'static str, pub Kind, pub &'static str);

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    /// A required identifier, trimmed.
    Id,
    /// Required text, kept as written.
    Body,
    /// Trimmed, and absent when blank.
    Optional,
    Number {
        least: u64,
        most: u64,
        default: u64,
    },
    Flag {
        default: bool,
    },
    Choice(&'static [&'static str]),
}

impl Kind {
    fn is_required(self) -> bool {
        matches!(self, Self::Id | Self::Body | Self::Choice(_))
    }

    fn schema(self) -> Value {
        match self {
            Self::Id | Self::Body => json!({"type": "string", "minLength": 1}),
            Self::Optional => json!({"type": "string"}),
            Self::Number { least, most, default } => {
                json!({"type": "integer", "minimum": least, "maximum": most, "default": default})
            }
            Self::Flag { default } => json!({"type": "boolean", "default": default}),
            Self::Choice(choices) => json!({"type": "string", "enum": choices}),
        }
    }

    fn expectation(self) -> String {
        match self {
            Self::Id | Self::Body => "text that is not blank".into(),
            Self::Optional => "text".into(),
            Self::Number { least, most, .. } => format!("a whole number from {least} to {most}"),
            Self::Flag { .. } => "true or false".into(),
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
        }
    }

    fn accept(self, value: Value) -> Option<Value> {
        let trimmed = crate::text::non_blank(&value);
        match (self, &value) {
            (Self::Number { default, .. }, Value::Null) => Some(json!(default)),
            (Self::Flag { default }, Value::Null) => Some(json!(default)),
            (Self::Optional, Value::Null | Value::String(_)) => Some(json!(trimmed)),
            (Self::Id, _) => trimmed.map(Value::from),
            (Self::Body, _) => trimmed.is_some().then_some(value),
            (Self::Flag { .. }, Value::Bool(_)) => Some(value),
            (Self::Choice(choices), _) => {
                trimmed.filter(|text| choices.contains(text)).map(Value::from)
            }
            (Self::Number { least, most, .. }, _) => {
                let number = value.as_f64().filter(|n| n.fract() == 0.0)?;
                (least as f64..=most as f64).contains(&number).then(|| json!(number as u64))
            }
            _ => None,
        }
    }
}

impl Tool {
    /// Why this bridge hides and refuses the tool, if it does.
    pub fn check_offered(&self, options: &crate::bridge::BridgeOptions) -> Result<(), Problem> {
        match self.name {
            name if options.read_only && self.effect != Effect::Reads => Err(Problem::new(
                format!("{name} writes, and this bridge is read-only"),
                "The user can run it without --read-only.",
            )),
            "agent_ask" if !options.allows_agent_ask => Err(Problem::new(
                "agent_ask is off",
                "The user can turn it on with --allow-agent-ask.",
            )),
            _ => Ok(()),
        }
    }

    /// Whether its answer is a list that can run to megabytes.
    pub fn may_answer_at_length(&self) -> bool {
        self.params.iter().any(|param| param.0 == "limit")
    }

    /// The tool as `tools/list` gives it.
    pub fn definition(&self) -> Value {
        let properties = self.params.iter().map(|Param(name, kind, description)| {
            let mut schema = kind.schema();
            schema["description"] = json!(description);
            ((*name).to_owned(), schema)
        });
        let required =
            self.params.iter().filter(|param| param.1.is_required()).map(|param| param.0);
        json!({
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": {
                "type": "object",
                "properties": properties.collect::<Map<_, _>>(),
                "required": required.collect::<Vec<_>>(),
            },
            "annotations": {
                "readOnlyHint": self.effect == Effect::Reads,
                "destructiveHint": self.effect == Effect::Irreversible,
                "idempotentHint": self.effect != Effect::Adds && self.name != "agent_ask",
                "openWorldHint": true,
            },
        })
    }

    /// OpenClaw's bridge passes over unknown arguments, so they are warnings, not errors.
    pub(super) fn check(
        &self,
        mut given: Map<String, Value>,
    ) -> Result<(Map<String, Value>, Vec<String>), Problem> {
        let mut checked = Map::new();
        for Param(name, kind, _) in self.params {
            let value = given.remove(*name).unwrap_or_default();
            let fault = if value.is_null() { "missing" } else { "not valid" };
            let value = kind.accept(value).ok_or_else(|| {
                Problem::new(
                    format!("the argument {name} is {fault}"),
                    format!("Give {}.", kind.expectation()),
                )
            })?;
            checked.insert((*name).to_owned(), value);
        }
        let warn =
            |name| format!("The argument {name} was ignored: {} does not take it.", self.name);
        Ok((checked, given.keys().map(warn).collect()))
    }
}
