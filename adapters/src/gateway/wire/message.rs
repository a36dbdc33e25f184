//! A transcript's entry, and the event that announces it.

use clawmcp_domain::bridge::{
    Attachment, Author, Message, MessageEvent, Person, Raw, Receipt, SearchHit, Source,
};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{
    lenient::{Field, Object, TextOrList, object},
    session::Row,
};

/// How Gateways that set no flag end a text that they cut.
const CUT_MARK: &str = "\n...(truncated)...";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    id: Field<'a>,
    role: Field<'a>,
    content: TextOrList<'a>,
    timestamp: Field<'a>,
    model: Field<'a>,
    idempotency_key: Field<'a>,
    sender_label: Field<'a>,
    #[serde(rename = "__openclaw")]
    meta: Object<Meta<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Meta<'a> {
    id: Field<'a>,
    seq: Field<'a>,
    kind: Field<'a>,
    record_timestamp_ms: Field<'a>,
    truncated: Field<'a>,
    sender_id: Field<'a>,
    sender_name: Field<'a>,
    sender_is_owner: Field<'a>,
    sender_identity: Object<Reference<'a>>,
    transport: Object<Reference<'a>>,
    media: TextOrList<'a>,
}

/// The small objects: `transport`, `senderIdentity`, a send's answer and a search hit.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Reference<'a> {
    channel: Field<'a>,
    channel_id: Field<'a>,
    conversation_ref: Field<'a>,
    message_id: Field<'a>,
    thread_id: Field<'a>,
    reply_to_id: Field<'a>,
    account_id: Field<'a>,
    session_key: Field<'a>,
    timestamp: Field<'a>,
    snippet: Field<'a>,
}

/// A content block, or an entry of `media`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Field<'a>,
    content_type: Field<'a>,
    mime_type: Field<'a>,
    source: Object<BlockSource<'a>>,
    file_name: Field<'a>,
    label: Field<'a>,
    name: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct BlockSource<'a> {
    media_type: Field<'a>,
}

impl Block<'_> {
    fn name(&self) -> Option<String> {
        [&self.file_name, &self.label, &self.name].into_iter().find_map(Field::text)
    }

    fn mime_type(&self) -> Option<String> {
        let stated = [&self.content_type, &self.mime_type, &self.source.media_type];
        stated.into_iter().find_map(Field::text)
    }
}

/// An attachment's kind, its MIME type, its JSON and its name.
type Part = (String, Option<String>, Box<RawValue>, Option<String>);

fn content(entry: &Entry<'_>) -> (Vec<String>, Vec<Part>) {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "openclaw_media")]
    struct Media<'a> {
        media: &'a RawValue,
    }
    let mut texts = Vec::from_iter(entry.content.text.as_deref().map(str::to_owned));
    let mut attachments = Vec::new();
    for raw in entry.content.items.iter().copied() {
        let block: Block = object(raw);
        if block.kind.is("text") {
            texts.extend(block.text.as_str().map(str::to_owned));
        } else if raw.get().starts_with('{') {
            let kind = block.kind.text().unwrap_or_default();
            attachments.push((kind, block.mime_type(), raw.to_owned(), block.name()));
        }
    }
    attachments.extend(entry.meta.media.items.iter().map(|media| {
        let json = to_raw_value(&Media { media }).unwrap_or_default();
        let block: Block = object(media);
        ("openclaw_media".into(), block.mime_type(), json, block.name())
    }));
    (texts, attachments)
}

/// `event_mark` is the event's own word on whether the sender is the owner. Either can deny it.
fn read(json: &RawValue, event_mark: Option<bool>) -> Message {
    let entry: Entry = object(json);
    let meta = &entry.meta;
    let transport = &entry.meta.transport;
    let person = || Person {
        id: meta.sender_id.id(),
        name: meta.sender_name.text().or_else(|| entry.sender_label.text()),
        is_owner: event_mark.into_iter().chain(meta.sender_is_owner.flag()).min() == Some(true),
        source: transport.channel.id().map(|channel| Source {
            channel,
            account: meta.sender_identity.account_id.id(),
            chat: transport.conversation_ref.id(),
            thread: transport.thread_id.thread(),
            quoted: transport.reply_to_id.id(),
        }),
    };
    let author = match entry.role.as_str() {
        _ if meta.kind.is("reset") => Author::Reset,
        Some("user") => Author::Person(Box::new(person())),
        Some("assistant") if entry.model.is("delivery-mirror") => {
            Author::Delivery(entry.idempotency_key.id())
        }
        Some("assistant") => Author::Agent,
        Some(other) => Author::Other(other.into()),
        None => Author::Unknown,
    };
    let (mut texts, attachments) = content(&entry);
    let is_cut =
        meta.truncated.flag() == Some(true) || texts.iter().any(|text| text.ends_with(CUT_MARK));
    let text = if texts.len() > 1 { Some(texts.join("\n")) } else { texts.pop() };
    Message {
        id: meta.id.id().or_else(|| entry.id.id()),
        seq: meta.seq.whole_number(),
        channel_id: transport.message_id.id(),
        author,
        text: text.filter(|text| !text.trim().is_empty()),
        is_cut,
        written_at: entry.timestamp.whole_number(),
        recorded_at: meta.record_timestamp_ms.whole_number().or(entry.timestamp.whole_number()),
        attachments: attachments
            .into_iter()
            .map(|(kind, mime_type, json, name)| Attachment {
                kind,
                mime_type,
                name,
                raw: json.into(),
            })
            .collect(),
        raw: Raw::default(),
    }
}

pub fn message(json: &RawValue) -> Message {
    owned_message(json.to_owned())
}

pub fn owned_message(json: Box<RawValue>) -> Message {
    let message = read(&json, None);
    Message { raw: json.into(), ..message }
}

/// One of an entry's attachments, numbered as in `Message::attachments`, for finding its bytes.
pub fn attachment_json(entry: &RawValue, index: usize) -> Option<serde_json::Value> {
    content(&object(entry)).1.get(index)?.2.get().parse().ok()
}

/// Reads the payload of a `session.message` event from the start of `text`.
pub fn message_event(text: &str) -> Option<MessageEvent> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Row>();
    let row = values.next()?.ok()?;
    let json = row.message.unwrap_or(RawValue::NULL);
    let mut message =
        Message { raw: json.to_owned().into(), ..read(json, row.sender_is_owner.flag()) };
    message.id = row.message_id.id().or(message.id);
    message.seq = row.message_seq.whole_number().or(message.seq);
    let payload = Some(text.get(..values.byte_offset())?.into());
    Some(MessageEvent { session: row.session()?, message, payload })
}

pub fn receipt(answer: Box<RawValue>) -> Receipt {
    let sent: Reference = object(&answer);
    Receipt {
        message_id: sent.message_id.id(),
        native_chat: sent.channel_id.id(),
        raw: answer.into(),
    }
}

pub fn search_hit(json: &RawValue) -> Option<SearchHit> {
    let hit: Reference = object(json);
    Some(SearchHit {
        session: hit.session_key.id()?,
        message_id: hit.message_id.id(),
        time: hit.timestamp.whole_number(),
        snippet: hit.snippet.text().unwrap_or_default(),
        raw: json.to_owned().into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{super::raw, *};

    fn of(value: Value) -> Message {
        message(&raw(&value))
    }

    #[test]
    fn text_and_attachments_split_the_content() {
        let content = json!([{"type": "text", "text": "a"}, {"type": "image"}, {"type": "text", "text": "b"}]);
        let message = of(json!({"content": content, "__openclaw": {"media": [{"kind": "audio"}]}}));
        assert_eq!(message.text.unwrap(), "a\nb");
        let expected = [
            json!({"type": "image"}),
            json!({"type": "openclaw_media", "media": {"kind": "audio"}}),
        ];
        assert!(
            message
                .attachments
                .into_iter()
                .map(|part| part.raw)
                .eq(expected.map(|json| raw(&json).into()))
        );
    }

    #[test]
    fn a_field_of_any_other_type_costs_nothing_else() {
        for odd in [json!(null), json!(-1.5), json!([[1], {"a": 2}]), json!({"a": [true]})] {
            let meta = json!({"seq": odd, "transport": odd, "media": odd, "senderIdentity": odd, "senderId": 7});
            let message = of(
                json!({"timestamp": odd, "role": "user", "__openclaw": meta, "content": "a \"b\""}),
            );
            let sender = message.person().and_then(|person| person.id.as_deref());
            assert_eq!(
                (message.text.as_deref(), sender, message.seq),
                (Some("a \"b\""), Some("7"), None),
                "{odd}"
            );
        }
    }

    #[test]
    fn arguments_that_nest_deeper_than_a_parser_goes_do_not_cost_their_message() {
        let deep = "[".repeat(5_000) + &"]".repeat(5_000);
        let content =
            format!(r#"[{{"type":"toolCall","name":{deep}}},{{"type":"text","text":"a"}}]"#);
        let event =
            format!(r#"{{"sessionKey":"k","label":{deep},"message":{{"content":{content}}}}}"#);
        assert_eq!(message_event(&event).unwrap().message.text.unwrap(), "a");
    }

    #[test]
    fn a_cut_is_seen_by_its_flag_or_its_mark() {
        assert!(of(json!({"content": "a", "__openclaw": {"truncated": true}})).is_cut);
        assert!(of(json!({"content": [{"type": "text", "text": "a\n...(truncated)..."}]})).is_cut);
        assert!(!of(json!({"content": "a"})).is_cut);
    }

    #[test]
    fn the_owner_is_one_whom_a_mark_names_and_none_denies() {
        let marks = [json!(true), json!(false), json!("true"), Value::Null];
        for (outer, inner) in marks.iter().flat_map(|a| marks.iter().map(move |b| (a, b))) {
            let message = json!({"role": "user", "__openclaw": {"senderIsOwner": inner}});
            let event = json!({"sessionKey": "k", "senderIsOwner": outer, "message": message});
            let expected = (*outer == true || *inner == true) && *outer != false && *inner != false;
            assert_eq!(
                message_event(&event.to_string()).unwrap().message.is_from_owner(),
                expected,
                "{event}"
            );
        }
    }
}
