//! The event queue, and what an outage does to it.

use serde_json::json;

use crate::support::{FakeGateway, GUEST, OWNER, assert_has, chat_of, pluck};

#[tokio::test]
async fn a_message_is_one_event_and_history_is_none() {
    let gateway = FakeGateway::start().await;
    gateway.say(OWNER, "history");
    let (_home, mut client) = gateway.bridge(&[]).await;
    let waiting = client.begin_call("events_wait", json!({"session_key": chat_of(GUEST)})).await;
    let repeated = gateway.say(OWNER, "one");
    gateway.world().emit("session.message", &json!({}), &repeated);
    let payload = gateway.say(GUEST, "two");
    let event = client.reply(waiting).await["result"]["structuredContent"]["event"].take();
    assert_eq!(
        (&event["cursor"], &event["raw"], &event["conversation"]["to"]),
        (&json!(2), &payload, &json!("telegram:1002"))
    );
    assert_eq!(client.events(2, "/text").await, ["one", "two"]);
}

#[tokio::test]
async fn an_outage_loses_nothing_and_keeps_the_order() {
    for protocol in [3, 4] {
        let gateway = FakeGateway::speaking(protocol).await;
        gateway.say(GUEST, "history");
        let (_home, mut client) = gateway.bridge(&[]).await;
        gateway.say(OWNER, "0");
        client.events(1, "/text").await;
        gateway.go_away();
        for n in 1..150 {
            gateway.say([OWNER, GUEST, 7].get(n).copied().unwrap_or(OWNER), &n.to_string());
            if n < 4 {
                tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            }
        }
        // The first catch-up is itself cut short.
        gateway.world().cut_at = Some("chat.history");
        gateway.come_back();
        client.until_status("/reconnects", json!(2)).await;
        gateway.say(GUEST, "150");
        assert_eq!(
            client.events(151, "/text").await,
            (0..=150).map(|n| n.to_string()).collect::<Vec<_>>()
        );
    }
}

#[tokio::test]
async fn a_catch_up_past_its_bound_names_the_conversation() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    gateway.go_away();
    for _ in 0..1_001 {
        let _ = gateway.say(OWNER, "many");
    }
    gateway.come_back();
    client.until_status("/queue/newest_cursor", json!(1_001)).await;
    let polled = client.call("events_poll", json!({"after_cursor": 1_000})).await;
    assert_has(&polled["events"][0]["warning"], &[&chat_of(OWNER), "messages_read"]);
    let evicted = client.call("events_wait", json!({})).await;
    assert_eq!(evicted["gap"], json!({"requested_after_cursor": 0, "oldest_available_cursor": 2}));
}

#[tokio::test]
async fn a_cursor_from_before_a_restart_is_flagged_at_once_and_skips_nothing() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    let flagged =
        client.call("events_wait", json!({"after_cursor": 5, "timeout_ms": 300_000})).await;
    assert_eq!((&flagged["unknown_cursor"], &flagged["next_cursor"]), (&json!(true), &json!(0)));
    assert_has(&flagged["warnings"], &["earlier run"]);
    for n in 1..=6 {
        gateway.say(OWNER, &n.to_string());
        client.notification("notifications/claude/channel").await;
    }
    let polled = client.call("events_poll", json!({"after_cursor": 5})).await;
    assert_eq!(polled["gap"], json!({"requested_after_cursor": 5, "oldest_available_cursor": 1}));
    assert_eq!(pluck(&polled["events"], "/cursor"), [1, 2, 3, 4, 5, 6]);
    assert_eq!(
        client.call("events_poll", json!({"after_cursor": 6})).await,
        json!({"events": [], "next_cursor": 6})
    );
}

#[tokio::test]
async fn an_event_that_the_gateway_dropped_is_fetched() {
    let gateway = FakeGateway::start().await;
    let (_home, mut client) = gateway.bridge(&[]).await;
    gateway.say(OWNER, "one");
    let sockets = std::mem::take(&mut gateway.world().sockets);
    gateway.say(OWNER, "two");
    gateway.world().sockets = sockets;
    gateway.say(OWNER, "three");
    assert_eq!(client.events(3, "/text").await, ["one", "two", "three"]);
}

#[tokio::test]
async fn cut_text_is_fetched_and_odd_frames_cost_nothing() {
    for protocol in [3, 4] {
        let gateway = FakeGateway::speaking(protocol).await;
        let (_home, mut client) = gateway.bridge(&[]).await;
        let long = "é".repeat(9_000);
        gateway.say(OWNER, &long);
        let half_an_emoji = r#"{"type":"event","event":"session.message","new":[],
            "payload":{"sessionKey":"k","origin":7,"messageSeq":"x","message":{"content":"a\ud83d"}}}"#;
        for frame in ["not json", "[]", r#"{"type":"event","event":"new.thing"}"#, half_an_emoji] {
            gateway.world().send_raw(frame);
        }
        assert_eq!(client.events(2, "/text").await, [&long, "a\u{fffd}"]);
        assert_eq!(client.status().await["reconnects"], 0);
    }
}
