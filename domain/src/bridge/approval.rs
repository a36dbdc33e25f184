//! Exec and plugin approvals, and the set of those still open.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Millis, text::non_blank};

const MAX_OPEN: usize = 1_000;
/// Closed ids are remembered so that a late or repeated frame cannot reopen one.
const MAX_CLOSED: usize = 2_000;
const DEFAULT_LIFETIME_MS: Millis = 30 * 60 * 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    AllowOnce,
    AllowAlways,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub kind: ApprovalKind,
    pub id: String,
    pub request: Value,
    pub created_at_ms: Option<Millis>,
    pub expires_at_ms: Option<Millis>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resolution {
    pub kind: ApprovalKind,
    pub id: String,
    /// What the Gateway said of it: at least `id`, and `decision` where there was one.
    pub raw: Value,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ApprovalUpdate {
    Requested(Approval),
    Resolved(Resolution),
}

impl Approval {
    /// Reads the older form, which `exec.approval.requested` and the lists use.
    pub fn from_broadcast(kind: ApprovalKind, payload: &Value) -> Option<Self> {
        Some(Self {
            kind,
            id: non_blank(&payload["id"])?.to_owned(),
            request: payload["request"].clone(),
            created_at_ms: payload["createdAtMs"].as_u64(),
            expires_at_ms: payload["expiresAtMs"].as_u64(),
        })
    }

    pub fn session_key(&self) -> Option<&str> {
        non_blank(&self.request["sessionKey"])
    }

    /// An end whose decision is not known: `status` says why.
    pub fn ended(&self, status: &str) -> Resolution {
        let raw = json!({"id": self.id, "status": status, "decision": null});
        Resolution { kind: self.kind, id: self.id.clone(), raw }
    }
}

impl Resolution {
    pub fn from_broadcast(kind: ApprovalKind, payload: Value) -> Option<Self> {
        Some(Self { kind, id: non_blank(&payload["id"])?.to_owned(), raw: payload })
    }
}

impl ApprovalUpdate {
    /// Reads the newer form, and gives it the keys of the older one. Other kinds are passed over.
    pub fn from_snapshot(snapshot: &Value, session_key: Option<&str>) -> Option<Self> {
        let mut request = snapshot["presentation"].as_object()?.clone();
        let kind = ApprovalKind::deserialize(request.shift_remove("kind")?).ok()?;
        if non_blank(&snapshot["status"]).is_some_and(|status| status != "pending") {
            let mut raw = snapshot.as_object()?.clone();
            raw.entry("decision").or_insert(Value::Null);
            return Resolution::from_broadcast(kind, raw.into()).map(Self::Resolved);
        }
        if let Some(command) = request.shift_remove("commandText") {
            request.shift_insert(0, "command".into(), command);
        }
        request.extend(session_key.map(|key| ("sessionKey".into(), json!(key))));
        let approval = Approval::from_broadcast(kind, snapshot)?;
        Some(Self::Requested(Approval { request: request.into(), ..approval }))
    }
}

/// One approval may be announced twice, by both ways, or after its end. Each counts once here.
#[derive(Debug, Default)]
pub(super) struct OpenApprovals {
    open: Vec<(Approval, Millis)>,
    closed: VecDeque<String>,
}

impl OpenApprovals {
    /// Whether the update is news.
    pub fn apply(&mut self, update: &ApprovalUpdate, now: Millis) -> bool {
        self.open.retain(|(_, expiry)| *expiry > now);
        match update {
            ApprovalUpdate::Requested(approval) => {
                let expiry =
                    approval.expires_at_ms.unwrap_or(now.saturating_add(DEFAULT_LIFETIME_MS));
                let known = self.closed.contains(&approval.id)
                    || self.open.iter().any(|(open, _)| open.id == approval.id);
                if known || expiry <= now {
                    return false;
                }
                if self.open.len() == MAX_OPEN {
                    self.open.remove(0);
                }
                self.open.push((approval.clone(), expiry));
            }
            ApprovalUpdate::Resolved(Resolution { id, .. }) => {
                if self.closed.contains(id) {
                    return false;
                }
                if self.closed.len() == MAX_CLOSED {
                    self.closed.pop_front();
                }
                self.closed.push_back(id.clone());
                self.open.retain(|(open, _)| open.id != *id);
            }
        }
        true
    }

    pub fn holds(&self, id: &str) -> bool {
        self.open.iter().any(|(open, _)| open.id == id)
    }

    /// Oldest first.
    pub fn list(&self, now: Millis) -> Vec<Approval> {
        let live = self.open.iter().filter(|(_, expiry)| *expiry > now);
        let mut approvals: Vec<_> = live.map(|(approval, _)| approval.clone()).collect();
        approvals.sort_by_key(|approval| approval.created_at_ms);
        approvals
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn approval(id: u64, expires: Option<Millis>) -> Approval {
        let payload = json!({"id": id.to_string(), "createdAtMs": id, "expiresAtMs": expires});
        Approval::from_broadcast(ApprovalKind::Exec, &payload).unwrap()
    }

    #[test]
    fn a_snapshot_reads_like_a_broadcast() {
        let presentation = json!({"kind": "exec", "commandText": "ls"});
        let snapshot = json!({"id": "a", "status": "pending", "presentation": presentation});
        let Some(ApprovalUpdate::Requested(read)) =
            ApprovalUpdate::from_snapshot(&snapshot, Some("k"))
        else {
            panic!("not a request");
        };
        assert_eq!(read.request, json!({"command": "ls", "sessionKey": "k"}));
        let other_kind = json!({"id": "a", "presentation": {"kind": "system-agent"}});
        assert_eq!(ApprovalUpdate::from_snapshot(&other_kind, None), None);
    }

    #[test]
    fn an_entry_leaves_at_its_expiry_or_after_half_an_hour() {
        let mut approvals = OpenApprovals::default();
        for entry in [approval(1, Some(10)), approval(2, None)] {
            approvals.apply(&ApprovalUpdate::Requested(entry), 0);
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
                let (update, is_news) = if ends {
                    (ApprovalUpdate::Resolved(entry.ended("denied")), ended.insert(id))
                } else {
                    (ApprovalUpdate::Requested(entry), !ended.contains(&id) && asked.insert(id))
                };
                prop_assert_eq!(approvals.apply(&update, 0), is_news);
            }
            let expected: Vec<_> = asked.difference(&ended).map(|id| approval(*id, None)).collect();
            prop_assert_eq!(approvals.list(0), expected);
        }
    }
}
