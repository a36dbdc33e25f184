//! The types of fields: what OpenClaw accepts, and what other programs' values plainly mean.

use serde_json::{Map, Value, json};
use url::Url;

use crate::{common::text::non_blank, openclaw::config::Variables};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Text,
    /// Text that is not blank.
    Word,
    Choice(&'static [&'static str]),
    Url,
    /// An https URL with a path.
    DocumentUrl,
    Milliseconds,
    Arguments,
    /// Names with values, which people write with this character between.
    Pairs(char),
    ToolNames,
    AgentIds,
    /// An object that holds only known keys.
    Section,
}

/// How another spelling's value stands to ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Same,
    Seconds,
    Negated,
}

impl Unit {
    pub fn read(self, theirs: &Value) -> Option<Value> {
        Some(match self {
            Self::Same => theirs.clone(),
            Self::Negated => json!(!theirs.as_bool()?),
            Self::Seconds => {
                let seconds = theirs.as_f64()?;
                let microseconds = (seconds * 1e6).round();
                let is_whole = microseconds % 1e3 == 0.0 && microseconds.abs() < 9e15;
                if is_whole { json!((microseconds / 1e3) as i64) } else { json!(seconds * 1e3) }
            }
        })
    }

    pub fn write(self, ours: &Value) -> Option<Value> {
        match self {
            Self::Seconds => Some(json!(ours.as_f64()? / 1e3)),
            Self::Same | Self::Negated => self.read(ours),
        }
    }
}

/// A URL that still holds a reference cannot be judged here.
pub fn is_web_url(value: &Value, holds: impl Fn(&Url) -> bool) -> bool {
    let url = value.as_str().and_then(|text| Url::parse(text).ok());
    url.is_some_and(|url| ["http", "https"].contains(&url.scheme()) && holds(&url))
        || (value.is_string() && !Variables::referenced_in(value).is_empty())
}

fn is_agent_id(value: &Value) -> bool {
    non_blank(value).is_some_and(|id| {
        id.len() <= 64
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    })
}

fn as_text(value: &Value) -> Option<Value> {
    match value {
        Value::String(_) => Some(value.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// `"90"` is in the field's own unit. `"90s"` names another.
fn time_in(text: &str, unit: Unit) -> Option<Value> {
    let text = text.trim();
    let number = text.trim_end_matches(char::is_alphabetic);
    let seconds_each = match text.strip_prefix(number)? {
        "" if unit == Unit::Seconds => 1.0,
        "" | "ms" => 1e-3,
        "s" => 1.0,
        "m" | "min" => 60.0,
        _ => return None,
    };
    Unit::Seconds.read(&json!(number.trim().parse::<f64>().ok()? * seconds_each))
}

impl Kind {
    pub fn accepts(self, value: &Value) -> bool {
        let is_word = |value: &Value| non_blank(value).is_some();
        let each = |holds: &dyn Fn(&Value) -> bool| {
            value.as_array().is_some_and(|items| items.iter().all(holds))
        };
        match self {
            Self::Switch => value.is_boolean(),
            Self::Text => value.is_string(),
            Self::Word => is_word(value),
            Self::Choice(choices) => value.as_str().is_some_and(|text| choices.contains(&text)),
            Self::Url => is_web_url(value, |_| true),
            Self::DocumentUrl => {
                is_web_url(value, |url| url.scheme() == "https" && url.path() != "/")
            }
            Self::Milliseconds => value.as_f64().is_some_and(|number| number > 0.0),
            Self::Arguments => each(&Value::is_string),
            Self::Pairs(_) => value
                .as_object()
                .is_some_and(|pairs| pairs.values().all(|value| as_text(value).is_some())),
            Self::ToolNames => *value != json!([]) && each(&is_word),
            Self::AgentIds => *value != json!([]) && each(&is_agent_id),
            Self::Section => value.is_object(),
        }
    }

    pub fn rule(self) -> String {
        match self {
            Self::Switch => "must be true or false",
            Self::Text => "must be text",
            Self::Word => "must be text that is not blank",
            Self::Choice([only]) => return format!("can only be {only}"),
            Self::Choice(choices) => {
                let (last, others) = choices.split_last().unwrap_or((&"", &[]));
                return format!("must be {} or {last}", others.join(", "));
            }
            Self::Url => "must be an http or https URL",
            Self::DocumentUrl => "must be an https URL with a path",
            Self::Milliseconds => "must be a positive number",
            Self::Arguments => "must be a list of strings",
            Self::Pairs(_) => "must map names to strings, numbers or booleans",
            Self::ToolNames => "must list one or more names",
            Self::AgentIds => "must list one or more agent ids",
            Self::Section => "must be an object",
        }
        .into()
    }

    /// Our value for one of another type whose meaning is plain, and a note that says what was done.
    pub fn coerce(self, theirs: &Value, unit: Unit) -> Option<(Value, &'static str)> {
        Some(match (self, theirs) {
            (Self::Switch, Value::String(text)) => (
                unit.read(&text.trim().to_lowercase().parse::<bool>().ok()?.into())?,
                "was text, and is now true or false",
            ),
            (Self::Milliseconds, Value::String(text)) => {
                (time_in(text, unit)?, "was text, and is now a number")
            }
            (Self::Arguments | Self::ToolNames, Value::String(word))
                if !word.contains([' ', ',']) =>
            {
                (json!([word]), "was one word, and is now a list")
            }
            (Self::Arguments, Value::Array(items)) if !items.iter().all(Value::is_string) => (
                items.iter().map(as_text).collect::<Option<_>>()?,
                "held a number or a boolean, which is now text",
            ),
            (Self::Pairs(_), Value::Object(pairs)) if !pairs.values().all(Value::is_string) => {
                let given = pairs.iter().filter(|(_, value)| !value.is_null());
                let texts: Map<_, _> = given
                    .map(|(name, value)| Some((name.clone(), as_text(value)?)))
                    .collect::<Option<_>>()?;
                (
                    texts.into(),
                    "held a number or a boolean, which is now text, or a null, which is left out",
                )
            }
            _ => return None,
        })
    }
}
