//! The tools that find conversations.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Access, Count, Report, Tool, ToolAnswer, Warned, Words, arguments::yes};
use crate::{
    bridge::{Addressing, Channel, Conversation, Page, Position, Session, SessionKey, Visible},
    common::text::shorten,
};

const PREVIEW_CHARS: usize = 60;
const LATER_PAGE: usize = 500;
const MAX_SESSIONS_SEARCHED: usize = 50_000;

/// List the chat conversations that can be replied to, most recent first. Start here: the other
/// tools take a conversation's sessionKey.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationsList {
    /// The most conversations to return.
    pub limit: Count<1, 500, 50>,
    /// Text to find in a conversation's name, label or key.
    pub search: Option<Words>,
    /// Only this channel, such as telegram or slack.
    pub channel: Option<Channel>,
    /// Add derivedTitle.
    #[serde(default = "yes")]
    pub include_derived_titles: bool,
    /// Add lastMessagePreview.
    #[serde(default = "yes")]
    pub include_last_message: bool,
    /// Where to go on. Pass the last next_page.
    pub page: Count<0, 100_000_000, 0>,
}

impl Tool for ConversationsList {
    const NAME: &'static str = "conversations_list";
    const TITLE: &'static str = "List conversations";
    const ACCESS: Access = Access::ReadsAtLength;
    type Answer = ConversationPage;
}

#[derive(Debug, Serialize)]
pub struct ConversationPage {
    pub conversations: Vec<Visible<Conversation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page: Option<usize>,
}

impl ToolAnswer for ConversationPage {
    fn report(&self) -> Report {
        let row = |each: &Visible<Conversation>| {
            let preview = each.titles.last_message_preview.as_deref().unwrap_or_default();
            vec![each.key.to_string(), each.name().to_owned(), shorten(preview, PREVIEW_CHARS)]
        };
        Report::Table {
            heading: &["SESSION KEY", "NAME", "LAST MESSAGE"],
            rows: self.conversations.iter().map(row).collect(),
            when_empty: "No conversations.",
        }
    }
}

/// Collects conversations from pages of sessions. The Gateway cannot filter them by channel.
#[derive(Debug)]
pub struct ConversationFinder<'a> {
    list: &'a ConversationsList,
    next: Option<Position>,
    keys: HashSet<SessionKey>,
    found: Vec<Session>,
}

impl<'a> ConversationFinder<'a> {
    pub fn new(list: &'a ConversationsList, gateway_takes_offsets: bool) -> Self {
        let skip = list.page.get();
        let next = Some(Position { skip, is_offset: gateway_takes_offsets && skip > 0 });
        Self { list, next, keys: HashSet::new(), found: Vec::new() }
    }

    /// The next page to read and its size, if one is needed.
    pub fn wanted(&self) -> Option<(Position, usize)> {
        let from = self.next?;
        let limit = self.list.limit.get();
        let searched = from.skip - self.list.page.get();
        (self.found.len() < limit && searched < MAX_SESSIONS_SEARCHED)
            .then_some((from, if searched == 0 { limit } else { LATER_PAGE }))
    }

    pub fn add(&mut self, page: Page<Session>, known: Addressing<'_>) {
        let Some(from) = std::mem::replace(&mut self.next, page.next) else { return };
        for (index, session) in page.items.into_iter().enumerate() {
            if self.found.len() == self.list.limit.get() {
                self.next = Some(Position { skip: from.skip + index, ..from });
                return;
            }
            let is_wanted = session.route.as_ref().is_some_and(|route| {
                self.list.channel.as_ref().is_none_or(|wanted| *wanted == route.channel)
            });
            // A session that is updated between two pages shows on both.
            if is_wanted && known.session(&session).is_ok() && self.keys.insert(session.key.clone())
            {
                self.found.push(session);
            }
        }
    }

    pub fn sessions(&self) -> &[Session] {
        &self.found
    }

    pub fn finish(self, known: Addressing<'_>) -> Warned<ConversationPage> {
        let gave_up = self.next.is_some() && self.found.len() < self.list.limit.get();
        let warning = gave_up.then(|| {
            format!("Only {MAX_SESSIONS_SEARCHED} sessions were searched. Use search, or pass next_page as page.")
        });
        let conversations =
            self.found.into_iter().filter_map(|session| known.conversation(session)).collect();
        let answer = ConversationPage { conversations, next_page: self.next.map(|next| next.skip) };
        Warned { answer, warnings: Vec::from_iter(warning) }
    }
}

/// Get one conversation with its route: the channel, recipient, account and thread that
/// messages_send would use now.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ConversationGet {
    /// The conversation's sessionKey, from conversations_list or an event.
    pub session_key: SessionKey,
}

impl Tool for ConversationGet {
    const NAME: &'static str = "conversation_get";
    const TITLE: &'static str = "Get a conversation";
    const ACCESS: Access = Access::Reads;
    type Answer = OneConversation;
}

#[derive(Debug, Serialize)]
pub struct OneConversation {
    pub conversation: Visible<Conversation>,
}

impl ToolAnswer for OneConversation {
    fn report(&self) -> Report {
        Report::Fields
    }
}
