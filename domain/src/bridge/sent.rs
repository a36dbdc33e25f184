//! Remembers the messages that this bridge sent.
//!
//! The Gateway stores a copy of each send in a transcript, but without its chat or the channel's message id.
//! Replies, reactions and edits need those, so they are kept here under the send's idempotency key.

use super::{
    Address, Author, ChannelMessageId, Destination, IdempotencyKey, Message, MessageEvent,
    Outgoing, Route, SessionKey,
};
use crate::common::recent::Recent;

const MAX_REMEMBERED: usize = 1_000;

#[derive(Debug)]
pub(super) struct SentMessage {
    pub to: Destination,
    pub channel_id: Option<ChannelMessageId>,
    /// The session whose transcript got the copy. A quote can open a thread, which has its own session.
    pub stored_in: Option<SessionKey>,
    /// The queue cursor of the copy's event.
    pub cursor: Option<u64>,
    /// The session's address after the send. The Gateway may store it in another form than the send used.
    respelled: Option<Address>,
}

#[derive(Debug, Default)]
pub(super) struct SentMessages(Recent<IdempotencyKey, SentMessage, MAX_REMEMBERED>);

impl SentMessages {
    /// Call this before sending, since the copy's event can arrive before the Gateway's response.
    pub fn sending(&mut self, outgoing: &Outgoing) {
        let to = Destination::clone(&outgoing.to);
        self.0.insert(
            outgoing.key.clone(),
            SentMessage { to, channel_id: None, stored_in: None, cursor: None, respelled: None },
        );
    }

    pub fn delivered(&mut self, key: &IdempotencyKey, id: Option<ChannelMessageId>) {
        if let Some(sent) = self.0.get_mut(key) {
            sent.channel_id = id;
        }
    }

    /// Notes the live event of a copy. Its route is the one that the send has just set.
    pub fn announced(&mut self, event: &MessageEvent, cursor: u64) {
        let (Author::Delivery(Some(key)), Some(route)) =
            (&event.message.author, &event.session.route)
        else {
            return;
        };
        if let Some(sent) = self.0.get_mut(key) {
            sent.stored_in = Some(event.session.key.clone());
            sent.cursor = Some(cursor);
            sent.respelled = (route.channel == sent.to.route.channel).then(|| route.to.clone());
        }
    }

    pub fn get(&self, key: &IdempotencyKey) -> Option<&SentMessage> {
        self.0.get(key)
    }

    /// The send that this message is the copy of.
    pub fn copied_as(&self, message: &Message) -> Option<&SentMessage> {
        match &message.author {
            Author::Delivery(key) => self.0.get(key.as_ref()?),
            _ => None,
        }
    }

    /// The sends that were addressed to this session or stored in it, newest first.
    pub fn in_session(&self, session: &SessionKey) -> impl Iterator<Item = &SentMessage> {
        let all = self.0.iter().map(|(_, sent)| sent);
        all.filter(move |sent| {
            sent.to.session.as_ref() == Some(session) || sent.stored_in.as_ref() == Some(session)
        })
    }

    /// If one of our sends left the session with the address in `stored`, returns the route that it used.
    pub fn before_respelling(&self, session: &SessionKey, stored: &Route) -> Option<&Route> {
        let mut ours = self.in_session(session);
        let found = ours.find(|sent| {
            sent.to.route.channel == stored.channel && sent.respelled.as_ref() == Some(&stored.to)
        });
        found.map(|sent| &sent.to.route)
    }
}
