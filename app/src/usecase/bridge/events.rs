//! The tools that read the event queue. They answer whether or not the Gateway is there.

use std::time::Duration;

use clawmcp_domain::bridge::Polled;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Bridge, warn};

impl Bridge {
    pub(super) async fn poll_events(
        &self,
        after: u64,
        session_key: Option<&str>,
        limit: usize,
    ) -> Value {
        self.link.settled(|status| status.is_caught_up).await;
        let mut polled = self.state().poll(after, session_key, limit);
        self.events_answer("events", std::mem::take(&mut polled.events).into(), after, &polled)
    }

    pub(super) async fn wait_for_event(
        &self,
        after: u64,
        session_key: Option<&str>,
        timeout_ms: u64,
    ) -> Value {
        let mut looked_until = after;
        let found = self.until(|state| {
            let polled = state.poll(looked_until, session_key, 1);
            // Moving on spares a rescan, and a gap over evicted events that did not match anyway.
            looked_until = looked_until.max(polled.newest_cursor);
            (polled.gap.is_some() || !polled.events.is_empty()).then_some(polled)
        });
        let (found, _) = tokio::join!(
            timeout(Duration::from_millis(timeout_ms), found),
            self.link.settled(|status| status.live.is_some()),
        );
        let mut polled = found.unwrap_or_else(|_| self.state().poll(looked_until, session_key, 1));
        self.events_answer("event", polled.events.pop().into(), after, &polled)
    }

    fn events_answer(&self, key: &str, events: Value, after: u64, polled: &Polled) -> Value {
        let mut answer = json!({});
        answer[key] = events;
        answer["next_cursor"] = polled.next_cursor.into();
        if let Some(gap) = polled.gap {
            answer["gap"] =
                json!(clawmcp_domain::bridge::Gap { requested_after_cursor: after, ..gap });
            warn(
                &mut answer,
                "Events after that cursor were evicted. Re-read the conversations with messages_read.",
            );
        }
        if after > polled.newest_cursor {
            warn(
                &mut answer,
                "That cursor is ahead of the queue, so it is from an earlier run. Start again from 0.",
            );
        }
        if let Err(problem) = self.link.current() {
            answer["connected"] = false.into();
            warn(&mut answer, format!("Not connected, so no new events arrive: {problem}"));
        }
        answer
    }
}
