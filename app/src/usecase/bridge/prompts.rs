//! Finds the owner's chat, and carries Claude's permission prompts there.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Problem,
    bridge::{PermissionRequest, Session},
};
use tokio::sync::mpsc;

use super::{Bridge, link::Live};

pub const MAX_UNSENT: usize = 64;
/// How long a prompt waits out an outage. Later, the terminal has probably had its answer.
const OUTAGE_WAIT: Duration = Duration::from_secs(300);
const MAX_SESSIONS_SEARCHED: usize = 50;
const MESSAGES_SEARCHED: usize = 50;

impl Bridge {
    pub(super) async fn find_prompt_target(&self, live: &Live, sessions: &[Session]) {
        match &self.options.permission_chat {
            _ if !self.options.relays_permissions() => {}
            Some(key) => self.check_permission_chat(live, key).await,
            None if live.greeting.marks_owner() => self.search_for_owner(live, sessions).await,
            None => {}
        }
        self.link.status.send_modify(|status| status.knows_prompt_target = true);
    }

    async fn check_permission_chat(&self, live: &Live, key: &str) {
        let checked = live.gateway.session(key).await.map_err(Problem::from).and_then(|session| {
            let mut state = self.state();
            state.check_permission_chat(session.as_ref());
            state.prompt_target()
        });
        if let Err(problem) = checked {
            tracing::warn!("{}", problem.context("permission prompts go nowhere"));
        }
    }

    async fn search_for_owner(&self, live: &Live, sessions: &[Session]) {
        let candidates = sessions.iter().filter(|session| self.state().may_show_owner(session));
        for session in candidates.take(MAX_SESSIONS_SEARCHED) {
            if let Ok(history) = live.gateway.latest_messages(&session.key, MESSAGES_SEARCHED).await
            {
                self.state().look_for_owner(session, &history);
            }
        }
    }

    pub(super) async fn carry_prompts(
        self: Arc<Self>,
        mut unsent: mpsc::Receiver<PermissionRequest>,
    ) {
        while let Some(request) = unsent.recv().await {
            if let Err(problem) = self.carry(&request).await {
                let doing = format!("permission prompt {} was not delivered", request.request_id);
                tracing::warn!("{}", problem.context(doing));
            }
        }
    }

    async fn carry(&self, request: &PermissionRequest) -> Result<(), Problem> {
        self.link
            .reaches(OUTAGE_WAIT, |status| status.knows_prompt_target && status.is_caught_up)
            .await;
        let live = self.link.current()?;
        if !self.state().awaits_verdict(request, self.system.now()) {
            return Ok(());
        }
        let target = self.state().prompt_target()?;
        let outgoing = self.outgoing(target.session_key, target.route, request.prompt())?;
        self.send_once(live, &outgoing).await.map(drop)
    }
}
