//! Turns arrivals into events and pushes.

use super::{
    intake::Heard,
    turns::{Attribution, Turns},
};
use crate::bridge::{
    Addressing, ChatMessage, Conversation, ConversationGap, Event, EventQueue, MessageEvent, Push,
    PushLog, Route, Scope, SessionKey, Visible, raw::PackedText,
};

/// Everything that clients read without asking the Gateway.
#[derive(Debug, Default)]
pub struct Feed {
    pub queue: EventQueue,
    pub pushes: PushLog,
    pub(super) is_pushing: bool,
    pub(super) turns: Turns,
    /// Sessions whose caught-up messages may or may not be inside the scope, and were left out.
    withheld: Vec<SessionKey>,
}

impl Feed {
    pub(super) fn new(is_pushing: bool) -> Self {
        Self { is_pushing, ..Self::default() }
    }

    pub(super) fn publish(&mut self, event: Option<Visible<Event>>) {
        let Some(event) = event else { return };
        if let Some(push) = self.is_pushing.then(|| Push::of(&event)).flatten() {
            self.pushes.push(push);
        }
        self.queue.push(event);
    }

    /// The message as an event, if it is inside the scope.
    pub(super) fn event_for(
        &mut self,
        event: MessageEvent,
        heard: Heard,
        known: Addressing<'_>,
    ) -> Option<Visible<Event>> {
        let attribution = self.turns.attribute(&event, heard, known);
        let MessageEvent { session, mut message, payload } = event;
        let (key, is_divided) = (session.key.clone(), known.scope.divides(&session.key));
        let is_unattributed = is_divided && attribution.is_none() && !known.gateway_records_senders;
        if is_unattributed && heard != Heard::Live && !self.withheld.contains(&key) {
            self.withheld.push(key.clone());
        }
        let channel = attribution.as_ref().map(|found| found.route.channel.clone());
        // What was typed in the Control UI is not from whoever has the route.
        let is_from_no_chat = known.gateway_records_senders && message.person().is_some();
        let shown = attribution.or_else(|| {
            Some(Attribution {
                route: session.route.clone().map(|route| {
                    if is_from_no_chat { Route::placeholder(&route.channel, None) } else { route }
                })?,
                name: None,
            })
        });
        // The payload holds the message too, so it need not be kept twice.
        let payload = payload.filter(|_| !is_divided).map(|text| PackedText::new(&text));
        if payload.is_some() {
            message.raw = Default::default();
        }
        let conversation = shown.map(|shown| Conversation::new(session, shown.route, shown.name));
        let chat = ChatMessage { session: key.clone(), conversation, message, payload };
        known.scope.admit(&key, channel.as_deref(), Event::Message(chat))
    }

    pub(super) fn report_withheld(&mut self, scope: &Scope) {
        for key in std::mem::take(&mut self.withheld) {
            let reason = "the Gateway did not record their channel".into();
            self.publish(
                scope.admit_own(Event::Gap(ConversationGap { session: Some(key), reason })),
            );
        }
    }
}
