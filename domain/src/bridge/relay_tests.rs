use proptest::{collection::vec, prelude::*};

use super::*;
use crate::bridge::testing::{event, event_from, payload};

const PERSONAL: &str = "agent:main:telegram:direct:2";

fn unmarked_in(session_key: &str) -> MessageEvent {
    let mut payload = payload("m", "yes abcde", 1, false);
    payload["sessionKey"] = json!(session_key);
    payload["senderIsOwner"] = Value::Null;
    payload["message"]["__openclaw"]["senderIsOwner"] = Value::Null;
    event_from(&payload)
}

#[test]
fn a_verdict_is_two_words_in_any_case() {
    assert_eq!(parse_verdict(" Yes\u{a0}ABCDE\n"), Some(("abcde".into(), "allow")));
    assert_eq!(parse_verdict("n abcde"), Some(("abcde".into(), "deny")));
    for text in ["yes", "yes abcde please", "ok abcde", "yes abcdl", "yes abcdef", "yesabcde"] {
        assert_eq!(parse_verdict(text), None, "{text}");
    }
}

#[test]
fn an_unmarked_verdict_counts_only_on_protocol_3_in_the_named_personal_chat() {
    let counts = |marks, named: Option<&str>, from| {
        let mut relay = Relay::new(named.map(str::to_owned));
        relay.connected(marks);
        relay.check_named_chat(named.map(|key| unmarked_in(key).session).as_ref());
        relay.open("abcde", 0);
        relay.verdict(&unmarked_in(from), "yes abcde", 0).is_some()
    };
    assert!(counts(false, Some(PERSONAL), PERSONAL));
    assert!(!counts(true, Some(PERSONAL), PERSONAL));
    assert!(!counts(false, None, PERSONAL));
    assert!(!counts(false, Some(PERSONAL), "agent:main:telegram:direct:3"));
    assert!(!counts(false, Some("agent:main:main"), "agent:main:main"));
}

#[test]
fn a_request_expires_after_an_hour() {
    let mut relay = Relay::new(None);
    relay.open("abcde", 0);
    assert_eq!(relay.verdict(&event("m", "", 1, true), "y abcde", 3_600_000), None);
    assert!(relay.verdict(&event("m", "", 1, true), "y abcde", 3_599_999).is_some());
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn only_the_owners_first_answer_to_an_open_request_counts(
        answers in vec((any::<bool>(), "user|assistant", "aaaaa|bbbbb"), 0..12),
    ) {
        let mut relay = Relay::new(None);
        relay.open("aaaaa", 0);
        let first_valid = answers.iter().position(|(owner, role, id)| *owner && role == "user" && id == "aaaaa");
        for (index, (owner, role, id)) in answers.iter().enumerate() {
            let mut event = event("m", "", 1, *owner);
            event.message.0["role"] = json!(role);
            let verdict = relay.verdict(&event, &format!("yes {id}"), 0);
            prop_assert_eq!(verdict.is_some(), Some(index) == first_valid);
        }
    }

    #[test]
    fn prompts_go_to_the_owner_whoever_wrote_last(writers in vec(any::<bool>(), 0..8)) {
        let mut relay = Relay::new(None);
        for (owner, time) in writers.iter().zip(1..) {
            relay.observe(&event("m", "hi", time, *owner));
        }
        match relay.target() {
            Ok(target) => prop_assert_eq!(target.route.to, "telegram:1"),
            Err(problem) => prop_assert!(!writers.contains(&true) && problem.remedy().contains("ownerAllowFrom")),
        }
    }

    #[test]
    fn claudes_words_stay_inside_their_bounded_quotes(piece in "[a`\n\r👋]{1,6}", repeats in 1..3_000usize) {
        let text = format!("x{}", piece.repeat(repeats));
        let params = json!({"request_id": "abcde", "tool_name": text, "description": text, "input_preview": text});
        let prompt = PermissionRequest::from_params(&params).unwrap().prompt();
        prop_assert!(prompt.chars().count() <= 2_000);
        prop_assert_eq!((prompt.lines().count(), prompt.matches('`').count()), (7, 6));
        prop_assert!(prompt.ends_with("Reply \"yes abcde\" or \"no abcde\"."));
    }
}
