//! The bridge over streamable HTTP, with clients that go away, stall, or ask for too much at once.

use serde_json::{Value, json};

use crate::{
    bridge_owner::{question_id, with_owner},
    support::{FakeGateway, HttpClient, OWNER, assert_has, eventually},
};

async fn queued(client: &HttpClient, count: u64) -> Value {
    eventually(async || {
        Some(client.status().await).filter(|status| status["queue"]["newest_cursor"] == count)
    })
    .await
}

#[tokio::test]
async fn a_client_without_a_stream_loses_nothing_and_resumes_where_it_broke_off() {
    let gateway = with_owner().await;
    let home = gateway.home();
    let (_server, client) = HttpClient::start(&home).await;
    client
        .notify("notifications/claude/channel/permission_request", json!({"request_id": "abcde"}))
        .await;
    assert_eq!(question_id(&gateway, 0).await, "abcde");
    assert_has(&queued(&client, 1).await["pushes"]["reason"], &["no stream"]);
    gateway.say(OWNER, "yes abcde");
    for n in 0..40 {
        let _ = gateway.say(OWNER, &n.to_string());
    }
    queued(&client, 41).await;
    let mut stream = client.listen(None).await;
    assert_eq!(client.status().await["pushes"]["can_receive"], true);
    assert_eq!(stream.next().await["params"]["behavior"], "allow");
    for n in 0..40 {
        if n % 10 == 0 {
            stream = client.listen(Some(&stream.last_event_id)).await;
        }
        assert_eq!(stream.next().await["params"]["content"], n.to_string());
    }
    let mut fresh = client.listen(None).await;
    assert_eq!(fresh.next().await["params"]["meta"]["unconfirmed"], "10");
}

#[tokio::test]
async fn a_stalled_client_gets_its_verdict_and_the_count_of_all_that_it_lost() {
    let gateway = FakeGateway::start().await;
    let home = gateway.home();
    let (_server, client) = HttpClient::start(&home).await;
    let mut stream = client.listen(None).await;
    client
        .notify("notifications/claude/channel/permission_request", json!({"request_id": "abcde"}))
        .await;
    queued(&client, 1).await;
    for n in 1..=500 {
        gateway.say_at_length(n);
        if n == 120 {
            gateway.say(OWNER, "no abcde");
        }
        if n % 50 == 0 {
            queued(&client, n + 1).await;
        }
    }
    let mut read = 0;
    let mut dropped = 0;
    let mut verdicts = 0;
    while read + dropped < 500 {
        let push = stream.next().await["params"].take();
        match push["meta"]["dropped"].as_str() {
            Some(count) => dropped += count.parse::<u64>().unwrap(),
            None if push["behavior"] == "deny" => verdicts += 1,
            None => read += 1,
        }
    }
    assert!(dropped > 30 && (read + dropped, verdicts) == (500, 1), "{read} {dropped} {verdicts}");
    assert_eq!(client.status().await["pushes"]["dropped"], dropped);
}

/// `Home` caps the server's memory at 512 MiB, which these replies would pass as parsed JSON.
#[tokio::test]
async fn a_hundred_large_polls_at_once_are_all_answered_in_bounded_memory() {
    let gateway = FakeGateway::start().await;
    let home = gateway.home();
    let (_server, client) = HttpClient::start(&home).await;
    client.status().await;
    for _ in 0..200 {
        let _ = gateway.say(OWNER, "hello");
    }
    queued(&client, 200).await;
    let polls = (1..=100).map(async |id| {
        let mut stream = client.begin_call(id, "events_poll", json!({"limit": 200})).await;
        stream.next_data().await;
        stream.next_data().await.contains(r#""next_cursor":200"#)
    });
    assert_eq!(futures_util::future::join_all(polls).await, [true; 100]);
}

#[tokio::test]
async fn an_answer_whose_connection_broke_can_be_fetched() {
    let gateway = FakeGateway::start().await;
    let home = gateway.home();
    let (_server, client) = HttpClient::start(&home).await;
    client.status().await;
    let mut waiting = client.begin_call(7, "events_wait", json!({})).await;
    waiting.next_data().await;
    gateway.say(OWNER, "hello");
    let resume_from = waiting.last_event_id.clone();
    let answer = waiting.next().await;
    assert_eq!(answer["result"]["structuredContent"]["event"]["text"], "hello");
    assert_eq!(client.listen(Some(&resume_from)).await.next().await, answer);
}
