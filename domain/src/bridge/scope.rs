//! Enforces `--channel` and `--conversation`, which limit what clients can see and act on.
//!
//! Only this file can construct a [`Visible`]. Conversations, messages, approvals and events can be
//! serialized only inside one, and actions on the Gateway take one, so the compiler catches a missing check.

use std::ops::Deref;

use super::{
    Approval, ApprovalId, Conversation, Destination, Event, Message, Receipt, SearchHit, SessionKey,
};
use crate::{Problem, mcp::tool::glob_matches};

/// The glob patterns of the two flags. An empty list sets no limit. With both, a conversation must match
/// both.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    pub channels: Vec<String>,
    pub conversations: Vec<String>,
}

/// Something that lies inside the scope.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Visible<T>(T);

impl<T> Deref for Visible<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Visible<T> {
    /// Wraps a value with no new check. Use it only for a value that is computed from this one alone, or that
    /// is the Gateway's answer about it.
    pub(super) fn derive<U>(&self, make: impl FnOnce(&T) -> U) -> Visible<U> {
        Visible(make(&self.0))
    }

    pub fn with_receipt(&self, receipt: Receipt) -> Visible<Receipt> {
        Visible(receipt)
    }
}

/// A type that `Scope::admit` can check.
pub(super) trait Scoped {
    /// Removes the fields that could reveal content from another channel of the same session.
    fn hide_other_channels(&mut self) {}
}

impl Scoped for Approval {}
impl Scoped for ApprovalId {}
impl Scoped for Message {}
impl Scoped for SearchHit {}
impl Scoped for SessionKey {}

impl Scoped for Conversation {
    fn hide_other_channels(&mut self) {
        self.titles.derived_title = None;
        self.titles.last_message_preview = None;
    }
}

pub fn conversation_not_found(key: &SessionKey) -> Problem {
    Problem::new(
        format!("conversation not found: {key}"),
        "Take a sessionKey from conversations_list.",
    )
}

impl Scope {
    pub fn is_confined(&self) -> bool {
        !(self.channels.is_empty() && self.conversations.is_empty())
    }

    fn has_channel(&self, channel: Option<&str>) -> bool {
        let matches = |pattern: &String| {
            channel.is_some_and(|name| glob_matches(&pattern.to_lowercase(), name))
        };
        self.channels.is_empty() || self.channels.iter().any(matches)
    }

    fn has_key(&self, key: &SessionKey) -> bool {
        self.conversations.is_empty()
            || self.conversations.iter().any(|pattern| glob_matches(pattern, key))
    }

    /// Whether the session can mix channels under `--channel`, so that each message needs its own check.
    pub fn divides(&self, key: &SessionKey) -> bool {
        !self.channels.is_empty() && key.holds_several_chats()
    }

    /// Whether anything in this session can be inside.
    pub fn may_hold(&self, key: &SessionKey) -> bool {
        self.has_key(key)
            && (self.channels.is_empty()
                || self.divides(key)
                || self.has_channel(key.only_channel()))
    }

    /// Returns `item` if its session and channel are inside the scope. An unknown channel fails `--channel`.
    pub(super) fn admit<T: Scoped>(
        &self,
        key: &SessionKey,
        channel: Option<&str>,
        mut item: T,
    ) -> Option<Visible<T>> {
        if self.divides(key) {
            item.hide_other_channels();
        }
        (self.has_key(key) && self.has_channel(channel.or(key.only_channel())))
            .then_some(Visible(item))
    }

    /// A chat whose session is not known is outside `--conversation`.
    pub(super) fn admit_destination(&self, to: Destination) -> Option<Visible<Destination>> {
        let has_key =
            to.session.as_ref().map_or(self.conversations.is_empty(), |key| self.has_key(key));
        (has_key && self.has_channel(Some(&to.route.channel))).then_some(Visible(to))
    }

    /// Something that belongs to no known session is inside only when nothing is confined.
    pub(super) fn admit_unplaced<T: Scoped>(&self, item: T) -> Option<Visible<T>> {
        (!self.is_confined()).then_some(Visible(item))
    }

    /// Admits the events that the bridge makes itself, which hold no chat content. A gap that names a session
    /// is admitted only if that session may be inside the scope.
    pub(super) fn admit_own(&self, event: Event) -> Option<Visible<Event>> {
        let is_inside = match &event {
            Event::PermissionRequested(_) => true,
            Event::Gap(gap) => gap.session.as_ref().is_none_or(|key| self.may_hold(key)),
            _ => false,
        };
        is_inside.then_some(Visible(event))
    }
}
