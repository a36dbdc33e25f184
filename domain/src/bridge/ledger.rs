//! Which messages were delivered, so that a repeat is dropped and an outage can be made good.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{Author, Message, SessionKey};
use crate::Millis;

const MAX_REMEMBERED: usize = 10_000;
const MAX_RECENT_SESSIONS: usize = 10_000;
/// The Gateway announces a message some time after it stores it, so catch-up looks this far behind
/// the last thing heard.
const ANNOUNCEMENT_LAG_MS: Millis = 60_000;

/// What the end of a transcript holds that was not delivered.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Missed {
    /// The messages' places in the part of the transcript that was looked through.
    pub places: Vec<usize>,
    /// That part reaches back to a delivered or an old message, so nothing earlier can be missing.
    pub is_complete: bool,
    /// A reset hides whatever came before it.
    pub crosses_reset: bool,
    /// Some of this session's messages were delivered, so its transcript should hold one.
    pub was_heard: bool,
}

impl Missed {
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
    recent_sessions: HashMap<SessionKey, Millis>,
}

fn identity(session_key: &SessionKey, message: &Message) -> u64 {
    let mut hasher = DefaultHasher::new();
    match &message.id {
        Some(id) => (session_key, id).hash(&mut hasher),
        None => (session_key, message.role(), message.recorded_at, &message.text).hash(&mut hasher),
    }
    hasher.finish()
}

impl Ledger {
    /// Goes on from where another process stopped.
    pub fn resume(bookmark: &super::Bookmark) -> Self {
        let mut ledger = Self::default();
        ledger.heard(bookmark.since);
        for (key, last) in &bookmark.delivered {
            ledger.record(
                key,
                &Message {
                    id: Some(last.id.clone()),
                    recorded_at: Some(last.time),
                    ..Message::default()
                },
            );
        }
        ledger
    }

    /// Notes that everything up to `time` has been delivered. What came before the first call
    /// is history, and is never delivered.
    pub fn heard(&mut self, time: Millis) {
        self.earliest.get_or_insert(time);
        self.heard_until = self.heard_until.max(time);
    }

    /// How far back catch-up must look. There is none before the first connection.
    pub fn catch_up_from(&self) -> Option<Millis> {
        Some(self.earliest?.max(self.heard_until.saturating_sub(ANNOUNCEMENT_LAG_MS)))
    }

    /// Sessions that had a message lately. One whose run was cut short may not count as updated.
    pub fn sessions_heard_since(&self, time: Millis) -> Vec<SessionKey> {
        let recent = self.recent_sessions.iter().filter(|(_, heard)| **heard >= time);
        let mut keys: Vec<_> = recent.map(|(key, _)| key.clone()).collect();
        keys.sort();
        keys
    }

    /// Whether the message is new.
    pub fn record(&mut self, key: &SessionKey, message: &Message) -> bool {
        let identity = identity(key, message);
        if !self.delivered.insert(identity) {
            return false;
        }
        let time = message.recorded_at.unwrap_or(self.heard_until);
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
    pub fn missed(
        &self,
        session_key: &SessionKey,
        transcript_end: &[Message],
        since: Millis,
    ) -> Missed {
        let is_delivered =
            |message: &Message| self.delivered.contains(&identity(session_key, message));
        let is_old = |message: &Message| message.recorded_at.is_some_and(|time| time < since);
        // A session's messages are announced in order, so all before a delivered one are settled.
        let settled = transcript_end
            .iter()
            .rposition(is_delivered)
            .or(transcript_end.iter().rposition(is_old));
        let after = transcript_end.iter().enumerate().skip(settled.map_or(0, |index| index + 1));
        Missed {
            is_complete: settled.is_some(),
            was_heard: self.recent_sessions.contains_key(session_key),
            crosses_reset: after.clone().any(|(_, message)| message.author == Author::Reset),
            places: after
                .filter(|(_, message)| message.is_announced() && !is_old(message))
                .map(|(place, _)| place)
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn key() -> SessionKey {
        "agent:main:main".into()
    }

    fn message(id: impl ToString, at: Millis) -> Message {
        let id = Some(id.to_string().as_str().into());
        Message { id, recorded_at: Some(at), author: Author::Agent, ..Message::default() }
    }

    #[test]
    fn a_forgotten_message_is_not_caught_up_again() {
        let mut ledger = Ledger::default();
        ledger.heard(5);
        let transcript = [message("first", 10)];
        ledger.record(&key(), &transcript[0]);
        (0..MAX_REMEMBERED).for_each(|n| assert!(ledger.record(&key(), &message(n, 20))));
        let missed = ledger.missed(&key(), &transcript, ledger.catch_up_from().unwrap());
        assert_eq!((missed.places.len(), ledger.delivered.len()), (0, MAX_REMEMBERED));
    }

    #[test]
    fn markers_and_tool_results_are_not_events_but_a_reset_is_noticed() {
        let transcript = [Author::Reset, Author::Other("toolResult".into()), Author::Agent]
            .map(|author| Message { author, ..message("m", 11) });
        let expected =
            Missed { places: vec![2], is_complete: false, crosses_reset: true, was_heard: false };
        assert_eq!(Ledger::default().missed(&key(), &transcript, 10), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn catch_up_finds_exactly_what_was_missed(
            (history, live, lost) in (0..4usize, 0..4usize, 0..4usize),
            pause in prop_oneof![Just(1u64), Just(50_000)],
        ) {
            let transcript: Vec<_> = (0..history + live + lost).map(|n| message(n, n as u64 * pause)).collect();
            let mut ledger = Ledger::default();
            ledger.heard(history as u64 * pause);
            for message in &transcript[history..history + live] {
                prop_assert!(ledger.record(&key(), message));
                prop_assert!(!ledger.record(&key(), message));
                ledger.heard(message.recorded_at.unwrap());
            }
            let missed = ledger.missed(&key(), &transcript, ledger.catch_up_from().unwrap());
            prop_assert_eq!(missed.places, Vec::from_iter(history + live..transcript.len()));
            prop_assert_eq!(missed.is_complete, history + live > 0);
        }
    }
}
