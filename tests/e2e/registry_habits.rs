//! What people type and paste, and what other people's servers do.

use serde_json::{Value, json};

use crate::{
    hub::server_with,
    support::{Home, WebServer, assert_has, example, fixture_server},
};

async fn saved(home: &Home) -> Value {
    home.run(&["list", "--json", "--reveal"]).await.json()
}

fn home_with(entry: Value) -> Home {
    Home::with_config(json!({"mcp": {"servers": {"s": entry}}}))
}

#[tokio::test]
async fn add_takes_what_claude_mcp_add_takes() {
    let stdio = json!({"command": "npx", "args": ["-y", "pkg", "--json", "--", "X=1"], "env": {"A": "1", "B": "a=b"}});
    let http = json!({"url": "https://a/mcp", "headers": {"X-Key": "a=b:c"}, "transport": "streamable-http"});
    for (line, expected) in [
        ("s -e A=1 -e B=a=b -- npx -y pkg --json -- X=1", &stdio),
        ("--scope user --transport stdio s --env A=1 B=a=b -- npx -y pkg --json -- X=1", &stdio),
        ("-e A=1 B=a=b s -- npx -y pkg --json -- X=1", &stdio),
        ("s ${BASE}/mcp -t sse", &json!({"url": "${BASE}/mcp", "transport": "sse"})),
        ("s -- A=1 B=a=b npx -y pkg --json -- X=1", &stdio),
        ("s https://a/mcp -H X-Key:a=b:c", &http),
        ("-t http s https://a/mcp --header X-Key=a=b:c", &http),
        ("s https://a/sse", &json!({"url": "https://a/sse", "transport": "sse"})),
        ("--command c -- s", &json!({"command": "c"})),
    ] {
        let home = Home::new();
        home.run(&[&["add", "--no-probe"][..], &Vec::from_iter(line.split(' '))].concat())
            .await
            .success();
        let mut entry = saved(&home).await["s"].take();
        entry.as_object_mut().unwrap().retain(|_, value| value != "stdio");
        assert_eq!(entry, *expected, "{line}");
    }
    let home = Home::new();
    let web = WebServer::start().await;
    assert_has(
        home.run(&["add", "w", &web.url("/mcp")]).await.success(),
        &["It speaks streamable-http"],
    );
    home.run(&["add", "f", "--", &example("fixture_server")]).await.success();
    assert!(!home.run(&["probe"]).await.success().contains("Codex"));
    home.run(&["configure", "f", "--approval", "prompt"]).await.success();
    assert_has(home.run(&["probe", "f"]).await.success(), &["Codex approval prompt"]);
    assert_has(
        home.run(&["add", "x", "https://a", "more"]).await.failure(),
        &["args is for a server with a command"],
    );
}

#[tokio::test]
async fn a_readmes_snippet_is_taken_with_or_without_its_wrapper_and_fence() {
    let entry = r#"{"command": "npx", "args": ["-y", "pkg"]}"#;
    let expected = json!({"x": serde_json::from_str::<Value>(entry).unwrap()});
    for snippet in [
        format!(r#"{{"mcpServers": {{"x": {entry}}}}}"#),
        format!(
            "Add this:\r\n\r\n```json\r\n{{\"servers\": {{\r\n\"x\": {entry},\r\n...\r\n}}}}\r\n```\r\nDone."
        ),
        format!(
            "```sh\nnpm i pkg\n```\n```sh\nKEY=\"a\"\n```\n```jsonc\n// mine\n\"mcp\": {{\"servers\": {{\"x\": {entry}}}}}\n```"
        ),
        format!(r#"{{"x": {entry}}}"#),
        format!("\u{feff}  \"x\": {entry},\n"),
        "```toml\n[mcp_servers.x]\ncommand = 'npx'\nargs = ['-y', 'pkg']\n```".into(),
    ] {
        let imported = Home::new();
        let set = Home::new();
        imported.run_with_input(&["import", "-"], &snippet).await.success();
        set.run(&["set", "x", &snippet]).await.success();
        assert_eq!([&saved(&imported).await, &saved(&set).await], [&expected; 2], "{snippet}");
    }
    let home = Home::new();
    assert_has(home.run_with_input(&["import", "-"], entry).await.failure(), &["--name NAME"]);
    let several = format!(r#"{{"mcpServers": {{"x": {entry}, "y": {entry}}}}}"#);
    assert_has(
        home.run(&["set", "x", &several]).await.failure(),
        &["2 servers: x, y", "`clawmcp import -`"],
    );
    home.run_with_input(&["import", "-", "--name", "x"], entry).await.success();
    for hollow in [r#"{"mcpServers": {}}"#, r#"{"mcpServers": {"x": "npx p"}}"#] {
        assert_has(home.run(&["set", "x", hollow]).await.failure(), &["no MCP servers were found"]);
    }
    assert_eq!(saved(&home).await, expected);

    let own = json!({"url": "http://a/x", "mine": 1, "oauth": {"scope": "a"}});
    home.run(&["set", "x", &json!({"mcp": {"servers": {"z": own}}}).to_string()]).await.success();
    home.run_with_input(
        &["import", "-"],
        "```\nc: {command: 'c'}\n```\n```\nd: {command: 'd'}, c: {command: 'later'}\n```",
    )
    .await
    .success();
    assert_eq!(saved(&home).await, json!({"x": own, "c": {"command": "c"}, "d": {"command": "d"}}));
}

#[tokio::test]
async fn a_projects_server_keeps_its_folder_and_a_plugins_file_needs_no_wrapper() {
    let home = Home::new();
    let folder = |file: &str, up: usize| {
        std::path::Path::new(file)
            .ancestors()
            .nth(up)
            .unwrap()
            .components()
            .collect::<std::path::PathBuf>()
    };
    let code = home.write(
        "app/.vscode/mcp.json",
        r#"{"servers": {"a": {"command": "node", "args": ["server.mjs", "${workspaceFolder}"]}}}"#,
    );
    let plugin = home.write("plugin/.mcp.json", r#"{"b": {"command": "${CLAUDE_PLUGIN_ROOT}"}}"#);
    home.write(".cursor/mcp.json", r#"{"mcpServers": {"c": {"command": "c"}, "bridge": {"command": "/bin/clawmcp", "args": ["serve"]}}}"#);
    home.run(&["import", &code]).await.success();
    home.run(&["import", &plugin]).await.success();
    assert_has(
        home.run(&["import", "cursor"]).await.success(),
        &["Skipped bridge: it is the bridge", "--force"],
    );
    let app = folder(&code, 2);
    let plugin = folder(&plugin, 1);
    assert_eq!(
        saved(&home).await,
        json!({"a": {"command": "node", "args": ["server.mjs", app], "cwd": app}, "b": {"command": plugin, "cwd": plugin}, "c": {"command": "c"}})
    );
    home.write(
        ".claude.json",
        r#"{"projects": {"/src/other": {"mcpServers": {"d": {"command": "d"}}}}}"#,
    );
    assert_has(
        home.run(&["import", "claude"]).await.failure(),
        &["only for other folders: /src/other"],
    );

    home.write(".gemini/settings.json", r#"{"mcpServers": {"Off": {"url": "https://a/mcp"}}}"#);
    home.write(".gemini/mcp-server-enablement.json", r#"{"off": {"enabled": false}}"#);
    home.run(&["import", "gemini"]).await.success();
    assert_eq!(
        saved(&home).await["Off"],
        json!({"url": "https://a/mcp", "transport": "streamable-http", "enabled": false})
    );
}

#[tokio::test]
async fn a_runner_gets_time_to_download_and_says_so() {
    let home = Home::new();
    let npx = home.path(&format!("npx{}", std::env::consts::EXE_SUFFIX));
    std::fs::hard_link(example("fixture_server"), &npx)
        .or_else(|_| std::fs::copy(example("fixture_server"), &npx).map(drop))
        .unwrap();
    let output =
        home.run(&["add", "s", "-e", "DELAY=6", "--", npx.to_str().unwrap(), "-y", "pkg"]).await;
    assert_has(&output.stderr, &["may be downloading", "180 s", "connectionTimeoutMs"]);
    output.success();
    assert_eq!(
        home.run(&["status", "--json"]).await.json()["servers"][0]["connectionTimeoutMs"],
        30_000
    );
}

#[tokio::test]
async fn call_explains_a_tool_types_its_arguments_and_saves_its_files() {
    let home = Home::new();
    let schema = json!({"type": "object", "properties": {"id": {"$ref": "#/$defs/Id"}}, "$defs": {"Id": {"type": "string", "description": "Which one"}}});
    let tools = json!([{"name": "echo", "description": "Repeats", "inputSchema": schema}]);
    home.write_config(json!({"mcp": {"servers": {"s": server_with(&home, "s", tools)}}}));
    assert_has(
        home.run(&["call", "s", "echo", "--help"]).await.success(),
        &["Repeats", "id  string  Which one", "clawmcp call s echo [KEY"],
    );
    assert_has(home.run(&["call", "s", "-h"]).await.success(), &["echo  Repeats"]);
    assert_has(home.run(&["call", "--help"]).await.success(), &["--no-hub"]);
    assert!(!home.read("journal").contains("tools/call"));
    assert_eq!(
        home.run(&["call", "s", "echo", "id=2003", "--json"]).await.json()["structuredContent"],
        json!({"id": "2003"})
    );

    let image = |data| json!({"type": "image", "mimeType": "image/png", "data": data});
    let result = json!({"content": [image("YQ=="), image("Yg==")]}).to_string();
    assert_has(
        home.run(&["call", "s", "echo", &result]).await.success(),
        &["--output PATH saves it"],
    );
    home.write("out/shot-2.png", "mine");
    for place in ["out/shot.png", "out"] {
        home.run(&["call", "s", "echo", &result, "--output", place]).await.success();
    }
    home.run(&["call", "s", "echo", "text=words", "-o", "out/text"]).await.success();
    let link = json!({"content": [{"type": "resource_link", "uri": "note://one", "name": "one"}]})
        .to_string();
    home.run(&["call", "s", "echo", &link, "-o", "out/link"]).await.success();
    assert!(home.read("out/link").parse::<u32>().is_ok());
    let files = ["shot.png", "shot-2.png", "shot-3.png", "echo-1.png", "echo-2.png", "text"];
    assert_eq!(
        files.map(|name| home.read(&format!("out/{name}"))),
        ["a", "mine", "b", "a", "b", "words"]
    );
    let mut deaf = fixture_server();
    deaf["env"]["IGNORE"] = json!("resources/read");
    deaf["requestTimeoutMs"] = json!(1_500);
    home.run(&["set", "deaf", &deaf.to_string()]).await.success();
    let output = home.run(&["call", "deaf", "echo", &link, "-o", "out/text"]).await;
    assert_eq!((output.code, home.read("out/text")), (Some(1), "words".into()));
    let calls = home.read("journal").matches("tools/call").count();
    assert_has(
        home.run(&["call", "s", "echo", "-o", "absent/a"]).await.failure(),
        &["the folder absent does not exist"],
    );
    assert_eq!(home.read("journal").matches("tools/call").count(), calls);
}

#[tokio::test]
async fn an_error_with_no_id_is_the_calls_error_on_every_transport() {
    let web = WebServer::start().await;
    let over_http = |path| json!({"url": web.url(path), "transport": "streamable-http"});
    for entry in [
        fixture_server(),
        json!({"url": web.url("/sse")}),
        over_http("/mcp"),
        over_http("/balanced"),
    ] {
        assert_has(
            home_with(entry).run(&["call", "s", "echo", "text=forget"]).await.failure(),
            &["-32600: an error with no id"],
        );
    }
}

#[tokio::test]
async fn a_load_balancer_gets_its_cookie_back_and_its_refusal_shows_its_status() {
    let web = WebServer::start().await;
    let home = home_with(json!({"url": web.url("/balanced"), "transport": "streamable-http"}));
    assert_eq!(home.run(&["call", "s", "echo", "text=hi"]).await.success(), "hi\n");
    web.site().elsewhere = "gone".into();
    assert_has(home.run(&["call", "s", "echo"]).await.failure(), &["HTTP 421", "wrong machine"]);
}

#[tokio::test]
async fn an_error_has_a_stable_code_and_its_remedy_has_the_profile() {
    let home = Home::new();
    let servers = json!({
        "off": {"command": "c", "enabled": false}, "gone": {"command": "absent-program"}, "unset": {"command": "${NO}"},
        "empty": {}, "login": {"url": "http://127.0.0.1:1", "auth": "oauth"}, "s": fixture_server(),
    });
    home.write(".openclaw-work/openclaw.json", json!({"mcp": {"servers": servers}}).to_string());
    let run = async |line: &str| {
        home.run(&[&["--profile", "work"][..], &Vec::from_iter(line.split(' '))].concat()).await
    };
    for (line, code) in [
        ("show nope", "server_not_found"),
        ("probe off", "server_disabled"),
        ("call gone", "command_not_found"),
        ("call unset", "variable_unset"),
        ("call empty", "invalid_definition"),
        ("call login", "login_required"),
        ("call s nope", "tool_not_found"),
        ("call s echo ms=x", "invalid_arguments"),
        ("call s echo [1]", "invalid_arguments"),
        ("call s crash", "connection_closed"),
        ("call s echo text=forget", "server_error"),
        ("list --nope", "usage"),
    ] {
        let output = run(&format!("{line} --json")).await;
        let error = output.json()["error"].take();
        assert_eq!(
            (output.code, &error["type"], &error["code"]),
            (Some(1), &json!("cli_error"), &json!(code)),
            "{line}"
        );
        assert_eq!(
            error["message"],
            format!("{}. {}", error["cause"].as_str().unwrap(), error["remedy"].as_str().unwrap())
        );
    }
    for line in ["probe off", "probe off --json", "doctor", "doctor --json"] {
        let output = run(line).await;
        let all = output.stdout + &output.stderr;
        assert!(
            all.contains("`clawmcp --profile work configure off --enable`")
                && !all.contains("`clawmcp configure"),
            "{all}"
        );
    }
    assert_has(
        run("set c {command:'c',transport:'sse'}").await.stderr,
        &["spoken to over stdio", "save its url"],
    );
    home.write(".openclaw-work/openclaw.json", "{");
    assert_eq!(run("list --json").await.json()["error"]["code"], "config_unreadable");
}
