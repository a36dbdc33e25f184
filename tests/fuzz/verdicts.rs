//! Whatever is written in a chat, only the owner's plain answer is a verdict.
#![no_main]

use clawmcp_adapters::gateway::wire;
use clawmcp_domain::{
    bridge::{
        Behavior, Bridge, BridgeOptions, Input, Now, PermissionRequest, Push, check_is_plain_text,
    },
    gateway::GatewayEvent,
};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let request = PermissionRequest::new("abcde", text, text, text).unwrap();
    let prompt = request.prompt();
    assert!(prompt.chars().count() <= 2_000 && prompt.lines().count() <= 7);
    assert_eq!(check_is_plain_text(&prompt), Ok(()));

    let words = text.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let meant = match words.as_str() {
        "yes abcde" | "y abcde" => Some(Behavior::Allow),
        "no abcde" | "n abcde" => Some(Behavior::Deny),
        _ => None,
    };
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
