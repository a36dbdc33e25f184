//! A tool's answer as an MCP result.

use clawmcp_domain::{
    Problem,
    bridge::{Answer, answer_as_text},
};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use super::transport::PendingReply;

/// Some clients show a model only the text and others only the structure, so each holds it all.
pub fn tool_result(
    outcome: Result<Answer, Problem>,
    reply: Option<&PendingReply>,
) -> CallToolResult {
    match (outcome, reply) {
        (Ok(Answer::Verbatim(json)), Some(reply)) => {
            let text = ContentBlock::text(json.get());
            reply.set_structured_content(json);
            CallToolResult::success(vec![text])
        }
        (outcome, _) => outcome.and_then(Answer::into_fields).map_or_else(failure, success),
    }
}

fn success(mut answer: Value) -> CallToolResult {
    // Files go as content of their own, and not a second and third time as JSON.
    let files = answer.as_object_mut().and_then(|fields| fields.shift_remove("content"));
    let files: Vec<ContentBlock> =
        files.and_then(|files| serde_json::from_value(files).ok()).unwrap_or_default();
    let text = ContentBlock::text(answer_as_text(&answer));
    let mut result = CallToolResult::success([text].into_iter().chain(files).collect());
    result.structured_content = Some(answer);
    result
}

fn failure(problem: Problem) -> CallToolResult {
    let mut result = CallToolResult::error(vec![ContentBlock::text(problem.to_string())]);
    result.structured_content = Some(json!({"error": problem.cause(), "remedy": problem.remedy()}));
    result
}
