//! `probe` and `call` over each transport.

use serde_json::{Value, json};

use crate::support::{
    Home, Output, WebServer, assert_has, eventually, example, fixture_program, fixture_server,
    is_running,
};

fn home_with(entry: Value) -> Home {
    Home::with_config(json!({"mcp": {"servers": {"s": entry}}}))
}

#[tokio::test]
async fn every_transport_pages_filters_and_names_alike() {
    let web = WebServer::start().await;
    for mut entry in [
        fixture_server(),
        json!({"url": web.url("/sse")}),
        json!({"url": web.url("/mcp"), "type": "http"}),
    ] {
        entry["toolFilter"] = json!({"include": ["echo", "task", "button", "gro*", "prompts_*", "nope"], "exclude": ["*_get"]});
        let home = home_with(entry);
        let probed = home.run(&["probe", "--json"]).await.json();
        assert_eq!(probed["tools"], json!(["s__echo", "s__grow", "s__prompts_list"]), "{probed}");
        assert_eq!(
            (&probed["servers"]["s"]["tools"], &probed["servers"]["s"]["filteredTools"]),
            (&json!(3), &json!(6))
        );
        assert_has(home.run(&["doctor", "--probe"]).await.success(), &["nope matches no tool"]);
        assert_eq!(home.run(&["call", "s", "echo", "text=007", "ms=7"]).await.success(), "007\n");
        assert_eq!(
            home.run(&["call", "s", "echo", "{ms: 7}", "--json"]).await.json()["content"][0]["futureField"],
            1
        );
        assert_has(home.run(&["call", "s", "fail"]).await.failure(), &["toolFilter hides fail"]);
    }
}

#[tokio::test]
async fn a_child_gets_its_cwd_and_only_the_allowed_environment() {
    let mut entry = fixture_server();
    clawmcp_domain::openclaw::config::merge(
        &mut entry,
        json!({"cwd": "sub", "env": {"N": 1, "V": "${MINE}", "NODE_OPTIONS": "x"}}),
    );
    let mut home = home_with(entry);
    home.write("sub/here", "");
    home.set("MINE", "value");
    let output = home.run(&["call", "s", "whoami", "--json"]).await;
    let facts = output.json()["structuredContent"].take();
    let names = facts["env"].as_object().unwrap().keys().map(|name| name.to_uppercase());
    let mut names: Vec<_> = names.collect();
    names.sort();
    if cfg!(target_os = "linux") {
        assert_eq!(names, ["HOME", "JOURNAL", "N", "PATH", "V"]);
    }
    // Other systems add variables of their own to every process.
    let has = |name: &str| names.iter().any(|known| known == name);
    assert!(
        has("PATH") && has("SYSTEMROOT") == cfg!(windows) && !has("MINE") && !has("NODE_OPTIONS")
    );
    assert_eq!(facts["env"]["V"], "value");
    assert!(std::path::Path::new(facts["cwd"].as_str().unwrap()).join("here").exists());
    assert_has(output.stderr, &["NODE_OPTIONS is blocked"]);
    assert_has(home.run(&["call", "s"]).await.success(), &["echo", "ms    integer"]);
    assert_eq!(home.run(&["call", "s", "fail", "text=why"]).await.code, Some(1));
}

#[tokio::test]
async fn each_way_that_a_command_fails_has_its_own_words() {
    let program = example("fixture_program");
    let crash =
        json!({"command": program, "args": ["crash", "K_TOKEN"], "env": {"K_TOKEN": "MARKER"}});
    for (entry, words) in [
        (
            crash,
            &[if cfg!(windows) { "exit code: 7" } else { "exit status: 7" }, "bad key ***"][..],
        ),
        (json!({"command": "absent-program"}), &["absent-program was not found"]),
        (json!({"command": program, "cwd": "/absent"}), &["cwd /absent does not exist"]),
        (json!({"command": program, "args": ["${NO}"]}), &["NO is not set"]),
        (
            json!({"command": program, "args": ["sleep"], "connectionTimeoutMs": 50}),
            &["initialize", "connectionTimeoutMs of 50"],
        ),
    ] {
        assert_has(home_with(entry).run(&["probe"]).await.failure(), words);
    }
    let mut slow = fixture_server();
    slow["requestTimeoutMs"] = json!(1_000);
    assert_has(
        home_with(slow).run(&["call", "s", "sleep", "ms=60000"]).await.failure(),
        &["tools/call", "requestTimeoutMs of 1000"],
    );
}

#[tokio::test]
async fn no_descendant_outlives_a_success_or_a_kill() {
    let server = example("fixture_server");
    let program = example("fixture_program");
    for (then, is_killed) in [(&[&*server][..], false), (&[&program, "sleep"], true)] {
        let home = home_with(fixture_program(&[&["leave-descendant"], then].concat()));
        let mut probe = home.command(&["probe"]).spawn().unwrap();
        let read_pid = async || std::fs::read_to_string(home.path("pid")).ok()?.parse().ok();
        let pid = eventually(read_pid).await;
        if is_killed {
            assert!(is_running(pid));
            probe.kill().await.unwrap();
        }
        assert_eq!(Output::of(probe).await.code == Some(0), !is_killed);
        eventually(async || (!is_running(pid)).then_some(())).await;
    }
}

#[tokio::test]
async fn add_finds_the_transport_and_doctor_gives_the_command_that_mends_one() {
    let web = WebServer::start().await;
    let home = home_with(json!({"url": web.url("/mcp")}));
    assert_has(
        home.run(&["add", "new", "--url", &web.url("/mcp")]).await.success(),
        &["speaks streamable-http"],
    );
    assert_has(
        home.run(&["doctor", "s", "--probe"]).await.stdout,
        &["`clawmcp configure s --transport streamable-http`"],
    );
    home.run(&["configure", "s", "--transport", "streamable-http", "--probe"]).await.success();
}

#[tokio::test]
async fn headers_reach_the_server_and_no_other_origin() {
    let web = WebServer::start().await;
    let other = WebServer::start().await;
    let with_user = web.url("/mcp").replace("//", "//me:p%40ss@");
    home_with(json!({"url": with_user, "type": "http", "headers": {"X-Key": 7}}))
        .run(&["probe"])
        .await
        .success();
    assert!(web.site().seen.iter().all(|(_, headers, _)| headers["x-key"] == "7"
        && headers["authorization"] == "Basic bWU6cEBzcw=="));
    web.site().elsewhere = other.origin.clone();
    for (path, transport) in [("/away", "http"), ("/away", "sse"), ("/sse", "sse")] {
        assert_has(
            home_with(json!({"url": web.url(path), "type": transport}))
                .run(&["probe"])
                .await
                .failure(),
            &[&other.origin],
        );
    }
    assert_eq!(other.site().seen.len(), 0);
}

#[tokio::test]
async fn a_proxy_variable_is_honoured() {
    let proxy = WebServer::start().await;
    let mut home = home_with(json!({"url": "http://behind.invalid/mcp", "type": "http"}));
    home.set("HTTP_PROXY", &proxy.origin);
    home.run(&["probe"]).await.success();
    assert_eq!(proxy.site().seen[0].1["host"], "behind.invalid");
}

#[tokio::test]
async fn a_refused_argument_is_not_taken_for_an_expired_session() {
    let web = WebServer::start().await;
    let entry = json!({"url": web.url("/mcp"), "transport": "streamable-http"});
    let home = Home::with_config(json!({"mcp": {"servers": {"s": entry}}}));
    let error = home.run(&["call", "s", "echo", "text=refuse"]).await.failure();
    assert_has(error, &["session_name is required"]);
}
