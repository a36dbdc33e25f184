//! What `--channel` and `--conversation` let through. Nothing else decides that.

use super::{Message, Session};
use crate::tool::glob_matches;

/// An empty list confines nothing. With both, a conversation must match both.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    pub channels: Vec<String>,
    pub conversations: Vec<String>,
}

impl Scope {
    pub fn is_confined(&self) -> bool {
        *self != Self::default()
    }

    fn admits_channel(&self, channel: Option<&str>) -> bool {
        let matches = |pattern: &String| {
            channel.is_some_and(|name| glob_matches(&pattern.to_lowercase(), &name.to_lowercase()))
        };
        self.channels.is_empty() || self.channels.iter().any(matches)
    }

    pub fn admits(&self, session: &Session) -> bool {
        self.admits_channel(session.route.as_ref().map(|route| route.channel.as_str()))
            && self.admits_key(&session.key)
    }

    fn admits_key(&self, key: &str) -> bool {
        self.conversations.is_empty()
            || self.conversations.iter().any(|pattern| glob_matches(pattern, key))
    }

    /// A shared session may hold messages from inside, though its route has since moved outside.
    pub fn may_hold_messages(&self, session: &Session) -> bool {
        self.admits(session) || (self.may_mix_channels(session) && self.admits_key(&session.key))
    }

    /// In the session that all direct chats share, a message may be from another channel than its route.
    pub fn admits_message(&self, message: &Message) -> bool {
        message.channel().is_none_or(|channel| self.admits_channel(Some(channel)))
    }

    pub fn may_mix_channels(&self, session: &Session) -> bool {
        !self.channels.is_empty() && session.is_shared()
    }

    /// The session as it may be shown. A preview could quote another channel.
    pub fn session(&self, mut session: Session) -> Option<Session> {
        if self.may_mix_channels(&session) {
            session.titles.retain(|(name, _)| ["label", "displayName"].contains(name));
        }
        self.admits(&session).then_some(session)
    }

    /// The bot's lines go with the message that they follow.
    pub fn transcript(&self, session: &Session, mut messages: Vec<Message>) -> Vec<Message> {
        let mut is_inside = !self.may_mix_channels(session);
        messages.retain(|message| {
            is_inside =
                if message.channel().is_some() { self.admits_message(message) } else { is_inside };
            is_inside
        });
        messages
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};
    use serde_json::json;

    use super::*;
    use crate::bridge::{
        BridgeOptions, BridgeState,
        testing::{event_from, payload},
    };

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn nothing_outside_gets_through(written in vec(("in:1|in:2|out:1", "telegram|slack", "telegram|slack"), 0..12)) {
            let scope = Scope { channels: vec!["TELE*".into()], conversations: vec!["in:*".into()] };
            let mut state = BridgeState::new(&BridgeOptions { claude_channel: true, scope: scope.clone(), ..BridgeOptions::default() });
            let (mut read, mut inside) = (Vec::new(), 0);
            for (index, (key, route, own)) in written.iter().enumerate() {
                let is_inside = key.starts_with("in") && route == "telegram" && own == "telegram";
                inside += usize::from(is_inside);
                let mut payload = payload(&index.to_string(), if is_inside { "inside" } else { "OUTSIDE" }, 1, true);
                let place = json!({"sessionKey": key, "deliveryContext": {"channel": route}, "message": {"__openclaw": {"transport": {"channel": own}}}});
                crate::config::merge(&mut payload, place);
                let event = event_from(&payload);
                read.extend(scope.session(event.session.clone()).map(|session| scope.transcript(&session, vec![event.message.clone()])));
                state.receive_message(event, 0);
            }
            let (events, pushes) = (state.poll(0, None, 99).events, state.take_pushes());
            let seen = format!("{events:?} {pushes:?} {read:?} {:?}", state.prompt_target());
            prop_assert!(!seen.contains("OUTSIDE") && !seen.contains("out:1") && !seen.contains("slack"));
            prop_assert_eq!([events.len(), pushes.len(), read.concat().len()], [inside; 3]);
        }
    }
}
