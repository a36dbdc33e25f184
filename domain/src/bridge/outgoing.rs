//! What the bridge asks the Gateway to do in a chat.

use super::{
    ChannelMessageId, IdempotencyKey, NativeChatId, Raw, Route, SenderId, SessionKey, Visible,
};
use crate::Problem;

/// One chat, and the session that keeps the record of what is sent there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    /// Where it is not known, the Gateway chooses it.
    pub session: Option<SessionKey>,
    pub route: Route,
    pub native_chat: Option<NativeChatId>,
    /// The name of the person or the group.
    pub name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outgoing {
    pub to: Visible<Destination>,
    pub text: String,
    /// A retry must repeat it.
    pub key: IdempotencyKey,
    /// The message to quote. On some channels that opens a thread.
    pub quote: Option<ChannelMessageId>,
    pub file: Option<OutgoingFile>,
    pub buttons: Vec<Button>,
}

impl Outgoing {
    pub fn new(to: Visible<Destination>, text: String, key: IdempotencyKey) -> Self {
        Self { to, text, key, quote: None, file: None, buttons: Vec::new() }
    }
}

/// A tap comes back as a message that holds the value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Button {
    pub label: String,
    pub value: String,
}

/// The Gateway's own Allow and Deny buttons, which it shows for an approval.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Card {
    pub to: Visible<Destination>,
    pub session: Option<SessionKey>,
    pub title: String,
    pub text: String,
    pub lifetime: crate::Millis,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OutgoingFile {
    pub name: String,
    pub content_type: String,
    pub base64: String,
}

/// The Gateway's answer to a send or an action.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Receipt {
    pub message_id: Option<ChannelMessageId>,
    pub raw: Raw,
}

/// A message that is in a chat already.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub chat: Visible<Destination>,
    pub id: ChannelMessageId,
    pub author: TargetAuthor,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TargetAuthor {
    Person(SenderId),
    Bot,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Action {
    pub target: Target,
    pub change: Change,
    pub key: IdempotencyKey,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    React { emoji: String, remove: bool },
    Edit { text: String },
}

/// One run of OpenClaw's agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub session: Visible<SessionKey>,
    pub id: IdempotencyKey,
}

const ASK_LINE: &str = "An MCP client asks you this, and your answer goes only to it:";

/// Puts a fixed line before the text, so that it cannot be read as a chat command or a permission verdict.
pub fn question_for_agent(text: &str) -> String {
    format!("{ASK_LINE}\n{text}")
}

/// A person in a chat could type the same line, but would have a sender's id.
pub(super) fn is_question_for_agent(message: &super::Message) -> bool {
    message.person().is_some_and(|person| person.id.is_none())
        && message.text.as_ref().is_some_and(|text| text.contains(ASK_LINE))
}

/// The Gateway reads a line that starts with `MEDIA:` as an order to attach a file of its host.
pub fn check_is_plain_text(text: &str) -> Result<(), Problem> {
    let is_directive = |line: &str| {
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        line.chars().take(6).collect::<String>().to_uppercase() == "MEDIA:"
    };
    if text.split(['\n', '\r', '\u{2028}', '\u{2029}']).any(is_directive) {
        return Err(Problem::new(
            "nothing was sent: the Gateway would take a line that starts with MEDIA: as a file to attach",
            "Reword that line, or put it in backticks.",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_media_line_is_refused_however_it_is_spelled() {
        for text in ["MEDIA:/a", "hi\r\n \u{feff}media: ~/a", "medıa:/a"] {
            assert!(check_is_plain_text(text).is_err(), "{text}");
        }
        assert_eq!(check_is_plain_text("social media: yes\n`MEDIA:/a`"), Ok(()));
    }
}
