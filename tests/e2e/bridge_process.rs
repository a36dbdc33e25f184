//! `serve` as a process: its revisions, its ends, and clients that misbehave.

use serde_json::{Value, json};

use crate::support::{Client, FakeGateway, Home, OWNER, Output, assert_has, chat_of, pluck};

const DEMO: [&str; 2] = ["serve", "--demo"];

fn long_wait() -> Value {
    json!({"session_key": "quiet", "timeout_ms": 300_000})
}

#[tokio::test]
async fn every_revision_is_served() {
    let home = Home::new();
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Client::spawn(&home, &DEMO);
        client.initialize(version, json!({})).await;
        assert_eq!(client.hello["protocolVersion"], version);
        let tools = client.request("tools/list", json!({})).await["result"]["tools"].take();
        assert!(pluck(&tools, "/annotations/readOnlyHint").iter().all(Value::is_boolean));
    }
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    });
    let mut client = Client::spawn(&home, &DEMO);
    assert_has(client.request("server/discover", json!({"_meta": meta})).await, &["2026-07-28"]);
    let reply =
        client.request("tools/call", json!({"name": "gateway_status", "_meta": meta})).await;
    let status = &reply["result"]["structuredContent"];
    assert_eq!(
        (&status["connected"], &status["pushes"]["can_receive"]),
        (&json!(true), &json!(false))
    );
    assert_has(&status["pushes"]["reason"], &["2026-07-28", "initialize"]);
}

#[tokio::test]
async fn claude_code_is_brought_to_initialize_while_the_channel_is_on() {
    let home = Home::new();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "claude-code", "version": "2"},
    });
    for (mode, code, can_receive) in [("auto", json!(-32601), true), ("off", Value::Null, false)] {
        let mut client = Client::spawn(&home, &["serve", "--demo", "--claude-channel-mode", mode]);
        assert_eq!(
            client.request("server/discover", json!({"_meta": meta})).await["error"]["code"],
            code
        );
        client.initialize("2025-11-25", json!({})).await;
        let status = client.status().await;
        assert_eq!(
            (&status["pushes"]["can_receive"], &status["client"]["protocol_version"]),
            (&json!(can_receive), &json!("2025-11-25"))
        );
    }
}

#[tokio::test]
async fn it_exits_0_at_the_end_of_stdin_even_while_waiting() {
    let home = Home::new();
    assert_eq!(home.run(&DEMO).await.success(), "");
    let mut client = Client::start(&home, &DEMO).await;
    client.begin_call("events_wait", long_wait()).await;
    client.finish().await.success();
}

#[tokio::test]
async fn piped_requests_are_answered_before_the_end() {
    let home = Home::new();
    let mut client = Client::start(&home, &DEMO).await;
    client.write_line("{\"not\": \"json-rpc\"}").await;
    let id = client.begin_call("conversations_list", json!({})).await;
    client.child.stdin = None;
    assert_has(client.reply(id).await, &["Demo owner"]);
    Output::of(client.child).await.success();
}

#[tokio::test]
async fn outstanding_requests_are_capped_and_a_cancelled_wait_frees_its_place() {
    let home = Home::new();
    let mut client = Client::start(&home, &DEMO).await;
    let mut ids = Vec::new();
    for _ in 0..=1_024 {
        ids.push(client.begin_call("events_wait", long_wait()).await);
    }
    assert_has(
        &client.reply(ids.pop().unwrap()).await["error"],
        &["1024 requests are outstanding"],
    );
    client.notify("notifications/cancelled", json!({"requestId": ids[0]})).await;
    crate::support::eventually(async || {
        client.request("ping", json!({})).await.get("result").cloned()
    })
    .await;
}

#[tokio::test]
async fn a_client_that_stops_reading_stalls_nothing_and_is_told_what_it_lost() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    // Together they pass the 32 MiB that is kept for a client.
    for n in 0..400 {
        gateway.say_at_length(n);
    }
    // Fetching this one's text proves that the bridge has read all before it.
    gateway.say(OWNER, &"x".repeat(9_000));
    crate::support::eventually(async || gateway.asked("chat.message.get").get(0).cloned()).await;
    client.call("conversation_get", json!({"session_key": chat_of(OWNER)})).await;
    let dropped = client.status().await["pushes"]["dropped"].as_u64().unwrap();
    client
        .take(|frame| frame["params"]["content"].as_str().is_some_and(|text| text.len() == 9_000))
        .await;
    let pushes = Value::from(client.received);
    let reported: u64 = pluck(&pushes, "/params/meta/dropped")
        .iter()
        .filter_map(|n| n.as_str()?.parse::<u64>().ok())
        .sum();
    let numbers: Vec<u64> =
        pluck(&pushes, "/params/content").iter().filter_map(|n| n.as_str()?.parse().ok()).collect();
    assert!(
        dropped > 0 && numbers.is_sorted() && numbers.len() >= 330,
        "{dropped} {}",
        numbers.len()
    );
    assert_eq!((reported, numbers.len() as u64 + dropped), (dropped, 400));
}
