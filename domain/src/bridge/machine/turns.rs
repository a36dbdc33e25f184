//! Says which chat each delivered message belongs to. The agent's lines go with the person's message
//! that they follow.

use super::intake::Heard;
use crate::{
    bridge::{Addressing, Author, MessageEvent, Route, SessionKey},
    common::recent::Recent,
};

const MAX_SESSIONS: usize = 1_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Attribution {
    /// A placeholder, if the channel is known and the address is not.
    pub route: Route,
    pub name: Option<String>,
}

/// For each session of several chats, whose message the agent is answering.
#[derive(Debug, Default)]
pub(super) struct Turns(Recent<SessionKey, Option<Attribution>, MAX_SESSIONS>);

impl Turns {
    pub fn forget(&mut self, session: &SessionKey) {
        if let Some(turn) = self.0.get_mut(session) {
            *turn = None;
        }
    }

    /// `None` is a message that came by no chat, or by one that cannot be told.
    pub fn attribute(
        &mut self,
        event: &MessageEvent,
        heard: Heard,
        known: Addressing<'_>,
    ) -> Option<Attribution> {
        let session = &event.session;
        let message = &event.message;
        let by_stored_route = || Some(Attribution { route: session.route.clone()?, name: None });
        if !session.key.holds_several_chats() {
            return by_stored_route();
        }
        let Author::Person(person) = &message.author else {
            if !message.is_delivery() {
                return self.0.get(&session.key)?.clone();
            }
            let route = known.sent.copied_as(message)?.to.route.clone();
            let name = known.chats.at(&session.key, &route).and_then(|chat| chat.name.clone());
            return Some(Attribution { route, name });
        };
        let turn = match &person.source {
            Some(source) => {
                let route = known.chats.of(&session.key, message).map_or_else(
                    || Route::placeholder(&source.channel, person.id.as_ref()),
                    |chat| chat.route.clone(),
                );
                Some(Attribution { route, name: person.name.clone() })
            }
            // With no senders recorded, the route is all there is, and it is the last writer's.
            None if !known.gateway_records_senders
                && heard != (Heard::InHistory { is_last_turn: false }) =>
            {
                by_stored_route()
            }
            None => None,
        };
        self.0.insert(session.key.clone(), turn.clone());
        turn
    }
}
