//! Whatever is written in a chat, only the owner's plain answer is a verdict.
#![no_main]

use clawmcp_domain::bridge::{
    BridgeOptions, BridgeState, MessageEvent, PermissionRequest, Push, check_is_plain_text,
};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let params = json!({"request_id": "abcde", "tool_name": text, "description": text, "input_preview": text});
    let request = PermissionRequest::from_params(&params).unwrap();
    let prompt = request.prompt();
    assert!(prompt.chars().count() <= 2_000 && prompt.lines().count() <= 7);
    assert_eq!(check_is_plain_text(&prompt), Ok(()));

    let words = text.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let meant = match words.as_str() {
        "yes abcde" | "y abcde" => Some("allow"),
        "no abcde" | "n abcde" => Some("deny"),
        _ => None,
    };
    for (role, is_owner, expected) in
        [("user", true, meant), ("user", false, None), ("assistant", true, None)]
    {
        let mut state =
            BridgeState::new(&BridgeOptions { claude_channel: true, ..Default::default() });
        state.receive_permission_request(&request, 0);
        let payload = json!({"sessionKey": "k", "senderIsOwner": is_owner, "message": {"role": role, "content": text}});
        state.receive_message(MessageEvent::from_payload(&payload.to_string()).unwrap(), 0);
        let verdict = state.take_pushes().into_iter().find_map(|push| match push {
            Push::Verdict { behavior, .. } => Some(behavior),
            Push::Channel { .. } => None,
        });
        assert_eq!(verdict, expected);
    }
});
