//! One entry of a transcript, and the event that announces it.

use serde_json::{Value, json};

use super::{Route, Session, session::SessionFields};
use crate::{
    Millis,
    config::merge,
    text::{identifier, non_blank},
};

/// How Gateways that set no flag end a text that they cut.
const CUT_MARK: &str = "\n...(truncated)...";

const MAX_COMPACT_CHARS: usize = 1_000;

/// A transcript entry, kept as the Gateway gave it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message(pub Value);

impl Message {
    fn meta(&self, key: &str) -> &Value {
        &self.0["__openclaw"][key]
    }

    fn blocks(&self) -> impl Iterator<Item = &Value> {
        self.0["content"].as_array().into_iter().flatten()
    }

    pub fn id(&self) -> Option<&str> {
        non_blank(self.meta("id")).or(non_blank(&self.0["id"]))
    }

    pub fn role(&self) -> Option<&str> {
        non_blank(&self.0["role"])
    }

    pub fn is_from_user(&self) -> bool {
        self.role() == Some("user")
    }

    pub fn text(&self) -> Option<String> {
        let text = self.0["content"].as_str().map(str::to_owned).unwrap_or_else(|| {
            let texts = self.blocks().filter(|block| block["type"] == "text");
            texts.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        });
        Some(text).filter(|text| !text.trim().is_empty())
    }

    /// When the Gateway stored it. `timestamp` alone may be the chat service's clock.
    pub fn recorded_at(&self) -> Option<Millis> {
        self.meta("recordTimestampMs").as_u64().or(self.0["timestamp"].as_u64())
    }

    pub fn sender_id(&self) -> Option<String> {
        identifier(self.meta("senderId"))
    }

    /// The channel that it came by, which the Gateway records for a person's message.
    pub fn channel(&self) -> Option<&str> {
        non_blank(&self.meta("transport")["channel"])
    }

    pub fn channel_id(&self) -> Option<String> {
        identifier(&self.meta("transport")["messageId"])
    }

    /// A tenth of the size: who said what, and when.
    pub fn compact(&self) -> Value {
        let mut fields = json!({
            "id": self.id(),
            "role": self.role(),
            "sender": self.sender_name(),
            "time": self.recorded_at(),
            "text": self.text().map(|text| crate::text::shorten(&text, MAX_COMPACT_CHARS)),
            "attachments": Some(self.file_count()).filter(|count| *count > 0),
        });
        crate::drop_nulls(&mut fields);
        fields
    }

    /// The attachments other than the agent's own workings.
    pub fn file_count(&self) -> usize {
        self.attachments()
            .iter()
            .filter(|block| block["type"] != "toolCall" && block["type"] != "thinking")
            .count()
    }

    pub fn sender_name(&self) -> Option<&str> {
        non_blank(self.meta("senderName")).or(non_blank(&self.0["senderLabel"]))
    }

    /// The Gateway shortened its text for display.
    pub fn is_cut(&self) -> bool {
        let mut texts = self.blocks().map(|block| &block["text"]).chain([&self.0["content"]]);
        self.meta("truncated") == true
            || texts.any(|v| v.as_str().is_some_and(|t| t.ends_with(CUT_MARK)))
    }

    /// Replaces a cut text. Who wrote it, and when, stays as first announced.
    pub fn take_content_of(&mut self, whole: Self) {
        let is_cut = whole.meta("truncated") == true;
        let patch = json!({"content": null, "__openclaw": {"truncated": is_cut}});
        merge(&mut self.0, patch);
        merge(&mut self.0, json!({"content": whole.0["content"]}));
    }

    /// Marks a reset, before which the Gateway shows no history.
    pub fn is_reset(&self) -> bool {
        self.meta("kind") == "reset"
    }

    /// History also holds tool results and markers, which are never announced as events.
    pub fn is_announced(&self) -> bool {
        matches!(self.role(), Some("user" | "assistant"))
    }

    pub fn attachments(&self) -> Vec<Value> {
        let blocks =
            self.blocks().filter(|block| block.is_object() && block["type"] != "text").cloned();
        let media = self.meta("media").as_array().into_iter().flatten();
        blocks.chain(media.map(|media| json!({"type": "openclaw_media", "media": media}))).collect()
    }

    /// Whether this message provably came by `route`. A session's route is whoever wrote last, which
    /// need not be this sender.
    pub fn came_by(&self, route: &Route) -> bool {
        let channel = self.channel();
        let account = non_blank(&self.meta("senderIdentity")["accountId"]);
        channel.is_some_and(|channel| channel.eq_ignore_ascii_case(&route.channel))
            && self.sender_id().is_some_and(|sender| route.reaches(&sender))
            && account.zip(route.account.as_deref()).is_none_or(|(used, stored)| used == stored)
    }
}

/// An attachment's bytes as MCP content.
pub fn attachment_content(attachment: &Value, uri: &str, base64: String) -> Value {
    let stated = [
        &attachment["media"]["contentType"],
        &attachment["mimeType"],
        &attachment["source"]["media_type"],
    ];
    let mime_type = stated.into_iter().find_map(non_blank).unwrap_or("application/octet-stream");
    match mime_type.split('/').next() {
        Some(kind @ ("image" | "audio")) => {
            json!({"type": kind, "mimeType": mime_type, "data": base64})
        }
        _ => {
            json!({"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, "blob": base64}})
        }
    }
}

/// A message with the session that it was written in.
#[derive(Debug, Clone)]
pub struct MessageEvent {
    pub session: Session,
    pub message: Message,
    pub id: Option<String>,
    pub seq: Option<u64>,
    /// The Gateway marked the sender as the owner. No mark means no.
    pub from_owner: bool,
    /// The session's route was made from the sender's id, so nothing may be sent by it.
    pub is_route_inferred: bool,
    /// The Gateway's payload, kept as text: parsed, a full queue would take ten times the memory.
    pub raw: Box<str>,
}

impl MessageEvent {
    /// Reads the payload of a `session.message` event from the start of `text`.
    pub fn from_payload(text: &str) -> Option<Self> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<SessionFields>();
        let fields = values.next()?.ok()?;
        let session = fields.session()?;
        let message = Message(fields.message);
        let marks = [&fields.sender_is_owner, message.meta("senderIsOwner")];
        Some(Self {
            id: identifier(&fields.message_id).or(message.id().map(str::to_owned)),
            seq: fields.message_seq.as_u64().or(message.meta("seq").as_u64()),
            from_owner: marks.iter().any(|mark| **mark == true)
                && marks.iter().all(|mark| **mark != false),
            is_route_inferred: false,
            session,
            message,
            raw: text.get(..values.byte_offset())?.into(),
        })
    }

    /// The event that a message found in history would have had.
    pub fn from_history(session: &Session, message: &Message) -> Option<Self> {
        let route = session.route.as_ref();
        let payload = json!({
            "sessionKey": session.key,
            "senderIsOwner": message.meta("senderIsOwner"),
            "message": message.0,
            "messageId": message.id(),
            "messageSeq": message.meta("seq"),
            "deliveryContext": route.map(Route::to_json),
            "lastChannel": route.map(|route| &route.channel),
            "lastTo": route.map(|route| &route.to),
        });
        let event = Self::from_payload(&payload.to_string())?;
        Some(Self { session: session.clone(), ..event })
    }

    /// The direct chat that this message proves to be the owner's.
    pub fn owner_address(&self) -> Option<Route> {
        let route = self.session.route.as_ref()?;
        let proven = self.from_owner
            && !self.is_route_inferred
            && self.session.is_direct
            && self.message.is_from_user()
            && self.message.came_by(route);
        proven.then(|| Route { thread: None, ..route.clone() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::bridge::testing::{event_from, payload};

    #[test]
    fn text_and_attachments_split_the_content() {
        let content = json!([{"type": "text", "text": "a"}, {"type": "image"}, {"type": "text", "text": "b"}]);
        let message =
            Message(json!({"content": content, "__openclaw": {"media": [{"kind": "audio"}]}}));
        assert_eq!(message.text().unwrap(), "a\nb");
        let media = json!({"type": "openclaw_media", "media": {"kind": "audio"}});
        assert_eq!(message.attachments(), [json!({"type": "image"}), media]);
    }

    #[test]
    fn a_cut_is_seen_by_its_flag_or_its_mark() {
        assert!(Message(json!({"content": "a", "__openclaw": {"truncated": true}})).is_cut());
        assert!(Message(json!({"content": [{"text": "a\n...(truncated)..."}]})).is_cut());
        assert!(!Message(json!({"content": "a"})).is_cut());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_one_missing_proof_leaves_no_owner_address(spoil in 0..8usize, junk in "[a-z]{9}") {
            let mut payload = payload("m", "hi", 1, true);
            prop_assert_eq!(event_from(&payload).owner_address().map(|r| r.to), Some("telegram:1".into()));
            let (pointer, value) = [
                ("/senderIsOwner", json!(false)),
                ("/message/__openclaw/senderIsOwner", json!(false)),
                ("/chatType", json!(junk)),
                ("/message/role", json!(junk)),
                ("/message/__openclaw/senderId", json!(junk)),
                ("/message/__openclaw/senderIdentity/accountId", json!(junk)),
                ("/message/__openclaw/transport", json!(null)),
                ("/deliveryContext/to", json!(junk)),
            ][spoil].clone();
            *payload.pointer_mut(pointer).unwrap() = value;
            prop_assert_eq!(event_from(&payload).owner_address(), None);
        }
    }
}
