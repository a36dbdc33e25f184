//! The one bounded queue of events. Reading consumes nothing.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::{Value, json};

use super::{ANY_CONVERSATION, Changes, event::Event};

const MAX_EVENTS: usize = 1_000;
const MAX_BYTES: usize = 64 << 20;

/// Tells a client that events after its cursor were evicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Gap {
    pub requested_after_cursor: u64,
    pub oldest_available_cursor: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Polled {
    pub events: Vec<Value>,
    pub next_cursor: u64,
    pub gap: Option<Gap>,
    /// The newest cursor in the whole queue, whatever the filter.
    pub newest_cursor: u64,
}

#[derive(Debug)]
pub(super) struct EventQueue {
    held: VecDeque<(Event, usize)>,
    bytes: usize,
    evicted: u64,
    max_events: usize,
    max_bytes: usize,
}

impl Default for EventQueue {
    fn default() -> Self {
        Self {
            held: VecDeque::new(),
            bytes: 0,
            evicted: 0,
            max_events: MAX_EVENTS,
            max_bytes: MAX_BYTES,
        }
    }
}

impl EventQueue {
    pub fn push(&mut self, event: Event) {
        let size = event.size();
        while self.held.len() >= self.max_events || self.bytes + size > self.max_bytes {
            let Some((_, freed)) = self.held.pop_front() else { break };
            self.bytes -= freed;
            self.evicted += 1;
        }
        self.bytes += size;
        self.held.push_back((event, size));
    }

    pub fn newest_cursor(&self) -> u64 {
        self.evicted + self.held.len() as u64
    }

    pub fn poll(&self, after: u64, session_key: Option<&str>, limit: usize) -> Polled {
        let oldest = self.evicted + 1;
        let start = after.clamp(self.evicted, self.newest_cursor());
        let unread = self.held.range((start - self.evicted) as usize..).zip(start + 1..);
        let matching =
            unread.filter(|((event, _), _)| session_key.is_none_or(|key| event.concerns(key)));
        let mut next_cursor = after.max(self.evicted);
        let events = matching.take(limit).map(|((event, _), cursor)| {
            next_cursor = cursor;
            event.to_json(cursor)
        });
        Polled {
            events: events.collect(),
            next_cursor,
            gap: (after < self.evicted)
                .then_some(Gap { requested_after_cursor: after, oldest_available_cursor: oldest }),
            newest_cursor: self.newest_cursor(),
        }
    }

    pub fn changes_after(&self, after: u64) -> Changes {
        let has_gap = after < self.evicted;
        let mut changes =
            Changes { cursor: self.newest_cursor(), approvals: has_gap, ..Changes::default() };
        changes.conversations.extend(has_gap.then(|| ANY_CONVERSATION.to_owned()));
        for (event, _) in self.held.iter().rev().take(changes.cursor.saturating_sub(after) as usize)
        {
            changes.conversations.extend(event.session_key().map(str::to_owned));
            changes.approvals |=
                matches!(event, Event::Other(fields) if fields.get("raw").is_some());
        }
        changes
    }

    pub fn status(&self) -> Value {
        json!({
            "events": self.held.len(),
            "bytes": self.bytes,
            "oldest_cursor": (!self.held.is_empty()).then_some(self.evicted + 1),
            "newest_cursor": self.newest_cursor(),
            "evicted": self.evicted,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn event(key: &str, size: usize) -> Event {
        Event::ConversationGap { session_key: key.into(), reason: "x".repeat(size) }
    }

    fn cursors(polled: &Polled) -> Vec<u64> {
        polled.events.iter().map(|event| event["cursor"].as_u64().unwrap()).collect()
    }

    #[test]
    fn it_holds_a_thousand_events() {
        let mut queue = EventQueue::default();
        (0..1_001).for_each(|_| queue.push(event("a", 60_000)));
        let gap = Gap { requested_after_cursor: 0, oldest_available_cursor: 2 };
        assert_eq!((queue.poll(0, None, 1).gap, queue.poll(1, None, 1).gap), (Some(gap), None));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_reader_gets_every_held_match_once_in_order_or_a_gap(
            pushed in vec(("[ab]", 0..30usize), 0..30),
            after in prop_oneof![0..35u64, Just(u64::MAX)],
            filter in proptest::option::of("[ab]"),
            limit in 1..5usize,
        ) {
            let mut queue = EventQueue { max_events: 8, max_bytes: 100, ..EventQueue::default() };
            for (key, size) in &pushed {
                queue.push(event(key, *size));
                prop_assert!(queue.held.len() <= 8 && queue.bytes <= 100);
            }
            let mut polled = queue.poll(after, filter.as_deref(), limit);
            prop_assert_eq!(polled.gap.is_some(), after < queue.evicted);
            let mut read = Vec::new();
            while !polled.events.is_empty() {
                read.extend(cursors(&polled));
                polled = queue.poll(polled.next_cursor, filter.as_deref(), limit);
                prop_assert_eq!(polled.gap, None);
            }
            let expected = pushed.iter().zip(1..).filter(|((key, _), cursor)| {
                *cursor > after.max(queue.evicted) && filter.as_ref().is_none_or(|wanted| wanted == key)
            });
            prop_assert_eq!(read, expected.map(|(_, cursor)| cursor).collect::<Vec<_>>());
        }
    }
}
