//! Builders for the tests of this module.

use serde_json::{Value, json};

use super::MessageEvent;

/// A direct Telegram message, from the owner (user 1) or a guest (user 2), in their shared session.
pub fn payload(id: &str, text: &str, at: u64, owner: bool) -> Value {
    let sender = if owner { "1" } else { "2" };
    json!({
        "sessionKey": "agent:main:main",
        "senderIsOwner": owner,
        "chatType": "direct",
        "deliveryContext": {"channel": "telegram", "to": format!("telegram:{sender}"), "accountId": "default"},
        "message": {"role": "user", "content": text, "__openclaw": {
            "id": id, "recordTimestampMs": at, "senderIsOwner": owner, "senderId": sender,
            "senderIdentity": {"accountId": "default"}, "transport": {"channel": "telegram"},
        }},
    })
}

pub fn event_from(payload: &Value) -> MessageEvent {
    MessageEvent::from_payload(&payload.to_string()).unwrap()
}

pub fn event(id: &str, text: &str, at: u64, owner: bool) -> MessageEvent {
    event_from(&payload(id, text, at, owner))
}
