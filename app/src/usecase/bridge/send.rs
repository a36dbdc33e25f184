//! Sends a message at most once.

use std::time::Duration;

use clawmcp_domain::{
    Problem,
    bridge::{
        Action, Outgoing, Route, Session, check_is_plain_text, check_recipient, tools::SendMessage,
    },
};
use clawmcp_ports::gateway::GatewayError;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Bridge, link::Live, reads::routed};

/// Well inside the five minutes for which a Gateway remembers an idempotency key.
const RETRY_WINDOW: Duration = Duration::from_secs(150);
const RECONNECT_WAIT: Duration = Duration::from_secs(10);
const RECENT_MESSAGES: usize = 200;
const MAX_RETRIES: usize = 2;

impl Bridge {
    pub(super) async fn send_message(&self, message: SendMessage) -> Result<Value, Problem> {
        check_is_plain_text(&message.text)?;
        let file = message.file.map(|path| self.files.read(&path)).transpose()?;
        let live = self.link.live().await?;
        let (session, route) = routed(&live, &message.session_key).await?;
        check_recipient(&route, message.expect_to.as_deref())?;
        let reply_to = match &message.reply_to {
            Some(id) => Some(self.channel_id(&live, &session, &route, id).await?),
            None => None,
        };
        let outgoing =
            Outgoing { reply_to, file, ..self.outgoing(session.key.clone(), route, message.text)? };
        let result = self.send_once(live, &outgoing).await?;
        if let Some(id) = clawmcp_domain::text::identifier(&result["messageId"]) {
            self.state().sent.remember(outgoing.idempotency_key, id, outgoing.route);
        }
        Ok(json!({"result": result, "sent_to": session.recipient()}))
    }

    pub(super) async fn act(
        &self,
        key: &str,
        id: &str,
        name: &'static str,
        mut params: Value,
    ) -> Result<Value, Problem> {
        check_is_plain_text(params["message"].as_str().unwrap_or_default())?;
        let live = self.link.live().await?;
        let (session, route) = routed(&live, key).await?;
        params["messageId"] = self.channel_id(&live, &session, &route, id).await?.into();
        let action = Action {
            session_key: session.key,
            route,
            name,
            params,
            idempotency_key: self.system.random_token()?,
        };
        Ok(json!({"result": live.gateway.act(&action).await?}))
    }

    async fn channel_id(
        &self,
        live: &Live,
        session: &Session,
        route: &Route,
        id: &str,
    ) -> Result<String, Problem> {
        let mut found = live.gateway.message(&session.key, id, RECENT_MESSAGES).await?;
        if found.is_none() {
            // A channel's own id may still name a person's message, whose sender must be checked.
            let recent = live.gateway.latest_messages(&session.key, RECENT_MESSAGES).await?;
            found = recent.into_iter().rfind(|message| message.channel_id().as_deref() == Some(id));
        }
        self.state().sent.channel_id(session, route, id, found.as_ref())
    }

    pub(super) fn outgoing(
        &self,
        session_key: String,
        route: Route,
        text: String,
    ) -> Result<Outgoing, Problem> {
        Ok(Outgoing {
            session_key,
            route,
            text,
            reply_to: None,
            file: None,
            idempotency_key: self.system.random_token()?,
        })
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
