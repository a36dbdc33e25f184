//! Approvals, by subscription and by broadcast.

use serde_json::{Value, json};

use crate::support::{Client, FakeGateway, OWNER, assert_has, eventually, pluck};

async fn open_ids(client: &mut Client) -> Vec<Value> {
    pluck(&client.call("permissions_list_open", json!({})).await["approvals"], "/id")
}

#[tokio::test]
async fn one_that_predates_the_bridge_is_one_entry_however_it_is_announced() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "hi");
    gateway.raise_approval("a", json!({}));
    gateway.raise_approval("expired", json!({"expiresAtMs": 1}));
    let (_home, mut client) = gateway.bridge(&[]).await;
    assert_eq!(open_ids(&mut client).await, ["a"]);
    gateway.world().emit("exec.approval.requested", &json!({}), &json!({"id": "a"}));
    client
        .call("permissions_respond", json!({"kind": "exec", "id": "a", "decision": "allow-once"}))
        .await;
    assert!(open_ids(&mut client).await.is_empty());
    gateway.say(OWNER, "end");
    assert_eq!(
        client.events(3, "/type").await,
        ["exec_approval_requested", "exec_approval_resolved", "message"]
    );
    assert_eq!(client.events(3, "/raw/request/command").await[0], "echo word");
}

#[tokio::test]
async fn a_new_conversation_is_watched_from_its_first_message() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    gateway.say(OWNER, "hi");
    gateway.raise_approval("p", json!({"presentation": {"kind": "plugin", "title": "Pay"}}));
    assert_eq!(client.events(2, "/type").await, ["message", "plugin_approval_requested"]);
}

#[tokio::test]
async fn those_that_ended_during_an_outage_leave_the_list() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "hi");
    for id in ["denied", "stays", "forgotten"] {
        gateway.raise_approval(id, json!({}));
    }
    let (_home, mut client) = gateway.bridge(&[]).await;
    assert_eq!(open_ids(&mut client).await.len(), 3);
    gateway.go_away();
    gateway.world().approvals.pop();
    clawmcp_domain::openclaw::config::merge(
        &mut gateway.world().approvals[0],
        json!({"status": "denied", "decision": "deny"}),
    );
    gateway.come_back();
    assert_eq!(client.events(5, "/raw/decision").await[3..], [json!("deny"), Value::Null]);
    assert_eq!(open_ids(&mut client).await, ["stays"]);
}

#[tokio::test]
async fn an_older_gateway_broadcasts_and_has_its_own_resolve() {
    let gateway = FakeGateway::speaking(3).await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    let payload = gateway.world().recorded["exec.approval.requested"]["payload"].clone();
    gateway.world().emit("exec.approval.requested", &json!({"expiresAtMs": null}), &payload);
    assert_eq!(client.events(1, "/raw/request").await, [payload["request"].clone()]);
    client
        .call(
            "permissions_respond",
            json!({"kind": "exec", "id": payload["id"], "decision": "deny"}),
        )
        .await;
    assert_eq!(
        gateway.asked("exec.approval.resolve"),
        json!([{"id": payload["id"], "decision": "deny"}])
    );
}

#[tokio::test]
async fn a_subscription_that_is_refused_is_said_and_asked_for_again() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "hi");
    gateway.raise_approval("a", json!({}));
    gateway.world().refused = vec!["sessions.messages.subscribe", "sessions.describe"];
    let (_home, mut client) = gateway.bridge(&["--channel", "telegram"]).await;
    eventually(async || gateway.asked("sessions.messages.subscribe").get(2).cloned()).await;
    assert_has(
        &client.call("permissions_list_open", json!({})).await["warnings"],
        &["may be missing", "direct:1001", "busy"],
    );
    gateway.world().refused.remove(0);
    assert_eq!(client.events(1, "/raw/id").await, ["a"]);
    assert_eq!(client.call("permissions_list_open", json!({})).await.get("warnings"), None);
}
