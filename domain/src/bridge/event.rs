//! The events that clients poll, and their JSON.

use serde::Serialize;
use serde_json::{Value, json};

use super::{ApprovalUpdate, MessageEvent, PermissionRequest, Session, packed::PackedText};

/// The `sessionKey` of a gap that may concern any conversation.
pub const ANY_CONVERSATION: &str = "*";

#[derive(Debug)]
pub(super) enum Event {
    Message(Box<QueuedMessage>),
    /// Messages of this conversation may be missing from the queue.
    ConversationGap {
        session_key: String,
        reason: String,
    },
    Other(Value),
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct QueuedMessage {
    #[serde(skip)]
    session: Session,
    #[serde(skip)]
    raw: PackedText,
    message_id: Option<String>,
    message_seq: Option<u64>,
    role: Option<String>,
    text: Option<String>,
    /// The text is still the Gateway's shortened one.
    truncated: Option<bool>,
    sender_id: Option<String>,
    sender_name: Option<String>,
    sender_is_owner: Option<bool>,
}

impl Event {
    pub fn message(event: MessageEvent, text: Option<String>) -> Self {
        let message = &event.message;
        Self::Message(Box::new(QueuedMessage {
            role: message.role().map(str::to_owned),
            truncated: message.is_cut().then_some(true),
            sender_id: message.sender_id(),
            sender_name: message.sender_name().map(str::to_owned),
            sender_is_owner: message.is_from_user().then_some(event.from_owner),
            text,
            message_id: event.id,
            message_seq: event.seq,
            session: event.session,
            raw: PackedText::new(&event.raw),
        }))
    }

    pub fn approval(update: ApprovalUpdate) -> Self {
        let (kind, phase, raw) = match update {
            ApprovalUpdate::Requested(approval) => (approval.kind, "requested", json!(approval)),
            ApprovalUpdate::Resolved(resolution) => (resolution.kind, "resolved", resolution.raw),
        };
        Self::Other(json!({"type": format!("{}_approval_{phase}", kind.name()), "raw": raw}))
    }

    pub fn permission_request(request: &PermissionRequest) -> Self {
        Self::Other(json!({
            "type": "claude_permission_request",
            "requestId": request.request_id,
            "toolName": request.tool_name,
            "description": request.description,
            "inputPreview": request.input_preview,
        }))
    }

    pub fn session_key(&self) -> Option<&str> {
        match self {
            Self::Message(message) => Some(&message.session.key),
            Self::ConversationGap { session_key, .. } => Some(session_key),
            Self::Other(_) => None,
        }
    }

    pub fn concerns(&self, key: &str) -> bool {
        self.session_key().is_some_and(|own| own == key || own == ANY_CONVERSATION)
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Message(message) => {
                message.raw.unpacked_bytes + message.text.as_ref().map_or(0, String::len)
            }
            Self::ConversationGap { session_key, reason } => session_key.len() + reason.len(),
            Self::Other(fields) => fields.to_string().len(),
        }
    }

    pub fn to_json(&self, cursor: u64) -> Value {
        let mut event = json!({"cursor": cursor});
        let mut add = |fields| crate::config::merge(&mut event, fields);
        match self {
            Self::Message(message) => {
                let session = &message.session;
                add(
                    json!({"type": "message", "sessionKey": session.key, "conversation": session.conversation()}),
                );
                add(json!(message));
                // A payload nested too deeply to parse is still passed on, as text.
                let raw = message.raw.unpack();
                event["raw"] = serde_json::from_str(&raw).unwrap_or_else(|_| json!(raw));
            }
            Self::ConversationGap { session_key, reason } => add(json!({
                "type": "conversation_gap",
                "sessionKey": session_key,
                "warning": gap_warning(session_key, reason),
            })),
            Self::Other(fields) => add(fields.clone()),
        }
        crate::drop_nulls(&mut event);
        event
    }
}

pub(super) fn gap_warning(session_key: &str, reason: &str) -> String {
    let name = if session_key == ANY_CONVERSATION { "any conversation" } else { session_key };
    format!("Messages of {name} may be missing: {reason}. Re-read it with messages_read.")
}

/// The JSON of an answer, less the `raw` of its message events, which repeats them at ten times the size.
pub fn answer_as_text(answer: &Value) -> String {
    serde_json::to_string(without_message_payloads(answer).as_ref().unwrap_or(answer))
        .unwrap_or_default()
}

fn without_message_payloads(answer: &Value) -> Option<Value> {
    let key = ["events", "event"].into_iter().find(|key| answer.get(key).is_some())?;
    let copy = |object: &Value, each: &dyn Fn(&str, &Value) -> Option<Value>| match object
        .as_object()
    {
        Some(fields) => fields.iter().filter_map(|(k, v)| Some((k.clone(), each(k, v)?))).collect(),
        None => object.clone(),
    };
    let slim = |event: &Value| {
        copy(event, &|k, v| (k != "raw" || event["type"] != "message").then(|| v.clone()))
    };
    Some(copy(answer, &|name, value| {
        Some(match value.as_array() {
            _ if name != key => value.clone(),
            Some(events) => events.iter().map(slim).collect(),
            None => slim(value),
        })
    }))
}
