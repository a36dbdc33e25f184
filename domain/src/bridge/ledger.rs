//! Which messages were delivered, so that a repeat is dropped and an outage can be made good.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{Message, MessageEvent};
use crate::Millis;

const MAX_REMEMBERED: usize = 10_000;
const MAX_RECENT_SESSIONS: usize = 10_000;
/// The Gateway announces a message some time after it stores it, so catch-up looks this far behind
/// the last thing heard.
const ANNOUNCEMENT_LAG_MS: Millis = 60_000;

/// What the end of a transcript holds that was not delivered.
#[derive(Debug, PartialEq, Eq)]
pub struct Missed<'a> {
    pub messages: Vec<&'a Message>,
    /// Delivered or older ground was reached, so nothing earlier can be missing.
    pub is_complete: bool,
    /// A reset hides whatever came before it.
    pub crosses_reset: bool,
    /// Some of this session's messages were delivered, so its transcript should hold one.
    pub was_heard: bool,
}

impl Missed<'_> {
    /// Why some messages may be beyond reach. `has_older` says that more of the transcript exists.
    pub fn shortfall(&self, has_older: bool) -> Option<&'static str> {
        if !self.is_complete && has_older {
            Some("more were missed than catch-up reads")
        } else if self.crosses_reset || (!self.is_complete && self.was_heard) {
            Some("the session was reset while the Gateway was out of reach")
        } else {
            None
        }
    }
}

/// All times here are the Gateway's, so the two clocks need not agree.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    delivered: HashSet<u64>,
    order: VecDeque<(u64, Millis)>,
    /// Anything older is history, or was delivered and forgotten.
    earliest: Option<Millis>,
    heard_until: Millis,
    recent_sessions: HashMap<String, Millis>,
}

fn identity(session_key: &str, id: Option<&str>, message: &Message) -> u64 {
    let mut hasher = DefaultHasher::new();
    match id {
        Some(id) => (session_key, id).hash(&mut hasher),
        None => {
            (session_key, message.role(), message.recorded_at(), message.text()).hash(&mut hasher)
        }
    }
    hasher.finish()
}

impl Ledger {
    /// Notes that everything up to `time` has been delivered. The first call ends history.
    pub fn heard(&mut self, time: Millis) {
        self.earliest.get_or_insert(time);
        self.heard_until = self.heard_until.max(time);
    }

    /// How far back catch-up must look. There is none before the first connection.
    pub fn catch_up_from(&self) -> Option<Millis> {
        Some(self.earliest?.max(self.heard_until.saturating_sub(ANNOUNCEMENT_LAG_MS)))
    }

    /// Sessions that spoke lately. One whose run was cut short may not count as updated.
    pub fn sessions_heard_since(&self, time: Millis) -> Vec<String> {
        let recent = self.recent_sessions.iter().filter(|(_, heard)| **heard >= time);
        let mut keys: Vec<_> = recent.map(|(key, _)| key.clone()).collect();
        keys.sort();
        keys
    }

    /// Whether the message is new.
    pub fn record(&mut self, event: &MessageEvent) -> bool {
        let key = &event.session.key;
        let identity = identity(key, event.id.as_deref(), &event.message);
        if !self.delivered.insert(identity) {
            return false;
        }
        let time = event.message.recorded_at().unwrap_or(self.heard_until);
        self.order.push_back((identity, time));
        if self.order.len() > MAX_REMEMBERED
            && let Some((forgotten, time)) = self.order.pop_front()
        {
            self.delivered.remove(&forgotten);
            self.earliest = self.earliest.max(Some(time.saturating_add(1)));
        }
        if let Some(heard) = self.recent_sessions.get_mut(key) {
            *heard = time;
        } else {
            if self.recent_sessions.len() >= MAX_RECENT_SESSIONS {
                self.recent_sessions.clear();
            }
            self.recent_sessions.insert(key.clone(), time);
        }
        true
    }

    /// Looks through `transcript_end`, oldest first, for what was missed since `since`.
    pub fn missed<'a>(
        &self,
        session_key: &str,
        transcript_end: &'a [Message],
        since: Millis,
    ) -> Missed<'a> {
        let is_delivered = |message: &Message| {
            self.delivered.contains(&identity(session_key, message.id(), message))
        };
        let is_old = |message: &Message| message.recorded_at().is_some_and(|time| time < since);
        // A session's messages are announced in order, so all before a delivered one are settled.
        let settled = transcript_end
            .iter()
            .rposition(is_delivered)
            .or(transcript_end.iter().rposition(is_old));
        let after = transcript_end.iter().skip(settled.map_or(0, |index| index + 1));
        Missed {
            is_complete: settled.is_some(),
            was_heard: self.recent_sessions.contains_key(session_key),
            crosses_reset: after.clone().any(Message::is_reset),
            messages: after.filter(|message| message.is_announced() && !is_old(message)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::bridge::testing::event;

    const KEY: &str = "agent:main:main";

    #[test]
    fn a_forgotten_message_is_not_caught_up_again() {
        let mut ledger = Ledger::default();
        ledger.heard(5);
        let first = event("first", "x", 10, false);
        ledger.record(&first);
        (0..MAX_REMEMBERED)
            .for_each(|n| assert!(ledger.record(&event(&n.to_string(), "x", 20, false))));
        let transcript = [first.message];
        let missed = ledger.missed(KEY, &transcript, ledger.catch_up_from().unwrap());
        assert_eq!((missed.messages.len(), ledger.delivered.len()), (0, MAX_REMEMBERED));
    }

    #[test]
    fn markers_and_tool_results_are_not_events_but_a_reset_is_noticed() {
        let transcript = [
            Message(json!({"role": "system", "timestamp": 11, "__openclaw": {"kind": "reset"}})),
            Message(json!({"role": "toolResult", "timestamp": 12})),
            event("m", "x", 13, false).message,
        ];
        let expected = Missed {
            messages: vec![&transcript[2]],
            is_complete: false,
            crosses_reset: true,
            was_heard: false,
        };
        assert_eq!(Ledger::default().missed(KEY, &transcript, 10), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn catch_up_finds_exactly_what_was_missed(
            (history, live, lost) in (0..4u64, 0..4u64, 0..4u64),
            pause in prop_oneof![Just(1u64), Just(50_000)],
        ) {
            let events: Vec<_> =
                (0..history + live + lost).map(|n| event(&n.to_string(), "x", n * pause, false)).collect();
            let mut ledger = Ledger::default();
            ledger.heard(history * pause);
            for n in history..history + live {
                prop_assert!(ledger.record(&events[n as usize]));
                prop_assert!(!ledger.record(&events[n as usize]));
                ledger.heard(n * pause);
            }
            let transcript: Vec<_> = events.into_iter().map(|event| event.message).collect();
            let missed = ledger.missed(KEY, &transcript, ledger.catch_up_from().unwrap());
            prop_assert_eq!(missed.messages, transcript.iter().skip((history + live) as usize).collect::<Vec<_>>());
            prop_assert_eq!(missed.is_complete, history + live > 0);
        }
    }
}
