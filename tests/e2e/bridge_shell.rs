//! `clawmcp bridge`, and the demo.

use serde_json::json;

use crate::support::{Client, FakeGateway, Home, OWNER, TOKEN, assert_has, chat_of};

#[tokio::test]
async fn the_demo_says_what_it_is_and_touches_no_file() {
    let home = Home::new();
    let listed = home.run(&["bridge", "conversations_list", "--demo"]).await.success();
    assert_has(listed, &["SESSION KEY", &chat_of(OWNER), "This is a demo"]);
    assert_eq!(home.path("").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn the_demo_answers_and_raises_an_approval() {
    let home = Home::new();
    let mut client = Client::start(&home, &["serve", "--demo"]).await;
    let open = client.call("permissions_list_open", json!({})).await["approvals"][0].take();
    client
        .call(
            "permissions_respond",
            json!({"kind": open["kind"], "id": open["id"], "decision": "deny"}),
        )
        .await;
    client.call("messages_send", json!({"session_key": chat_of(OWNER), "text": "ping"})).await;
    assert_has(
        &client.notification("notifications/claude/channel").await["content"],
        &["(demo)", "ping"],
    );
    assert_has(
        json!(client.events(5, "/type").await),
        &["exec_approval_requested", "exec_approval_resolved"],
    );
}

#[tokio::test]
async fn chat_text_is_whole_in_json_and_harmless_on_a_terminal() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "a\u{1b}[2Jb");
    let home = gateway.home();
    let arguments = json!({"session_key": chat_of(OWNER)}).to_string();
    assert_eq!(
        home.run(&["bridge", "messages_read", &arguments]).await.success(),
        "Owner (m1)\n  a [2Jb\n"
    );
    assert_eq!(
        home.run(&["bridge", "messages_read", &arguments, "--json"]).await.json()["messages"][0]["content"],
        "a\u{1b}[2Jb"
    );
}

#[tokio::test]
async fn mistakes_exit_1_with_their_remedy() {
    for (args, words) in [
        (&["messages_read"][..], "session_key is missing"),
        (&["messages_read", "{key"][..], "not a JSON object"),
        (&["message_read"][..], "similar value"),
    ] {
        assert_has(
            Home::new().run(&[&["bridge", "--demo"], args].concat()).await.failure(),
            &[words],
        );
    }
}

#[tokio::test]
async fn a_question_that_times_out_stops_its_run_before_the_exit() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "hi");
    let arguments =
        json!({"session_key": chat_of(OWNER), "text": "q", "timeout_ms": 1000}).to_string();
    let output =
        gateway.home().run(&["bridge", "agent_ask", &arguments, "--allow-agent-ask"]).await;
    assert_has(output.failure(), &["did not answer"]);
    assert_eq!(gateway.asked("chat.abort")[0]["sessionKey"], chat_of(OWNER));
}

#[tokio::test]
async fn a_profile_goes_into_our_advice_and_not_into_a_message() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "try `openclaw status` now");
    let home = Home::new();
    let arguments = json!({"session_key": chat_of(OWNER)}).to_string();
    let flags = ["--profile", "work", "--url", &gateway.url, "--token", TOKEN];
    let read = home.run(&[&["bridge", "messages_read", &arguments], &flags[..]].concat()).await;
    assert_has(read.success(), &["try `openclaw status` now"]);
    assert_has(
        home.run(&["--profile", "work", "list"]).await.success(),
        &["`clawmcp --profile work add"],
    );
}
