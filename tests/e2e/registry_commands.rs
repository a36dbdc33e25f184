//! The commands that read and edit definitions.

use serde_json::{Value, json};

use crate::support::{Home, assert_has, pluck};

async fn saved(home: &Home) -> Value {
    home.run(&["list", "--json", "--reveal"]).await.json()
}

#[tokio::test]
async fn flags_become_openclaws_keys_and_only_what_is_named_changes() {
    let home = Home::new();
    let add = "add s --url https://a.example --transport sse --header X-A=b=c --timeout 1.5 --include b,a --exclude x --auth oauth --oauth-scope r --parallel";
    assert_has(home.run(&add.split(' ').collect::<Vec<_>>()).await.success(), &["clawmcp login s"]);
    home.run(&[
        "configure",
        "s",
        "--disable",
        "--no-parallel",
        "--clear-auth",
        "--approval",
        "prompt",
    ])
    .await
    .success();
    home.run(&["tools", "s", "--exclude", "z, y,z"]).await.success();
    let expected = json!({
        "url": "https://a.example", "headers": {"X-A": "b=c"}, "transport": "sse", "requestTimeoutMs": 1500, "enabled": false,
        "toolFilter": {"include": ["a", "b"], "exclude": ["y", "z"]}, "codex": {"defaultToolsApprovalMode": "prompt"},
    });
    assert_eq!(saved(&home).await["s"], expected);
    home.run(&["unset", "s"]).await.success();
    assert_eq!(home.config().trim(), "{\n}");
    home.assert_private(".openclaw/openclaw.json");
    home.assert_private(".openclaw");
}

#[tokio::test]
async fn mistakes_exit_1_name_their_cause_and_save_nothing() {
    let config = json!({"mcp": {"servers": {"github": {"command": "c"}}}});
    let home = Home::with_config(&config);
    for (command, words) in [
        ("add github --command c", "already exists"),
        ("add s --command c --header A=b", "headers is for a server with a url"),
        ("add s --url http://a --header MARKER", "NAME:VALUE"),
        ("add s --command c --url http://a", "cannot be used with"),
        ("add s --command absent-program", "was not found"),
        ("configure github --timeout -1", "positive"),
        ("configure github --timeout 1 --probe", "nothing was saved"),
        ("configure githb --enable", "Did you mean \"github\"?"),
        ("set s {args:'MARKER'}", "list of strings"),
        ("set s {a:MARKER}", "line 1 column 4"),
        ("tools github", "required"),
    ] {
        let error = home.run(&command.split(' ').collect::<Vec<_>>()).await.failure();
        assert!(error.contains(words) && !error.contains("MARKER"), "{command}: {error}");
    }
    assert_eq!(home.config(), config.to_string());
    assert_eq!(home.run(&["show", "no", "--json"]).await.json()["error"]["type"], "cli_error");
}

#[tokio::test]
async fn secrets_are_masked_everywhere_and_survive_the_round_trip() {
    let entry = json!({"command": crate::support::example("fixture_program"), "args": ["--token", "MARKER-1", "${SOME_KEY}"], "env": {"API_KEY": "MARKER-2"}});
    let mut home = Home::with_config(
        json!({"mcp": {"servers": {"s": entry, "u": {"url": "http://u:MARKER-3@127.0.0.1:1/?key=MARKER-4"}}}}),
    );
    home.set("SOME_KEY", "MARKER-5");
    for command in [
        "list",
        "list --json",
        "show",
        "status -v",
        "status --json",
        "doctor --probe",
        "probe --json",
    ] {
        let output = format!("{:?}", home.run(&command.split(' ').collect::<Vec<_>>()).await);
        assert!(!output.contains("MARKER"), "{output}");
    }
    let mut shown = home.run(&["show", "s", "--json"]).await.json();
    assert_eq!(shown["args"], json!(["--token", "***", "${SOME_KEY}"]));
    shown["cwd"] = json!("/");
    home.run(&["set", "s", &shown.to_string()]).await.success();
    assert_eq!(
        (&saved(&home).await["s"]["args"], &saved(&home).await["s"]["env"]),
        (&entry["args"], &entry["env"])
    );
}

#[tokio::test]
async fn a_bad_entry_blocks_nothing_and_doctor_fixes_older_spellings() {
    let servers = "{bad: 7, old: {command: 'sh', /* slow */ timeout: 5}, Good: {command: 'sh', args: ['-c', '>started']}}";
    let servers = servers.replace("'sh'", if cfg!(windows) { "'cmd'" } else { "'sh'" });
    let home = Home::with_config(format!(
        "{{gateway: 1, tools: {{profile: 'minimal'}}, mcp: {{servers: {servers}}}}}"
    ));
    let status = home.run(&["status", "--json"]).await.json();
    assert_eq!(
        pluck(&status["servers"], "/requestTimeoutMs"),
        [Value::Null, json!(60_000), json!(5_000)]
    );
    let doctor = home.run(&["doctor", "--json"]).await;
    assert_eq!(
        (doctor.code, pluck(&doctor.json()["servers"], "/ok")),
        (Some(1), [false, true, false].map(Value::from).into())
    );
    home.run(&["unset", "bad"]).await.success();
    assert_has(home.run(&["doctor", "--fix"]).await.success(), &["minimal tools.profile"]);
    assert_has(home.config(), &["/* slow */", "requestTimeoutMs: 5000"]);
    assert!(!home.path("started").exists());
}

#[test]
fn entries_are_judged_as_openclaw_judges_them() {
    let cases: Value =
        serde_json::from_str(include_str!("../../fixtures/registry/schema-cases.json")).unwrap();
    for verdict in ["accepted", "refused"] {
        for entry in cases[verdict].as_array().unwrap() {
            assert_eq!(
                clawmcp_domain::registry::schema::entry_faults(entry).is_empty(),
                verdict == "accepted",
                "{entry}"
            );
        }
    }
}

#[tokio::test]
async fn a_launch_shows_its_references_as_written() {
    let servers = json!({"a": {"command": "c", "args": ["-p", "${P}"]}, "b": {"url": "${U}"}});
    let mut home = Home::with_config(json!({"mcp": {"servers": servers}}));
    home.set("P", "MARKER");
    home.set("U", "https://host/MARKER");
    for args in [&["list"][..], &["status", "-v"], &["status", "--json"]] {
        let shown = home.run(args).await.success();
        assert!(!shown.contains("MARKER"), "{shown}");
        assert_has(shown, &["c -p ${P}", "${U}"]);
    }
}
