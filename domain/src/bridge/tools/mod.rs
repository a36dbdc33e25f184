//! The bridge's tools: one table gives their schemas and checks their arguments.

mod catalog;
mod spec;

use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use catalog::TOOLS;
pub use spec::Tool;

use super::{ApprovalKind, Decision};
use crate::Problem;

/// A call whose arguments are in bounds, with the defaults filled in.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case")]
pub enum Call {
    ConversationsList(ListConversations),
    ConversationGet { session_key: String },
    MessagesRead { session_key: String, limit: usize, before: Option<String>, compact: bool },
    MessagesSearch { query: String, session_key: Option<String>, limit: usize },
    AttachmentsFetch { session_key: String, message_id: String, limit: usize, include_data: bool },
    EventsPoll { after_cursor: u64, session_key: Option<String>, limit: usize },
    EventsWait { after_cursor: u64, session_key: Option<String>, timeout_ms: u64 },
    MessagesSend(SendMessage),
    MessagesReact { session_key: String, message_id: String, emoji: String, remove: bool },
    MessagesEdit { session_key: String, message_id: String, text: String },
    AgentAsk { session_key: String, text: String, timeout_ms: u64 },
    PermissionsListOpen {},
    PermissionsRespond { kind: ApprovalKind, id: String, decision: Decision },
    GatewayStatus {},
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListConversations {
    pub limit: usize,
    pub search: Option<String>,
    pub channel: Option<String>,
    pub include_derived_titles: bool,
    pub include_last_message: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct SendMessage {
    pub session_key: String,
    pub text: String,
    pub reply_to: Option<String>,
    pub expect_to: Option<String>,
    pub file: Option<String>,
}

pub fn find(name: &str) -> Result<&'static Tool, Problem> {
    TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
        Problem::new(
            format!("there is no tool named {name}"),
            format!("Use one of {}.", names.join(", ")),
        )
    })
}

/// Gives the call, and a warning for each argument that was passed over.
pub fn parse(name: &str, arguments: Map<String, Value>) -> Result<(Call, Vec<String>), Problem> {
    let (arguments, warnings) = find(name)?.check(arguments)?;
    let call = Call::deserialize(json!({"tool": name, "arguments": arguments}))
        .map_err(|error| Problem::new(error.to_string(), "Follow the tool's input schema."))?;
    Ok((call, warnings))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn call(name: &str, arguments: Value) -> Result<(Call, Vec<String>), Problem> {
        parse(name, arguments.as_object().unwrap().clone())
    }

    #[test]
    fn defaults_are_filled_in_and_a_blank_filter_is_none() {
        let expected = Call::EventsWait { after_cursor: 0, session_key: None, timeout_ms: 30_000 };
        assert_eq!(
            call("events_wait", json!({"session_key": " ", "timeout_ms": null})),
            Ok((expected, vec![]))
        );
    }

    #[test]
    fn a_message_keeps_its_spaces_and_an_unknown_argument_is_named() {
        let (sent, warnings) =
            call("messages_send", json!({"session_key": " k", "text": " a\n", "to": "x"})).unwrap();
        assert_eq!(
            sent,
            Call::MessagesSend(SendMessage {
                session_key: "k".into(),
                text: " a\n".into(),
                ..SendMessage::default()
            })
        );
        assert!(warnings[0].contains("to was ignored"));
    }

    #[test]
    fn a_bad_argument_is_named_with_what_it_should_be() {
        for (name, arguments, words) in [
            ("messages_read", json!({}), "session_key is missing"),
            ("messages_send", json!({"session_key": "k", "text": " "}), "text that is not blank"),
            ("conversations_list", json!({"limit": "5"}), "from 1 to 500"),
            (
                "permissions_respond",
                json!({"kind": "exec", "id": "a", "decision": "yes"}),
                "allow-once",
            ),
            ("nope", json!({}), "conversations_list"),
        ] {
            assert!(call(name, arguments).unwrap_err().to_string().contains(words), "{words}");
        }
    }

    #[test]
    fn every_tool_in_the_table_parses_and_fits_claudes_limit() {
        let all = json!({"session_key": "k", "message_id": "m", "text": "t", "query": "q", "emoji": "e", "kind": "exec", "id": "i", "decision": "deny"});
        for tool in TOOLS {
            assert!(call(tool.name, all.clone()).is_ok(), "{}", tool.name);
            assert!(tool.description.len() <= 2_048);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_limit_is_taken_only_when_whole_and_in_bounds(halves in -4..404i32) {
            let outcome = call("events_poll", json!({"limit": f64::from(halves) / 2.0}));
            prop_assert_eq!(outcome.is_ok(), halves % 2 == 0 && (2..=400).contains(&halves));
        }
    }
}
