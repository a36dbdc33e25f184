//! A Gateway session, and the route that makes it a conversation.

use serde::Serialize;

use super::{Address, Channel, NativeChatId, Route, SenderId, SessionKey, route::without_channel};
use crate::Millis;

/// Signal, Twitch, ClickClack and QQ each put one of these before a person's id, in a route's origin or in a message.
const KINDS_OF_SENDER: [&str; 4] = ["uuid", "user", "dm", "c2c"];

/// Who can write in a session. Only its key tells: a send can change its `chatType`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SessionKind<'a> {
    /// One person's direct chat on one channel.
    Personal {
        channel: &'a str,
    },
    Group {
        channel: &'a str,
    },
    /// One person's direct chats on any channel.
    Linked,
    /// OpenClaw's default, which holds everyone's direct chats.
    Shared,
    /// A key of a form that is not known here. Anyone might write in it.
    Other,
}

impl SessionKey {
    /// The session that a thread's session branched from, or this one.
    pub fn without_thread(&self) -> &str {
        // Each event asks this several times, and `contains` is much the faster for a key with no thread.
        if !self.contains(":thread:") {
            return self;
        }
        self.rsplit_once(":thread:").map_or(self, |(base, _)| base)
    }

    pub fn agent(&self) -> Option<&str> {
        self.strip_prefix("agent:")?.split(':').next()
    }

    pub fn kind(&self) -> SessionKind<'_> {
        let base = self.without_thread();
        let Some(rest) = base.strip_prefix("agent:") else {
            let is_shared = matches!(base, "main" | "global");
            return if is_shared { SessionKind::Shared } else { SessionKind::Other };
        };
        let mut parts = rest.split(':').skip(1);
        match [(); 4].map(|()| parts.next()) {
            [Some(_), None, ..] => SessionKind::Shared,
            [Some("direct" | "dm"), Some(_), ..] => SessionKind::Linked,
            [Some(channel), Some("group" | "channel"), Some(_), _] => {
                SessionKind::Group { channel }
            }
            [Some(channel), Some("direct" | "dm"), Some(_), _]
            | [Some(channel), Some(_), Some("direct" | "dm"), Some(_)] => {
                SessionKind::Personal { channel }
            }
            _ => SessionKind::Other,
        }
    }

    /// The channel of all its messages, if they have one in common.
    pub fn only_channel(&self) -> Option<&str> {
        match self.kind() {
            SessionKind::Personal { channel } | SessionKind::Group { channel } => Some(channel),
            _ => None,
        }
    }

    /// Its route moves to whoever wrote, or was written to, last.
    pub fn holds_several_chats(&self) -> bool {
        self.only_channel().is_none()
    }

    pub fn is_one_persons(&self) -> bool {
        matches!(self.kind(), SessionKind::Personal { .. } | SessionKind::Linked)
    }
}

/// What the Gateway noted when it last set a session's route.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RouteOrigin {
    pub channel: Option<Channel>,
    /// After a direct message, its sender, as in `imessage:+15550003001`.
    pub from: Option<String>,
    pub to: Option<Address>,
    pub is_direct: bool,
    pub native_chat: Option<NativeChatId>,
}

impl RouteOrigin {
    /// Whether both name the same person.
    pub(super) fn names(&self, channel: &Channel, sender: &SenderId) -> bool {
        let bare = |id| {
            let mut id = without_channel(id, channel);
            for kind in KINDS_OF_SENDER {
                id = without_channel(id, kind);
            }
            id
        };
        self.channel.as_ref() == Some(channel)
            && self.from.as_deref().is_some_and(|from| bare(from) == bare(sender))
    }

    pub(super) fn describes(&self, route: &Route) -> bool {
        self.channel.as_ref() == Some(&route.channel)
            && self.to.as_ref().is_none_or(|to| route.has_address(to))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Titles {
    /// The name that the user gave the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub derived_title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_message_preview: Option<String>,
}

/// A session as it stood at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    pub key: SessionKey,
    pub route: Option<Route>,
    pub origin: RouteOrigin,
    /// The agent is at work. It may write without the session counting as updated, and people's
    /// messages may be waiting unseen.
    pub is_busy: bool,
    pub updated_at: Option<Millis>,
    pub titles: Titles,
}

impl Session {
    pub fn new(key: impl Into<SessionKey>, route: Option<Route>) -> Self {
        Self {
            key: key.into(),
            route,
            origin: RouteOrigin::default(),
            is_busy: false,
            updated_at: None,
            titles: Titles::default(),
        }
    }

    pub fn may_have_changed_since(&self, time: Millis) -> bool {
        self.is_busy || self.updated_at.is_none_or(|updated| updated >= time)
    }
}

/// A session that can be replied to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conversation {
    pub key: SessionKey,
    pub route: Route,
    pub titles: Titles,
    pub updated_at: Option<Millis>,
}

impl Conversation {
    /// `name` is of the person that `route` reaches. It replaces the shared session's stored name,
    /// which is left over from whoever wrote earlier.
    pub(super) fn new(session: Session, route: Route, name: Option<String>) -> Self {
        let mut titles = session.titles;
        if session.key.kind() == SessionKind::Shared {
            titles.derived_title = titles.derived_title.and(name.clone());
            titles.display_name = name;
        }
        Self { key: session.key, route, titles, updated_at: session.updated_at }
    }

    pub fn name(&self) -> &str {
        let Titles { label, display_name, derived_title, .. } = &self.titles;
        [label, display_name, derived_title]
            .into_iter()
            .flatten()
            .next()
            .map_or(&self.route.to, |name| name)
    }
}

#[cfg(test)]
mod tests {
    use super::{SessionKind::*, *};

    #[test]
    fn a_key_says_who_can_write_in_its_session() {
        for (key, kind) in [
            ("agent:main:main", Shared),
            ("agent:direct:home", Shared),
            ("agent:main:main:thread:17.1", Shared),
            ("global", Shared),
            ("agent:main:direct:1", Linked),
            ("agent:main:telegram:direct:1", Personal { channel: "telegram" }),
            ("agent:main:matrix:work:direct:@a:lab", Personal { channel: "matrix" }),
            ("agent:main:slack:channel:direct:thread:1", Group { channel: "slack" }),
            ("agent:main:telegram:group:-1:topic:7", Group { channel: "telegram" }),
            ("agent:main:cron:nightly", Other),
        ] {
            assert_eq!(SessionKey::new(key).kind(), kind, "{key}");
        }
    }
}
