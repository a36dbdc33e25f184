//! Asks the owner questions, and keeps each one until it ends.

mod hearing;
mod open;
mod plugin;
mod reply;
mod sending;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

pub use self::open::{Asker, QuestionRecord};
use self::{
    hearing::Candidate,
    open::{OpenQuestion, Stage},
    plugin::PluginLink,
    sending::PROMPT_DELIVERY_MS,
};
use super::{Effect, Now, Outcome, Request};
use crate::{
    Millis, Problem,
    bridge::{
        Addressing, Behavior, Heard, IdempotencyKey, Offer, OfferId, Outgoing, Push, RequestId,
        SessionKey,
    },
    common::recent::Recent,
    owner::{Ending, MAX_OPEN_QUESTIONS, Question},
};

const MAX_UPKEEP: usize = 2 * MAX_OPEN_QUESTIONS;
const MAX_CLOSED_RECORDS: usize = 512;
const MAX_UNCLAIMED_MS: Millis = 600_000;

#[derive(Debug)]
struct Ended {
    question: Question,
    asker: Asker,
    ending: Ending,
    at: Millis,
    is_claimed: bool,
}

/// The time by each clock.
#[derive(Debug, Clone, Copy)]
pub(super) struct Clocks {
    pub now: Now,
    pub gateway: Millis,
}

#[derive(Debug, Default)]
pub(super) struct Questions {
    key_prefix: String,
    secret: String,
    open: Vec<OpenQuestion>,
    ended: Recent<RequestId, Ended, MAX_OPEN_QUESTIONS>,
    closed_records: VecDeque<QuestionRecord>,
    /// The other processes have not been told of the latest change.
    has_news: bool,
    candidates: Vec<Candidate>,
    is_reading_records: bool,
    /// Questions that ended while their message was on its way.
    ended_unsent: Vec<(OpenQuestion, Ending)>,
    /// The messages that stand in for failed edits, until they have been sent.
    closing_lines: Vec<IdempotencyKey>,
    plugin: PluginLink,
    /// When OpenClaw last raised an approval of its own.
    last_prompt_at: Option<Millis>,
    /// Edits, and decisions for the plugin, that wait for a connection. `upkeep_running` counts those in flight.
    upkeep: Vec<Request>,
    upkeep_running: usize,
    /// For the bridge to carry out.
    pub heard: VecDeque<Heard>,
    pub pushes: Vec<Push>,
    pub to_send: Vec<Outgoing>,
    pub warnings: Vec<Problem>,
}

impl Questions {
    /// Anyone who reads a transcript can see `key_prefix`, but not `secret`.
    pub fn new(key_prefix: String, secret: String, takes_commands: bool) -> Self {
        let mut questions = Self { key_prefix, secret, ..Self::default() };
        questions.plugin.takes_commands = takes_commands;
        questions
    }

    /// Whether the question is new.
    pub fn ask(&mut self, id: RequestId, question: Question, asker: Asker, at: Clocks) -> bool {
        if let Some(earlier) = self.find(&id) {
            if earlier.question.is_same_as(&question) {
                return false;
            }
            // Claude Code has used the id again, so its earlier prompt was answered in the terminal. An answer to
            // that message must not count for this request.
            self.end(&id, Ending::Cancelled, at);
        }
        if self.open.len() == MAX_OPEN_QUESTIONS {
            // Claude Code does not report a prompt that was answered in its terminal, so its oldest open
            // prompt is the likeliest to be obsolete.
            let oldest_prompt = self.open.iter().find(|open| open.asker == Asker::Channel);
            let oldest_notice = self.open.iter().find(|open| open.question.is_notice());
            if let Some(oldest) = oldest_notice.or(oldest_prompt).or(self.open.first()) {
                self.end(&oldest.id.clone(), Ending::Cancelled, at);
            }
        }
        self.open.push(OpenQuestion {
            // Claude Code may use an id again, and the old message's buttons must not answer the new question.
            secret: format!("{} {id} {}", self.secret, at.now.steady),
            started: at.now.steady,
            expires: at.now.wall.saturating_add(question.lifetime),
            asked_at: at.gateway,
            answer_by: at.gateway.saturating_add(question.lifetime),
            asked: None,
            is_overdue: false,
            advised: Vec::new(),
            replies: Recent::default(),
            is_undeliverable: false,
            id,
            question,
            asker,
        });
        true
    }

    fn find(&self, id: &RequestId) -> Option<&OpenQuestion> {
        self.open.iter().find(|open| open.id == *id)
    }

    pub fn has_unsent(&self) -> bool {
        self.open.iter().any(OpenQuestion::is_unsent)
    }

    pub fn is_idle(&self) -> bool {
        let has_output = self.has_news
            || !self.pushes.is_empty()
            || !self.warnings.is_empty()
            || !self.to_send.is_empty();
        self.open.is_empty() && self.is_tidy() && !has_output && self.plugin.is_idle()
    }

    /// Whether every ended question shows its outcome in its chat, and the plugin has every decision.
    pub fn is_tidy(&self) -> bool {
        let is_sending = !self.ended_unsent.is_empty() || !self.closing_lines.is_empty();
        self.upkeep.is_empty() && self.upkeep_running == 0 && !is_sending
    }

    pub fn upkeep_done(&mut self) {
        self.upkeep_running = self.upkeep_running.saturating_sub(1);
    }

    pub fn connected(&mut self, has_plugin: bool) {
        self.plugin.reset(has_plugin);
    }

    pub fn disconnected(&mut self) {
        self.plugin.reset(false);
        self.upkeep_running = 0;
    }

    pub fn offered(&mut self, serial: u64, offers: Outcome<Vec<Offer>>, at: Clocks) {
        self.plugin.answered(serial, offers.is_err(), at.now.steady);
        for offer in offers.iter().flatten() {
            if offer.is_command {
                self.hear_command(offer);
                continue;
            }
            // The chat waits for the decision, so it goes before the edit that the answer leads to.
            let place = self.upkeep.len();
            let kept_for = self.hear_offer(offer, at);
            self.upkeep.insert(place, Request::Decide(offer.id.clone(), kept_for));
        }
    }

    pub fn answer_command(&mut self, offer: OfferId, text: String) {
        self.upkeep.push(Request::AnswerCommand(offer, text));
    }

    /// Events were missed, so no plain message can be assumed to follow its question directly.
    pub fn gap(&mut self) {
        for open in &mut self.open {
            open.interrupt(0, None);
        }
    }

    /// OpenClaw may have put a prompt of its own in the owner's chat. Those are in no transcript, and a plain yes
    /// could be meant for one.
    pub fn prompted(&mut self, time: Millis) {
        self.last_prompt_at = self.last_prompt_at.max(Some(time));
        for open in &mut self.open {
            if open.asked_at <= time.saturating_add(PROMPT_DELIVERY_MS) {
                open.interrupt(time, None);
            }
        }
    }

    fn records(&self) -> Vec<QuestionRecord> {
        let open = self.open.iter().filter_map(|open| open.record(None));
        open.chain(self.closed_records.iter().cloned()).collect()
    }

    pub fn end(&mut self, id: &RequestId, ending: Ending, at: Clocks) {
        let Some(index) = self.open.iter().position(|open| open.id == *id) else { return };
        if let Ending::NotAsked(problem) = &ending
            && self.open[index].asker == Asker::Channel
        {
            self.open[index].asked = None;
            self.open[index].is_undeliverable = true;
            self.has_news = true;
            self.warnings
                .push(problem.clone().context(format!("permission prompt {id} was not delivered")));
            return;
        }
        let open = self.open.remove(index);
        if let Some(record) = open.record(Some(at.gateway)) {
            self.closed_records.truncate(MAX_CLOSED_RECORDS - 1);
            self.closed_records.push_front(record);
            self.has_news = true;
        }
        if let (Asker::Channel, Ending::Answered(response)) = (open.asker, &ending) {
            let behavior = if response.allows() { Behavior::Allow } else { Behavior::Deny };
            self.pushes.push(Push::Verdict { request_id: id.clone(), behavior });
            self.pushes.extend(response.reason().map(|reason| Push::reason_for_denial(id, reason)));
        }
        if self.upkeep.len() < MAX_UPKEEP {
            self.upkeep.extend(open.closing_edit(&ending));
        }
        let ended = Ended {
            question: open.question.clone(),
            asker: open.asker,
            ending: ending.clone(),
            at: at.now.steady,
            is_claimed: false,
        };
        self.ended.insert(id.clone(), ended);
        if open.asked.as_ref().is_some_and(|asked| asked.stage == Stage::Sending) {
            self.ended_unsent.push((open, ending));
        }
    }

    pub fn cancel_all(&mut self, at: Clocks) {
        while let Some(id) = self.open.first().map(|open| open.id.clone()) {
            self.end(&id, Ending::Cancelled, at);
        }
    }

    /// Ends what is past its time. Gives the sessions in which an answer may yet be waiting.
    pub fn expire(
        &mut self,
        known: Addressing<'_>,
        is_connected: bool,
        at: Clocks,
    ) -> Vec<SessionKey> {
        let mut over = Vec::new();
        let mut sessions = Vec::new();
        for open in &mut self.open {
            // The steady clock stands still while the machine sleeps, so the wall clock is asked too.
            let due_by_wall = if open.is_overdue { open.last_heard() } else { open.expires };
            if at.now.steady < open.deadline() && at.now.wall < due_by_wall {
                continue;
            }
            let may_wait = is_connected && !open.is_overdue && at.now.wall < open.last_heard();
            match open.session(known) {
                Some(session)
                    if may_wait && open.asker != Asker::Channel && !open.question.is_notice() =>
                {
                    open.is_overdue = true;
                    sessions.push(session);
                }
                _ if open.is_unsent() => {
                    let problem = Problem::new(
                        "the owner's chat could not be reached in time",
                        "See `clawmcp bridge gateway_status`.",
                    );
                    over.push((open.id.clone(), Ending::NotAsked(problem)));
                }
                _ => over.push((open.id.clone(), Ending::TimedOut)),
            }
        }
        for (id, ending) in over {
            self.end(&id, ending, at);
        }
        sessions
    }

    /// The overdue questions in this session.
    pub fn overdue_in(&self, session: &SessionKey, known: Addressing<'_>) -> Vec<RequestId> {
        let is_overdue_there =
            |open: &&OpenQuestion| open.is_overdue && open.session(known).as_ref() == Some(session);
        self.open.iter().filter(is_overdue_there).map(|open| open.id.clone()).collect()
    }

    pub fn advance(&mut self, is_connected: bool, now: Millis, effects: &mut Vec<Effect>) {
        if std::mem::take(&mut self.has_news) {
            effects.push(Effect::ShareQuestions(self.records()));
        }
        if !self.candidates.is_empty() && !self.is_reading_records {
            self.is_reading_records = true;
            effects.push(Effect::ReadOthersQuestions);
        }
        if is_connected {
            self.upkeep_running += self.upkeep.len();
            effects.extend(self.upkeep.drain(..).map(Effect::Request));
            let open = self.open.iter().filter_map(OpenQuestion::in_chat).collect();
            effects.extend(self.plugin.next_request(open, now).map(Effect::Request));
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.open.iter().map(OpenQuestion::deadline).chain(self.plugin.deadline()).min()
    }

    /// The same question from the same client, if it is open or its answer was never taken.
    pub fn same_as(&self, question: &Question, asker: Asker, now: Millis) -> Option<RequestId> {
        let is_same = |other: &Question, by| by == asker && other.is_same_as(question);
        if let Some(open) = self.open.iter().find(|open| is_same(&open.question, open.asker)) {
            return Some(open.id.clone());
        }
        for (id, ended) in self.ended.iter() {
            let is_waiting = !ended.is_claimed
                && matches!(ended.ending, Ending::Answered(_))
                && now < ended.at + MAX_UNCLAIMED_MS;
            if is_waiting && is_same(&ended.question, ended.asker) {
                return Some(id.clone());
            }
        }
        None
    }

    /// Collects a question's outcome. `None` means that no call asked with this id, and `Some(None)` that the
    /// question is still open.
    pub fn claim(&mut self, id: &RequestId) -> Option<Option<Ending>> {
        if let Some(open) = self.find(id) {
            return (open.asker != Asker::Channel).then_some(None);
        }
        let ended = self.ended.get_mut(id).filter(|ended| ended.asker != Asker::Channel)?;
        ended.is_claimed = true;
        Some(Some(ended.ending.clone()))
    }
}
