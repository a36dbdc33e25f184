//! Fetches from history what the event stream did not bring.

use std::collections::{BTreeSet, HashSet};

use clawmcp_domain::{
    Millis,
    bridge::{ANY_CONVERSATION, Message, MessageEvent, Session, caught_up},
};
use clawmcp_ports::gateway::{GatewayError, Position, SessionQuery};

use super::{Bridge, link::Live};

const SESSIONS_PER_PAGE: usize = 200;
const MAX_SESSIONS: usize = 10_000;
const MESSAGES_PER_PAGE: usize = 100;
const MAX_MESSAGES_PER_SESSION: usize = 1_000;
const MAX_MESSAGES: usize = 5_000;

pub struct Roster {
    pub sessions: Vec<Session>,
    pub is_complete: bool,
}

/// The first page of sessions, and further ones until they are older than `since`.
pub async fn sessions_back_to(live: &Live, since: Millis) -> Result<Roster, GatewayError> {
    let (mut sessions, mut keys) = (Vec::new(), HashSet::new());
    let mut next = Some(Position::default());
    while let Some(from) = next.filter(|from| from.skip < MAX_SESSIONS) {
        let page = live.gateway.sessions(&SessionQuery::default(), from, SESSIONS_PER_PAGE).await?;
        next = page
            .next
            .filter(|_| page.items.last().is_none_or(|last| last.may_have_changed_since(since)));
        sessions.extend(page.items.into_iter().filter(|session| keys.insert(session.key.clone())));
    }
    Ok(Roster { sessions, is_complete: next.is_none() })
}

impl Bridge {
    /// Fails only when the connection is lost. Any other shortfall is reported to the client.
    pub(super) async fn catch_up(&self, live: &Live) -> Result<(), GatewayError> {
        let Some(since) = self.state().catch_up_from() else { return Ok(()) };
        let (mut missed, mut gaps) = (Vec::new(), Vec::new());
        let sessions = match self.changed_sessions(live, since).await {
            Ok(Roster { sessions, is_complete: true }) => sessions,
            Ok(Roster { sessions, .. }) => {
                gaps.push((
                    ANY_CONVERSATION.to_owned(),
                    "more sessions changed than catch-up reads".to_owned(),
                ));
                sessions
            }
            Err(error) => {
                gaps.push((ANY_CONVERSATION.to_owned(), reason_unless_lost(error)?));
                Vec::new()
            }
        };
        for session in sessions {
            let room = MAX_MESSAGES_PER_SESSION.min(MAX_MESSAGES.saturating_sub(missed.len()));
            let (events, shortfall) = match self.missed_in(live, &session, since, room).await {
                Ok((events, shortfall)) => (events, shortfall.map(str::to_owned)),
                Err(error) => (Vec::new(), Some(reason_unless_lost(error)?)),
            };
            gaps.extend(
                shortfall.filter(|_| session.route.is_some()).map(|reason| (session.key, reason)),
            );
            // A time that never falls keeps each transcript in its own order through the sort.
            missed.extend(events.into_iter().scan(0, |latest, event| {
                *latest = event.message.recorded_at().unwrap_or(0).max(*latest);
                Some((*latest, event))
            }));
        }
        missed.sort_by_key(|(time, _)| *time);
        tracing::debug!("catching up on {} messages", missed.len());
        for (_, event) in missed {
            self.deliver(live, event).await?;
            // Lets the client read along, so that a long catch-up does not overflow its pushes.
            tokio::task::yield_now().await;
        }
        // Last, so that the messages themselves cannot evict these.
        for (key, reason) in gaps {
            self.update(|state, _| state.report_gap(&key, &reason));
        }
        Ok(())
    }

    async fn changed_sessions(&self, live: &Live, since: Millis) -> Result<Roster, GatewayError> {
        let mut roster = sessions_back_to(live, since).await?;
        let mut heard: BTreeSet<_> = self.state().sessions_heard_since(since).into_iter().collect();
        roster
            .sessions
            .retain(|session| heard.remove(&session.key) || session.may_have_changed_since(since));
        for key in heard {
            roster.sessions.extend(live.gateway.session(&key).await?);
        }
        roster.sessions.retain(|session| self.options.scope.may_hold_messages(session));
        Ok(roster)
    }

    async fn missed_in(
        &self,
        live: &Live,
        session: &Session,
        since: Millis,
        room: usize,
    ) -> Result<(Vec<MessageEvent>, Option<&'static str>), GatewayError> {
        let mut transcript_end: Vec<Message> = Vec::new();
        let mut next = Some(Position::default());
        while let Some(from) = next.filter(|from| from.skip < room) {
            let page = live.gateway.history(&session.key, from, MESSAGES_PER_PAGE).await?;
            transcript_end.splice(..0, page.items);
            next = page.next;
            if self.state().missed(&session.key, &transcript_end, since).is_complete {
                break;
            }
        }
        let missed = self.state().missed(&session.key, &transcript_end, since);
        let found = caught_up(&self.options.scope, session, &transcript_end, &missed.messages);
        let withheld = found.withholds.then_some("the Gateway did not record their channel");
        Ok((found.events, missed.shortfall(next.is_some()).or(withheld)))
    }
}

fn reason_unless_lost(error: GatewayError) -> Result<String, GatewayError> {
    match error {
        GatewayError::Lost(_) => Err(error),
        other => Ok(clawmcp_domain::Problem::from(other).cause().to_owned()),
    }
}
