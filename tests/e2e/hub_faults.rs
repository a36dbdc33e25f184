//! One server, or one client, never costs the others.

use serde_json::json;

use crate::{
    hub::{config, pid_of, server_with, tool, tool_names},
    support::{Client, Home, HttpClient, assert_has, eventually, pluck},
};

#[tokio::test]
async fn a_bad_schema_is_repaired_or_left_out_and_named() {
    let home = Home::new();
    let tools = json!([
        {"name": "empty", "inputSchema": {}, "futureField": 1},
        {"name": "null", "inputSchema": {"type": "object", "required": null}},
        {"name": "text", "inputSchema": {"type": "string"}},
    ]);
    home.write_config(json!({"mcp": {"servers": {"a": server_with(&home, "a", tools)}}}));
    let mut client = Client::start(&home, &["hub"]).await;
    let listed = client.request("tools/list", json!({})).await["result"]["tools"].take();
    let object = json!({"type": "object"});
    assert_eq!(
        [&listed[0], &listed[1]],
        [
            &json!({"name": "a__empty", "inputSchema": object, "futureField": 1}),
            &json!({"name": "a__null", "inputSchema": object})
        ]
    );
    assert!(!pluck(&listed, "/name").contains(&json!("a__text")));
    let named = ["the tool empty", "required: null", "the tool text takes something other"];
    assert_has(client.call("hub_status", json!({})).await, &named);
    assert_has(home.run(&["doctor", "--probe"]).await.success(), &named);
}

#[tokio::test]
async fn a_list_that_never_comes_withholds_no_other() {
    let mut config = config(&["a"]);
    config["mcp"]["servers"]["a"]["env"]["IGNORE"] = "resources/list".into();
    let home = Home::with_config(config);
    let mut client = Client::start(&home, &["hub"]).await;
    pid_of(&mut client, "a").await;
    assert_has(client.request("prompts/list", json!({})).await, &["a__greet"]);
    assert_eq!(client.call("hub_status", json!({})).await["servers"][0]["state"], "ready");
}

#[tokio::test]
async fn a_name_stays_with_its_server_when_a_namesake_is_disabled_or_removed() {
    let home = Home::with_config(config(&["a.b", "a-b"]));
    let mut client = Client::start(&home, &["hub"]).await;
    let second = pid_of(&mut client, "a-b-2").await;
    home.run(&["configure", "a.b", "--disable"]).await.success();
    eventually(async || (tool_names(&mut client).await[0] == "a-b-2__ask").then_some(())).await;
    assert_eq!(pid_of(&mut client, "a-b-2").await, second);
    home.run(&["unset", "a.b"]).await.success();
    assert_eq!(tool_names(&mut Client::start(&home, &["hub"]).await).await[0], "a-b-2__ask");
}

#[tokio::test]
async fn logs_for_a_stalled_client_are_dropped_and_its_list_change_is_not() {
    let home = Home::new();
    home.write_config(
        json!({"mcp": {"servers": {"a": server_with(&home, "a", json!([tool("flood")]))}}}),
    );
    let mut stalled = Client::start(&home, &["hub"]).await;
    tool_names(&mut stalled).await;
    server_with(&home, "a", json!([tool("flood"), tool("new")]));
    stalled.begin_call("a__flood", json!({})).await;
    eventually(async || (home.read("journal").matches("tools/list").count() == 2).then_some(()))
        .await;
    stalled.notification("notifications/tools/list_changed").await;
    assert!(stalled.received.len() < 20, "{} frames came first", stalled.received.len());

    // Over HTTP, this client has no stream open while it all happens.
    server_with(&home, "a", json!([tool("flood")]));
    let (_hub, address) = HttpClient::listener(&home, &["hub"]).await;
    let client = HttpClient::connect(&address, home.read("token").trim()).await;
    client.request("tools/list", json!({})).await;
    server_with(&home, "a", json!([tool("flood"), tool("newer")]));
    for _ in 0..2 {
        client.request("tools/call", json!({"name": "a__flood"})).await;
    }
    let mut stream = client.listen(None).await;
    let change =
        async { while stream.next().await["method"] != "notifications/tools/list_changed" {} };
    tokio::time::timeout(crate::support::PATIENCE, change).await.expect("the change was lost");
}

#[cfg(target_os = "linux")]
fn kilobytes(process: &tokio::process::Child, field: &str) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", process.id().unwrap())).unwrap();
    status
        .lines()
        .find_map(|line| {
            line.strip_prefix(field)?.trim_matches([':', '\t', ' ', 'k', 'B']).parse().ok()
        })
        .unwrap()
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_large_result_takes_under_four_times_its_size_and_is_not_kept() {
    const SIZE: u64 = 4 << 20;
    let home = Home::new();
    home.write_config(
        json!({"mcp": {"servers": {"a": server_with(&home, "a", json!([tool("big")]))}}}),
    );
    let mut client = Client::start(&home, &["hub"]).await;
    client.call("a__big", json!({"bytes": 4})).await;
    let before = kilobytes(&client.child, "VmHWM");
    assert_eq!(
        client.call("a__big", json!({"bytes": SIZE})).await["rows"].as_array().unwrap().len()
            as u64,
        SIZE / 4
    );
    let grown = (kilobytes(&client.child, "VmHWM") - before) << 10;
    assert!(grown < 4 * SIZE, "it grew by {grown} bytes");

    let (hub, address) = HttpClient::listener(&home, &["hub"]).await;
    let client = HttpClient::connect(&address, home.read("token").trim()).await;
    client.begin_call(0, "a__big", json!({"bytes": 4})).await.rest().await;
    let before = kilobytes(&hub, "VmRSS");
    for id in 1..=24 {
        assert!(
            client.begin_call(id, "a__big", json!({"bytes": SIZE / 4})).await.rest().await.len()
                as u64
                > SIZE / 4
        );
    }
    let held = kilobytes(&hub, "VmRSS").saturating_sub(before) << 10;
    assert!(held < 16 << 20, "{held} bytes are held");
}

#[cfg(unix)]
#[tokio::test]
async fn a_low_soft_limit_on_open_files_costs_no_server() {
    let names: Vec<_> = (0..20).map(|number| format!("s{number}")).collect();
    let home = Home::with_config(config(&Vec::from_iter(names.iter().map(String::as_str))));
    let probing =
        home.program("sh", &["-c", r#"ulimit -S -n 32 && exec "$0" probe"#, &home.binary]).spawn();
    assert_eq!(
        crate::support::Output::of(probing.unwrap()).await.success().matches(" tools").count(),
        20
    );
}
