//! A tool's answer, as JSON for a program and as a report for a person.

use serde::Serialize;

use crate::Problem;

pub trait ToolAnswer: Serialize + Send + Sync + Sized + 'static {
    fn report(&self) -> Report;

    /// A smaller answer that says the same, for clients that show a model only text.
    fn text_form(&self) -> Option<Self> {
        None
    }

    /// Roughly the bytes of its JSON, where that can be more than a few thousand.
    fn size(&self) -> usize {
        0
    }

    /// They go as content of their own, and not a second and third time as JSON.
    fn take_files(&mut self) -> Vec<FileContent> {
        Vec::new()
    }
}

/// What a shell shows. Its text is other people's, and has still to be made safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Report {
    Text(String),
    Table {
        heading: &'static [&'static str],
        rows: Vec<Vec<String>>,
        when_empty: &'static str,
    },
    /// Each of the answer's fields on a line.
    Fields,
}

impl Report {
    pub(super) fn lines(lines: impl Iterator<Item = String>, when_empty: &str) -> String {
        Some(lines.collect::<Vec<_>>().join("\n"))
            .filter(|text| !text.is_empty())
            .unwrap_or(when_empty.into())
    }
}

/// An attachment's bytes as MCP content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum FileContent {
    Image { mime_type: String, data: String },
    Audio { mime_type: String, data: String },
    Resource { resource: Blob },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blob {
    uri: String,
    mime_type: String,
    blob: String,
}

impl FileContent {
    pub fn new(mime_type: Option<&str>, uri: String, data: String) -> Self {
        let mime_type = mime_type.unwrap_or("application/octet-stream").to_owned();
        match mime_type.split('/').next() {
            Some("image") => Self::Image { mime_type, data },
            Some("audio") => Self::Audio { mime_type, data },
            _ => Self::Resource { resource: Blob { uri, mime_type, blob: data } },
        }
    }
}

/// An answer with what its caller should know.
#[derive(Debug, Serialize)]
pub struct Warned<T> {
    #[serde(flatten)]
    pub answer: T,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl<T> From<T> for Warned<T> {
    fn from(answer: T) -> Self {
        Self { answer, warnings: Vec::new() }
    }
}

/// Any tool's answer.
pub trait Answer: Send + Sync {
    fn json(&self) -> Result<String, Problem>;
    /// `None` where it is the same as the JSON.
    fn text_form(&self) -> Result<Option<String>, Problem>;
    fn size(&self) -> usize;
    fn take_files(&mut self) -> Vec<FileContent>;
    fn report(&self) -> Report;
    fn warnings(&mut self) -> &mut Vec<String>;
}

impl<T: ToolAnswer> Answer for Warned<T> {
    fn json(&self) -> Result<String, Problem> {
        let json = serde_json::to_string(self).map_err(|error| {
            Problem::new(
                format!("the answer cannot be written: {error}"),
                "Ask for less, with limit.",
            )
        })?;
        // The Gateway's own JSON may be spread over lines, and a line break in it is only spacing.
        Ok(if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
            json.replace(['\n', '\r'], " ")
        } else {
            json
        })
    }

    fn text_form(&self) -> Result<Option<String>, Problem> {
        let warned = |answer| Self { answer, warnings: self.warnings.clone() };
        self.answer.text_form().map(|answer| warned(answer).json()).transpose()
    }

    fn size(&self) -> usize {
        self.answer.size()
    }

    fn take_files(&mut self) -> Vec<FileContent> {
        self.answer.take_files()
    }

    fn report(&self) -> Report {
        self.answer.report()
    }

    fn warnings(&mut self) -> &mut Vec<String> {
        &mut self.warnings
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json, value::RawValue};

    use super::*;
    use crate::bridge::{
        Message, Scope,
        tools::reading::{Messages, ShownMessage},
    };

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_transcript_keeps_its_messages_and_never_breaks_a_line(text in "(?s).{0,20}", gap in "[ \t\r\n]{0,2}") {
            let raw = RawValue::from_string(format!("{{\"content\":{gap}{}}}", json!(text))).unwrap();
            let message = Scope::default().admit_unplaced(Message { raw: raw.into(), ..Message::default() });
            let json = Warned::from(Messages::new(Vec::from_iter(message.map(ShownMessage::Whole)), None)).json().unwrap();
            prop_assert!(!json.contains(['\r', '\n']));
            prop_assert_eq!(json.parse::<Value>().unwrap(), json!({"messages": [{"content": text}]}));
        }
    }
}
