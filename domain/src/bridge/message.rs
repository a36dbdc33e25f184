//! One entry of a transcript, who wrote it and from where, and the event that announces it.

use super::{
    AccountId, Channel, ChannelMessageId, ChatRef, IdempotencyKey, MessageId, Raw, SenderId,
    Session, SessionKey, ThreadId,
};
use crate::Millis;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message {
    pub id: Option<MessageId>,
    /// Its place in the transcript, from 1.
    pub seq: Option<u64>,
    pub channel_id: Option<ChannelMessageId>,
    pub author: Author,
    pub text: Option<String>,
    /// The Gateway shortened the text for display.
    pub is_cut: bool,
    /// When it was written, perhaps by the chat service's clock.
    pub written_at: Option<Millis>,
    /// When the Gateway stored it, which can be much later if the agent was busy.
    pub recorded_at: Option<Millis>,
    pub attachments: Vec<Attachment>,
    pub raw: Raw,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Author {
    Person(Box<Person>),
    /// OpenClaw's agent.
    Agent,
    /// The transcript's copy of what some program sent as the bot.
    Delivery(Option<IdempotencyKey>),
    /// Marks a reset, before which the Gateway shows no history.
    Reset,
    /// A tool's result or another marker, with its role. These are never announced as events.
    Other(String),
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Person {
    /// Absent on protocol 3, and when the owner writes to their own number.
    pub id: Option<SenderId>,
    pub name: Option<String>,
    /// The Gateway marked them as the owner. No mark means no.
    pub is_owner: bool,
    /// Absent on protocol 3, and for a message typed in the Control UI.
    pub source: Option<Source>,
}

/// The chat that a message came from, as the Gateway records it. It holds no address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub channel: Channel,
    pub account: Option<AccountId>,
    pub chat: Option<ChatRef>,
    pub thread: Option<ThreadId>,
    /// The message that this one quotes.
    pub quoted: Option<ChannelMessageId>,
}

/// A part of a message that is not text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    /// The type of its content block, such as `image` or `toolCall`.
    pub kind: String,
    pub mime_type: Option<String>,
    pub name: Option<String>,
    pub raw: Raw,
}

impl Message {
    pub fn person(&self) -> Option<&Person> {
        match &self.author {
            Author::Person(person) => Some(person),
            _ => None,
        }
    }

    pub fn source(&self) -> Option<&Source> {
        self.person()?.source.as_ref()
    }

    pub fn is_from_owner(&self) -> bool {
        self.person().is_some_and(|person| person.is_owner)
    }

    pub fn sender_name(&self) -> Option<&str> {
        self.person()?.name.as_deref()
    }

    /// When it was written, as well as that is known.
    pub fn time(&self) -> Option<Millis> {
        self.written_at.or(self.recorded_at)
    }

    pub fn is_delivery(&self) -> bool {
        matches!(self.author, Author::Delivery(_))
    }

    pub fn role(&self) -> Option<&str> {
        match &self.author {
            Author::Person(_) => Some("user"),
            Author::Agent | Author::Delivery(_) => Some("assistant"),
            Author::Reset => Some("system"),
            Author::Other(role) => Some(role),
            Author::Unknown => None,
        }
    }

    pub fn is_announced(&self) -> bool {
        matches!(self.author, Author::Person(_) | Author::Agent | Author::Delivery(_))
    }

    /// Nothing in the transcript comes before it, as far as its number tells.
    pub fn is_first(&self) -> bool {
        self.seq.is_none_or(|seq| seq <= 1)
    }

    /// The attachments other than the agent's own workings.
    pub fn files(&self) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(|part| !matches!(&*part.kind, "toolCall" | "thinking"))
    }

    pub fn calls_a_tool(&self) -> bool {
        self.attachments.iter().any(|part| part.kind == "toolCall")
    }

    /// Roughly the bytes that it holds.
    pub fn size(&self) -> usize {
        let attachments: usize = self.attachments.iter().map(|part| part.raw.size()).sum();
        self.raw.size() + self.text.as_ref().map_or(0, String::len) + attachments
    }
}

/// A message with its session. The session is as it stood when the event was made, so in a session
/// of several chats its route may be a later writer's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MessageEvent {
    pub session: Session,
    pub message: Message,
    /// The event's JSON as the Gateway sent it. A message that was found in history has none.
    pub payload: Option<Box<str>>,
}

/// A message that matched a search.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchHit {
    pub session: SessionKey,
    pub message_id: Option<MessageId>,
    pub time: Option<Millis>,
    pub snippet: String,
    pub raw: Raw,
}
