//! Fetches from history what the event stream did not bring.

use std::collections::{BTreeSet, VecDeque};

use super::{
    Listing, Outcome, Request,
    intake::{Arrival, Heard},
};
use crate::{
    Millis, Problem,
    bridge::{
        Author, ConversationGap, GatewayError, Message, MessageEvent, Page, Position, Scope,
        Session, SessionKey, SessionScan, chats::Chats, ledger::Ledger,
    },
};

const MESSAGES_PER_PAGE: usize = 100;
const MAX_MESSAGES_PER_SESSION: usize = 1_000;
const MAX_MESSAGES: usize = 5_000;

#[derive(Debug)]
pub(super) enum Cause {
    MissedEvents,
    /// A transcript changed with no message's event. A reset is such a change, and has then hidden nothing.
    Unannounced,
    /// The agent spoke, and it is not known whom it answers.
    UnknownTurn(Box<MessageEvent>),
}

/// One catch-up, with one request in flight at a time. The methods that take a reply return the next request,
/// or `None` when everything has been read.
#[derive(Debug)]
pub(super) struct CatchUp {
    since: Millis,
    max_per_session: usize,
    cause: Cause,
    scan: SessionScan,
    /// Sessions with a recently delivered message. They are read whatever their update time, because an
    /// interrupted agent run can add messages without changing that time.
    heard: BTreeSet<SessionKey>,
    unread: VecDeque<Session>,
    transcript_end: Vec<Message>,
    /// Each with the time that orders it among other sessions' messages.
    missed: Vec<(Millis, Arrival)>,
    gaps: Vec<ConversationGap>,
}

/// Fails only when the connection is lost. Any other shortfall is reported to the client.
type Step = Result<Option<Request>, Problem>;

/// Whether a missed line of the agent's has no person's message before it.
fn lacks_turn(transcript: &[Message], missed: &[usize]) -> bool {
    for (place, message) in transcript.iter().enumerate() {
        if message.person().is_some() {
            return false;
        }
        if message.author == Author::Agent && missed.binary_search(&place).is_ok() {
            return true;
        }
    }
    false
}

impl CatchUp {
    /// A reader that fell behind, and must get everything, may have done so in a single conversation.
    pub fn start(since: Millis, ledger: &Ledger, is_for_one_reader: bool) -> (Self, Request) {
        let mut catch_up = Self::new(since);
        catch_up.heard.extend(ledger.sessions_heard_since(since));
        if is_for_one_reader {
            catch_up.max_per_session = MAX_MESSAGES;
        }
        (catch_up, Request::Sessions(Listing::CatchUp, Position::default()))
    }

    pub fn of_session(key: SessionKey, cause: Cause, since: Millis) -> (Self, Request) {
        let catch_up = Self { heard: [key.clone()].into(), cause, ..Self::new(since) };
        (catch_up, Request::Session(key))
    }

    fn new(since: Millis) -> Self {
        Self {
            since,
            max_per_session: MAX_MESSAGES_PER_SESSION,
            cause: Cause::MissedEvents,
            scan: SessionScan::back_to(since),
            heard: BTreeSet::new(),
            unread: VecDeque::new(),
            transcript_end: Vec::new(),
            missed: Vec::new(),
            gaps: Vec::new(),
        }
    }

    fn report(&mut self, session: Option<SessionKey>, error: GatewayError) -> Result<(), Problem> {
        if let GatewayError::Lost(problem) = error {
            return Err(problem);
        }
        self.gaps.push(ConversationGap { session, reason: Problem::from(error).cause().into() });
        Ok(())
    }

    pub fn listed(&mut self, page: Outcome<Page<Session>>, scope: &Scope) -> Step {
        match page.map(|page| self.scan.add(page)) {
            Ok(Some(next)) => return Ok(Some(Request::Sessions(Listing::CatchUp, next))),
            Ok(None) if self.scan.is_complete => {}
            Ok(None) => {
                let reason = "more sessions changed than catch-up reads".into();
                self.gaps.push(ConversationGap { session: None, reason });
            }
            Err(error) => self.report(None, error)?,
        }
        self.unread = std::mem::take(&mut self.scan.sessions).into();
        self.unread.retain(|session| {
            (self.heard.remove(&session.key) || session.may_have_changed_since(self.since))
                && scope.may_hold(&session.key)
        });
        Ok(self.next_request())
    }

    pub fn described(&mut self, session: Outcome<Option<Session>>) -> Step {
        let key = self.heard.pop_first();
        match session {
            Ok(session) => self.unread.extend(session),
            Err(error) => self.report(key, error)?,
        }
        Ok(self.next_request())
    }

    fn room(&self) -> usize {
        self.max_per_session.min(MAX_MESSAGES.saturating_sub(self.missed.len()))
    }

    fn next_request(&mut self) -> Option<Request> {
        if let Some(key) = self.heard.first() {
            return Some(Request::Session(key.clone()));
        }
        if self.room() == 0 {
            let reason = "more were missed than catch-up reads";
            let routed = self.unread.drain(..).filter(|session| session.route.is_some());
            self.gaps.extend(
                routed.map(|s| ConversationGap { session: Some(s.key), reason: reason.into() }),
            );
        }
        let key = self.unread.front()?.key.clone();
        Some(Request::History(key, Position::default(), MESSAGES_PER_PAGE))
    }

    pub fn read(
        &mut self,
        page: Outcome<Page<Message>>,
        scope: &Scope,
        ledger: &Ledger,
        chats: &mut Chats,
        now: Millis,
    ) -> Step {
        let Some(session) = self.unread.pop_front() else { return Ok(None) };
        let mut transcript = std::mem::take(&mut self.transcript_end);
        let next = match page {
            Ok(page) => {
                transcript.splice(..0, page.items);
                page.next
            }
            Err(error) if session.route.is_some() || matches!(error, GatewayError::Lost(_)) => {
                self.report(Some(session.key), error)?;
                return Ok(self.next_request());
            }
            Err(_) => return Ok(self.next_request()),
        };
        let missed = ledger.missed(&session.key, &transcript, self.since);
        // Under `--channel`, only the message that the agent answers tells whether its words are in scope.
        let lacks_turn = scope.divides(&session.key) && lacks_turn(&transcript, &missed.places);
        let needs_more = !missed.is_complete || lacks_turn;
        if let Some(from) = next.filter(|from| needs_more && from.skip < self.room()) {
            let request = Request::History(session.key.clone(), from, MESSAGES_PER_PAGE);
            self.unread.push_front(session);
            self.transcript_end = transcript;
            return Ok(Some(request));
        }
        let is_cut_short = !missed.is_complete && next.is_some();
        if let Some(reason) = missed.shortfall(next.is_some())
            && session.route.is_some()
            && (is_cut_short || !matches!(self.cause, Cause::Unannounced))
        {
            self.gaps.push(ConversationGap {
                session: Some(session.key.clone()),
                reason: reason.into(),
            });
        } else if lacks_turn && next.is_some() {
            self.gaps.push(ConversationGap {
                session: Some(session.key.clone()),
                reason: "the agent answers a message further back than catch-up reads".into(),
            });
        }
        chats.study(&session, &transcript, now);
        self.collect(&session, transcript, &missed.places);
        Ok(self.next_request())
    }

    fn collect(&mut self, session: &Session, transcript: Vec<Message>, places: &[usize]) {
        let Some(&first) = places.first() else { return };
        let is_person = |message: &Message| message.person().is_some();
        let last_turn = transcript.iter().rposition(is_person);
        let before = transcript.iter().take(first).rposition(is_person);
        let mut time = 0;
        self.missed.push((time, Arrival::HistoryBegins(session.key.clone())));
        for (place, message) in transcript.into_iter().enumerate() {
            let heard = Heard::InHistory { is_last_turn: Some(place) == last_turn };
            let is_missed = places.binary_search(&place).is_ok();
            if is_missed || Some(place) == before {
                // The sort key never decreases within a transcript, so sorting keeps the transcript's order.
                time = message.recorded_at.unwrap_or(0).max(time);
                let event =
                    Box::new(MessageEvent { session: session.clone(), message, payload: None });
                let arrival = if is_missed {
                    Arrival::Message(event, heard)
                } else {
                    Arrival::Turn(event, heard)
                };
                self.missed.push((time, arrival));
            }
        }
    }

    pub fn gaps(&self) -> &[ConversationGap] {
        &self.gaps
    }

    /// The missed messages in time order, and then the gaps. Gaps come last so that the messages cannot evict
    /// them from the event queue.
    pub fn finish(mut self) -> impl Iterator<Item = Arrival> {
        self.missed.sort_by_key(|(time, _)| *time);
        let messages = self.missed.into_iter().map(|(_, arrival)| arrival);
        // If history lacked it, the ledger must still record it, or a repeat could join a later turn.
        let held = match self.cause {
            Cause::UnknownTurn(event) => Some(Arrival::Message(event, Heard::Live)),
            Cause::MissedEvents | Cause::Unannounced => None,
        };
        messages.chain(self.gaps.into_iter().map(Arrival::Gap)).chain(held)
    }
}
