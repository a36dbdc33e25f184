//! The bridge: keeps a Gateway connection, and answers tools from it and from its own memory.

mod approvals;
mod catch_up;
mod events;
mod link;
mod prompts;
mod reads;
mod send;
mod supervisor;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use clawmcp_domain::{
    Millis, Problem,
    bridge::{
        BridgeOptions, BridgeState, PermissionRequest, Push,
        tools::{self, Call},
    },
};
use clawmcp_ports::{conversations::Conversations, gateway::Dialer, system::System};
use serde_json::{Map, Value, json};
use tokio::sync::{Notify, mpsc};

use self::link::LinkWatch;

pub struct Bridge {
    link: LinkWatch,
    system: Arc<dyn System>,
    options: BridgeOptions,
    demo_notice: Option<&'static str>,
    state: Mutex<BridgeState>,
    state_changed: Notify,
    prompts: mpsc::Sender<PermissionRequest>,
}

impl Bridge {
    /// Starts connecting at once, on tasks that last as long as the runtime.
    pub fn start(
        dialer: Arc<dyn Dialer>,
        system: Arc<dyn System>,
        options: BridgeOptions,
        demo_notice: Option<&'static str>,
    ) -> Arc<Self> {
        let (prompts, unsent_prompts) = mpsc::channel(prompts::MAX_UNSENT);
        let bridge = Arc::new(Self {
            link: LinkWatch::new(dialer),
            state: Mutex::new(BridgeState::new(&options)),
            state_changed: Notify::new(),
            system,
            options,
            demo_notice,
            prompts,
        });
        tokio::spawn(bridge.clone().stay_connected());
        tokio::spawn(bridge.clone().carry_prompts(unsent_prompts));
        bridge
    }

    fn state(&self) -> MutexGuard<'_, BridgeState> {
        super::locked(&self.state)
    }

    /// Changes the state in a way that may add an event or a push.
    fn update<T>(&self, change: impl FnOnce(&mut BridgeState, Millis) -> T) -> T {
        let outcome = change(&mut self.state(), self.system.now());
        self.state_changed.notify_waiters();
        outcome
    }

    async fn until<T>(&self, mut look: impl FnMut(&mut BridgeState) -> Option<T>) -> T {
        loop {
            // Listening starts before looking, or a change between the two would be slept through.
            let changed = self.state_changed.notified();
            if let Some(found) = look(&mut self.state()) {
                return found;
            }
            changed.await;
        }
    }

    async fn answer(&self, call: Call) -> Result<Value, Problem> {
        match call {
            Call::ConversationsList(list) => self.list_conversations(list).await,
            Call::ConversationGet { session_key } => self.get_conversation(&session_key).await,
            Call::MessagesRead { session_key, limit } => {
                self.read_messages(&session_key, limit).await
            }
            Call::AttachmentsFetch { session_key, message_id, limit } => {
                self.fetch_attachments(&session_key, &message_id, limit).await
            }
            Call::EventsPoll { after_cursor, session_key, limit } => {
                Ok(self.poll_events(after_cursor, session_key.as_deref(), limit).await)
            }
            Call::EventsWait { after_cursor, session_key, timeout_ms } => {
                Ok(self.wait_for_event(after_cursor, session_key.as_deref(), timeout_ms).await)
            }
            Call::MessagesSend { session_key, text } => self.send_message(&session_key, text).await,
            Call::PermissionsListOpen {} => self.list_approvals().await,
            Call::PermissionsRespond { kind, id, decision } => {
                self.respond(kind, &id, decision).await
            }
            Call::GatewayStatus {} => Ok(self.status().await),
        }
    }

    async fn status(&self) -> Value {
        self.link.settled(|status| status.knows_prompt_target).await;
        let mut status = self.link.describe();
        clawmcp_domain::config::merge(&mut status, self.state().status());
        status
    }
}

fn warn(answer: &mut Value, warning: impl ToString) {
    clawmcp_domain::config::merge(&mut answer["warnings"], json!([warning.to_string()]));
}

#[async_trait]
impl Conversations for Bridge {
    fn has_claude_channel(&self) -> bool {
        self.options.claude_channel
    }

    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, Problem> {
        let (call, warnings) = tools::parse(tool, arguments)?;
        let mut answer = self.answer(call).await?;
        for warning in self.demo_notice.map(str::to_owned).into_iter().chain(warnings) {
            warn(&mut answer, warning);
        }
        Ok(answer)
    }

    fn permission_requested(&self, request: PermissionRequest) {
        if self.update(|state, now| state.receive_permission_request(&request, now))
            && self.prompts.try_send(request).is_err()
        {
            tracing::warn!(
                "a permission prompt was not sent: {} are waiting already",
                prompts::MAX_UNSENT
            );
        }
    }

    async fn next_pushes(&self) -> Vec<Push> {
        self.until(|state| Some(state.take_pushes()).filter(|pushes| !pushes.is_empty())).await
    }
}
