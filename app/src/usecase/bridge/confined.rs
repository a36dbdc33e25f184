//! A Gateway as seen through a scope: what lies outside does not exist.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    bridge::{
        Action, Approval, ApprovalKind, ApprovalUpdate, Decision, Message, Outgoing, Scope, Session,
    },
};
use clawmcp_ports::gateway::{
    Gateway, GatewayError, Page, PendingApprovals, Position, Run, SessionQuery,
};
use serde_json::Value;

type Outcome<T> = Result<T, GatewayError>;

/// How far back a shared session is read, to tell one channel's messages from the others'.
const MAX_SCANNED: usize = 10_000;
const FIRST_SCANNED: usize = 50;

pub struct Confined {
    pub gateway: Arc<dyn Gateway>,
    pub scope: Scope,
}

/// Whether an approval belongs to a session that `gateway` shows.
pub async fn shows_approval(gateway: &dyn Gateway, approval: &Approval) -> bool {
    let Some(key) = approval.session_key() else { return false };
    gateway.session(key).await.is_ok_and(|session| session.is_some())
}

impl Confined {
    async fn inside(&self, key: &str) -> Outcome<Session> {
        self.session(key).await?.ok_or_else(|| GatewayError::Refused(super::reads::not_found(key)))
    }

    /// Ever more of a transcript's end, until that is `enough` or all.
    async fn scan(
        &self,
        key: &str,
        mut window: usize,
        enough: impl Fn(&[Message]) -> bool,
    ) -> Outcome<Vec<Message>> {
        loop {
            let messages = self.gateway.latest_messages(key, window).await?;
            if messages.len() < window || window >= MAX_SCANNED || enough(&messages) {
                return Ok(messages);
            }
            window = (window * 4).clamp(FIRST_SCANNED, MAX_SCANNED);
        }
    }

    async fn shown(&self, approvals: Vec<Approval>) -> Vec<Approval> {
        let mut shown = Vec::new();
        for approval in approvals {
            shown.extend(shows_approval(self, &approval).await.then_some(approval));
        }
        shown
    }
}

#[async_trait]
impl Gateway for Confined {
    async fn sessions(
        &self,
        query: &SessionQuery,
        from: Position,
        limit: usize,
    ) -> Outcome<Page<Session>> {
        let page = self.gateway.sessions(query, from, limit).await?;
        Ok(Page {
            items: page
                .items
                .into_iter()
                .filter_map(|session| self.scope.session(session))
                .collect(),
            ..page
        })
    }

    async fn session(&self, key: &str) -> Outcome<Option<Session>> {
        Ok(self.gateway.session(key).await?.and_then(|session| self.scope.session(session)))
    }

    async fn latest_messages(&self, key: &str, limit: usize) -> Outcome<Vec<Message>> {
        let session = self.inside(key).await?;
        let inside = |messages| self.scope.transcript(&session, messages);
        let mut messages =
            inside(self.scan(key, limit, |end| inside(end.to_vec()).len() >= limit).await?);
        Ok(messages.split_off(messages.len().saturating_sub(limit)))
    }

    async fn history(&self, key: &str, from: Position, limit: usize) -> Outcome<Page<Message>> {
        let session = self.inside(key).await?;
        let page = self.gateway.history(key, from, limit).await?;
        Ok(Page { items: self.scope.transcript(&session, page.items), ..page })
    }

    async fn message(&self, key: &str, id: &str, window: usize) -> Outcome<Option<Message>> {
        let session = self.inside(key).await?;
        let Some(message) = self.gateway.message(key, id, window).await? else { return Ok(None) };
        if message.channel().is_some() || !self.scope.may_mix_channels(&session) {
            return Ok(self.scope.admits_message(&message).then_some(message));
        }
        let is_it = |other: &Message| other.id() == Some(id) || *other == message;
        let has_what_it_follows =
            |end: &[Message]| end.iter().skip_while(|other| other.channel().is_none()).any(is_it);
        let context = self.scan(key, FIRST_SCANNED, has_what_it_follows).await?;
        let is_inside = self.scope.transcript(&session, context).iter().any(is_it);
        Ok(is_inside.then_some(message))
    }

    async fn send(&self, message: &Outgoing) -> Outcome<Value> {
        let session = Session {
            key: message.session_key.clone(),
            route: Some(message.route.clone()),
            ..Session::default()
        };
        if !self.scope.admits(&session) {
            return Err(GatewayError::Refused(super::reads::not_found(&session.key)));
        }
        self.gateway.send(message).await
    }

    async fn act(&self, action: &Action) -> Outcome<Value> {
        self.inside(&action.session_key).await?;
        self.gateway.act(action).await
    }

    async fn search(&self, query: &str, keys: &[String], limit: usize) -> Outcome<Vec<Value>> {
        let mut shown = Vec::new();
        for hit in self.gateway.search(query, keys, limit).await? {
            let [key, id] =
                ["sessionKey", "messageId"].map(|field| hit[field].as_str().unwrap_or_default());
            shown.extend(
                self.message(key, id, limit)
                    .await
                    .is_ok_and(|message| message.is_some())
                    .then_some(hit),
            );
        }
        Ok(shown)
    }

    async fn download(
        &self,
        key: &str,
        id: &str,
        index: usize,
        max_bytes: usize,
    ) -> Outcome<String> {
        self.inside(key).await?;
        self.gateway.download(key, id, index, max_bytes).await
    }

    async fn start_run(&self, run: &Run, question: &str) -> Outcome<()> {
        self.inside(&run.session_key).await?;
        self.gateway.start_run(run, question).await
    }

    async fn wait_for_run(&self, run: &Run) -> Outcome<Option<String>> {
        self.gateway.wait_for_run(run).await
    }

    async fn abort_run(&self, run: &Run) -> Outcome<()> {
        self.gateway.abort_run(run).await
    }

    async fn watch_approvals(&self, key: &str) -> Outcome<PendingApprovals> {
        self.inside(key).await?;
        let pending = self.gateway.watch_approvals(key).await?;
        Ok(PendingApprovals { approvals: self.shown(pending.approvals).await, ..pending })
    }

    async fn broadcast_approvals(&self) -> Outcome<Vec<Approval>> {
        Ok(self.shown(self.gateway.broadcast_approvals().await?).await)
    }

    async fn approval(&self, id: &str) -> Outcome<Option<ApprovalUpdate>> {
        self.gateway.approval(id).await
    }

    async fn resolve(&self, kind: ApprovalKind, id: &str, decision: Decision) -> Outcome<Value> {
        self.gateway.resolve(kind, id, decision).await
    }
}

pub fn unknown_approval(id: &str) -> Problem {
    Problem::new(format!("no open approval has the id {id}"), "See permissions_list_open.")
}
