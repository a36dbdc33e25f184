//! Exec and plugin approvals, and the set of those still open.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApprovalId, Channel, Raw, SessionKey};
use crate::{Millis, common::recent::Recent};

const MAX_OPEN: usize = 1_000;
/// Closed ids are remembered so that a late or repeated frame cannot reopen one.
const MAX_CLOSED: usize = 2_000;
const DEFAULT_LIFETIME_MS: Millis = 30 * 60 * 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalKind {
    Exec,
    Plugin,
}

impl ApprovalKind {
    pub const ALL: [Self; 2] = [Self::Exec, Self::Plugin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Exec => "exec",
            Self::Plugin => "plugin",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    AllowOnce,
    AllowAlways,
    Deny,
}

impl Decision {
    pub fn name(self) -> &'static str {
        match self {
            Self::AllowOnce => "allow-once",
            Self::AllowAlways => "allow-always",
            Self::Deny => "deny",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Approval {
    pub kind: ApprovalKind,
    pub id: ApprovalId,
    pub session: Option<SessionKey>,
    /// The channel whose message led to it, where the Gateway says.
    pub channel: Option<Channel>,
    /// The command, or the title of the plugin's action.
    pub subject: String,
    pub created_at: Option<Millis>,
    pub expires_at: Option<Millis>,
    pub request: Raw,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resolution {
    pub kind: ApprovalKind,
    pub id: ApprovalId,
    /// None if it expired, or if the decision is not known.
    pub decision: Option<Decision>,
    /// What the Gateway said of it, if it said anything.
    pub raw: Option<Raw>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ApprovalUpdate {
    Requested(Approval),
    Resolved(Resolution),
}

/// The approvals that are pending in one place.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PendingApprovals {
    pub approvals: Vec<Approval>,
    pub is_complete: bool,
}

/// The Gateway's answer to a decision.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecisionReceipt {
    /// False if the approval had ended already.
    pub was_applied: bool,
    pub resolution: Resolution,
    pub raw: Raw,
}

impl Approval {
    pub fn ended(&self, decision: Option<Decision>) -> Resolution {
        Resolution { kind: self.kind, id: self.id.clone(), decision, raw: None }
    }
}

/// One approval may be announced twice, by both ways, or after its end. Each counts once here.
#[derive(Debug)]
pub(super) struct OpenApprovals<T> {
    open: Vec<(T, Millis)>,
    closed: Recent<ApprovalId, (), MAX_CLOSED>,
}

impl<T> Default for OpenApprovals<T> {
    fn default() -> Self {
        Self { open: Vec::new(), closed: Recent::default() }
    }
}

impl<T: std::ops::Deref<Target = Approval>> OpenApprovals<T> {
    /// Whether the approval is news.
    pub fn open(&mut self, approval: T, now: Millis) -> bool {
        self.open.retain(|(_, expiry)| *expiry > now);
        let expiry = approval.expires_at.unwrap_or(now.saturating_add(DEFAULT_LIFETIME_MS));
        if self.knows(&approval.id) || expiry <= now {
            return false;
        }
        if self.open.len() == MAX_OPEN {
            self.open.remove(0);
        }
        self.open.push((approval, expiry));
        true
    }

    /// Whether its end is news.
    pub fn close(&mut self, id: &ApprovalId) -> bool {
        self.open.retain(|(open, _)| open.id != *id);
        self.closed.insert(id.clone(), ())
    }

    pub fn get(&self, id: &ApprovalId) -> Option<&T> {
        self.open.iter().map(|(open, _)| open).find(|open| open.id == *id)
    }

    pub fn knows(&self, id: &ApprovalId) -> bool {
        self.closed.get(id).is_some() || self.get(id).is_some()
    }

    /// Oldest first.
    pub fn list(&self, now: Millis) -> Vec<&T> {
        let live = self.open.iter().filter(|(_, expiry)| *expiry > now);
        let mut approvals: Vec<_> = live.map(|(approval, _)| approval).collect();
        approvals.sort_by_key(|approval| approval.created_at);
        approvals
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::bridge::testing;

    fn approval(id: u64, expires_at: Option<Millis>) -> Box<Approval> {
        Box::new(Approval {
            created_at: Some(id),
            expires_at,
            ..testing::approval(&id.to_string(), "k")
        })
    }

    #[test]
    fn an_entry_leaves_at_its_expiry_or_after_half_an_hour() {
        let mut approvals = OpenApprovals::default();
        for entry in [approval(1, Some(10)), approval(2, None)] {
            approvals.open(entry, 0);
        }
        assert_eq!(
            [9, 10, 1_799_999, 1_800_000].map(|now| approvals.list(now).len()),
            [2, 1, 1, 0]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn in_any_order_each_approval_opens_once_and_ends_once(
            steps in proptest::collection::vec((0..6u64, any::<bool>()), 0..40),
        ) {
            let mut approvals = OpenApprovals::default();
            let (mut asked, mut ended) = (BTreeSet::new(), BTreeSet::new());
            for (id, ends) in steps {
                let entry = approval(id, None);
                if ends {
                    prop_assert_eq!(approvals.close(&entry.id), ended.insert(id));
                } else {
                    prop_assert_eq!(approvals.open(entry, 0), !ended.contains(&id) && asked.insert(id));
                }
            }
            let expected: Vec<_> = asked.difference(&ended).map(|id| approval(*id, None)).collect();
            prop_assert_eq!(approvals.list(0), Vec::from_iter(&expected));
        }
    }
}
