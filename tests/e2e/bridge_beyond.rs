//! Files, confinement, resources and `watch`.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::{Client, FakeGateway, GUEST, Home, OWNER, Output, assert_has, chat_of, pluck};

#[tokio::test]
async fn a_file_is_sent_only_from_under_a_root_once_links_are_resolved() {
    let gateway = FakeGateway::start().await;
    let files = Home::new();
    gateway.say(OWNER, "hi");
    let inside = files.write("root/a.txt", "hello");
    let outside = files.write("root-other/secret", "x");
    // Windows lets few accounts make a link.
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, files.path("root/link")).unwrap();
    let with = |file: &str| json!({"session_key": chat_of(OWNER), "text": "t", "file": file});
    assert_has(
        gateway.bridge(&[]).await.1.failure("messages_send", with(&inside)).await,
        &["--file-root"],
    );
    let (_home, mut client) =
        gateway.bridge(&["--file-root", files.path("root").to_str().unwrap()]).await;
    for file in [&outside, "link", "../root-other/secret", "."] {
        assert_has(client.failure("messages_send", with(file)).await, &["nothing was sent"]);
    }
    client.call("messages_send", with(&inside)).await;
    assert_eq!(
        ["/buffer", "/filename", "/contentType"].map(|key| pluck(&gateway.sent(), key)),
        [["aGVsbG8="], ["a.txt"], ["text/plain"]]
    );
}

#[tokio::test]
async fn read_only_asks_for_one_scope_and_hides_and_refuses_what_writes() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&["--read-only"]).await;
    assert_eq!(gateway.asked("connect")[0]["scopes"], json!(["operator.read"]));
    assert_eq!(client.hello["capabilities"]["experimental"], json!({"claude/channel": {}}));
    let tools = client.request("tools/list", json!({})).await["result"]["tools"].take();
    assert_eq!(pluck(&tools, "/annotations/readOnlyHint"), [true; 9]);
    for tool in
        ["messages_send", "messages_react", "messages_edit", "permissions_respond", "agent_ask"]
    {
        assert_has(client.failure(tool, json!({})).await, &["read-only"]);
    }
    assert_has(client.call("permissions_list_open", json!({})).await, &["read-only"]);
}

#[tokio::test]
async fn what_lies_outside_the_scope_does_not_exist() {
    let gateway = FakeGateway::start().await;
    let hidden = gateway.say(OWNER, "OUTSIDE");
    gateway.say(GUEST, "history");
    gateway.raise_approval("OUTSIDE", json!({}));
    let (_home, mut client) =
        gateway.bridge(&["--conversation", "*:1002", "--channel", "telegram"]).await;
    let arguments = json!({"session_key": chat_of(OWNER), "message_id": hidden["messageId"], "text": "t", "emoji": "e", "query": "q"});
    for tool in [
        "conversation_get",
        "messages_read",
        "attachments_fetch",
        "messages_search",
        "messages_send",
        "messages_react",
        "messages_edit",
    ] {
        assert_has(client.failure(tool, arguments.clone()).await, &["conversation not found"]);
    }
    client
        .failure(
            "permissions_respond",
            json!({"kind": "exec", "id": "OUTSIDE", "decision": "allow-once"}),
        )
        .await;
    for event in ["exec.approval.requested", "exec.approval.resolved"] {
        gateway.world().emit(
            event,
            &json!({}),
            &json!({"id": "OUTSIDE", "request": {"sessionKey": chat_of(OWNER)}}),
        );
    }
    gateway.say(OWNER, "OUTSIDE");
    gateway.say(GUEST, "inside");
    assert_eq!(client.events(1, "/text").await, ["inside"]);
    assert_eq!(
        pluck(&client.call("conversations_list", json!({})).await["conversations"], "/to"),
        ["telegram:1002"]
    );
    assert!(!format!("{:?}{}", client.received.clone(), client.status().await).contains("1001"));
    assert_eq!([gateway.sent(), gateway.asked("approval.resolve")], [json!([]), json!([])]);
}

#[tokio::test]
async fn the_demo_has_every_tool_and_subscribers_hear_of_changes_in_each_revision() {
    let home = Home::new();
    let key = chat_of(OWNER);
    let uri = "openclaw://conversations/agent%3Amain%3Atelegram%3Adirect%3A1001";
    let mut client = Client::start(&home, &["serve", "--demo", "--allow-agent-ask"]).await;
    client.request("resources/subscribe", json!({"uri": uri})).await;
    let id =
        client.call("messages_send", json!({"session_key": key, "text": "draft"})).await["result"]
            ["messageId"]
            .take();
    assert_eq!(client.notification("notifications/resources/updated").await["uri"], uri);
    client
        .call("messages_edit", json!({"session_key": key, "message_id": id, "text": "final"}))
        .await;
    client
        .call("messages_react", json!({"session_key": key, "message_id": "demo-5", "emoji": "👍"}))
        .await;
    assert_has(client.request("resources/read", json!({"uri": uri})).await, &["final"]);
    let hit = client.call("messages_search", json!({"query": "cable"})).await["results"][0].take();
    let fetch = json!({"session_key": hit["sessionKey"], "message_id": hit["messageId"], "include_data": true});
    assert_eq!(client.attempt("attachments_fetch", fetch).await["content"][1]["type"], "image");
    assert_has(
        client.call("agent_ask", json!({"session_key": key, "text": "why"})).await,
        &["(demo)", "why"],
    );

    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let mut newest = Client::spawn(&home, &["serve", "--demo"]);
    newest
        .begin(
            "subscriptions/listen",
            json!({"_meta": meta, "notifications": {"resourceSubscriptions": [uri]}}),
        )
        .await;
    newest.notification("notifications/subscriptions/acknowledged").await;
    newest.begin("tools/call", json!({"_meta": meta, "name": "messages_send", "arguments": {"session_key": key, "text": "t"}})).await;
    assert_eq!(newest.notification("notifications/resources/updated").await["uri"], uri);
}

#[tokio::test]
async fn watch_prints_json_lines_and_ends_with_its_reader() {
    let gateway = FakeGateway::start().await;
    let home = gateway.home();
    let mut watch = home.command(&["watch", "--json", "--conversation", "*:1002"]).spawn().unwrap();
    BufReader::new(watch.stderr.as_mut().unwrap()).lines().next_line().await.unwrap();
    gateway.say(OWNER, "outside");
    gateway.say(GUEST, "inside");
    let line =
        BufReader::new(watch.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["text"], "inside");
    if cfg!(windows) {
        gateway.say(GUEST, "only a write shows that the reader has gone");
    }
    Output::of(watch).await.success();
}
