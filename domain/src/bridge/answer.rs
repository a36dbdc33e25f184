//! A tool's answer.

use serde::Serialize;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use crate::Problem;

#[derive(Debug)]
pub enum Answer {
    Fields(Value),
    /// One line of JSON. Taking a transcript apart costs more than all the rest of reading it.
    Verbatim(Box<RawValue>),
}

fn unreadable(error: serde_json::Error) -> Problem {
    Problem::new(format!("a message cannot be read: {error}"), "Read fewer, with limit.")
}

impl Answer {
    pub fn transcript(
        messages: &[impl Serialize],
        next_before: Option<String>,
    ) -> Result<Self, Problem> {
        #[derive(Serialize)]
        struct Transcript<T> {
            messages: T,
            #[serde(skip_serializing_if = "Option::is_none")]
            next_before: Option<String>,
        }
        let json = to_raw_value(&Transcript { messages, next_before }).map_err(unreadable)?;
        if json.get().contains('\n') || json.get().contains('\r') {
            return Self::Verbatim(json).into_fields().map(Self::Fields);
        }
        Ok(Self::Verbatim(json))
    }

    pub fn into_fields(self) -> Result<Value, Problem> {
        match self {
            Self::Fields(fields) => Ok(fields),
            Self::Verbatim(json) => json.get().parse().map_err(unreadable),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_transcript_keeps_its_messages_and_never_breaks_a_line(
            text in "(?s).{0,20}",
            gap in "[ \t\r\n]{0,2}",
        ) {
            let message = RawValue::from_string(format!("{{\"content\":{gap}{}}}", json!(text))).unwrap();
            let answer = Answer::transcript(&[message], None).unwrap();
            if let Answer::Verbatim(json) = &answer {
                prop_assert!(!json.get().contains(['\r', '\n']));
            }
            prop_assert_eq!(answer.into_fields().unwrap(), json!({"messages": [{"content": text}]}));
        }
    }
}
