//! Claude's permission prompts: their text, and whose answer counts.

use std::collections::VecDeque;

use super::{Behavior, Push, RequestId};
use crate::{
    Millis,
    text::{one_line, shorten},
};

pub(super) const MAX_OPEN_REQUESTS: usize = 256;
const REQUEST_LIFETIME_MS: Millis = 60 * 60 * 1_000;
const MAX_FIELD_CHARS: usize = 16_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PermissionRequest {
    pub id: RequestId,
    pub tool_name: String,
    pub description: String,
    pub input_preview: String,
}

impl PermissionRequest {
    /// A request whose id no one could answer with is passed over.
    pub fn new(id: &str, tool_name: &str, description: &str, input_preview: &str) -> Option<Self> {
        Some(Self {
            id: request_id(id)?,
            tool_name: shorten(tool_name, MAX_FIELD_CHARS),
            description: shorten(description, MAX_FIELD_CHARS),
            input_preview: shorten(input_preview, MAX_FIELD_CHARS),
        })
    }

    /// The chat message. It fits Discord's 2,000 characters, the least that a common channel takes.
    pub fn prompt(&self) -> String {
        // On one line and inside a code span, Claude's words can be neither markup nor a directive
        // to the Gateway, such as a MEDIA line, and cannot pass for this prompt's own lines.
        let quote =
            |text: &str, most| format!("`{}`", shorten(&one_line(text).replace('`', "'"), most));
        let mut lines = vec![format!("Claude asks to use {}", quote(&self.tool_name, 100))];
        for (text, most) in [(&self.description, 400), (&self.input_preview, 1_100)] {
            lines.extend((!text.trim().is_empty()).then(|| quote(text, most)));
        }
        lines.push(format!("Reply \"yes {0}\" or \"no {0}\".", self.id));
        lines.join("\n\n")
    }
}

fn request_id(text: &str) -> Option<RequestId> {
    let id = text.to_ascii_lowercase();
    (id.len() == 5 && id.chars().all(|c| c.is_ascii_lowercase() && c != 'l'))
        .then(|| RequestId::new(id))
}

fn parse_verdict(text: &str) -> Option<(RequestId, Behavior)> {
    let mut words = text.split_whitespace();
    let (answer, id, None) = (words.next()?, words.next()?, words.next()) else { return None };
    let behavior = match answer.to_ascii_lowercase().as_str() {
        "y" | "yes" => Behavior::Allow,
        "n" | "no" => Behavior::Deny,
        _ => return None,
    };
    Some((request_id(id)?, behavior))
}

/// The requests that wait for a verdict, each with its expiry.
#[derive(Debug, Default)]
pub(super) struct OpenRequests(VecDeque<(RequestId, Millis)>);

impl OpenRequests {
    /// Whether the request is new.
    pub fn open(&mut self, id: &RequestId, now: Millis) -> bool {
        if self.is_open(id, now) {
            return false;
        }
        if self.0.len() == MAX_OPEN_REQUESTS {
            self.0.pop_front();
        }
        self.0.push_back((id.clone(), now.saturating_add(REQUEST_LIFETIME_MS)));
        true
    }

    pub fn is_open(&self, id: &RequestId, now: Millis) -> bool {
        self.0.iter().any(|(open, expiry)| open == id && *expiry > now)
    }

    /// Closes the request that the owner's text answers.
    pub fn verdict(&mut self, text: &str, now: Millis) -> Option<Push> {
        let (request_id, behavior) = parse_verdict(text).filter(|(id, _)| self.is_open(id, now))?;
        self.0.retain(|(open, _)| *open != request_id);
        Some(Push::Verdict { request_id, behavior })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_verdict_is_two_words_in_any_case() {
        assert_eq!(parse_verdict(" Yes\u{a0}ABCDE\n"), Some(("abcde".into(), Behavior::Allow)));
        assert_eq!(parse_verdict("n abcde"), Some(("abcde".into(), Behavior::Deny)));
        for text in ["yes", "yes abcde please", "ok abcde", "yes abcdl", "yes abcdef", "yesabcde"] {
            assert_eq!(parse_verdict(text), None, "{text}");
        }
    }

    #[test]
    fn a_request_is_answered_once_and_expires_after_an_hour() {
        let mut requests = OpenRequests::default();
        requests.open(&"abcde".into(), 0);
        let answered =
            [3_600_000, 3_599_999, 0].map(|now| requests.verdict("y abcde", now).is_some());
        assert_eq!(answered, [false, true, false]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn claudes_words_stay_inside_their_bounded_quotes(piece in "[a`\n\r👋]{1,6}", repeats in 1..3_000usize) {
            let text = format!("x{}", piece.repeat(repeats));
            let prompt = PermissionRequest::new("abcde", &text, &text, &text).unwrap().prompt();
            prop_assert!(prompt.chars().count() <= 2_000);
            prop_assert_eq!((prompt.lines().count(), prompt.matches('`').count()), (7, 6));
            prop_assert!(prompt.ends_with("Reply \"yes abcde\" or \"no abcde\"."));
        }
    }
}
