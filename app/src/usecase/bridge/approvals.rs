//! Keeps the open approvals true. Without admin, a Gateway shows them only session by session.

use std::{collections::HashSet, convert::Infallible, sync::Arc};

use clawmcp_domain::{
    Millis, Problem,
    bridge::{Approval, ApprovalKind, ApprovalUpdate, Decision, Resolution, Session},
};
use clawmcp_ports::gateway::GatewayError;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};

use super::{Bridge, catch_up::sessions_back_to, link::Live, warn};

/// Sessions quiet for longer are watched once they stir, unless they are on the first page.
const RECENT_MS: Millis = 24 * 60 * 60 * 1_000;
const MAX_WATCHED: usize = 10_000;
const MAX_WAITING: usize = 1_024;
const AT_ONCE: usize = 4;

/// Asks for subscriptions without making the event stream wait for them.
pub struct Watcher {
    asked: HashSet<String>,
    keys: mpsc::Sender<String>,
    start_over: Arc<Notify>,
}

pub struct WatchRequests {
    keys: mpsc::Receiver<String>,
    start_over: Arc<Notify>,
}

impl Watcher {
    pub fn new() -> (Self, WatchRequests) {
        let (sender, keys) = mpsc::channel(MAX_WAITING);
        let start_over = Arc::new(Notify::new());
        (
            Self { asked: HashSet::new(), keys: sender, start_over: start_over.clone() },
            WatchRequests { keys, start_over },
        )
    }

    pub fn watch(&mut self, key: &str) {
        if self.asked.contains(key) {
            return;
        }
        if self.asked.len() == MAX_WATCHED {
            self.asked.clear();
        }
        self.asked.insert(key.to_owned());
        if self.keys.try_send(key.to_owned()).is_err() {
            self.start_over();
        }
    }

    pub fn start_over(&self) {
        self.start_over.notify_one();
    }
}

impl Bridge {
    /// Learns what events do not tell: the approvals pending already, and the owner's chat.
    pub(super) async fn survey(&self, live: &Live, requests: WatchRequests) -> Infallible {
        let WatchRequests { mut keys, start_over } = requests;
        let whole_surveys = async {
            loop {
                let roster =
                    sessions_back_to(live, live.greeting.clock.saturating_sub(RECENT_MS)).await;
                let sessions = roster.map(|roster| roster.sessions).unwrap_or_else(|error| {
                    tracing::warn!("approvals that are pending already may be missing: {error}");
                    Vec::new()
                });
                tokio::join!(
                    self.reconcile_approvals(live, &sessions),
                    self.find_prompt_target(live, &sessions)
                );
                start_over.notified().await;
            }
        };
        let watches = async {
            while let Some(key) = keys.recv().await {
                self.watch_session(live, key).await;
            }
        };
        tokio::join!(whole_surveys, watches).0
    }

    fn note_pending(&self, approvals: Vec<Approval>) -> Vec<String> {
        let ids = approvals.iter().map(|approval| approval.id.clone()).collect();
        for approval in approvals {
            self.update(|state, now| {
                state.receive_approval(ApprovalUpdate::Requested(approval), now)
            });
        }
        ids
    }

    /// Gives the pending ids, or nothing where some may be hidden.
    async fn watch_session(&self, live: &Live, key: String) -> Option<Vec<String>> {
        if self.options.read_only || !live.greeting.has_session_approvals() {
            return Some(Vec::new());
        }
        match live.gateway.watch_approvals(&key).await {
            Ok(pending) => {
                Some(self.note_pending(pending.approvals)).filter(|_| pending.is_complete)
            }
            Err(GatewayError::Unsupported(_)) => Some(Vec::new()),
            Err(error) => {
                tracing::debug!("cannot watch the approvals of {key}: {error}");
                None
            }
        }
    }

    async fn reconcile_approvals(&self, live: &Live, sessions: &[Session]) {
        let known = self.state().open_approvals(self.system.now());
        let mut keys: Vec<_> =
            known.iter().filter_map(Approval::session_key).map(str::to_owned).collect();
        keys.extend(sessions.iter().map(|session| session.key.clone()));
        let mut answers =
            vec![live.gateway.broadcast_approvals().await.map(|all| self.note_pending(all)).ok()];
        let watches = stream::iter(keys).map(|key| self.watch_session(live, key));
        answers.extend(watches.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await);
        let saw_all = answers.iter().all(Option::is_some);
        let pending: HashSet<_> = answers.into_iter().flatten().flatten().collect();
        for approval in known.iter().filter(|approval| !pending.contains(&approval.id)) {
            let update = match live.gateway.approval(&approval.id).await {
                Ok(Some(update)) => update,
                _ if saw_all => ApprovalUpdate::Resolved(approval.ended("unknown")),
                _ => continue,
            };
            self.update(|state, now| state.receive_approval(update, now));
        }
        self.link.status.send_modify(|status| status.knows_approvals = true);
    }

    pub(super) async fn list_approvals(&self) -> Result<Value, Problem> {
        self.link.live().await?;
        let is_complete = self.link.settled(|status| status.knows_approvals).await;
        let live = self.link.current()?;
        let mut answer = json!({"approvals": self.state().open_approvals(self.system.now())});
        if self.options.read_only {
            warn(&mut answer, "This bridge is read-only, so approvals are off.");
        } else if !live.greeting.may_see_approvals() {
            warn(
                &mut answer,
                "This device was not granted operator.approvals, so it sees no approvals.",
            );
        } else if !is_complete {
            warn(
                &mut answer,
                "Sessions are still being checked, so some approvals may be missing. Ask again.",
            );
        }
        Ok(answer)
    }

    pub(super) async fn respond(
        &self,
        kind: ApprovalKind,
        id: &str,
        decision: Decision,
    ) -> Result<Value, Problem> {
        if self.options.scope.is_confined()
            && !self.list_approvals().await?["approvals"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|open| open["id"] == id)
        {
            return Err(super::confined::unknown_approval(id));
        }
        let result = match self.link.live().await?.gateway.resolve(kind, id, decision).await {
            Err(GatewayError::Lost(problem) | GatewayError::Unanswered(problem)) => {
                let cause = format!("the outcome is unknown: {}", problem.cause());
                return Err(Problem::new(cause, "See whether permissions_list_open still has it."));
            }
            outcome => outcome?,
        };
        let was_applied = result["applied"] != false;
        let ended = ApprovalUpdate::from_snapshot(&result["approval"], None).or_else(|| {
            let raw = json!({"id": id, "decision": was_applied.then_some(decision)});
            Resolution::from_broadcast(kind, raw).map(ApprovalUpdate::Resolved)
        });
        if let Some(update) = ended {
            self.update(|state, now| state.receive_approval(update, now));
        }
        let mut answer = json!({"result": result});
        if !was_applied {
            warn(
                &mut answer,
                "This decision was not applied: the approval had ended already, as result.approval shows.",
            );
        }
        Ok(answer)
    }
}
