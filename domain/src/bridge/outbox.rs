//! Pushes that the client has not read yet.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::Push;

const MAX_PUSHES: usize = 2_000;
const MAX_BYTES: usize = 32 << 20;
const BATCH: usize = 64;

/// When it is full the oldest chat message goes, and the client is told how many did. A verdict
/// never goes; there is at most one for each open permission request.
#[derive(Debug, Default)]
pub(super) struct Outbox {
    waiting: VecDeque<Push>,
    bytes: usize,
    dropped: u64,
    reported: u64,
}

impl Outbox {
    pub fn push(&mut self, push: Push) {
        self.bytes += push.size();
        self.waiting.push_back(push);
        while self.waiting.len() > MAX_PUSHES || self.bytes > MAX_BYTES {
            let oldest_chat =
                self.waiting.iter().position(|push| matches!(push, Push::Channel { .. }));
            let Some(gone) = self.waiting.remove(oldest_chat.unwrap_or(0)) else { break };
            self.bytes -= gone.size();
            self.dropped += 1;
        }
    }

    pub fn take_batch(&mut self) -> Vec<Push> {
        let unreported = self.dropped - std::mem::replace(&mut self.reported, self.dropped);
        let mut batch = Vec::from_iter((unreported > 0).then(|| Push::dropped(unreported)));
        for push in self.waiting.drain(..self.waiting.len().min(BATCH)) {
            self.bytes -= push.size();
            batch.push(push);
        }
        batch
    }

    pub fn status(&self) -> Value {
        json!({"waiting": self.waiting.len(), "dropped": self.dropped})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overflow_drops_the_oldest_chat_keeps_verdicts_and_says_so_once() {
        let mut outbox = Outbox::default();
        let verdict = Push::Verdict { request_id: "abcde".into(), behavior: "allow" };
        let chat = |n: usize| Push::conversation_gap(&n.to_string(), "why");
        outbox.push(verdict.clone());
        (0..MAX_PUSHES + 2).for_each(|n| outbox.push(chat(n)));
        assert_eq!(outbox.take_batch()[..3], [Push::dropped(3), verdict, chat(3)]);
        assert_eq!(outbox.take_batch()[0], chat(BATCH + 2));
    }
}
