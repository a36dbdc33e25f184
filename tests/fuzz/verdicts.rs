//! Whatever is written in a chat, only the owner's yes or no with the id is a verdict.
#![no_main]

use clawmcp_adapters::gateway::wire;
use clawmcp_domain::{
    bridge::{
        Behavior, Bridge, BridgeOptions, Input, Now, PermissionRequest, Push, Question,
        check_is_plain_text,
    },
    gateway::GatewayEvent,
};
use serde_json::json;

/// The other words of a text that starts or ends with the id.
fn beside_id(text: &str) -> Option<String> {
    let lowered = text.strip_prefix("callback_data:").unwrap_or(text).to_ascii_lowercase();
    let is_id = |word: &str| word.trim_end_matches([':', ',', '.', '!']) == "abcde";
    match &lowered.split_whitespace().collect::<Vec<_>>()[..] {
        [_] => None,
        [id, rest @ ..] | [rest @ .., id] if is_id(id) => Some(rest.join(" ")),
        _ => None,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let request = PermissionRequest::new("abcde", text, text, text).unwrap();
    let prompt = Question::permission(text, text, [text, text], None).text(&request.id);
    assert!(prompt.chars().count() <= 2_000 && prompt.lines().count() <= 7);
    assert_eq!(check_is_plain_text(&prompt), Ok(()));

    let by_line = text.lines().find_map(beside_id);
    let meant = [beside_id(text), by_line].into_iter().flatten().find_map(|words| {
        match words.trim_end_matches(['.', '!']) {
            "yes" | "y" => Some(Behavior::Allow),
            "no" | "n" => Some(Behavior::Deny),
            _ => None,
        }
    });
    for (role, is_owner, expected) in
        [("user", true, meant), ("user", false, None), ("assistant", true, None)]
    {
        let mut bridge = Bridge::new(
            BridgeOptions { claude_channel: true, ..Default::default() },
            String::new(),
        );
        let reader = bridge.feed.pushes.add_reader();
        bridge.handle(Input::PermissionRequested(request.clone()), Now::default());
        let payload = json!({"sessionKey": "k", "senderIsOwner": is_owner, "message": {"role": role, "content": text}});
        let event = Box::new(wire::message_event(&payload.to_string()).unwrap());
        bridge.handle(Input::Event(GatewayEvent::Message(event)), Now::default());
        let verdict =
            bridge.feed.pushes.take_batch(reader).into_iter().find_map(|(_, push)| match *push {
                Push::Verdict { behavior, .. } => Some(behavior),
                Push::Channel { .. } => None,
            });
        assert_eq!(verdict, expected);
    }
});
