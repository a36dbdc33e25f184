//! Approvals, in the broadcast form and in the newer form that belongs to a session.

use clawmcp_domain::{
    bridge::{
        Approval, ApprovalId, ApprovalKind, ApprovalUpdate, Decision, DecisionReceipt, Resolution,
    },
    common::text::non_blank,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::raw;

/// Reads the older form, which `exec.approval.requested` and the lists use.
pub fn broadcast_approval(kind: ApprovalKind, payload: &Value) -> Option<Approval> {
    read(kind, payload, &payload["request"])
}

fn read(kind: ApprovalKind, approval: &Value, request: &Value) -> Option<Approval> {
    let subject = non_blank(&request["command"]).or(non_blank(&request["title"]));
    Some(Approval {
        kind,
        id: non_blank(&approval["id"])?.into(),
        session: non_blank(&request["sessionKey"]).map(Into::into),
        channel: non_blank(&request["turnSourceChannel"]).map(Into::into),
        subject: subject.map_or_else(|| request.to_string(), str::to_owned),
        created_at: approval["createdAtMs"].as_u64(),
        expires_at: approval["expiresAtMs"].as_u64(),
        request: raw(request).into(),
    })
}

pub fn broadcast_resolution(kind: ApprovalKind, payload: &Value) -> Option<Resolution> {
    Some(Resolution {
        kind,
        id: non_blank(&payload["id"])?.into(),
        decision: Decision::deserialize(&payload["decision"]).ok(),
        raw: Some(raw(payload).into()),
    })
}

/// Reads the newer form, and gives it the keys of the older one. Other kinds are passed over.
pub fn session_approval(snapshot: &Value, session_key: Option<&str>) -> Option<ApprovalUpdate> {
    let mut request = snapshot["presentation"].as_object()?.clone();
    let kind = ApprovalKind::deserialize(request.shift_remove("kind")?).ok()?;
    if non_blank(&snapshot["status"]).is_some_and(|status| status != "pending") {
        let mut ended = snapshot.as_object()?.clone();
        ended.entry("decision").or_insert(Value::Null);
        return broadcast_resolution(kind, &ended.into()).map(ApprovalUpdate::Resolved);
    }
    if let Some(command) = request.shift_remove("commandText") {
        request.shift_insert(0, "command".into(), command);
    }
    request.extend(session_key.map(|key| ("sessionKey".into(), json!(key))));
    read(kind, snapshot, &request.into()).map(ApprovalUpdate::Requested)
}

pub fn decision_receipt(
    kind: ApprovalKind,
    id: &ApprovalId,
    decision: Decision,
    answer: &Value,
) -> DecisionReceipt {
    let was_applied = answer["applied"] != false;
    let resolution = match session_approval(&answer["approval"], None) {
        Some(ApprovalUpdate::Resolved(ended)) => ended,
        _ => Resolution {
            kind,
            id: id.clone(),
            decision: was_applied.then_some(decision),
            raw: None,
        },
    };
    DecisionReceipt { was_applied, resolution, raw: raw(answer).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_reads_like_a_broadcast() {
        let presentation = json!({"kind": "exec", "commandText": "ls"});
        let snapshot = json!({"id": "a", "status": "pending", "presentation": presentation});
        let broadcast = json!({"id": "a", "request": {"command": "ls", "sessionKey": "k"}});
        let expected = broadcast_approval(ApprovalKind::Exec, &broadcast).unwrap();
        assert_eq!(
            session_approval(&snapshot, Some("k")),
            Some(ApprovalUpdate::Requested(expected))
        );
        let other_kind = json!({"id": "a", "presentation": {"kind": "system-agent"}});
        assert_eq!(session_approval(&other_kind, None), None);
    }
}
