//! Tokens and their grants, the record of calls, and calls that wait for the owner.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    bridge_owner::{question_id, with_owner},
    hub::{config, server_with, tool},
    support::{Client, GUEST, Home, HttpClient, OWNER, assert_has, eventually, pluck},
};

fn home() -> Home {
    let home = Home::new();
    let reader = json!({"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let server = server_with(&home, "tools", json!([reader, tool("grow"), tool("sleep")]));
    home.write_config(json!({"mcp": {"servers": {"a": server, "b": server}}}));
    home
}

async fn add_token(home: &Home, name: &str, flags: &[&str]) -> String {
    home.run(&[&["hub", "token", "add", name], flags].concat()).await.success().trim().to_owned()
}

#[tokio::test]
async fn a_token_reaches_its_grant_and_nothing_else_by_any_method() {
    let home = home();
    let (_hub, address) = HttpClient::listener(&home, &["hub"]).await;
    let utilities = ["resources_list", "resources_read", "prompts_list", "prompts_get"]
        .map(|name| format!("a__{name}"));
    let with_utilities = |own: &[&str]| {
        Vec::from_iter(own.iter().map(|name| name.to_string()).chain(utilities.clone()))
    };
    for (name, flags, tools, has_resources) in [
        (
            "server",
            &["--server", "a"][..],
            with_utilities(&["a__echo", "a__grow", "a__sleep"]),
            true,
        ),
        ("reader", &["--server", "a", "--read-only"], with_utilities(&["a__echo"]), true),
        ("tool", &["--tool", "a__e*"], vec!["a__echo".into()], false),
    ] {
        let client = HttpClient::connect(&address, &add_token(&home, name, flags).await).await;
        let result = async |method: &str, params: Value| {
            client.request(method, params).await.get("result").cloned()
        };
        let listed = pluck(&result("tools/list", json!({})).await.unwrap()["tools"], "/name");
        assert_eq!(json!(listed), json!([tools.clone(), vec!["hub_status".into()]].concat()));
        for tool in
            ["a__echo", "a__grow", "a__prompts_list", "b__echo", "b__resources_list", "echo"]
        {
            assert_eq!(
                result("tools/call", json!({"name": tool})).await.is_some(),
                tools.iter().any(|own| own == tool),
                "{name} {tool}"
            );
        }
        let status = result("tools/call", json!({"name": "hub_status"})).await.unwrap();
        assert_eq!(pluck(&status["structuredContent"]["servers"], "/name"), ["a"]);
        for (method, key) in [
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
            ("prompts/list", "prompts"),
        ] {
            assert_eq!(
                result(method, json!({})).await.unwrap()[key].as_array().unwrap().len(),
                usize::from(has_resources)
            );
        }
        for (uri, prompt, is_granted) in [
            ("note://one", "a__greet", has_resources),
            ("clawmcp://b/note://one", "b__greet", false),
        ] {
            let completing =
                |about: Value| json!({"ref": about, "argument": {"name": "n", "value": ""}});
            for (method, params) in [
                ("resources/read", json!({"uri": uri})),
                ("resources/subscribe", json!({"uri": uri})),
                ("prompts/get", json!({"name": prompt})),
                ("completion/complete", completing(json!({"type": "ref/prompt", "name": prompt}))),
                ("completion/complete", completing(json!({"type": "ref/resource", "uri": uri}))),
            ] {
                assert_eq!(
                    result(method, params).await.is_some(),
                    is_granted,
                    "{name} {method} {uri}"
                );
            }
        }
    }
    assert_has(
        home.run(&["hub", "token", "list"]).await.success(),
        &["reader", "read-only", "tools: a__e*"],
    );
    assert_has(home.run(&["hub", "token", "add", "tool"]).await.failure(), &["exists"]);
    assert_has(
        home.run(&["hub", "token", "add", "x", "--server", "c"]).await.failure(),
        &["no MCP server"],
    );
}

#[tokio::test]
async fn a_grant_does_not_pass_to_a_later_server_of_the_same_name() {
    let home = home();
    let token = add_token(&home, "laptop", &["--server", "a"]).await;
    let entry = home.run(&["show", "b", "--json", "--reveal"]).await.success();
    home.run(&["unset", "a"]).await.success();
    home.run(&["set", "a", &entry]).await.success();
    assert_has(home.run(&["hub", "token", "list"]).await.success(), &["a (removed)"]);
    add_token(&home, "other", &["--server", "b"]).await;
    home.write("b.json", r#"{"b": {"command": "another"}}"#);
    home.run(&["import", "b.json", "--force"]).await.success();
    assert_has(home.run(&["hub", "token", "list"]).await.success(), &["b (removed)"]);
    let (_hub, address) = HttpClient::listener(&home, &["hub"]).await;
    let listed = HttpClient::connect(&address, &token).await.request("tools/list", json!({})).await;
    assert_eq!(pluck(&listed["result"]["tools"], "/name"), ["hub_status"]);
}

#[tokio::test]
async fn a_later_server_of_the_same_name_is_not_shared_between_folders() {
    let home = home();
    for name in ["a", "b"] {
        home.run(&["hub", "share", name]).await.success();
    }
    home.run(&["unset", "a"]).await.success();
    home.run(&["set", "a", r#"{"command": "another"}"#]).await.success();
    let settings: Value = home.read(".openclaw/clawmcp/hub/settings.json").parse().unwrap();
    assert_eq!(settings["shared"], json!(["b"]));
}

#[tokio::test]
async fn a_token_is_kept_hashed_has_only_its_own_sessions_and_ends_with_all_that_it_has_open() {
    let home = home();
    let (_hub, address) = HttpClient::listener(&home, &["hub"]).await;
    let owners = home.read("token").trim().to_owned();
    let token = add_token(&home, "laptop", &["--server", "a"]).await;
    assert!(!home.read(".openclaw/clawmcp/hub/tokens.json").contains(&token));
    let owner = HttpClient::connect(&address, &owners).await;
    let client = HttpClient::connect(&address, &token).await;
    assert_eq!(owner.with_token(&owners, &token).request("tools/list", json!({})).await, "404");

    client.request("tools/list", json!({})).await;
    let stream = client.listen(None).await;
    let call = client.begin_call(7, "a__sleep", json!({"ms": 600_000})).await;
    eventually(async || home.read("journal").contains("600000").then_some(())).await;
    owner.request("tools/call", json!({"name": "b__grow"})).await;
    home.run(&["hub", "token", "revoke", "laptop"]).await.success();
    assert_eq!(client.request("tools/list", json!({})).await, "401");
    assert!(!(stream.rest().await + &call.rest().await).contains("growing"));
    eventually(async || home.read("journal").contains("notifications/cancelled").then_some(()))
        .await;
    assert_has(home.run(&["hub", "log"]).await.success(), &["laptop (t)  a sleep  cancelled"]);

    let (_bridge, address) = HttpClient::listener(&home, &["serve", "--demo"]).await;
    let headers = format!(
        "Host: {address}\r\nAuthorization: Bearer {}",
        add_token(&home, "other", &[]).await
    );
    assert_has(crate::support::answer_head(&address, "POST /mcp", &headers, "{}").await, &["401"]);
}

#[tokio::test]
async fn each_call_is_recorded_with_its_arguments_only_on_request_and_masked() {
    let home = Home::with_config(config(&["a"]));
    let mut follower = home.command(&["hub", "log", "--follow", "--json"]).spawn().unwrap();
    let mut followed = BufReader::new(follower.stdout.take().unwrap()).lines();
    let arguments = json!({"text": "hi", "password": "MARKER"});
    Client::start(&home, &["hub"]).await.call("a__echo", arguments.clone()).await;
    let mut client = Client::start(&home, &["hub", "--log-arguments"]).await;
    client.failure("a__fail", arguments.clone()).await;
    client.attempt("a__absent", json!({})).await;
    let mut calls = Vec::new();
    while calls.len() < 3 {
        calls.push(followed.next_line().await.unwrap().unwrap().parse::<Value>().unwrap());
    }
    let field = |name: &str| pluck(&json!(calls), name);
    assert_eq!(field("/outcome"), ["ok", "tool_error", "refused"]);
    assert_eq!(
        field("/arguments"),
        [Value::Null, json!({"text": "hi", "password": "***"}), json!({})]
    );
    assert_eq!(
        json!([calls[0]["client"], calls[0]["server"], calls[0]["tool"], calls[0]["requestBytes"]]),
        json!(["test", "a", "echo", arguments.to_string().len()])
    );
    assert!(calls[0]["resultBytes"].as_u64() > Some(50));
    assert_eq!(home.run(&["hub", "log", "-n", "1"]).await.success().lines().count(), 1);
    home.assert_private(".openclaw/clawmcp/hub/calls.jsonl");
}

#[tokio::test]
async fn a_held_call_runs_only_on_the_owners_yes_to_that_very_call() {
    let gateway = with_owner().await;
    let home = gateway.home();
    home.run(&["set", "a", &crate::support::fixture_server().to_string()]).await.success();
    let mut client = Client::start(&home, &["hub", "--confirm", "ech*"]).await;
    client.call("a__whoami", json!({})).await;
    let twins = [
        client.begin_call("a__echo", json!({"text": "held"})).await,
        client.begin_call("a__echo", json!({"text": "held"})).await,
    ];
    let ids = [question_id(&gateway, 0).await, question_id(&gateway, 1).await];
    assert_has(&gateway.sent()[0]["message"], &["a__echo", "held"]);
    gateway.say(GUEST, &format!("yes {}", ids[1]));
    gateway.say(OWNER, &format!("yes {}", ids[0]));
    gateway.say(OWNER, &format!("no {}", ids[1]));
    assert_has(
        json!([client.reply(twins[0]).await, client.reply(twins[1]).await]),
        &["the owner refused it"],
    );

    let mut client =
        Client::start(&home, &["hub", "--confirm-destructive", "--confirm-timeout", "1"]).await;
    assert_has(
        client.failure("a__echo", json!({"text": "held"})).await,
        &["in time", "was not made"],
    );
    gateway.go_away();
    let mut client = Client::start(&home, &["hub", "--confirm", "*"]).await;
    assert_has(client.failure("a__echo", json!({"text": "held"})).await, &["could not be asked"]);
    assert_eq!(home.read("journal").matches("held").count(), 1);
}

#[tokio::test]
async fn a_pattern_holds_a_tool_under_its_saved_name_and_one_that_holds_nothing_is_reported() {
    let gateway = with_owner().await;
    let home = gateway.home();
    home.run(&["set", "mail.work", &crate::support::fixture_server().to_string()]).await.success();
    let flags = ["hub", "--confirm", "mail.wrok__echo,mail.work__echo,ecko"];
    let mut client = Client::start(&home, &flags).await;
    let held = client.begin_call("mail-work__echo", json!({"text": "held"})).await;
    gateway.say(OWNER, &format!("no {} use the other account", question_id(&gateway, 0).await));
    assert_has(client.reply(held).await, &["and said: use the other account"]);
    let warnings = client.call("hub_status", json!({})).await["warnings"].take();
    assert_has(
        &warnings,
        &["--confirm mail.wrok__echo holds no call", "--confirm ecko holds no call"],
    );
    assert_eq!(warnings.as_array().unwrap().len(), 2);
    assert_has(
        client.finish().await.stderr,
        &["mail.wrok__echo holds no call, since no saved server"],
    );
    assert_has(home.run(&["hub", "--confirm", ""]).await.failure(), &["--confirm is blank"]);
}
