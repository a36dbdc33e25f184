//! Claude Code's channel and its permission prompts.

use serde_json::{Value, json};

use crate::support::{Client, FakeGateway, GUEST, OWNER, assert_has, chat_of, eventually};

const PUSH: &str = "notifications/claude/channel";
const VERDICT: &str = "notifications/claude/channel/permission";

async fn ask(client: &mut Client) {
    let params = json!({"request_id": "abcde", "tool_name": "Bash", "description": "List", "input_preview": "ls"});
    client.notify("notifications/claude/channel/permission_request", params).await;
}

async fn prompt(gateway: &FakeGateway) -> Value {
    eventually(async || gateway.sent().get(0).cloned()).await
}

#[tokio::test]
async fn a_users_message_is_pushed_with_string_meta() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    assert_eq!(
        client.hello["capabilities"]["experimental"],
        json!({"claude/channel": {}, "claude/channel/permission": {}})
    );
    assert_has(&client.hello["instructions"], &["messages_reply", "messages_send"]);
    gateway.say_with(OWNER, "the bot", json!({"message": {"role": "assistant"}}));
    gateway.say_with(OWNER, "no route", json!({"deliveryContext": null, "lastTo": null}));
    gateway.say_with(OWNER, "hello", json!({"deliveryContext": {"threadId": 7}}));
    let push = client.notification(PUSH).await;
    assert_eq!(push["content"], "hello");
    assert!(push["meta"].as_object().unwrap().values().all(Value::is_string));
    assert_has(
        &push["meta"],
        &[r#""thread_id":"7""#, r#""sender_name":"Owner""#, r#""sender_is_owner":"true""#],
    );
}

#[tokio::test]
async fn off_declares_pushes_and_relays_nothing() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&["--claude-channel-mode", "off"]).await;
    assert_eq!(
        (client.hello["capabilities"].get("experimental"), client.hello.get("instructions")),
        (None, None)
    );
    ask(&mut client).await;
    client.status().await;
    gateway.say(OWNER, "yes abcde");
    assert_eq!(client.events(1, "/text").await, ["yes abcde"]);
    assert_eq!((client.received, gateway.sent()), (vec![], json!([])));
}

#[tokio::test]
async fn in_a_shared_session_the_prompt_still_goes_to_the_owner() {
    let gateway = FakeGateway::start().await;
    let shared = json!({"sessionKey": "agent:main:main"});
    gateway.say_with(OWNER, "before the bridge", shared.clone());
    let (_home, mut client) = gateway.bridge(&[]).await;
    gateway.say_with(GUEST, "a guest", shared);
    let from_the_web = json!({
        "sessionKey": "agent:main:main", "deliveryContext": {"to": "telegram:1002"},
        "message": {"__openclaw": {"senderId": null, "transport": null}},
    });
    gateway.say_with(OWNER, "by the guest's route", from_the_web);
    gateway.say_with(OWNER, "in a group", json!({"sessionKey": "group", "chatType": "group"}));
    client.events(3, "/text").await;
    ask(&mut client).await;
    let sent = prompt(&gateway).await;
    assert_eq!(
        (&sent["to"], &sent["sessionKey"]),
        (&json!("telegram:1001"), &json!("agent:main:main"))
    );
    assert_has(&sent["message"], &["Bash", "List", "ls", "yes abcde", "no abcde"]);
    gateway.say(GUEST, "yes abcde");
    gateway.say(OWNER, "no abcde");
    assert_eq!(
        client.notification(VERDICT).await,
        json!({"request_id": "abcde", "behavior": "deny"})
    );
}

#[tokio::test]
async fn with_no_safe_address_nothing_is_sent_and_the_remedy_is_given() {
    for (protocol, flags, words) in [
        (4, &[][..], "commands.ownerAllowFrom"),
        (4, &["--permission-chat", "agent:main:main"][..], "several people share"),
        (3, &[][..], "--permission-chat"),
    ] {
        let gateway = FakeGateway::speaking(protocol).await;
        gateway.say_with(GUEST, "hi", json!({"sessionKey": "agent:main:main"}));
        let (_home, mut client) = gateway.bridge(flags).await;
        ask(&mut client).await;
        assert_eq!(client.events(1, "/requestId").await, ["abcde"]);
        assert_has(&client.status().await["permission_prompts"]["reason"], &[words]);
        assert_has(client.finish().await.stderr, &["abcde was not delivered", words]);
        assert_eq!(gateway.sent(), json!([]));
    }
}

#[tokio::test]
async fn on_protocol_3_the_named_chat_answers() {
    let gateway = FakeGateway::speaking(3).await;
    gateway.say(OWNER, "hi");
    let (_home, mut client) = gateway.bridge(&["--permission-chat", &chat_of(OWNER)]).await;
    ask(&mut client).await;
    assert_eq!(prompt(&gateway).await["to"], "telegram:1001");
    gateway.say(GUEST, "no abcde");
    gateway.say(OWNER, "y abcde");
    assert_eq!(client.notification(VERDICT).await["behavior"], "allow");
}
