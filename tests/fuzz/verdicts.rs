//! Whatever a client asks, the prompt is one message. Whatever is written in a chat, only the owner gives a verdict,
//! and only with the id.
#![no_main]

use clawmcp_adapters::gateway::wire;
use clawmcp_domain::{
    bridge::{Behavior, Bridge, BridgeOptions, GatewayEvent, Input, Now, PermissionRequest, Push},
    owner::{Attachment, Layout, as_written},
};
use serde_json::json;

fn verdict(
    request: &PermissionRequest,
    text: &str,
    role: &str,
    is_owner: bool,
) -> Option<Behavior> {
    let options = BridgeOptions { claude_channel: true, ..Default::default() };
    let mut bridge = Bridge::new(options, String::new());
    let reader = bridge.feed.pushes.add_reader();
    bridge.handle(Input::PermissionRequested(request.clone()), Now::default());
    let message = json!({"role": role, "content": text, "timestamp": 1});
    let payload = json!({"sessionKey": "k", "senderIsOwner": is_owner, "message": message});
    let event = Box::new(wire::message_event(&payload.to_string()).unwrap());
    bridge.handle(Input::Event(GatewayEvent::Message(event)), Now::default());
    bridge.handle(Input::OthersQuestions(Ok(Vec::new())), Now::default());
    bridge.feed.pushes.take_batch(reader).into_iter().find_map(|(_, push)| match *push {
        Push::Verdict { behavior, .. } => Some(behavior),
        Push::Channel { .. } => None,
    })
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    as_written(text);
    let request = PermissionRequest::new("abcde", text, text, text).unwrap();
    let patch = PermissionRequest::new(
        "abcde",
        "apply_patch",
        "",
        &json!({"command": text, text: text}).to_string(),
    );
    for question in [request.question(text), patch.unwrap().question("")] {
        let prompt = question
            .text("abcde", Layout { attachment: Attachment::Delivered, ..question.layout() });
        assert!(prompt.encode_utf16().count() <= 2_000);
        assert!(prompt.matches("```").count().is_multiple_of(2));
        assert!(prompt.lines().last().unwrap().starts_with("This question is for you"));
    }

    assert_eq!(verdict(&request, text, "user", false), None);
    assert_eq!(verdict(&request, text, "assistant", true), None);
    // This prompt has reached no chat, so it can be denied and never allowed.
    let owners = verdict(&request, text, "user", true);
    assert_ne!(owners, Some(Behavior::Allow));
    if text.is_ascii() && !text.contains('\\') && !text.to_lowercase().contains("abcde") {
        assert_eq!(owners, None);
    }
    if text.trim().eq_ignore_ascii_case("no abcde") {
        assert_eq!(owners, Some(Behavior::Deny));
    }
});
