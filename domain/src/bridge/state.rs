//! The bridge's whole memory. Facts and the time go in; events, pushes and answers come out.

use serde_json::{Value, json};

use super::{
    Approval, ApprovalUpdate, Changes, Message, MessageEvent, Missed, PermissionRequest, Polled,
    PromptTarget, Push, Scope, SentMessages, Session, approval::OpenApprovals, event::Event,
    ledger::Ledger, outbox::Outbox, queue::EventQueue, relay::Relay,
};
use crate::{Millis, Problem, gateway::Greeting};

#[derive(Debug, Clone, Default)]
pub struct BridgeOptions {
    /// Push to Claude Code, and relay its permission prompts.
    pub claude_channel: bool,
    pub permission_chat: Option<String>,
    pub read_only: bool,
    pub allows_agent_ask: bool,
    pub scope: Scope,
}

impl BridgeOptions {
    pub fn relays_permissions(&self) -> bool {
        self.claude_channel && !self.read_only
    }
}

#[derive(Debug)]
pub struct BridgeState {
    options: BridgeOptions,
    pub sent: SentMessages,
    queue: EventQueue,
    ledger: Ledger,
    approvals: OpenApprovals,
    relay: Relay,
    outbox: Outbox,
}

impl BridgeState {
    pub fn new(options: &BridgeOptions) -> Self {
        Self {
            options: options.clone(),
            sent: SentMessages::default(),
            queue: EventQueue::default(),
            ledger: Ledger::default(),
            approvals: OpenApprovals::default(),
            relay: Relay::new(options.permission_chat.clone()),
            outbox: Outbox::default(),
        }
    }

    pub fn connected(&mut self, greeting: &Greeting) {
        self.relay.connected(greeting.marks_owner());
    }

    /// Notes that nothing before `gateway_time` is missing. Catch-up calls it only when it is done,
    /// so that a second outage in its middle starts from the same point.
    pub fn heard_until(&mut self, gateway_time: Millis) {
        self.ledger.heard(gateway_time);
    }

    pub fn catch_up_from(&self) -> Option<Millis> {
        self.ledger.catch_up_from()
    }

    pub fn sessions_heard_since(&self, gateway_time: Millis) -> Vec<String> {
        self.ledger.sessions_heard_since(gateway_time)
    }

    pub fn missed<'a>(
        &self,
        session_key: &str,
        transcript_end: &'a [Message],
        since: Millis,
    ) -> Missed<'a> {
        self.ledger.missed(session_key, transcript_end, since)
    }

    pub fn receive_message(&mut self, event: MessageEvent, now: Millis) {
        let scope = &self.options.scope;
        if !scope.admits(&event.session)
            || !self.ledger.record(&event)
            || !scope.admits_message(&event.message)
        {
            return;
        }
        let text = event.message.text();
        if self.options.claude_channel {
            self.relay.observe(&event);
            if let Some(verdict) =
                text.as_ref().and_then(|text| self.relay.verdict(&event, text, now))
            {
                return self.outbox.push(verdict);
            }
            if let Some(push) = Push::inbound(&event, text.as_deref()) {
                self.outbox.push(push);
            }
        }
        self.queue.push(Event::message(event, text));
    }

    /// Tells the client to re-read a conversation whose catch-up could not be complete.
    pub fn report_gap(&mut self, session_key: &str, reason: &str) {
        if self.options.claude_channel {
            self.outbox.push(Push::conversation_gap(session_key, reason));
        }
        self.queue.push(Event::ConversationGap {
            session_key: session_key.into(),
            reason: reason.into(),
        });
    }

    pub fn receive_approval(&mut self, update: ApprovalUpdate, now: Millis) {
        // Under a scope, only an approval that was let in may be seen to end.
        let is_stranger = matches!(&update, ApprovalUpdate::Resolved(ended) if self.options.scope.is_confined() && !self.approvals.holds(&ended.id));
        if !self.options.read_only && !is_stranger && self.approvals.apply(&update, now) {
            self.queue.push(Event::approval(update));
        }
    }

    pub fn open_approvals(&self, now: Millis) -> Vec<Approval> {
        self.approvals.list(now)
    }

    /// Whether the request should be carried to the owner.
    pub fn receive_permission_request(&mut self, request: &PermissionRequest, now: Millis) -> bool {
        let is_new = self.options.relays_permissions() && self.relay.open(&request.request_id, now);
        if is_new {
            self.queue.push(Event::permission_request(request));
        }
        is_new
    }

    pub fn awaits_verdict(&self, request: &PermissionRequest, now: Millis) -> bool {
        self.relay.is_open(&request.request_id, now)
    }

    pub fn check_permission_chat(&mut self, session: Option<&Session>) {
        self.relay.check_named_chat(session);
    }

    /// Learns the owner's address from history, which makes no events.
    pub fn look_for_owner(&mut self, session: &Session, history: &[Message]) {
        for event in
            history.iter().filter_map(|message| MessageEvent::from_history(session, message))
        {
            self.relay.observe(&event);
        }
    }

    /// Whether this session's history could hold a later message from the owner than the known one.
    pub fn may_show_owner(&self, session: &Session) -> bool {
        let is_later =
            self.relay.owner_seen_at().is_none_or(|seen| session.may_have_changed_since(seen));
        session.is_direct && session.route.is_some() && is_later
    }

    pub fn prompt_target(&self) -> Result<PromptTarget, Problem> {
        if self.options.read_only {
            return Err(Problem::new("the bridge is read-only", "Run it without --read-only."));
        }
        if !self.options.claude_channel {
            return Err(Problem::new(
                "the Claude channel is off",
                "Run `serve` with --claude-channel-mode on.",
            ));
        }
        self.relay.target()
    }

    pub fn poll(&self, after_cursor: u64, session_key: Option<&str>, limit: usize) -> Polled {
        self.queue.poll(after_cursor, session_key, limit)
    }

    pub fn newest_cursor(&self) -> u64 {
        self.queue.newest_cursor()
    }

    pub fn changes_after(&self, cursor: u64) -> Changes {
        self.queue.changes_after(cursor)
    }

    pub fn take_pushes(&mut self) -> Vec<Push> {
        self.outbox.take_batch()
    }

    pub fn status(&self) -> Value {
        let prompts = match self.prompt_target() {
            Ok(target) => json!({"target": target.to_json()}),
            Err(problem) => json!({"target": null, "reason": problem.to_string()}),
        };
        json!({"queue": self.queue.status(), "pushes": self.outbox.status(), "permission_prompts": prompts})
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bridge::{answer_as_text, testing::event};

    fn state_after_a_prompt_and_two_answers(claude_channel: bool) -> BridgeState {
        let mut state =
            BridgeState::new(&BridgeOptions { claude_channel, ..BridgeOptions::default() });
        let request = PermissionRequest::from_params(&json!({"request_id": "abcde"})).unwrap();
        assert_eq!(state.receive_permission_request(&request, 0), claude_channel);
        assert!(!state.receive_permission_request(&request, 0));
        for message in [event("1", "yes abcde", 1, false), event("2", "no abcde", 2, true)] {
            state.receive_message(message.clone(), 0);
            state.receive_message(message, 0);
        }
        state
    }

    fn types(state: &BridgeState) -> Vec<Value> {
        state.poll(0, None, 20).events.iter().map(|event| event["type"].clone()).collect()
    }

    #[test]
    fn a_guests_verdict_is_chat_and_the_owners_is_not() {
        let mut state = state_after_a_prompt_and_two_answers(true);
        let pushes = json!(state.take_pushes());
        assert_eq!(pushes[0]["meta"]["sender_is_owner"], "false");
        assert_eq!(
            (&pushes[1], &pushes[2]),
            (&json!({"request_id": "abcde", "behavior": "deny"}), &Value::Null)
        );
        assert_eq!(types(&state), ["claude_permission_request", "message"]);
    }

    #[test]
    fn with_the_channel_off_nothing_is_pushed_or_relayed() {
        let mut state = state_after_a_prompt_and_two_answers(false);
        assert_eq!((state.take_pushes(), types(&state)), (vec![], vec![json!("message"); 2]));
        assert!(state.prompt_target().is_err());
    }

    #[test]
    fn the_text_form_of_events_lacks_only_a_messages_payload() {
        let events = state_after_a_prompt_and_two_answers(true).poll(0, None, 20).events;
        let mut answer = json!({"events": events, "next_cursor": 2});
        let slim: Value = answer_as_text(&answer).parse().unwrap();
        let raw = answer["events"][1].as_object_mut().unwrap().shift_remove("raw").unwrap();
        assert_eq!((slim, &raw["message"]["content"]), (answer, &json!("yes abcde")));
    }
}
