//! Through the hub, a server behaves as if its client had started it.

use serde_json::{Value, json};

use crate::{
    hub::{config, ends, pid_of, server_with, started, tool, tool_names},
    hub_shared::{FRONT, front},
    support::{Client, Home, WebServer, assert_has, eventually},
};

async fn answer(client: &mut Client, method: &str, result: Value) {
    let question = client.take(|frame| frame["method"] == method).await;
    client
        .write_line(&json!({"jsonrpc": "2.0", "id": question["id"], "result": result}).to_string())
        .await;
}

/// A front in a folder, with `WHO` set to that folder's name. With a `root`, its client declares roots and sampling.
pub async fn front_in(home: &Home, folder: &str, root: Option<&str>) -> Client {
    home.write(&format!("{folder}/local.txt"), "");
    let mut command = home.command(&FRONT);
    command.current_dir(home.path(folder)).env("WHO", folder);
    let mut client = Client::of(command.spawn().unwrap());
    let capabilities = root.map_or(json!({}), |_| json!({"roots": {}, "sampling": {}}));
    client.initialize("2025-06-18", capabilities).await;
    if let Some(uri) = root {
        answer(&mut client, "roots/list", json!({"roots": [{"uri": uri}]})).await;
    }
    client
}

async fn root_of(client: &mut Client, server: &str) -> Value {
    let asked =
        client.call(&format!("{server}__ask"), json!({"text": "roots/list", "params": {}})).await;
    asked["result"]["roots"][0]["uri"].clone()
}

#[tokio::test]
async fn a_server_has_its_clients_folder_roots_and_variables_unless_it_is_marked() {
    let mut config = config(&["plain", "own", "everywhere"]);
    config["mcp"]["servers"]["plain"]["env"]["WHO"] = "${WHO}".into();
    let home = Home::with_config(config);
    home.run(&["hub", "per-client", "own"]).await.success();
    home.run(&["hub", "share", "everywhere"]).await.success();
    let mut clients = Vec::new();
    let mut pids = Vec::new();
    for (folder, root) in [
        ("one", Some("file:///a")),
        ("one", Some("file:///a")),
        ("one", Some("file:///b")),
        ("two", None),
    ] {
        let mut client = front_in(&home, folder, root).await;
        for (server, is_in_its_folder) in [("plain", true), ("own", true), ("everywhere", false)] {
            let facts = client.call(&format!("{server}__whoami"), json!({})).await;
            assert_eq!(
                facts["cwd"].as_str().unwrap().ends_with(folder),
                is_in_its_folder,
                "{server}"
            );
            assert_eq!(facts["env"]["WHO"] == folder, server == "plain");
            pids.push(facts["pid"].clone());
        }
        assert!(
            root_of(&mut client, "plain").await.as_str().unwrap().ends_with(root.unwrap_or("/two"))
        );
        assert_eq!(root_of(&mut client, "everywhere").await, Value::Null);
        clients.push(client);
    }
    let copies =
        Vec::from_iter(pids.iter().map(|pid| pids.iter().position(|first| first == pid).unwrap()));
    assert_eq!(copies, [0, 1, 2, 0, 4, 2, 6, 7, 2, 9, 10, 2]);
    let status = home.run(&["hub", "status"]).await.success();
    assert!(
        status.lines().any(|line| line.starts_with("  plain") && line.ends_with("two")),
        "{status}"
    );

    clients[2].notify("notifications/roots/list_changed", json!({})).await;
    answer(&mut clients[2], "roots/list", json!({"roots": [{"uri": "file:///a"}]})).await;
    assert_eq!(pid_of(&mut clients[2], "plain").await, pids[0]);
    clients[0].begin_call("own__ask", json!({"text": "roots/list", "params": {}})).await;
    clients[0].take(|frame| frame["method"] == "roots/list").await;
    clients[1].child.kill().await.unwrap();
    ends(pids[4].as_u64().unwrap() as u32).await;
    assert_has(front(&home).await.call("hub_status", json!({})).await, &["WHO is not set"]);
    home.run(&["hub", "stop"]).await.success();
}

#[tokio::test]
async fn call_gives_the_same_result_whether_or_not_a_hub_runs() {
    let home = Home::with_config(config(&["a", "everywhere"]));
    home.run(&["hub", "share", "everywhere"]).await.success();
    home.write("here/local.txt", "");
    let form = json!({"message": "Name?", "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}});
    let results = async || {
        let mut results = Vec::new();
        for server in ["a", "everywhere"] {
            let call = async |words: &[&str]| {
                let mut command = home.command(&[&["call", server, "--json"], words].concat());
                let output = crate::support::Output::of(
                    command.current_dir(home.path("here")).spawn().unwrap(),
                )
                .await;
                output.json()["structuredContent"].take()
            };
            results.push(call(&["whoami"]).await["cwd"].take());
            for (method, params) in [("elicitation/create", &form), ("roots/list", &json!({}))] {
                let question = json!({"text": method, "params": params}).to_string();
                results
                    .push(call(&["ask", &question, "--answer", "name=me"]).await["result"].take());
            }
        }
        results
    };
    let alone = results().await;
    assert_has(json!(alone[..3]), &["here", r#""name":"me""#]);
    let _client = front(&home).await;
    assert_eq!(results().await, alone);
    home.run(&["hub", "stop"]).await.success();
}

#[tokio::test]
async fn a_call_neither_times_out_nor_holds_up_others_while_its_form_is_being_filled_in() {
    let mut config = config(&["a"]);
    config["mcp"]["servers"]["a"]["requestTimeoutMs"] = 2_000.into();
    let home = Home::with_config(config);
    let mut client = Client::spawn(&home, &["hub"]);
    client.initialize("2025-06-18", json!({"elicitation": {}})).await;
    let form =
        json!({"message": "Go on?", "requestedSchema": {"type": "object", "properties": {}}});
    let call =
        client.begin_call("a__ask", json!({"text": "elicitation/create", "params": form})).await;
    tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    client.call("a__echo", json!({"text": "meanwhile"})).await;
    answer(&mut client, "elicitation/create", json!({"action": "decline"})).await;
    assert_has(client.reply(call).await, &["decline"]);
}

#[tokio::test]
async fn instructions_reach_the_client_from_a_running_server_and_from_memory() {
    let home = Home::new();
    let mut config = config(&["a", "b"]);
    for (server, text) in [("a", "Search before you add."), ("b", "Only for b.")] {
        config["mcp"]["servers"][server]["env"]["INSTRUCTIONS"] = home.write(server, text).into();
    }
    home.write_config(config);
    for _ in 0..2 {
        let mut client = Client::start(&home, &["hub", "--server", "a"]).await;
        client.request("prompts/list", json!({})).await;
        let told = json!([
            client.hello["instructions"].take(),
            client.call("hub_status", json!({})).await
        ])
        .to_string();
        assert!(
            told.matches("Search before you add.").count() == 1 && !told.contains("Only for b."),
            "{told}"
        );
        client.finish().await;
    }
    assert_eq!(started(&home).len(), 1);
    assert_has(
        &Client::start(&home, &["hub"]).await.hello["instructions"],
        &["# a\\nSearch before you add."],
    );
}

#[tokio::test]
async fn a_new_hub_lists_what_a_probe_has_seen_since() {
    let home = Home::new();
    let server = server_with(&home, "a", json!([tool("old")]));
    home.write_config(json!({"mcp": {"servers": {"a": server}}}));
    for name in ["old", "new"] {
        server_with(&home, "a", json!([tool(name)]));
        home.run(&["probe", "a"]).await.success();
        let mut client = Client::start(&home, &["hub"]).await;
        assert!(tool_names(&mut client).await.contains(&json!(format!("a__{name}"))));
        client.request("prompts/list", json!({})).await;
        client.finish().await;
    }
}

#[tokio::test]
async fn a_stateless_server_is_reached_whatever_error_it_gives_to_initialize() {
    for code in ["-32600", "-32602", "-32603", "1"] {
        let mut config = config(&["a"]);
        config["mcp"]["servers"]["a"]["env"]["STATELESS"] = code.into();
        Home::with_config(config).run(&["call", "a", "echo"]).await.success();
    }
}

#[tokio::test]
async fn the_handshake_waits_for_the_instructions_of_a_slow_server() {
    let home = Home::new();
    let mut server = crate::support::fixture_server();
    server["env"]["DELAY"] = "1".into();
    server["env"]["INSTRUCTIONS"] = home.write("told", "Go slowly.").into();
    home.write_config(json!({"mcp": {"servers": {"a": server}}}));
    assert_has(&Client::start(&home, &["hub"]).await.hello["instructions"], &["Go slowly."]);
}

#[tokio::test]
async fn a_client_whose_roots_change_takes_its_subscriptions_to_a_copy_that_is_running() {
    let home = Home::with_config(config(&["a"]));
    let mut settled = front_in(&home, "site", Some("file:///one")).await;
    let wanted = pid_of(&mut settled, "a").await;
    let mut moving = front_in(&home, "site", Some("file:///two")).await;
    moving.request("resources/subscribe", json!({"uri": "note://one"})).await;
    let subscriptions = || home.read("journal").matches("resources/subscribe").count();
    let before = subscriptions();
    moving.notify("notifications/roots/list_changed", json!({})).await;
    answer(&mut moving, "roots/list", json!({"roots": [{"uri": "file:///one"}]})).await;
    eventually(async || (subscriptions() > before).then_some(())).await;
    assert_eq!(pid_of(&mut moving, "a").await, wanted);
    home.run(&["hub", "stop"]).await.success();
}

#[tokio::test]
async fn a_client_has_its_own_proxy_and_exceptions_whoever_started_the_hub() {
    let [near, proxy] = [WebServer::start().await, WebServer::start().await];
    let entry = |origin: &str| json!({"url": format!("{origin}/mcp"), "type": "http"});
    let servers = json!({"far": entry("http://behind.invalid"), "near": entry(&near.origin)});
    let mut home = Home::with_config(json!({"mcp": {"servers": servers}}));
    let mut without = Client::start(&home, &[&FRONT[..], &["--server", "near"]].concat()).await;
    tool_names(&mut without).await;
    home.set("http_proxy", &proxy.origin);
    home.set("NO_PROXY", "127.0.0.1");
    let mut client = front(&home).await;
    let names = json!(tool_names(&mut client).await).to_string();
    assert_has(names, &["far__", "near__"]);
    assert!(proxy.site().seen.iter().all(|request| request.1["host"] == "behind.invalid"));
    home.run(&["hub", "stop"]).await.success();
}
