//! The tools that read and send.

use serde_json::{Value, json};

use crate::support::{FakeGateway, GUEST, OWNER, assert_has, chat_of, pluck};

#[tokio::test]
async fn listing_pages_until_enough_routed_conversations_match() {
    for protocol in [3, 4] {
        let gateway = FakeGateway::speaking(protocol).await;
        for user in [1, 2, 3] {
            gateway.say_with(user, "hi", json!({"deliveryContext": {"channel": "Slack"}}));
        }
        gateway.say(OWNER, "hi");
        gateway
            .world()
            .rows
            .splice(..0, (0..700).map(|n| json!({"key": format!("cron:{n}"), "updatedAt": 1})));
        let (_home, mut client) = gateway.bridge(&[]).await;
        let listed =
            client.call("conversations_list", json!({"limit": 2, "channel": "SLACK"})).await;
        assert_eq!(pluck(&listed["conversations"], "/sessionKey"), [chat_of(3), chat_of(2)]);
        assert_eq!(
            pluck(&client.call("conversations_list", json!({})).await["conversations"], "/to")
                .len(),
            4
        );
    }
}

#[tokio::test]
async fn an_unknown_key_is_an_error_except_as_a_filter() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    let arguments = json!({"session_key": "nope", "message_id": "m", "text": "t"});
    for tool in ["conversation_get", "messages_read", "attachments_fetch", "messages_send"] {
        assert_has(
            client.failure(tool, arguments.clone()).await,
            &["not found: nope", "conversations_list"],
        );
    }
    assert_eq!(
        client.call("events_poll", json!({"session_key": "nope"})).await,
        json!({"events": [], "next_cursor": 0})
    );
}

#[tokio::test]
async fn an_attachment_of_any_age_is_found() {
    for protocol in [3, 4] {
        let gateway = FakeGateway::speaking(protocol).await;
        let media = json!({"contentType": "image/png"});
        let old =
            gateway.say_with(OWNER, "look", json!({"message": {"__openclaw": {"media": [media]}}}));
        for _ in 0..250 {
            let _ = gateway.say(OWNER, "later");
        }
        let (_home, mut client) = gateway.bridge(&[]).await;
        let found = client
            .call(
                "attachments_fetch",
                json!({"session_key": chat_of(OWNER), "message_id": old["messageId"]}),
            )
            .await;
        assert_eq!(
            found,
            json!({"attachments": [{"type": "openclaw_media", "media": media}], "message": old["message"]})
        );
    }
}

#[tokio::test]
async fn the_text_of_a_result_holds_the_whole_answer() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "héllo 👋");
    let (_home, mut client) = gateway.bridge(&[]).await;
    let result =
        client.attempt("messages_read", json!({"session_key": chat_of(OWNER), "extra": 1})).await;
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(text, result["structuredContent"]);
    assert_has(text, &["héllo 👋", "extra was ignored"]);

    // With no warning to add, the Gateway's text is passed on unparsed.
    let plain =
        client.attempt("messages_read", json!({"session_key": chat_of(OWNER), "limit": 1})).await;
    let text: Value = serde_json::from_str(plain["content"][0]["text"].as_str().unwrap()).unwrap();
    let messages = &result["structuredContent"]["messages"];
    assert_eq!(text, json!({"messages": messages, "next_before": messages[0]["__openclaw"]["id"]}));
    assert_eq!(text, plain["structuredContent"]);
}

#[tokio::test]
async fn a_send_takes_the_stored_route_and_one_key_across_a_cut() {
    let gateway = FakeGateway::start().await;
    gateway.say_with(GUEST, "hi", json!({"deliveryContext": {"accountId": "work", "threadId": 7}}));
    let (_home, mut client) = gateway.bridge(&[]).await;
    gateway.world().cut_at = Some("send");
    let sent = client
        .call(
            "messages_send",
            json!({"session_key": chat_of(GUEST), "text": "yo", "to": "telegram:9"}),
        )
        .await;
    assert_eq!(sent["sent_to"]["to"], "telegram:1002");
    let asked = gateway.sent();
    let expected = json!({
        "channel": "telegram", "to": "telegram:1002", "accountId": "work", "threadId": "7", "message": "yo",
        "sessionKey": chat_of(GUEST), "idempotencyKey": asked[0]["idempotencyKey"],
    });
    assert_eq!(asked, json!([expected, expected]));
}

#[tokio::test]
async fn a_list_goes_on_past_its_limit() {
    for protocol in [3, 4] {
        let gateway = FakeGateway::speaking(protocol).await;
        let row = |n: usize| json!({"key": n.to_string(), "updatedAt": 1, "lastChannel": if n.is_multiple_of(3) { "irc" } else { "slack" }, "lastTo": "x"});
        gateway.world().rows = (0..1_800).map(row).collect();
        let (_home, mut client) = gateway.bridge(&[]).await;
        let mut keys = Vec::new();
        let mut page = json!(0);
        while !page.is_null() {
            let mut listed = client
                .call("conversations_list", json!({"limit": 500, "channel": "slack", "page": page}))
                .await;
            keys.extend(pluck(&listed["conversations"], "/sessionKey"));
            page = listed["next_page"].take();
        }
        assert_eq!(keys, Vec::from_iter((0..1_800).filter(|n| n % 3 != 0).map(|n| n.to_string())));
    }
}

/// Pages back through `count` messages of `size` bytes. Gives how many were read, the last page, and
/// the most that the Gateway sent for one page.
async fn page_back(protocol: u64, count: usize, size: usize) -> (usize, Value, usize) {
    let gateway = FakeGateway::speaking(protocol).await;
    gateway.say(OWNER, "hi");
    let message = |n| json!({"role": "user", "content": "x".repeat(size), "__openclaw": {"id": format!("m{n}"), "seq": n}});
    gateway.world().transcripts.insert(chat_of(OWNER), (1..=count).map(message).collect());
    let (_home, mut client) = gateway.bridge(&["--claude-channel-mode", "off"]).await;
    let mut arguments = json!({"session_key": chat_of(OWNER), "limit": 50});
    let mut unread = count;
    let mut most = 0;
    loop {
        gateway.world().answered_bytes = 0;
        let page = client.call("messages_read", arguments.clone()).await;
        most = most.max(gateway.world().answered_bytes);
        let numbers = pluck(&page["messages"], "/__openclaw/seq");
        assert!(
            page.to_string().len() < 3 << 20
                && numbers == Vec::from_iter(unread + 1 - numbers.len()..=unread)
        );
        unread -= numbers.len();
        match page.get("next_before") {
            Some(id) => arguments["before"] = id.clone(),
            None => return (count - unread, page, most),
        }
    }
}

#[tokio::test]
async fn a_page_costs_the_same_however_far_back_it_is() {
    let [(short, _, usual), (long, last, most)] =
        [page_back(4, 300, 100).await, page_back(4, 3_000, 100).await];
    assert_eq!((short, long, last.get("warnings")), (300, 3_000, None));
    assert!(most < usual * 11 / 10, "{most} against {usual}");
}

#[tokio::test]
async fn paging_gets_past_the_gateways_8_mib_or_says_that_it_cannot() {
    let (read, last, _) = page_back(4, 100, 100_000).await;
    assert_eq!((read, last.get("warnings")), (100, None));
    let (read, last, _) = page_back(3, 100, 100_000).await;
    assert_eq!(read, 83);
    assert_has(&last["warnings"], &["not the conversation's start"]);
}
