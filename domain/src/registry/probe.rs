//! What `probe` and `doctor` make of a server's tools.

use serde::Serialize;
use serde_json::Value;

use super::{Server, modernize};
use crate::{
    Millis,
    common::text::non_blank,
    mcp::tool::{ListedTool, Listing},
};

pub(super) const NO_ANNOTATIONS_HINT: &str =
    "no tool has safety annotations, so Codex asks before each call";

/// One server of `probe`. As in OpenClaw's JSON, whatever is off or absent is left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProbeSummary {
    launch: String,
    pub tools: usize,
    pub codex_approval_mode: String,
    #[serde(skip_serializing_if = "is_default")]
    approval_hint: Option<&'static str>,
    request_timeout_ms: Millis,
    #[serde(skip_serializing_if = "is_default")]
    supports_parallel_tool_calls: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub filtered_tools: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub resources: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub prompts: bool,
    #[serde(skip_serializing_if = "is_default")]
    list_changed: ListChanges,
}

/// The lists whose changes a server announces.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
struct ListChanges {
    tools: bool,
    resources: bool,
    prompts: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A server's `codex.defaultToolsApprovalMode`.
fn approval_mode(saved: &Value) -> String {
    non_blank(&modernize(saved).0["codex"]["defaultToolsApprovalMode"]).unwrap_or("auto").to_owned()
}

impl Listing {
    pub fn needs_approval_hint(&self, saved: &Value) -> bool {
        let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
        let is_annotated = |tool: &ListedTool| {
            hints.iter().any(|hint| tool.definition["annotations"][hint].is_boolean())
        };
        approval_mode(saved) == "auto"
            && self.own_tools().next().is_some()
            && !self.own_tools().any(is_annotated)
    }

    pub fn summary(&self, server: &Server, saved: &Value) -> ProbeSummary {
        let announces = |kind: &str| self.info.capabilities[kind]["listChanged"] == true;
        let changes = ListChanges {
            tools: announces("tools"),
            resources: announces("resources"),
            prompts: announces("prompts"),
        };
        ProbeSummary {
            launch: server.summary.clone(),
            tools: self.own_tools().count(),
            codex_approval_mode: approval_mode(saved),
            approval_hint: self.needs_approval_hint(saved).then_some(NO_ANNOTATIONS_HINT),
            request_timeout_ms: server.request_timeout.as_millis() as Millis,
            supports_parallel_tool_calls: server.allows_parallel_calls,
            filtered_tools: self.filtered,
            resources: self.info.has("resources"),
            prompts: self.info.has("prompts"),
            list_changed: changes,
        }
    }
}
