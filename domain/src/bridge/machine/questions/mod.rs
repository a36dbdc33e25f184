//! Asks the owner questions, and keeps each one until it ends.

mod answers;

use std::collections::VecDeque;

use self::answers::Candidate;
use super::{
    Effect, Now, Outcome, Request,
    open_question::{Asked, Asker, OpenQuestion},
    retries::Retries,
    sender::SendFailure,
};
use crate::{
    Millis, Problem,
    bridge::{
        Action, Addressing, ApprovalId, Behavior, Card, Change, Decision, Destination, Ending,
        IdempotencyKey, Outgoing, Push, Question, QuestionRecord, Receipt, RequestId, Response,
        SessionKey, Target, TargetAuthor, Visible, question::MAX_OPEN_QUESTIONS,
    },
    recent::Recent,
};

/// Buttons are used only on this channel. On others the Gateway may accept them and show nothing.
const CHANNEL_WITH_BUTTONS: &str = "telegram";
/// How long a question waits to be sent. Later, its asker has probably had an answer another way.
const UNSENT_WAIT_MS: Millis = 300_000;
/// How long after its deadline a question waits for an answer that a busy agent may be holding up.
const BUSY_AGENT_WAIT_MS: Millis = 60_000;
const MAX_CARD_LIFETIME_MS: Millis = 600_000;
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
    open: Vec<OpenQuestion>,
    ended: Recent<RequestId, Ended, MAX_OPEN_QUESTIONS>,
    closed_records: VecDeque<QuestionRecord>,
    /// The other processes have not been told of the latest change.
    has_news: bool,
    candidates: Vec<Candidate>,
    is_reading_records: bool,
    /// Questions that ended while their message was on its way.
    ended_unsent: Vec<(OpenQuestion, Ending)>,
    open_cards: Retries<(RequestId, ApprovalId)>,
    /// Edit and card requests that wait for a connection. `upkeep_running` counts those in flight.
    upkeep: Vec<Request>,
    upkeep_running: usize,
    /// For the bridge to carry out.
    pub verdicts: Vec<Push>,
    pub to_send: Vec<Outgoing>,
    pub warnings: Vec<Problem>,
}

impl Questions {
    /// Whether the question is new.
    pub fn ask(&mut self, id: RequestId, question: Question, asker: Asker, at: Clocks) -> bool {
        if self.is_open(&id) {
            return false;
        }
        if self.open.len() == MAX_OPEN_QUESTIONS {
            // Claude Code does not report a prompt that was answered in its terminal, so its oldest open
            // prompt is the likeliest to be obsolete.
            let oldest =
                self.open.iter().find(|open| open.asker == Asker::Channel).or(self.open.first());
            oldest
                .map(|open| open.id.clone())
                .into_iter()
                .for_each(|id| self.end(&id, Ending::Cancelled, at));
        }
        self.open.push(OpenQuestion {
            started: at.now.steady,
            expires: at.now.wall.saturating_add(question.lifetime),
            asked_at: at.gateway,
            answer_by: Millis::MAX,
            asked: None,
            is_overdue: false,
            hints: 0,
            is_undeliverable: false,
            id,
            question,
            asker,
        });
        true
    }

    pub fn is_open(&self, id: &RequestId) -> bool {
        self.open.iter().any(|open| open.id == *id)
    }

    pub fn has_unsent(&self) -> bool {
        self.open.iter().any(OpenQuestion::is_unsent)
    }

    pub fn is_idle(&self) -> bool {
        let has_output = self.has_news
            || !self.verdicts.is_empty()
            || !self.warnings.is_empty()
            || !self.to_send.is_empty();
        self.open.is_empty() && self.is_tidy() && !has_output && self.open_cards.is_empty()
    }

    /// Whether no edit or card request is pending, so that every ended question shows its outcome in its
    /// chat.
    pub fn is_tidy(&self) -> bool {
        self.upkeep.is_empty() && self.upkeep_running == 0 && self.ended_unsent.is_empty()
    }

    /// Sends those that wait, or ends them if there is nowhere to send them.
    pub fn send_to(
        &mut self,
        to: &Result<Visible<Destination>, Problem>,
        key_prefix: &str,
        at: Clocks,
    ) {
        while let Some(open) = self.open.iter_mut().find(|open| open.is_unsent()) {
            let id = open.id.clone();
            let to = match to.clone() {
                Ok(to) => to,
                Err(problem) => {
                    self.end(&id, Ending::NotAsked(problem), at);
                    continue;
                }
            };
            let key = IdempotencyKey::new(format!("{key_prefix}-{id}-{}", open.started));
            let buttons = if &*to.route.channel == CHANNEL_WITH_BUTTONS {
                open.question.buttons(&id)
            } else {
                Vec::new()
            };
            self.to_send.push(Outgoing {
                buttons,
                ..Outgoing::new(to.clone(), open.question.text(&id), key.clone())
            });
            open.asked = Some(Asked {
                to,
                key,
                is_sending: true,
                shown_at: None,
                message_id: None,
                card: None,
                interrupted_at: None,
            });
            (open.asked_at, self.has_news) = (at.gateway, true);
        }
    }

    /// Takes the outcome of a send, and says whether it was a question's.
    pub fn sent(
        &mut self,
        key: &IdempotencyKey,
        outcome: &Result<Receipt, SendFailure>,
        known: Addressing<'_>,
        at: Clocks,
    ) -> bool {
        let has_key =
            |open: &OpenQuestion| open.asked.as_ref().is_some_and(|asked| asked.key == *key);
        let message_id = outcome.as_ref().ok().and_then(|receipt| receipt.message_id.clone());
        let ended = self.ended_unsent.extract_if(.., |(ended, _)| has_key(ended)).next();
        if let Some((mut ended, ending)) = ended {
            ended.asked.iter_mut().for_each(|asked| asked.message_id.clone_from(&message_id));
            self.upkeep.extend(closing_edit(&ended, &ending));
            return true;
        }
        let Some(open) = self.open.iter_mut().find(|open| has_key(open)) else { return false };
        let (id, session) = (open.id.clone(), open.session(known));
        let Some(asked) = &mut open.asked else { return true };
        (asked.message_id, asked.is_sending) = (message_id, false);
        asked.shown_at = outcome.is_ok().then_some(at.gateway);
        match outcome {
            // It may be in the chat, so it can still be answered.
            Err(failure) if failure.may_have_gone => {}
            Err(failure) => self.end(&id, Ending::NotAsked(failure.problem.clone()), at),
            // The Gateway's own buttons do not run the agent, and do not wait for it.
            Ok(_)
                if open.question.is_yes_or_no()
                    && &*asked.to.route.channel == CHANNEL_WITH_BUTTONS
                    && known.gateway_records_senders =>
            {
                let lifetime =
                    open.expires.saturating_sub(at.now.wall).clamp(1, MAX_CARD_LIFETIME_MS);
                let card = Card {
                    to: asked.to.clone(),
                    session,
                    title: format!("Question {id}"),
                    text: open.question.card_text(),
                    lifetime,
                };
                self.upkeep.push(Request::ShowCard(id, card));
            }
            Ok(_) => {}
        }
        true
    }

    pub fn card_shown(&mut self, id: RequestId, card: Outcome<ApprovalId>) {
        self.upkeep_done();
        // Without buttons, the question's text still says how to answer.
        let Ok(card) = card else { return };
        match self.open.iter_mut().find(|open| open.id == id).and_then(|open| open.asked.as_mut()) {
            Some(asked) => {
                asked.card = Some(card.clone());
                self.open_cards.add((id, card));
            }
            None => self.upkeep.push(Request::CloseCard(
                card,
                card_decision(self.ended.get(&id).map(|ended| &ended.ending)),
            )),
        }
    }

    /// `Ok(None)` is a card that ended with no tap in the chat.
    pub fn card_ended(
        &mut self,
        id: RequestId,
        card: ApprovalId,
        tap: Outcome<Option<Decision>>,
        at: Clocks,
    ) {
        let key = (id.clone(), card.clone());
        let asked = self
            .open
            .iter_mut()
            .filter_map(|open| open.asked.as_mut())
            .find(|asked| asked.card.as_ref() == Some(&card));
        let tap = match (tap, asked) {
            (Err(error), Some(_)) => {
                return self.open_cards.repeat(key, Some(error.into()), at.now.steady);
            }
            (Ok(tap), Some(asked)) => asked.card.take().and(tap),
            (_, None) => None,
        };
        self.open_cards.finish(&key);
        if let Some(decision) = tap {
            self.end(
                &id,
                Ending::Answered(if decision == Decision::Deny {
                    Response::No
                } else {
                    Response::Yes
                }),
                at,
            );
        }
    }

    pub fn upkeep_done(&mut self) {
        self.upkeep_running = self.upkeep_running.saturating_sub(1);
    }

    pub fn disconnected(&mut self) {
        (self.open_cards, self.upkeep_running) = Default::default();
        for open in &self.open {
            let card = open.asked.as_ref().and_then(|asked| asked.card.clone());
            card.into_iter().for_each(|card| _ = self.open_cards.add((open.id.clone(), card)));
        }
    }

    /// Messages may have been missed, so no plain message can be assumed to follow its question directly.
    pub fn gap(&mut self) {
        self.open.iter_mut().for_each(|open| open.interrupt(0));
    }

    fn records(&self) -> Vec<QuestionRecord> {
        self.open
            .iter()
            .filter_map(|open| open.record(None))
            .chain(self.closed_records.iter().cloned())
            .collect()
    }

    pub fn end(&mut self, id: &RequestId, ending: Ending, at: Clocks) {
        let prompt =
            self.open.iter_mut().find(|open| open.id == *id && open.asker == Asker::Channel);
        if let (Some(prompt), Ending::NotAsked(problem)) = (prompt, &ending) {
            (prompt.asked, prompt.is_undeliverable, self.has_news) = (None, true, true);
            return self.warnings.push(
                problem.clone().context(format!("permission prompt {id} was not delivered")),
            );
        }
        let Some(open) = self.open.extract_if(.., |open| open.id == *id).next() else { return };
        if let Some(record) = open.record(Some(at.gateway)) {
            self.closed_records.truncate(MAX_CLOSED_RECORDS - 1);
            self.closed_records.push_front(record);
            self.has_news = true;
        }
        if let (Asker::Channel, Ending::Answered(response)) = (open.asker, &ending) {
            let behavior =
                if *response == Response::Yes { Behavior::Allow } else { Behavior::Deny };
            self.verdicts.push(Push::Verdict { request_id: id.clone(), behavior });
        }
        let card = open.asked.as_ref().and_then(|asked| asked.card.clone());
        if self.upkeep.len() < 2 * MAX_OPEN_QUESTIONS {
            self.upkeep
                .extend(card.map(|card| Request::CloseCard(card, card_decision(Some(&ending)))));
            self.upkeep.extend(closing_edit(&open, &ending));
        }
        let ended = Ended {
            question: open.question.clone(),
            asker: open.asker,
            ending: ending.clone(),
            at: at.now.steady,
            is_claimed: false,
        };
        self.ended.insert(id.clone(), ended);
        if open.asked.as_ref().is_some_and(|asked| asked.is_sending) {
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
        let (mut over, mut sessions) = (Vec::new(), Vec::new());
        for open in &mut self.open {
            let is_due = at.now.steady >= deadline(open)
                || (!open.is_overdue && at.now.wall >= open.expires);
            match open
                .session(known)
                .filter(|_| is_connected && !open.is_overdue && open.asker != Asker::Channel)
            {
                _ if !is_due => {}
                Some(session) => {
                    (open.is_overdue, open.answer_by) = (true, at.gateway);
                    sessions.push(session);
                }
                None if !open.is_unsent() => over.push((open.id.clone(), Ending::TimedOut)),
                None => {
                    let problem = Problem::new(
                        "the owner's chat could not be reached in time",
                        "See `clawmcp bridge gateway_status`.",
                    );
                    over.push((open.id.clone(), Ending::NotAsked(problem)));
                }
            }
        }
        over.into_iter().for_each(|(id, ending)| self.end(&id, ending, at));
        sessions
    }

    /// The overdue questions in this session.
    pub fn overdue_in(&self, session: &SessionKey, known: Addressing<'_>) -> Vec<RequestId> {
        let overdue = self
            .open
            .iter()
            .filter(|open| open.is_overdue && open.session(known).as_ref() == Some(session));
        overdue.map(|open| open.id.clone()).collect()
    }

    pub fn advance(&mut self, is_connected: bool, now: Millis, effects: &mut Vec<Effect>) {
        if std::mem::take(&mut self.has_news) {
            effects.push(Effect::ShareQuestions(self.records()));
        }
        if !self.candidates.is_empty() && !std::mem::replace(&mut self.is_reading_records, true) {
            effects.push(Effect::ReadOthersQuestions);
        }
        if is_connected {
            self.upkeep_running += self.upkeep.len();
            effects.extend(self.upkeep.drain(..).map(Effect::Request));
            let awaited = std::iter::from_fn(|| self.open_cards.start(now));
            effects.extend(awaited.map(|(id, card)| Effect::Request(Request::CardTap(id, card))));
        }
    }

    pub fn deadline(&self, is_connected: bool) -> Option<Millis> {
        self.open
            .iter()
            .map(deadline)
            .chain(self.open_cards.deadline().filter(|_| is_connected))
            .min()
    }

    /// The same question from the same client, if it is open or its answer was never taken.
    pub fn same_as(&self, question: &Question, asker: Asker, now: Millis) -> Option<RequestId> {
        let is_same = |other: &Question, by| by == asker && other.is_same_as(question);
        let open =
            self.open.iter().find(|open| is_same(&open.question, open.asker)).map(|open| &open.id);
        let mut ended = self.ended.iter().filter(|(_, ended)| {
            !ended.is_claimed
                && matches!(ended.ending, Ending::Answered(_))
                && now < ended.at + MAX_UNCLAIMED_MS
        });
        open.or(ended.find(|(_, ended)| is_same(&ended.question, ended.asker)).map(|(id, _)| id))
            .cloned()
    }

    /// Collects a question's outcome. `None` means that no call asked with this id, and `Some(None)` that the
    /// question is still open.
    pub fn claim(&mut self, id: &RequestId) -> Option<Option<Ending>> {
        if let Some(open) = self.open.iter().find(|open| open.id == *id) {
            return (open.asker != Asker::Channel).then_some(None);
        }
        let ended = self.ended.get_mut(id).filter(|ended| ended.asker != Asker::Channel)?;
        ended.is_claimed = true;
        Some(Some(ended.ending.clone()))
    }
}

fn deadline(open: &OpenQuestion) -> Millis {
    let wait = match open.is_unsent() {
        true => open.question.lifetime.min(UNSENT_WAIT_MS),
        false => open.question.lifetime + if open.is_overdue { BUSY_AGENT_WAIT_MS } else { 0 },
    };
    open.started + wait
}

fn card_decision(ending: Option<&Ending>) -> Decision {
    if ending == Some(&Ending::Answered(Response::Yes)) {
        Decision::AllowOnce
    } else {
        Decision::Deny
    }
}

/// The edit that shows the outcome in the question's message. A channel with no edits refuses it harmlessly.
fn closing_edit(open: &OpenQuestion, ending: &Ending) -> Option<Request> {
    let asked = open.asked.as_ref()?;
    Some(Request::Edit(Action {
        target: Target {
            chat: asked.to.clone(),
            id: asked.message_id.clone()?,
            author: TargetAuthor::Bot,
        },
        change: Change::Edit { text: open.question.closed_text(ending) },
        key: IdempotencyKey::new(format!("{}-end", asked.key)),
    }))
}
