//! The bridge: keeps a Gateway connection, and answers tools from it and from its own memory.

mod approvals;
mod ask;
mod catch_up;
mod confined;
mod events;
mod history;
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
        Answer, BridgeOptions, BridgeState, Changes, PermissionRequest, Push,
        tools::{self, Call},
    },
};
use clawmcp_ports::{
    conversations::Conversations, gateway::Dialer, host::SendableFiles, system::System,
    upstream::Progress,
};
use serde_json::{Map, Value, json};
use tokio::sync::{Notify, mpsc};

use self::link::LinkWatch;

pub struct Bridge {
    link: LinkWatch,
    system: Arc<dyn System>,
    files: Arc<dyn SendableFiles>,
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
        files: Arc<dyn SendableFiles>,
        options: BridgeOptions,
        demo_notice: Option<&'static str>,
    ) -> Arc<Self> {
        let (prompts, unsent_prompts) = mpsc::channel(prompts::MAX_UNSENT);
        let bridge = Arc::new(Self {
            link: LinkWatch::new(dialer),
            state: Mutex::new(BridgeState::new(&options)),
            state_changed: Notify::new(),
            system,
            files,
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

    async fn answer(&self, call: Call, progress: Option<Progress>) -> Result<Answer, Problem> {
        let fields = match call {
            Call::ConversationsList(list) => self.list_conversations(list).await,
            Call::ConversationGet { session_key } => self.get_conversation(&session_key).await,
            Call::MessagesRead { session_key, limit, before, compact } => {
                return self.read_messages(&session_key, limit, before.as_deref(), compact).await;
            }
            Call::MessagesSearch { query, session_key, limit } => {
                self.search_messages(&query, session_key.as_deref(), limit).await
            }
            Call::AttachmentsFetch { session_key, message_id, limit, include_data } => {
                self.fetch_attachments(&session_key, &message_id, limit, include_data).await
            }
            Call::EventsPoll { after_cursor, session_key, limit } => {
                Ok(self.poll_events(after_cursor, session_key.as_deref(), limit).await)
            }
            Call::EventsWait { after_cursor, session_key, timeout_ms } => {
                Ok(self.wait_for_event(after_cursor, session_key.as_deref(), timeout_ms).await)
            }
            Call::MessagesSend(message) => self.send_message(message).await,
            Call::MessagesReact { session_key, message_id, emoji, remove } => {
                self.act(
                    &session_key,
                    &message_id,
                    "react",
                    json!({"emoji": emoji, "remove": remove}),
                )
                .await
            }
            Call::MessagesEdit { session_key, message_id, text } => {
                self.act(&session_key, &message_id, "edit", json!({"message": text})).await
            }
            Call::AgentAsk { session_key, text, timeout_ms } => {
                self.ask_agent(&session_key, &text, timeout_ms, progress).await
            }
            Call::PermissionsListOpen {} => self.list_approvals().await,
            Call::PermissionsRespond { kind, id, decision } => {
                self.respond(kind, &id, decision).await
            }
            Call::GatewayStatus {} => Ok(self.status().await),
        };
        fields.map(Answer::Fields)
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
    fn options(&self) -> &BridgeOptions {
        &self.options
    }

    fn newest_cursor(&self) -> u64 {
        self.state().newest_cursor()
    }

    async fn next_changes(&self, cursor: u64) -> Changes {
        self.until(|state| (state.newest_cursor() > cursor).then(|| state.changes_after(cursor)))
            .await
    }

    async fn run(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        progress: Option<Progress>,
    ) -> Result<Answer, Problem> {
        tools::find(tool)?.check_offered(&self.options)?;
        let (call, warnings) = tools::parse(tool, arguments)?;
        let mut answer = self.answer(call, progress).await?;
        for warning in self.demo_notice.map(str::to_owned).into_iter().chain(warnings) {
            let mut fields = answer.into_fields()?;
            warn(&mut fields, warning);
            answer = Answer::Fields(fields);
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
