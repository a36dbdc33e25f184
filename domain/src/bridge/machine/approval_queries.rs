//! What clients may ask about the open approvals.

use super::{Bridge, Now};
use crate::{
    Problem,
    bridge::{Approval, ApprovalId, Visible},
};

impl Bridge {
    /// Every session has been asked for its approvals once.
    pub fn knows_approvals(&self) -> bool {
        let is_placing = self.approvals.sessions_to_inspect().any(|key| self.is_inspecting(key));
        self.survey.listing_failure().is_some() || (self.approvals.has_tried_all() && !is_placing)
    }

    pub fn open_approvals(&self, now: Now) -> Vec<Visible<Approval>> {
        self.approvals.open.list(now.wall).into_iter().cloned().collect()
    }

    /// Why the open approvals may be fewer than there are.
    pub fn approval_warnings(&self) -> Vec<String> {
        if self.options.read_only {
            return vec!["This bridge is read-only, so approvals are off.".into()];
        }
        if self.connection.greeting().is_some_and(|greeting| !greeting.may_see_approvals()) {
            return vec![
                "This device was not granted operator.approvals, so it sees no approvals.".into(),
            ];
        }
        let unlisted = self.survey.listing_failure().map(|problem| {
            format!(
                "Approvals may be missing, and the sessions are being asked for again: {}.",
                problem.cause()
            )
        });
        let unchecked = (!self.knows_approvals()).then(|| {
            "Sessions are still being checked, so some approvals may be missing. Ask again.".into()
        });
        unlisted.into_iter().chain(unchecked).chain(self.approvals.shortfalls()).collect()
    }

    /// The approval with this id, if a client may answer it. Without a scope the Gateway decides that.
    pub fn answerable(&self, id: &ApprovalId) -> Result<Visible<ApprovalId>, Problem> {
        let open = self.approvals.open.get(id).map(|open| open.derive(|open| open.id.clone()));
        open.or_else(|| self.options.scope.admit_unplaced(id.clone())).ok_or_else(|| {
            Problem::new(format!("no open approval has the id {id}"), "See permissions_list_open.")
        })
    }
}
