//! `setup`, on files as their clients and their users leave them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::support::{
    FakeGateway, Home, OWNER, Output, TOKEN, WebServer, assert_has, binary, eventually, example,
};

const CODEX: &str = "# mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.chat]\r\ncommand = 'openclaw' # old\r\nargs = [\r\n  'mcp', 'serve', '--brief',\r\n]\r\n";
const CURSOR: &str =
    "\u{feff}{\n\t// mine\n\t\"mcpServers\": {\"other\": {\"command\": \"c\"},},\n}";

/// A home in which no client of this machine's is found, and whose Gateway knows its owner.
pub fn home_of(gateway: &FakeGateway) -> Home {
    gateway.say(OWNER, "hello");
    let mut home = gateway.home();
    home.set(if cfg!(windows) { "Path" } else { "PATH" }, home.path("bin").display());
    home
}

fn settings_folder() -> &'static str {
    match std::env::consts::OS {
        "windows" => "AppData/Roaming",
        "macos" => "Library/Application Support",
        _ => ".config",
    }
}

/// Every file outside OpenClaw's folder.
pub fn files(home: &Home) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    let mut folders = vec![home.path("")];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if !path.is_dir() {
                found.insert(path.clone(), std::fs::read(path).unwrap());
            } else if !path.ends_with(".openclaw") {
                folders.push(path);
            }
        }
    }
    found
}

pub fn json_in(home: &Home, name: &str) -> Value {
    let text = home.read(name);
    if name.ends_with(".toml") {
        toml::from_str(&text).unwrap()
    } else {
        clawmcp_adapters::config::parse_json5(&text).unwrap()
    }
}

#[tokio::test]
async fn every_client_gets_the_bridge_once_and_undo_gives_back_every_byte() {
    let gateway = FakeGateway::start().await;
    let home = home_of(&gateway);
    home.write(".claude.json", r#"{"numStartups": 3}"#);
    home.write(
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"command": "say"}]}]}}"#,
    );
    home.write(".codex/config.toml", CODEX);
    home.write(".cursor/mcp.json", CURSOR);
    home.write(".gemini/settings.json", "");
    let [desktop, code] =
        ["Claude", "Code/User"].map(|name| format!("{}/{name}", settings_folder()));
    for folder in [&desktop, &code] {
        home.write(&format!("{folder}/other"), "");
    }
    let before = files(&home);

    let shown = home.run(&["setup", "--dry-run"]).await.success();
    assert_has(shown, &["Claude Desktop", "VS Code", "replace chat: openclaw mcp serve --brief"]);
    assert!(files(&home) == before && !home.path(".openclaw/clawmcp").exists());

    let done = home.run(&["setup", "--yes"]).await.success();
    assert_has(
        &done,
        &[
            "ok      Owner's chat found",
            "ok      Codex starts chat",
            "ok      VS Code starts openclaw",
        ],
    );
    assert_eq!(done.matches("\nok ").count(), 10, "{done}");
    let bridge = json!({"command": binary(), "args": ["serve"]});
    assert_eq!(
        json_in(&home, ".claude.json"),
        json!({"numStartups": 3, "mcpServers": {"openclaw": bridge}})
    );
    assert_eq!(
        json_in(&home, &format!("{desktop}/claude_desktop_config.json"))["mcpServers"]["openclaw"],
        bridge
    );
    assert_eq!(json_in(&home, &format!("{code}/mcp.json"))["servers"]["openclaw"]["type"], "stdio");
    assert_eq!(
        json_in(&home, ".codex/config.toml")["mcp_servers"],
        json!({"chat": {"command": binary(), "args": ["serve", "--brief"], "tool_timeout_sec": 330}})
    );
    assert_has(home.read(".codex/config.toml"), &["# mine\r\n", "# old\r\n"]);
    assert_has(home.read(".cursor/mcp.json"), &["\u{feff}{\n\t// mine", "\"other\""]);
    home.assert_private(".openclaw/clawmcp/setup.json");

    let more = ["setup", "--yes", "--hub", "--hooks"];
    assert_has(home.run(&more).await.success(), &["trust them", "ok      Cursor starts clawmcp"]);
    assert_eq!(
        json_in(&home, ".claude/settings.json")["hooks"]["Stop"].as_array().unwrap().len(),
        3
    );
    assert_has(home.read(".codex/hooks.json"), &["PermissionRequest", " hook codex"]);
    let after = files(&home);
    assert_has(home.run(&more).await.success(), &["Nothing needs to change"]);
    assert!(files(&home) == after);

    home.run(&["setup", "--undo", "--yes"]).await.success();
    assert!(files(&home) == before && !home.path(".openclaw/clawmcp/setup.json").exists());
}

#[tokio::test]
async fn the_hub_that_the_checklist_leaves_running_uses_the_proxy() {
    let gateway = FakeGateway::start().await;
    for client in ["claude", "codex"] {
        let proxy = WebServer::start().await;
        let mut home = home_of(&gateway);
        home.set("http_proxy", &proxy.origin);
        home.run(&["set", "s", r#"{"url": "http://behind.invalid/mcp", "type": "http"}"#])
            .await
            .success();
        home.run(&["setup", "--yes", "--hub", "--client", client]).await.success();
        let host = eventually(async || Some(proxy.site().seen.first()?.1["host"].clone())).await;
        assert_eq!(host, "behind.invalid");
        home.run(&["hub", "stop"]).await.success();
    }
}

#[tokio::test]
async fn codexs_entries_name_the_network_variables_that_are_set() {
    let gateway = FakeGateway::start().await;
    let mut home = home_of(&gateway);
    home.run(&["setup", "--yes", "--client", "codex"]).await.success();
    home.set("HTTPS_PROXY", "http://me:MARKER@proxy.invalid");
    let said = home.run(&["setup", "--yes", "--hub", "--client", "codex"]).await.success();
    assert_has(said, &["give openclaw the settings that it lacks"]);
    home.run(&["hub", "stop"]).await.success();
    let exported = home.run(&["export", "codex", "--hub"]).await.success();
    for text in [exported, home.read(".codex/config.toml")] {
        let document: Value = toml::from_str(&text).unwrap();
        let names = document["mcp_servers"]["clawmcp"]["env_vars"].as_array().unwrap();
        assert!(names.contains(&json!("HTTPS_PROXY")) && !names.contains(&json!("ALL_PROXY")));
        assert!(!text.contains("MARKER"));
    }
}

#[tokio::test]
async fn undo_keeps_what_was_written_since() {
    let gateway = FakeGateway::start().await;
    let home = home_of(&gateway);
    home.write(".codex/config.toml", "model = 'm'\n");
    home.write(".cursor/mcp.json", CURSOR);
    home.run(&["setup", "-y"]).await.success();
    let approved = "[mcp_servers.openclaw.tools.owner_ask]\napproval_mode = 'approve'\n";
    home.write(".codex/config.toml", home.read(".codex/config.toml") + approved + "[tui]\na = 1\n");
    home.write(".cursor/mcp.json", home.read(".cursor/mcp.json").replace("mine", "later"));
    home.run(&["setup", "--undo", "-y"]).await.success();
    assert_eq!(home.read(".codex/config.toml"), "model = 'm'\n[tui]\na = 1\n");
    assert_eq!(home.read(".cursor/mcp.json"), CURSOR.replace("mine", "later"));
}

#[tokio::test]
async fn nothing_is_saved_without_a_yes() {
    let gateway = FakeGateway::start().await;
    let home = home_of(&gateway);
    home.write(".cursor/mcp.json", CURSOR);
    for (typed, code) in [("", 1), ("\n", 1), ("no\n", 1), ("Y\r\n", 0)] {
        assert_eq!(home.read(".cursor/mcp.json"), CURSOR);
        let mut child = home.command(&["setup"]).spawn().unwrap();
        child.stdin.take().unwrap().write_all(typed.as_bytes()).await.unwrap();
        assert_eq!(Output::of(child).await.code, Some(code), "{typed:?}");
    }
    assert_has(home.read(".cursor/mcp.json"), &["openclaw"]);
}

#[tokio::test]
async fn a_file_that_does_not_parse_is_named_and_the_others_are_still_done() {
    let gateway = FakeGateway::start().await;
    let home = home_of(&gateway);
    let broken = home.write(".codex/config.toml", "\nkey = MARKER");
    home.write(".cursor/mcp.json", CURSOR);
    let output = home.run(&["setup", "--yes"]).await;
    assert_has(&output.stdout, &[&broken, "line 2", "ok      Cursor starts"]);
    assert!(
        !output.stdout.contains("MARKER") && home.read(".codex/config.toml") == "\nkey = MARKER"
    );
    assert_has(output.failure(), &["one file was left alone"]);
}

#[tokio::test]
async fn each_failure_of_the_checklist_has_its_command() {
    let gateway = FakeGateway::start().await;
    let mut home = gateway.home();
    home.set(if cfg!(windows) { "Path" } else { "PATH" }, home.path("bin").display());
    let check = async || {
        let output = home.run(&["setup", "--check"]).await;
        assert!(output.code == Some(1) && !output.stdout.contains(TOKEN), "{output:?}");
        output.stdout
    };
    gateway.go_away();
    assert_has(
        check().await,
        &[
            "failed  Gateway reached",
            "`openclaw gateway status`",
            "skipped Device",
            "failed  Client found",
        ],
    );
    gateway.come_back();
    gateway.world().refusal = Some(json!({"message": format!("unauthorized: {TOKEN}")}));
    assert_has(check().await, &["failed  Gateway reached", "`clawmcp setup --token-file FILE`"]);
    gateway.world().refusal = Some(json!({"code": "NOT_PAIRED", "details": {"requestId": "r-1"}}));
    assert_has(
        check().await,
        &["ok      Gateway reached", "failed  Device paired", "devices approve r-1"],
    );
    gateway.world().refusal = None;
    assert_has(
        check().await,
        &[
            " at ws://127.0.0.1:",
            "ok      Device paired",
            "failed  Owner known",
            "config set commands.ownerAllowFrom",
        ],
    );
    gateway.say(OWNER, "hello");
    for (entry, words) in [
        (json!({"command": "c"}), ["has no bridge", "`clawmcp setup`"]),
        (
            json!({"command": "openclaw", "args": ["mcp", "serve"]}),
            ["still OpenClaw's", "`clawmcp setup`"],
        ),
        (
            json!({"command": "/gone/clawmcp", "args": ["serve"]}),
            ["was not found", "`clawmcp setup`"],
        ),
        (json!({"command": binary(), "args": ["serve", "--wrong"]}), ["--wrong", "serve --help"]),
        (
            json!({"command": binary(), "args": ["serve", "--profile", "w"], "env": {"OPENCLAW_GATEWAY_URL": "ftp://127.0.0.1"}}),
            ["it starts, but", "setup --url"],
        ),
    ] {
        home.write(".cursor/mcp.json", json!({"mcpServers": {"a": entry}}).to_string());
        assert_has(check().await, &[&["ok      Owner's chat"], &words[..]].concat());
    }
    home.write(".cursor/mcp.json", "{}");
    home.run(&["setup", "--yes"]).await.success();
    home.run(&["setup", "--check"]).await.success();
}

#[tokio::test]
async fn a_gateway_that_is_named_by_flags_or_variables_is_reached_from_each_client() {
    let gateway = FakeGateway::start().await;
    let mut home = home_of(&gateway);
    home.write_config("{}");
    let token = home.write("token", TOKEN);
    let flags = ["setup", "-y", "--client", "gemini", "--url", &gateway.url, "--token-file"];
    assert_has(home.run(&[&flags[..], &["missing"]].concat()).await.failure(), &["--token-file"]);
    assert!(!home.path(".gemini").exists());
    home.run(&[&flags[..], &["token"]].concat()).await.success();
    home.run(&["setup", "-y", "--client", "cursor"]).await.success();
    let args = json_in(&home, ".cursor/mcp.json")["mcpServers"]["openclaw"]["args"].take();
    assert_eq!(
        std::fs::canonicalize(args[4].as_str().unwrap()).unwrap(),
        std::fs::canonicalize(token).unwrap()
    );
    home.run(&["setup", "--check"]).await.success();
    home.run(&["setup", "--undo", "-y"]).await.success();

    home.set("OPENCLAW_GATEWAY_PORT", gateway.port);
    home.set("OPENCLAW_GATEWAY_TOKEN", TOKEN);
    let shown = home.run(&["setup", "-y", "--client", "codex"]).await.success();
    assert_has(shown, &["ok      Codex starts"]);
    assert!(!home.read(".codex/config.toml").contains(TOKEN));
}

#[tokio::test]
async fn a_binary_in_a_runners_cache_is_copied_to_where_it_lasts() {
    let gateway = FakeGateway::start().await;
    let mut home = home_of(&gateway);
    let name = format!("clawmcp{}", std::env::consts::EXE_SUFFIX);
    let cached = home.path(&format!("_npx/1/{name}"));
    std::fs::create_dir_all(cached.parent().unwrap()).unwrap();
    // Another process copies it. A file that this one had open for writing might not be runnable yet.
    let from = home.binary.clone();
    let to = cached.display().to_string();
    let copier = home.program(&example("fixture_program"), &["copy", &from, &to]).spawn();
    Output::of(copier.unwrap()).await.success();
    home.binary = cached.display().to_string();
    let exported = home.run(&["export", "claude", "--hub"]).await.json();
    let lasting = exported["mcpServers"]["clawmcp"]["command"].as_str().unwrap();
    assert!(!lasting.contains("_npx"), "{lasting}");
    std::fs::remove_file(lasting).unwrap();
    assert_has(home.run(&["setup", "-y", "--client", "cursor"]).await.success(), &["copied"]);
    assert_has(home.run(&["setup", "-y"]).await.success(), &["Nothing needs to change"]);
    std::fs::remove_dir_all(home.path("_npx")).unwrap();
    home.binary = home.path(&format!(".openclaw/clawmcp/bin/{name}")).display().to_string();
    home.run(&["setup", "--check"]).await.success();
}

#[tokio::test]
async fn a_file_is_judged_as_its_own_client_would_judge_it() {
    let gateway = FakeGateway::start().await;
    let home = home_of(&gateway);
    let vscode = format!("{}/Code/User/mcp.json", settings_folder());
    let cut_emoji = r#"{"history": "abc\ud83d"}"#;
    home.write(".claude.json", cut_emoji);
    home.write(&vscode, "// none yet");
    home.run(&["setup", "-y", "--client", "claude", "--client", "vscode"]).await.success();
    assert_has(home.read(".claude.json"), &[r"abc\ud83d", "serve"]);
    assert_has(home.read(&vscode), &["// none yet", "serve"]);

    home.write(".claude.json", r#"{"a": 1,}"#);
    let output = home.run(&["setup", "-y", "--client", "claude"]).await;
    assert!(output.code == Some(1) && output.stdout.contains("only plain JSON"), "{output:?}");
    assert_eq!(home.read(".claude.json"), r#"{"a": 1,}"#);
}

const PLUGIN: &str = ".openclaw/extensions/clawmcp/index.js";

/// A config for a Gateway on this machine, at a port where none listens.
fn local_config(plugins: &str) -> String {
    format!("{{\n  // mine\n  gateway: {{ mode: 'local', port: 1 }},\n{plugins}}}\n")
}

#[tokio::test]
async fn the_plugin_is_shown_installed_once_updated_and_taken_back() {
    for plugins in ["", "  plugins: { allow: ['telegram'] },\n"] {
        let home = Home::with_config(local_config(plugins));
        let shown = home.run(&["setup", "--client", "cursor", "--dry-run"]).await.success();
        assert_has(shown, &["add the plugin", "add clawmcp to plugins.entries"]);
        home.run(&["setup", "--client", "cursor", "--no-plugin", "--yes"]).await.success();
        assert!(!home.path(PLUGIN).exists());

        let install = ["setup", "--only-plugin", "--yes"];
        home.run(&install).await.success();
        let section = json_in(&home, ".openclaw/openclaw.json")["plugins"].take();
        assert_eq!(section["entries"], json!({"clawmcp": {"enabled": true}}));
        assert_eq!(
            section["allow"],
            if plugins.is_empty() { json!(null) } else { json!(["telegram", "clawmcp"]) }
        );
        assert_has(home.run(&install).await.success(), &["Nothing needs to change"]);
        home.write(PLUGIN, "// older");
        assert_has(home.run(&install).await.success(), &["update the plugin"]);

        home.run(&["setup", "--undo", "--client", "cursor", "--yes"]).await.success();
        assert_has(home.read(PLUGIN), &["before_dispatch"]);
        home.run(&["setup", "--undo", "--yes"]).await.success();
        assert_eq!(home.config(), local_config(plugins));
        assert!(!home.path(".openclaw/extensions/clawmcp").exists());
    }
}

#[tokio::test]
async fn the_plugin_is_left_out_where_it_is_turned_off_or_the_gateway_is_elsewhere() {
    for (config, words) in [
        (local_config("  plugins: { deny: ['clawmcp'] },\n"), "plugins.deny turns the plugin off"),
        (local_config("").replace("local", "remote"), "on the Gateway's host"),
    ] {
        let home = Home::with_config(&config);
        home.run(&["setup", "--client", "cursor", "--yes"]).await.success();
        assert_has(home.run(&["setup", "--only-plugin", "--yes"]).await.failure(), &[words]);
        assert!(home.config() == config && !home.path(PLUGIN).exists());
    }
}
