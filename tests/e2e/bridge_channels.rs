//! Channels other than Telegram: frames recorded from four, and shapes read from the source of three.

use clawmcp_domain::openclaw::config::merge;
use serde_json::{Value, json};

use crate::support::{Client, FakeGateway, GUEST, assert_has, eventually};

const SHARED: &str = "agent:main:main";

/// Each chat's `heard` event, of the owner's message, and its `sent` event, of a reply.
fn recorded() -> Value {
    include_str!("../../fixtures/gateway/channels.json").parse().unwrap()
}

/// A recorded chat, with the fields that another channel fills in differently.
fn shaped(
    base: &str,
    channel: &str,
    [to, from]: [&str; 2],
    sender: Option<&str>,
    native: Option<&str>,
) -> Value {
    let mut chat = recorded()[base].take();
    for event in ["heard", "sent"] {
        let key = chat[event]["sessionKey"].as_str().unwrap().replace("signal", channel);
        let origin =
            json!({"provider": channel, "from": from, "to": to, "nativeChannelId": native});
        merge(
            &mut chat[event],
            json!({"sessionKey": key, "deliveryContext": {"channel": channel, "to": to}, "origin": origin}),
        );
    }
    let meta =
        json!({"senderId": sender, "senderIdentity": null, "transport": {"channel": channel}});
    merge(&mut chat["heard"]["message"]["__openclaw"], meta);
    chat
}

/// Every chat, with what a reaction in it needs besides the message's id.
fn chats() -> Vec<(Value, Value)> {
    let all = recorded();
    let number = "+15550100001";
    let uuid = "7f3e5d1c-aaaa-4bbb-8ccc-0123456789ab";
    vec![
        (all["imessage"].clone(), json!({})),
        (all["matrix"].clone(), json!({})),
        (all["signal"].clone(), json!({"targetAuthor": number})),
        (all["signal, hidden number"].clone(), json!({"targetAuthorUuid": uuid})),
        (all["signal, group"].clone(), json!({"targetAuthor": number})),
        (all["slack"].clone(), json!({"channelId": "D01OWNER00"})),
        (all["slack, group"].clone(), json!({})),
        (shaped("signal", "whatsapp", ["+1", "+1"], Some("+1"), None), json!({})),
        // The owner writes to their own number, so no sender is recorded.
        (shaped("signal", "whatsapp", ["+1", "+1"], None, None), json!({})),
        (
            shaped("signal, group", "whatsapp", ["9@g.us", "9@g.us"], Some("+1"), None),
            json!({"participant": "+1"}),
        ),
        (
            shaped("signal", "discord", ["user:5", "discord:5"], Some("5"), Some("77")),
            json!({"channelId": "77"}),
        ),
        (
            shaped("signal", "msteams", ["conversation:a:1", "msteams:29:x"], Some("29:x"), None),
            json!({}),
        ),
        (shaped("signal", "unlisted", ["desk/7", "unlisted:user:x"], Some("x"), None), json!({})),
    ]
}

/// The owner writes, and the agent has answered. Gives the arguments that name the message.
async fn hear(gateway: &FakeGateway, client: &mut Client, chat: &Value) -> (Value, Value) {
    gateway.replay(&chat["heard"]);
    let meta = client.notification("notifications/claude/channel").await["meta"].take();
    (
        json!({"session_key": meta["session_key"], "message_id": meta["message_id"], "text": "t", "emoji": "👍"}),
        meta,
    )
}

fn last(gateway: &FakeGateway, method: &str) -> Value {
    gateway.asked(method).as_array().unwrap().last().unwrap().clone()
}

#[tokio::test]
async fn a_reply_and_a_reaction_reach_their_chat_after_a_guest_has_written() {
    for (chat, mut needed) in chats() {
        let gateway = FakeGateway::start().await;
        let (_home, mut client) = gateway.bridge(&[]).await;
        let (mut message, _) = hear(&gateway, &mut client, &chat).await;
        gateway.say_with(GUEST, "later", json!({"sessionKey": SHARED}));
        let to = &chat["heard"]["deliveryContext"]["to"];
        let id = &chat["heard"]["message"]["__openclaw"]["transport"]["messageId"];
        client.call("messages_react", message.clone()).await;
        merge(&mut needed, json!({"to": to, "messageId": id, "emoji": "👍", "remove": false}));
        assert_eq!(last(&gateway, "message.action")["params"], needed);
        for (quote, quoted) in [(false, &Value::Null), (true, id)] {
            gateway.world().copies.push_back(chat["sent"].clone());
            message["quote"] = json!(quote);
            client.call("messages_reply", message.clone()).await;
            let sent = last(&gateway, "send");
            assert_eq!((&sent["to"], &sent["replyToId"]), (to, quoted));
        }
    }
}

#[tokio::test]
async fn a_message_with_no_sender_is_answered_only_at_the_linked_number() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    // Another person's chat command has moved the route.
    let chat = shaped("signal", "whatsapp", ["+2", "+2"], None, None);
    let (message, _) = hear(&gateway, &mut client, &chat).await;
    assert_has(client.failure("messages_reply", message).await, &["nothing was sent"]);
    assert_eq!(gateway.sent(), json!([]));
}

#[tokio::test]
async fn a_send_is_not_refused_for_what_an_earlier_send_did_to_the_route() {
    for (chat, needed) in chats() {
        let gateway = FakeGateway::start().await;
        let (_home, mut client) = gateway.bridge(&[]).await;
        let (mut message, meta) = hear(&gateway, &mut client, &chat).await;
        merge(&mut message, json!({"expect_to": meta["to"], "reply_to": meta["message_id"]}));
        let mut sent = Value::Null;
        for _ in 0..2 {
            gateway.world().copies.push_back(chat["sent"].clone());
            sent = client.call("messages_send", message.clone()).await;
        }
        let edit = json!({"session_key": meta["session_key"], "message_id": sent["result"]["messageId"], "text": "t"});
        client.call("messages_edit", edit).await;
        assert_eq!(last(&gateway, "message.action")["params"]["channelId"], needed["channelId"]);
        if meta["session_key"] == SHARED {
            // A send to an iMessage guest leaves the session looking like a group.
            gateway.say_with(GUEST, "later", json!({"sessionKey": SHARED, "chatType": "group"}));
            message["expect_to"] = Value::Null;
            assert_has(
                client.failure("messages_send", message).await,
                &["nothing was sent", "messages_reply"],
            );
        }
    }
}

#[tokio::test]
async fn the_owner_gets_the_prompt_in_each_direct_chat_and_in_no_group() {
    for (chat, _) in chats() {
        let gateway = FakeGateway::start().await;
        let (_home, mut client) = gateway.bridge(&[]).await;
        let (_, meta) = hear(&gateway, &mut client, &chat).await;
        if meta["session_key"] != SHARED {
            assert_eq!(client.status().await["permission_prompts"]["target"], Value::Null);
            continue;
        }
        gateway.say_with(GUEST, "later", json!({"sessionKey": SHARED}));
        client
            .notify(
                "notifications/claude/channel/permission_request",
                json!({"request_id": "abcde"}),
            )
            .await;
        assert_eq!(eventually(async || gateway.sent().get(0).cloned()).await["to"], meta["to"]);
        let mut verdict = chat["heard"].clone();
        verdict["message"]["content"] = json!("yes abcde");
        gateway.replay(&verdict);
        assert_eq!(
            client.notification("notifications/claude/channel/permission").await["behavior"],
            "allow"
        );
    }
}

#[tokio::test]
async fn a_reply_that_opened_a_thread_says_which_session_to_read() {
    let gateway = FakeGateway::start().await;
    let mut chat = recorded()["slack"].take();
    let (_home, mut client) = gateway.bridge(&[]).await;
    let (mut message, _) = hear(&gateway, &mut client, &chat).await;
    chat["sent"]["sessionKey"] = json!("agent:main:main:thread:1.2");
    message["quote"] = json!(true);
    gateway.world().copies.push_back(chat["sent"].take());
    assert_eq!(
        client.call("messages_reply", message).await["thread_session_key"],
        "agent:main:main:thread:1.2"
    );
}

#[tokio::test]
async fn a_reply_is_refused_where_the_chat_is_not_certain_and_says_why() {
    for (protocol, message, words) in [
        (4, json!({"__openclaw": {"senderId": null, "transport": null}}), "not written in a chat"),
        (
            4,
            json!({"__openclaw": {"senderId": "7", "transport": {"conversationRef": "other"}}}),
            "nothing shows that its writer set",
        ),
        (4, json!({"role": "assistant"}), "the bot's lines"),
        (3, json!({}), "records no senders"),
    ] {
        let gateway = FakeGateway::speaking(protocol).await;
        let (_home, mut client) = gateway.bridge(&[]).await;
        let id = gateway.say_with(GUEST, "hi", json!({"sessionKey": SHARED, "message": message}))["messageId"].take();
        let reply = json!({"session_key": SHARED, "message_id": id, "text": "t"});
        assert_has(client.failure("messages_reply", reply).await, &["nothing was sent", words]);
        assert_eq!(gateway.sent(), json!([]));
    }
}
