//! Holds what has arrived until it can be delivered in order, with its whole text.

use std::collections::VecDeque;

use super::{Effect, Request};
use crate::{
    Millis,
    bridge::{ConversationGap, Message, MessageEvent, MessageId, SessionKey},
};

/// Every chat waits behind a message whose text is being fetched, so that must be quick.
const WHOLE_TEXT_WAIT_MS: Millis = 3_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Heard {
    Live,
    InHistory { is_last_turn: bool },
}

#[derive(Debug)]
pub(super) enum Arrival {
    Message(Box<MessageEvent>, Heard),
    /// This session's next messages come from history. Some before them may be missing, so the bridge must
    /// forget whom the agent was answering.
    HistoryBegins(SessionKey),
    /// A person's message that is not to be delivered. It only tells whom the agent's next messages answer.
    Turn(Box<MessageEvent>, Heard),
    Gap(ConversationGap),
    CatchUpEnds,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Fetch {
    #[default]
    NotTried,
    Until(Millis),
    Done,
}

/// Holds at most one live event or one catch-up's messages, since no new event is read until it is empty.
#[derive(Debug, Default)]
pub(super) struct Intake {
    waiting: VecDeque<Arrival>,
    /// The state of the request for the first waiting message's full text.
    fetch: Fetch,
}

impl Intake {
    pub fn add(&mut self, arrivals: impl IntoIterator<Item = Arrival>) {
        self.waiting.extend(arrivals);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// The next arrival, unless its text has to be fetched first.
    pub fn take(&mut self, now: Millis, effects: &mut Vec<Effect>) -> Option<Arrival> {
        match (self.fetch, self.waiting.front()?) {
            (Fetch::Until(deadline), _) if now < deadline => return None,
            (Fetch::NotTried, Arrival::Message(event, _)) if event.message.is_cut => {
                if let Some(id) = &event.message.id {
                    effects
                        .push(Request::WholeMessage(event.session.key.clone(), id.clone()).into());
                    self.fetch = Fetch::Until(now + WHOLE_TEXT_WAIT_MS);
                    return None;
                }
            }
            _ => {}
        }
        self.fetch = Fetch::NotTried;
        self.waiting.pop_front()
    }

    /// Takes the fetched full text. The author and the times stay as they were in the original event.
    pub fn fetched(&mut self, id: &MessageId, whole: Option<Message>) {
        if let Some(Arrival::Message(event, _)) = self.waiting.front_mut()
            && event.message.id.as_ref() == Some(id)
        {
            self.fetch = Fetch::Done;
            if let Some(whole) = whole {
                event.message.text = whole.text;
                event.message.is_cut = whole.is_cut;
            }
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        match self.fetch {
            Fetch::Until(deadline) => Some(deadline),
            _ => (!self.is_empty()).then_some(0),
        }
    }
}
