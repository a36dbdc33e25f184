//! The tools for the approvals that OpenClaw's agent waits for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Access, Report, Tool, ToolAnswer, Warned, sending::Done};
use crate::{
    bridge::{Approval, ApprovalId, ApprovalKind, Decision, MAX_ANSWER_BYTES, Visible},
    owner::escaped_line,
};

/// List the commands and plugin actions that OpenClaw's agent is waiting to have approved, oldest
/// first. Answer one with permissions_respond.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct PermissionsListOpen {}

impl Tool for PermissionsListOpen {
    const NAME: &'static str = "permissions_list_open";
    const TITLE: &'static str = "List open approvals";
    const ACCESS: Access = Access::Reads;
    type Answer = Approvals;
}

#[derive(Debug, Serialize)]
pub struct Approvals {
    pub approvals: Vec<Visible<Approval>>,
}

impl Approvals {
    pub fn oldest(
        mut approvals: Vec<Visible<Approval>>,
        mut warnings: Vec<String>,
    ) -> Warned<Self> {
        let sizes = approvals.iter().scan(0, |bytes, open| {
            *bytes += open.request.size();
            Some(*bytes)
        });
        let fitting = sizes.take_while(|bytes| *bytes <= MAX_ANSWER_BYTES).count().max(1);
        if approvals.len() > fitting {
            warnings.push(format!(
                "{} newer approvals did not fit. They show as these end.",
                approvals.len() - fitting
            ));
            approvals.truncate(fitting);
        }
        Warned { answer: Self { approvals }, warnings }
    }
}

impl ToolAnswer for Approvals {
    fn report(&self) -> Report {
        let row = |open: &Visible<Approval>| {
            [open.kind.name(), &open.id, &escaped_line(&open.subject)].map(str::to_owned).into()
        };
        Report::Table {
            heading: &["KIND", "ID", "ASKS TO"],
            rows: self.approvals.iter().map(row).collect(),
            when_empty: "No open approvals.",
        }
    }

    fn size(&self) -> usize {
        self.approvals.iter().map(|open| open.request.size()).sum()
    }
}

/// Allow or deny an open approval. Allowing lets OpenClaw's agent run the command or action, so do
/// it only when the owner wants that. The first answer wins.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct PermissionsRespond {
    /// The approval's kind.
    pub kind: ApprovalKind,
    /// The approval's id.
    pub id: ApprovalId,
    /// One of the request's allowedDecisions.
    pub decision: Decision,
}

impl Tool for PermissionsRespond {
    const NAME: &'static str = "permissions_respond";
    const TITLE: &'static str = "Answer an approval";
    const ACCESS: Access = Access::Irreversible;
    type Answer = Done;
}
