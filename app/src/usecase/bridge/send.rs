//! Sends a message at most once.

use std::time::Duration;

use clawmcp_domain::{
    Problem,
    bridge::{Outgoing, Route, check_is_plain_text},
};
use clawmcp_ports::gateway::GatewayError;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Bridge, link::Live, reads::routed};

/// Well inside the five minutes for which a Gateway remembers an idempotency key.
const RETRY_WINDOW: Duration = Duration::from_secs(150);
const RECONNECT_WAIT: Duration = Duration::from_secs(10);
const MAX_RETRIES: usize = 2;

impl Bridge {
    pub(super) async fn send_message(
        &self,
        session_key: &str,
        text: String,
    ) -> Result<Value, Problem> {
        check_is_plain_text(&text)?;
        let live = self.link.live().await?;
        let (session, route) = routed(&live, session_key).await?;
        let outgoing = self.outgoing(session.key.clone(), route, text)?;
        let result = self.send_once(live, &outgoing).await?;
        Ok(json!({"result": result, "sent_to": session.recipient()}))
    }

    pub(super) fn outgoing(
        &self,
        session_key: String,
        route: Route,
        text: String,
    ) -> Result<Outgoing, Problem> {
        Ok(Outgoing { session_key, route, text, idempotency_key: self.system.random_token()? })
    }

    pub(super) async fn send_once(
        &self,
        mut live: Live,
        outgoing: &Outgoing,
    ) -> Result<Value, Problem> {
        let deadline = Instant::now() + RETRY_WINDOW;
        let mut retries = 0;
        loop {
            let problem = match live.gateway.send(outgoing).await {
                Ok(result) => return Ok(result),
                Err(GatewayError::Lost(problem)) => problem,
                Err(GatewayError::Unanswered(problem)) => return Err(unknown_outcome(&problem)),
                // A refusal of the retry says nothing of the first attempt.
                Err(refused) if retries > 0 => return Err(unknown_outcome(&refused.into())),
                Err(refused) => return Err(refused.into()),
            };
            retries += 1;
            let next = self.link.successor(&live, RECONNECT_WAIT).await;
            let may_retry = retries <= MAX_RETRIES && Instant::now() < deadline;
            live = next
                .filter(|next| may_retry && next.greeting.remembers_sends_of(&live.greeting))
                .ok_or_else(|| unknown_outcome(&problem))?;
        }
    }
}

fn unknown_outcome(problem: &Problem) -> Problem {
    Problem::new(
        format!(
            "the outcome is unknown, and the message may have been delivered: {}",
            problem.cause()
        ),
        "Check with messages_read before sending it again.",
    )
}
