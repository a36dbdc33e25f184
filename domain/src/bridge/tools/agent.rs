//! The tool that runs OpenClaw's agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Access, Body, Count, Report, Tool, ToolAnswer};
use crate::bridge::{IdempotencyKey, SessionKey};

/// Run OpenClaw's agent in a conversation's session, and get its answer. The answer is not
/// delivered to the chat, but both stay in the transcript, and the agent may use its own tools.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct AgentAsk {
    /// The conversation's sessionKey, from conversations_list or an event.
    pub session_key: SessionKey,
    /// The question. It is never taken as a slash command.
    pub text: Body,
    /// When to give up and stop the run.
    pub timeout_ms: Count<1, 600_000, 120_000>,
}

impl Tool for AgentAsk {
    const NAME: &'static str = "agent_ask";
    const TITLE: &'static str = "Ask OpenClaw's agent";
    const ACCESS: Access = Access::RunsAgent;
    type Answer = AgentAnswer;
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentAnswer {
    pub answer: String,
    pub run_id: IdempotencyKey,
}

impl ToolAnswer for AgentAnswer {
    fn report(&self) -> Report {
        Report::Text(self.answer.clone())
    }

    fn size(&self) -> usize {
        self.answer.len()
    }
}
