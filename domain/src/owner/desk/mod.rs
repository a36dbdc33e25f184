//! The owner's coding sessions, and what of them goes to the phone.
//!
//! `Desk` is a state machine: it is given each thing that happens, with the time, and gives what to do. While someone
//! is at the desk it does nothing. What they leave waiting goes to the phone, and the first answer from either wins.

mod effects;
mod presence;
mod prompt;
mod report;
mod session;
#[cfg(test)]
mod simulation_tests;
#[cfg(test)]
mod tests;

pub use effects::{
    Activity, AnswerPath, Effect, HookId, Input, NewPrompt, SessionEvent, SessionInfo, Status,
};
use indexmap::IndexMap;
pub use presence::Away;
pub use report::{DEFAULT_GRACE_MS, HookReply, HookReport, Terminal};

use self::{presence::Presence, prompt::Fate, session::Session};
use super::{Ending, MAX_OPEN_QUESTIONS, MAX_QUESTION_LIFETIME_MS, Response, question_id};
use crate::{Millis, Problem, common::recent::Recent};

const MAX_SESSIONS: usize = 64;
const RETRY_MS: Millis = 60_000;

/// The session that a notice on the phone is about.
#[derive(Debug)]
struct NoticeOrigin {
    session: String,
    shown_name: String,
    is_of_a_prompt: bool,
}

#[derive(Debug)]
pub struct Desk {
    presence: Presence,
    /// What the stored file is known to say.
    stored_away: Away,
    sessions: IndexMap<String, Session>,
    notices: Recent<String, NoticeOrigin, MAX_OPEN_QUESTIONS>,
    ids: Ids,
    /// Why the phone cannot be reached.
    outage: Option<Problem>,
    /// Why the last question could not be sent, though the Gateway was there.
    refusal: Option<Problem>,
}

#[derive(Debug)]
struct Ids {
    seed: String,
    made: u64,
}

impl Ids {
    fn next(&mut self) -> String {
        self.made += 1;
        question_id(&format!("{} {}", self.seed, self.made))
    }
}

impl Desk {
    pub fn new(random_seed: String) -> Self {
        Self {
            presence: Presence::default(),
            stored_away: Away::default(),
            sessions: IndexMap::new(),
            notices: Recent::default(),
            ids: Ids { seed: random_seed, made: 0 },
            outage: None,
            refusal: None,
        }
    }

    /// Notes a session from one of its hooks. One that has been quiet for longest may have to make room.
    pub fn open(&mut self, info: SessionInfo, now: Millis) -> Vec<Effect> {
        if let Some(session) = self.sessions.get_mut(&info.id) {
            session.heard_at = now;
            session.info = info;
            return Vec::new();
        }
        let mut effects = Vec::new();
        if self.sessions.len() == MAX_SESSIONS
            && let Some(oldest) = self.sessions.values().min_by_key(|session| session.heard_at)
        {
            self.tell_session(&oldest.info.id.clone(), SessionEvent::Ended, now, &mut effects);
        }
        self.sessions.insert(info.id.clone(), Session::new(info, now));
        effects
    }

    pub fn handle(&mut self, input: Input, now: Millis) -> Vec<Effect> {
        let mut effects = Vec::new();
        match input {
            Input::Tick => {}
            Input::Session(id, event) => self.tell_session(&id, event, now, &mut effects),
            Input::Seen(events) => {
                for (id, event) in events {
                    self.tell_session(&id, event, now, &mut effects);
                }
            }
            Input::Away(away) => match away.away_since {
                Some(since) => self.leave(since),
                None => self.presence.come_back(now),
            },
            Input::Ended(id, ending) => self.question_ended(&id, ending, now, &mut effects),
            Input::Reply(id, words) => self.take_reply(&id, words, now, &mut effects),
            Input::Listed => self.send_missing_notices(&mut effects),
            Input::Gateway(reach) => self.take_reach(reach.err()),
        }
        self.advance(now, &mut effects);
        effects
    }

    /// Takes what the stored file says, which `clawmcp away` or `clawmcp back` may have changed.
    pub fn take_stored(&mut self, away: Away, now: Millis) -> Vec<Effect> {
        if away == self.stored_away {
            return Vec::new();
        }
        self.stored_away = away;
        self.handle(Input::Away(away), now)
    }

    fn tell_session(
        &mut self,
        id: &str,
        event: SessionEvent,
        now: Millis,
        effects: &mut Vec<Effect>,
    ) {
        let has_ended = matches!(event, SessionEvent::Ended);
        if let Some(session) = self.sessions.get_mut(id) {
            session.handle(event, &mut self.presence, now, effects);
        }
        if has_ended {
            self.sessions.shift_remove(id);
        }
    }

    /// Moving to another window counts as a key, so a turn that seemed to have been read may be news after all.
    fn leave(&mut self, since: Millis) {
        self.presence.leave(since);
        for turn in self.sessions.values_mut().filter_map(|session| session.last_turn.as_mut()) {
            turn.is_news = turn.notice.is_none();
        }
    }

    fn take_reach(&mut self, outage: Option<Problem>) {
        if self.outage.is_some() && outage.is_none() {
            self.refusal = None;
            for session in self.sessions.values_mut() {
                session.is_warned = false;
            }
        }
        self.outage = outage;
    }

    fn question_ended(&mut self, id: &str, ending: Ending, now: Millis, effects: &mut Vec<Effect>) {
        self.notices.retain(|notice, _| notice != id);
        if let Ending::NotAsked(problem) = &ending {
            self.refusal = Some(problem.clone());
        }
        for session in self.sessions.values_mut() {
            if let Some(turn) = &mut session.last_turn
                && turn.notice.take_if(|notice| notice == id).is_some()
            {
                turn.is_news = matches!(ending, Ending::NotAsked(_));
                turn.retry_at = now + RETRY_MS;
                return;
            }
            let Some(index) =
                session.prompts.iter().position(|prompt| prompt.asked.as_deref() == Some(id))
            else {
                continue;
            };
            let prompt = &mut session.prompts[index];
            prompt.asked = None;
            match ending {
                Ending::Answered(response) => {
                    self.refusal = None;
                    if answer(session, index, response, effects) {
                        // Someone who answers from the phone wants the next prompt there too.
                        self.presence.leave(now);
                    }
                }
                Ending::NotAsked(_) => {
                    prompt.retry_at = now + RETRY_MS;
                    if prompt.is_hidden() {
                        prompt.let_go(Fate::PathLost, effects);
                    }
                }
                Ending::TimedOut | Ending::Cancelled | Ending::Withdrawn(_) => {
                    session.prompts.remove(index).let_go(Fate::PathLost, effects);
                }
            }
            return;
        }
        // Its question was being withdrawn when the answer came.
        if matches!(ending, Ending::Answered(_)) {
            effects.push(Effect::Tell(format!(
                "Question {id} had just been closed at the desk, so your answer was not used."
            )));
        }
    }

    fn take_reply(&mut self, id: &str, words: String, now: Millis, effects: &mut Vec<Effect>) {
        let Some(origin) = self.notices.get(&id.to_owned()) else { return };
        self.refusal = None;
        self.presence.leave(now);
        match self.sessions.get_mut(&origin.session) {
            None => effects.push(Effect::Tell(session::ended(&origin.shown_name))),
            Some(_) if origin.is_of_a_prompt => {
                effects.push(Effect::Tell(
                    "That prompt can be answered only at the desk, so your words went nowhere."
                        .into(),
                ));
            }
            Some(session) => session.take_reply(words, effects),
        }
    }

    /// A session can be carried on only by its notice, so each that waits for words gets one.
    fn send_missing_notices(&mut self, effects: &mut Vec<Effect>) {
        for index in 0..self.sessions.len() {
            if self.sessions[index].last_turn.as_ref().is_some_and(|turn| turn.notice.is_none()) {
                self.send_notice(index, effects);
            }
        }
    }

    fn send_notice(&mut self, index: usize, effects: &mut Vec<Effect>) {
        let session = &mut self.sessions[index];
        let Some(mut turn) = session.last_turn.take() else { return };
        let id = self.ids.next();
        effects.push(Effect::Ask(id.clone(), session.notice_of(&turn.end)));
        let origin = NoticeOrigin {
            session: session.info.id.clone(),
            shown_name: session.shown_name(),
            is_of_a_prompt: false,
        };
        self.notices.insert(id.clone(), origin);
        turn.is_news = false;
        turn.notice = Some(id);
        session.last_turn = Some(turn);
    }

    fn advance(&mut self, now: Millis, effects: &mut Vec<Effect>) {
        let is_forgotten = |session: &&Session| now > session.heard_at + MAX_QUESTION_LIFETIME_MS;
        for id in Vec::from_iter(
            self.sessions.values().filter(is_forgotten).map(|session| session.info.id.clone()),
        ) {
            self.tell_session(&id, SessionEvent::Ended, now, effects);
        }
        for session in self.sessions.values_mut() {
            session.settle_prompts(&mut self.presence, now, effects);
        }
        for index in 0..self.sessions.len() {
            self.advance_prompts(index, now, effects);
            if self.has_news_due(&self.sessions[index], now) {
                self.send_notice(index, effects);
            }
            self.sessions[index].deliver_replies(now, effects);
        }
        if self.presence.away != self.stored_away {
            self.stored_away = self.presence.away;
            effects.push(Effect::SaveAway(self.stored_away));
        }
    }

    fn has_news_due(&self, session: &Session, now: Millis) -> bool {
        let Some(turn) = &session.last_turn else { return false };
        // Claude Code also reports the failure of a request that it made on the side, while its turn goes on.
        let goes_on = turn.end.has_failed
            && session.status.is_some_and(|status| status.activity != Activity::Idle);
        turn.is_news
            && !goes_on
            && now >= turn.retry_at
            && self.presence.is_due(turn.at, session.info.grace, now)
    }

    fn advance_prompts(&mut self, index: usize, now: Millis, effects: &mut Vec<Effect>) {
        let session = &mut self.sessions[index];
        let shown_name = session.shown_name();
        for prompt in &mut session.prompts {
            if prompt.is_hidden() && (!self.presence.is_away() || self.outage.is_some()) {
                prompt.let_go(
                    if self.outage.is_some() { Fate::PathLost } else { Fate::OwnerIsBack },
                    effects,
                );
                prompt.since = now;
            }
            let is_due = now >= prompt.retry_at
                && self.presence.is_due(prompt.since, session.info.grace, now);
            if prompt.asked.is_some()
                || prompt.closing.is_some()
                || !is_due
                || !Session::may_show(session.status, prompt)
            {
                continue;
            }
            let Some(question) = prompt.next_question() else { continue };
            let id = self.ids.next();
            if question.is_notice() {
                let origin = NoticeOrigin {
                    session: session.info.id.clone(),
                    shown_name: shown_name.clone(),
                    is_of_a_prompt: true,
                };
                self.notices.insert(id.clone(), origin);
            }
            prompt.asked = Some(id.clone());
            effects.push(Effect::Ask(id, question));
        }
    }

    pub fn has_session(&self, id: &str) -> bool {
        self.sessions.contains_key(id)
    }

    pub fn name_of(&self, id: &str) -> String {
        self.sessions.get(id).map(Session::name).unwrap_or_default()
    }

    /// Whether something waits, so that the time and the terminals need watching closely.
    pub fn is_watching(&self) -> bool {
        self.sessions.values().any(|session| {
            let has_news = session.last_turn.as_ref().is_some_and(|turn| turn.is_news);
            has_news || !session.prompts.is_empty() || session.has_held_replies()
        })
    }

    /// Whether there is no session, and no notice that the owner may yet reply to.
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty() && self.notices.iter().next().is_none()
    }

    /// One line for a session's terminal, once for each time that the phone goes out of reach.
    pub fn take_warning(&mut self, id: &str) -> Option<String> {
        let problem = self.outage.as_ref().or(self.refusal.as_ref())?;
        let session = self.sessions.get_mut(id)?;
        if std::mem::replace(&mut session.is_warned, true) {
            return None;
        }
        Some(format!("clawmcp cannot reach your phone for now: {}.", problem.cause()))
    }

    /// Each session and what it waits for, in Markdown.
    pub fn listing(&self) -> String {
        let mut lines = Vec::new();
        for session in self.sessions.values() {
            let state = match (session.prompts.first(), &session.last_turn) {
                (Some(prompt), _) => match &prompt.asked {
                    Some(id) if prompt.path != AnswerPath::DeskOnly => {
                        format!("waits for your answer to {id}")
                    }
                    _ => "waits at a prompt".to_owned(),
                },
                _ if session.is_working() => "is working".to_owned(),
                (None, Some(turn)) => match &turn.notice {
                    Some(id) => format!("has ended its turn, in notice {id}"),
                    None => "has ended its turn".to_owned(),
                },
                (None, None) => "waits for its next prompt".to_owned(),
            };
            lines.push(format!("• {} {state}.", session.shown_name()));
        }
        if lines.is_empty() {
            return "No coding session is open.".into();
        }
        lines.join("\n")
    }
}

/// Takes the phone's answer to a prompt's question, and gives whether it came first.
fn answer(
    session: &mut Session,
    index: usize,
    response: Response,
    effects: &mut Vec<Effect>,
) -> bool {
    if session.prompts[index].closing.is_some() {
        let name = session.shown_name();
        effects.push(Effect::Tell(format!(
            "{name} had just been answered at the desk, so your answer was not used."
        )));
        return false;
    }
    let is_refusal = matches!(response, Response::No { .. });
    session.prompts[index].responses.push(response);
    if session.prompts[index].next_question().is_none() {
        let prompt = session.prompts.remove(index);
        if !is_refusal {
            session.note_allowed(prompt.call);
        }
        effects.push(Effect::Answer {
            session: session.info.id.clone(),
            path: prompt.path,
            responses: prompt.responses,
        });
    }
    true
}

/// What the owner is told when a session turns out to have ended before it got their words.
pub fn undelivered(name: &str, problem: &Problem) -> String {
    let name = super::shown_name(name);
    format!("Your words did not reach {name}: {}.", super::as_written(problem.cause()))
}
