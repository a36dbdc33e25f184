//! Takes in the Gateway's replies to the bridge's own requests.

use super::{
    Bridge, Effect, Listing, Now, Outcome, Reply, addressing, catch_up::CatchUp, intake::Arrival,
};
use crate::{
    Millis, Problem,
    bridge::{Addressing, ApprovalUpdate, GatewayError, Message, Session, SessionKey, SessionKind},
    owner::Ending,
};

impl Bridge {
    /// Fails if the connection was lost during a request that the event stream waits for.
    pub(super) fn take_reply(
        &mut self,
        reply: Reply,
        now: Now,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Problem> {
        let catch_up = self.catch_up.as_mut();
        let scope = &self.options.scope;
        let mut step = None;
        let mut pending = Vec::new();
        match reply {
            Reply::Sessions(Listing::CatchUp, page) => {
                step = catch_up.map(|c| c.listed(page, scope))
            }
            Reply::Session(session) => step = catch_up.map(|c| c.described(session)),
            Reply::History(page) => {
                step =
                    catch_up.map(|c| c.read(page, scope, &self.ledger, &mut self.chats, now.steady))
            }
            Reply::WholeMessage(_, Err(GatewayError::Lost(problem))) => return Err(problem),
            Reply::WholeMessage(id, whole) => self.intake.fetched(&id, whole.ok().flatten()),
            Reply::Sessions(Listing::Survey, page) => {
                let sessions = self.survey.listed(page, now.steady, effects);
                self.surveyed(sessions);
            }
            Reply::Inspection(key, found) => self.inspected(key, found, now, effects),
            Reply::Subscription(key, list) => {
                pending = self.approvals.listed(Some(key), list, now.steady)
            }
            Reply::BroadcastApprovals(list) => {
                pending = self.approvals.listed(None, list, now.steady)
            }
            // If the Gateway does not give the list, its owner marks on messages are relied on alone.
            Reply::Owners(listed) => self.owner.listed = Some(listed.unwrap_or_default()),
            Reply::OwnAddresses(own) => {
                self.survey.is_reading_own_addresses = false;
                self.chats.set_own_addresses(own);
            }
            Reply::Offers(serial, offers) => {
                self.questions.offered(serial, offers, self.connection.clocks(now))
            }
            Reply::Done => self.questions.upkeep_done(),
            Reply::EditFailed(instead) => self.questions.edit_failed(instead),
            Reply::Approval(id, found) => {
                if let Some(update) = self.approvals.looked_up(id, found, now.steady) {
                    self.update_approval(update, now);
                }
            }
        }
        for open in pending {
            self.update_approval(ApprovalUpdate::Requested(open), now);
        }
        match step.transpose()? {
            Some(Some(request)) => effects.push(request.into()),
            Some(None) => {
                for gap in self.catch_up.iter().flat_map(CatchUp::gaps) {
                    if let Some(inbox) = &mut self.feed.inbox {
                        inbox.expect_gap(gap.session_key().into());
                    }
                }
                let found = self.catch_up.take().into_iter().flat_map(CatchUp::finish);
                self.intake.add(found.chain([Arrival::CatchUpEnds]));
            }
            None => {}
        }
        Ok(())
    }

    fn surveyed(&mut self, sessions: Vec<Session>) {
        for session in &sessions {
            if session.is_busy || self.options.watches_approvals() {
                self.watch(&session.key);
            }
        }
        if self.options.permission_chat.is_none() && self.records_senders {
            self.survey.search_for_owner(sessions.into_iter().filter(|session| {
                session.route.is_some()
                    && self.options.scope.may_hold(&session.key)
                    && !matches!(session.key.kind(), SessionKind::Group { .. })
            }));
        }
    }

    fn inspected(
        &mut self,
        key: SessionKey,
        found: Outcome<Option<(Session, Vec<Message>)>>,
        now: Now,
        effects: &mut Vec<Effect>,
    ) {
        self.survey.inspected(&key);
        let (session, tail) = match found {
            Ok(found) => found.unwrap_or_else(|| (Session::new(key.clone(), None), Vec::new())),
            Err(error) => {
                return self.survey.inspections.repeat(key, Some(error.into()), now.steady);
            }
        };
        let is_busy = session.is_busy;
        self.chats.study(&session, &tail, now.steady);
        let channel_at = |time: Option<Millis>| {
            if !self.records_senders {
                return session.route.as_ref().map(|route| route.channel.clone());
            }
            let mut earlier =
                tail.iter().filter(|message| time.is_none() || message.recorded_at <= time);
            Some(earlier.rfind(|message| message.person().is_some())?.source()?.channel.clone())
        };
        self.approvals.place(&key, channel_at, &self.options.scope, &mut self.feed, now.wall);
        if self.options.permission_chat.as_ref() == Some(&key) {
            self.owner.named_chat = Some(session);
            let failure =
                self.prompt_destination().err().filter(|_| self.options.relays_permissions());
            effects.extend(
                failure
                    .map(|problem| Effect::Warn(problem.context("permission prompts go nowhere"))),
            );
        }
        let overdue = self.questions.overdue_in(&key, addressing!(self));
        let may_hold_answer = is_busy || !self.wants_events();
        for id in overdue.iter().filter(|_| !may_hold_answer) {
            self.questions.end(id, Ending::TimedOut, self.connection.clocks(now));
        }
        if self.chats.has_doubts_in(&key) || (may_hold_answer && !overdue.is_empty()) {
            self.survey.inspections.repeat(key, None, now.steady);
        } else {
            self.survey.inspections.finish(&key);
        }
    }
}
