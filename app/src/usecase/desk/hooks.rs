//! Turns each hook's report into an event of its session.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::owner::{
    Question,
    desk::{AnswerPath, HookId, HookReply, HookReport, NewPrompt, SessionEvent, SessionInfo},
    hook::{HookClient, HookEvent},
};
use clawmcp_ports::driving::desk::{HookDesk, HookEnd};
use serde_json::json;

use super::state::{DeskService, WaitingHook};

impl DeskService {
    fn open_session(&self, id: &str, report: &HookReport) {
        let info = SessionInfo {
            id: id.to_owned(),
            client: report.input.client(),
            asker: report.label.clone().unwrap_or_else(|| report.input.asker()),
            grace: report.grace,
        };
        let mut state = self.state();
        let effects = state.desk.open(info, self.now());
        let session = state.sessions.entry(id.to_owned()).or_default();
        let found_earlier =
            std::mem::replace(&mut session.terminal, report.terminal.clone()).processes;
        if session.terminal.program.is_some() {
            session.terminal.processes = found_earlier;
        }
        session.lifetime = report.lifetime;
        drop(state);
        self.carry_out(effects);
    }

    /// On a task of its own, so that the hook does not wait for the search.
    fn find_terminal(&self, id: &str, report: &HookReport) {
        let Some(program) = report.terminal.program.clone() else { return };
        let id = id.to_owned();
        let at = report.at;
        self.spawn(async move |desk| {
            let typed_to = desk.terminals.typed_to(&program, at);
            if let Some(session) = desk.state().sessions.get_mut(&id) {
                session.terminal.narrow_to(typed_to);
            }
        });
    }

    fn take_prompt(&self, id: &str, hook: HookId, report: HookReport) {
        let input = report.input;
        let mut state = self.state();
        let questions =
            input.for_the_phone(&state.desk.name_of(id), report.lifetime, report.target);
        let is_followed = state.sessions.get(id).is_some_and(|session| session.is_followed);
        let has_other_way = is_followed && input.is_announced_by_codex();
        let path = if has_other_way || questions.iter().any(Question::is_notice) {
            AnswerPath::DeskOnly
        } else if input.hides_its_prompt() {
            AnswerPath::HidingHook(hook)
        } else {
            AnswerPath::Hook(hook)
        };
        let prompt = NewPrompt {
            call: input.call(),
            questions,
            path: path.clone(),
            is_in_subagent: input.is_in_subagent(),
        };
        if let Some(waiting) = state.hooks.get_mut(&hook) {
            waiting.prompt = Some((input, path.clone()));
        }
        drop(state);
        if path == AnswerPath::DeskOnly {
            self.end_hook(hook, HookReply::Nothing);
        }
        self.tell(id, SessionEvent::Prompt(prompt));
    }
}

#[async_trait]
impl HookDesk for DeskService {
    fn report(&self, report: HookReport) -> HookId {
        let id = report.input.session_id().unwrap_or_default().to_owned();
        let hook = {
            let mut state = self.state();
            state.last_hook += 1;
            let hook = state.last_hook;
            state.hooks.insert(
                hook,
                WaitingHook { session: id.clone(), prompt: None, reply: Arc::default() },
            );
            hook
        };
        self.open_session(&id, &report);
        self.look_at_owner();
        if report.is_waiter {
            self.tell(&id, SessionEvent::Waiter(hook));
            return hook;
        }
        let event = report.input.event();
        let is_in_a_turn =
            matches!(event, HookEvent::Typed(_) | HookEvent::Resumed | HookEvent::Prompt);
        if report.input.client() == HookClient::Codex && is_in_a_turn {
            self.follow_turn(&id);
        }
        let mut reply = HookReply::Nothing;
        match event {
            HookEvent::Prompt => {
                self.take_prompt(&id, hook, report);
                return hook;
            }
            HookEvent::Typed(words) => {
                self.find_terminal(&id, &report);
                self.tell(&id, SessionEvent::Typed { words, at: report.at });
            }
            HookEvent::Resumed => self.tell(&id, SessionEvent::Resumed),
            HookEvent::ToolEnded => {
                self.tell(&id, SessionEvent::ToolEnded { call: report.input.call() })
            }
            HookEvent::SessionEnded => self.tell(&id, SessionEvent::Ended),
            HookEvent::TurnEnded(end) => {
                self.tell(&id, SessionEvent::TurnEnded(end));
                if let Some(warning) = self.state().desk.take_warning(&id) {
                    reply = HookReply::Print(json!({"systemMessage": warning}));
                }
            }
            HookEvent::Other => {}
        }
        self.end_hook(hook, reply);
        hook
    }

    async fn reply(&self, hook: HookId) -> HookReply {
        let Some(awaited) = self.state().hooks.get(&hook).map(|waiting| waiting.reply.clone())
        else {
            return HookReply::Nothing;
        };
        let reply = awaited.wait().await.clone();
        self.state().hooks.remove(&hook);
        reply
    }

    fn hook_ended(&self, hook: HookId, how: HookEnd) {
        let Some(waiting) = self.state().hooks.remove(&hook) else { return };
        let event = match (waiting.prompt, how) {
            (None, _) => SessionEvent::WaiterGone(hook),
            (Some((_, path)), HookEnd::AskedToStop) => SessionEvent::PromptRefused(path),
            (Some((_, path)), HookEnd::Killed) => SessionEvent::PathLost(path),
        };
        self.tell(&waiting.session, event);
    }

    fn is_empty(&self) -> bool {
        self.state().desk.is_empty()
    }
}
