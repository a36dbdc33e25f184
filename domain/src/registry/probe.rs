//! What `probe` and `doctor` make of a server's tools.

use serde_json::{Value, json};

use super::{Server, modernize};
use crate::{
    common::text::non_blank,
    mcp::tool::{ListedTool, Listing},
};

pub(super) const NO_ANNOTATIONS_HINT: &str =
    "no tool has safety annotations, so Codex asks before each call";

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

    /// One server of `probe --json`.
    pub fn summary(&self, server: &Server, saved: &Value) -> Value {
        let changes = ["tools", "resources", "prompts"]
            .map(|kind| (kind, self.info.capabilities[kind]["listChanged"] == true));
        let flag = |is_set: bool| is_set.then_some(true);
        let mut summary = json!({
            "launch": server.summary,
            "tools": self.own_tools().count(),
            "codexApprovalMode": approval_mode(saved),
            "approvalHint": self.needs_approval_hint(saved).then_some(NO_ANNOTATIONS_HINT),
            "requestTimeoutMs": server.request_timeout.as_millis() as u64,
            "supportsParallelToolCalls": flag(server.allows_parallel_calls),
            "filteredTools": (self.filtered > 0).then_some(self.filtered),
            "resources": flag(self.info.has("resources")),
            "prompts": flag(self.info.has("prompts")),
            "listChanged": changes.iter().any(|(_, changes)| *changes).then(|| Value::from_iter(changes)),
        });
        crate::drop_nulls(&mut summary);
        summary
    }
}
