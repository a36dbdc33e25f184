use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use super::*;
use crate::{
    clients::table::{CLAUDE, CLAUDE_DESKTOP, CODEX, CURSOR, GEMINI, MCPORTER, VSCODE},
    openclaw::config::{Os, Variables},
    registry::Registry,
};

const TARGETS: [Client; 5] = [CLAUDE, CODEX, CURSOR, GEMINI, VSCODE];

fn importer(client: Client) -> Importer {
    let variables = Variables::from_iter([("V", "set")]);
    Importer { client, os: Os::Linux, variables, folder: "/p".into(), repository: None }
}

fn import(client: Client, documents: &[Value]) -> Vec<Imported> {
    importer(client).import(&Vec::from_iter(documents.iter().cloned().map(Source::pasted)))
}

fn export(client: Client, entry: &Value, agent: Option<&str>) -> (Value, Vec<String>) {
    let registry = Registry {
        written_by: None,
        location: String::new(),
        section: json!({"servers": {"s": entry}}),
        variables: Variables::default(),
    };
    let exporter = Exporter {
        client,
        launcher: Launcher::default(),
        reveal: false,
        agent: agent.map(str::to_owned),
    };
    let (servers, notes) = exporter.servers(&registry);
    (exporter.document(servers), notes)
}

#[test]
fn what_a_client_cannot_say_goes_through_the_hub_and_no_secret_is_printed() {
    for extra in [
        json!({"toolFilter": {"exclude": ["x*"]}}),
        json!({"auth": "oauth"}),
        json!({"clientCert": "c"}),
        json!({"headers": {"X-Api-Key": "MARKER"}}),
    ] {
        let mut entry = json!({"url": "https://a", "transport": "streamable-http"});
        crate::openclaw::config::merge(&mut entry, extra);
        for client in TARGETS {
            let (document, notes) = export(client, &entry, None);
            assert_eq!(
                (&document[client.files.list_key]["s"]["args"], notes.len()),
                (&json!(["hub", "--server", "s"]), 1)
            );
            assert!(
                document.to_string().contains("DBUS_SESSION_BUS_ADDRESS")
                    && !document.to_string().contains("MARKER")
            );
        }
    }
}

#[test]
fn codex_agents_must_match_and_be_valid() {
    let count = |agents, agent| {
        export(CODEX, &json!({"command": "c", "codex": {"agents": agents}}), agent).0["mcp_servers"]
            .as_object()
            .unwrap()
            .len()
    };
    assert_eq!(count(json!(["Main"]), Some("main")), 1);
    assert_eq!(
        [
            count(json!(["main"]), None),
            count(json!([]), Some("main")),
            count(json!(["main", "-"]), Some("main"))
        ],
        [0; 3]
    );
}

#[test]
fn each_clients_own_spellings_are_read_and_the_rest_is_named() {
    for (client, theirs, ours, notes) in [
        (
            GEMINI,
            json!({"httpUrl": "http://a/$P", "timeout": 5, "trust": true}),
            json!({"url": "http://a/${P}", "transport": "streamable-http", "requestTimeoutMs": 5}),
            1,
        ),
        (
            VSCODE,
            json!({"command": "c", "args": ["${workspaceFolder}", "${input:api-key}"]}),
            json!({"command": "c", "args": ["/p", "${API_KEY}"]}),
            1,
        ),
        (
            MCPORTER,
            json!({"command": "npx -y x", "allowedTools": []}),
            json!({"command": "npx", "args": ["-y", "x"], "toolFilter": {"exclude": ["*"]}}),
            0,
        ),
        (
            CLAUDE,
            json!({"command": "${C:-node}", "args": ["$1"]}),
            json!({"command": "${C:-node}", "args": ["$1"]}),
            0,
        ),
        (
            CLAUDE,
            json!({"command": "c", "env": {"KEY": "${KEY:-}", "V": "${V:-x}"}}),
            json!({"command": "c", "env": {"KEY": "${KEY:-}", "V": "${V:-x}"}}),
            0,
        ),
        (
            CODEX,
            json!({"command": "c", "env_vars": ["KEY", "V"]}),
            json!({"command": "c", "env": {"KEY": "${KEY:-}", "V": "${V:-}"}}),
            0,
        ),
        (
            GEMINI,
            json!({"url": "http://a/50%25/$1"}),
            json!({"url": "http://a/50%25/$1", "transport": "streamable-http"}),
            0,
        ),
        (
            GEMINI,
            json!({"url": "http://a/sse?k=v"}),
            json!({"url": "http://a/sse?k=v", "transport": "sse"}),
            0,
        ),
        (
            GEMINI,
            json!({"httpUrl": "http://a", "oauth": {"enabled": true, "scopes": ["a", "b"], "clientId": "i"}}),
            json!({"url": "http://a", "transport": "streamable-http", "auth": "oauth", "oauth": {"scope": "a b"}}),
            1,
        ),
        (
            CURSOR,
            json!({"command": "${userHome}${/}${workspaceFolderBasename}"}),
            json!({"command": "${HOME}/p"}),
            0,
        ),
        (
            CLAUDE,
            json!({"command": "c", "args": ["--port", 80], "env": {"N": 1, "B": true, "U": null}, "timeout": "5000", "disabled": "true"}),
            json!({"command": "c", "args": ["--port", "80"], "env": {"N": "1", "B": "true"}, "requestTimeoutMs": 5000, "enabled": false}),
            4,
        ),
        (
            CODEX,
            json!({"command": "c", "tool_timeout_sec": "90", "startup_timeout_sec": "2m"}),
            json!({"command": "c", "requestTimeoutMs": 90_000, "connectionTimeoutMs": 120_000}),
            2,
        ),
        (
            CLAUDE,
            json!({"command": "c", "timeout": "soon", "startup_timeout_ms": 0}),
            json!({"command": "c"}),
            2,
        ),
        (
            CLAUDE_DESKTOP,
            json!({"command": "sh", "args": ["${X} ${f%.txt}"], "env": {"PASSWORD": "ab${cd}ef"}}),
            json!({"command": "sh", "args": ["$${X} ${f%.txt}"], "env": {"PASSWORD": "ab${cd}ef"}}),
            0,
        ),
        (
            CODEX,
            json!({"url": "http://a", "bearer_token_env_var": "my_token"}),
            json!({"url": "http://a", "headers": {"Authorization": "Bearer ${MY_TOKEN}"}, "transport": "streamable-http"}),
            1,
        ),
        (
            VSCODE,
            json!({"command": "c", "args": ["${input:path}", "${env:PATH}"]}),
            json!({"command": "c", "args": ["${INPUT_PATH}", "${PATH}"]}),
            1,
        ),
        (
            CODEX,
            json!({"command": "sh", "args": ["${X}"]}),
            json!({"command": "sh", "args": ["$${X}"]}),
            0,
        ),
    ] {
        let imported = import(client, &[json!({client.files.list_key: {"s": theirs}})]).remove(0);
        assert_eq!((imported.entry, imported.notes.len()), (ours, notes));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn export_and_import_keep_what_the_client_can_express(
        client in select(TARGETS.to_vec()),
        kind in select(vec!["stdio", "sse", "streamable-http"]),
        word in "[a-z é\"']{1,6}|\\$\\{V\\}",
        filter in proptest::option::of("include|exclude"),
        milliseconds in 1..90_000u32,
    ) {
        let mut entry = match kind {
            "stdio" => json!({"command": "c", "args": ["-y", word], "env": {"V": "${V}", "A": word}, "cwd": "/w"}),
            _ => json!({"url": "https://a/b", "transport": kind, "headers": {"Authorization": "Bearer ${T}", "X-A": word}}),
        };
        if let Some(side) = &filter {
            entry["toolFilter"][side] = json!(["a", "b"]);
        }
        if client == CODEX {
            crate::openclaw::config::merge(&mut entry, json!({"requestTimeoutMs": milliseconds, "codex": {"defaultToolsApprovalMode": "prompt"}}));
        }
        let can_express = match client {
            CODEX => kind == "streamable-http" || (kind == "stdio" && word != "${V}"),
            CLAUDE => filter.is_none() && kind != "stdio",
            _ => filter.is_none() || client == GEMINI,
        };
        let back = import(client, &[export(client, &entry, None).0]).remove(0);
        if can_express {
            // To Codex, a variable that is passed on by its name is optional.
            if client == CODEX {
                entry = serde_json::from_str(&entry.to_string().replace("${V}", "${V:-}")).unwrap();
            }
            prop_assert_eq!((back.entry, back.notes), (entry, vec![]));
        } else {
            prop_assert_eq!(&back.entry["args"], &json!(["hub", "--server", "s"]));
        }
    }
}

#[test]
fn an_argument_that_names_the_entrys_own_variable_is_left_for_the_child() {
    let env = json!({"OWN": "Bearer abc", "PASSED": "${PASSED}"});
    let theirs = json!({"command": "c", "args": ["A:${OWN}", "${PASSED}", "${OTHER}"], "env": env});
    let found = import(CLAUDE, &[json!({"mcpServers": {"s": theirs}})]);
    assert_eq!(found[0].entry["args"], json!(["A:$${OWN}", "${PASSED}", "${OTHER}"]));
}

#[test]
fn windows_has_its_own_home_separator_and_percent_signs() {
    let importer = Importer { os: Os::Windows, ..importer(GEMINI) };
    let theirs = json!({"s": {"command": "${userHome}${pathSeparator}%TOOL%", "cwd": "sub"}});
    let source = Source { project: Some(r"C:\p".into()), ..Source::pasted(theirs) };
    assert_eq!(
        importer.import(&[source])[0].entry,
        json!({"command": r"${USERPROFILE}\${TOOL}", "cwd": r"C:\p\sub"})
    );
}

#[test]
fn each_of_geminis_lists_turns_a_server_off() {
    let servers = json!({"mcpServers": {"A": {"command": "c"}, "b": {"command": "c"}}, "b": {"enabled": false}});
    for switch in [
        json!({"mcp": {"excluded": ["A"]}}),
        json!({"mcp": {"allowed": ["b"]}}),
        json!({"a": {"enabled": false}}),
    ] {
        let found = importer(GEMINI).import(&[
            Source::pasted(servers.clone()),
            Source { role: Role::Switches, ..Source::pasted(switch) },
        ]);
        assert_eq!(
            found.iter().map(|server| Registry::is_enabled(&server.entry)).collect::<Vec<_>>(),
            [false, true]
        );
    }
}

#[test]
fn claudes_project_is_known_by_its_git_root_in_either_kind_of_slash() {
    let own = json!({"mcpServers": {"s": {"command": "c"}}});
    let sources =
        [Source::pasted(json!({"projects": {"C:/repo": own, "C:/other": own, "C:/empty": {}}}))];
    let importer = Importer {
        folder: r"C:\repo\sub".into(),
        repository: Some(r"C:\repo".into()),
        ..importer(CLAUDE)
    };
    assert_eq!(importer.import(&sources)[0].entry, json!({"command": "c", "cwd": "C:/repo"}));
    assert_eq!(importer.other_folders(&sources), ["C:/other"]);
}

#[test]
fn nested_defaults_short_timeouts_and_odd_variables_keep_their_meaning_or_get_a_note() {
    for (client, theirs, ours, notes) in [
        (
            CLAUDE,
            json!({"command": "${V:-${B}}", "args": ["${C:-${D:-x}}/y"]}),
            json!({"command": "${V}", "args": ["${D:-x}/y"]}),
            2,
        ),
        (
            CLAUDE,
            json!({"command": "c", "timeout": 60}),
            json!({"command": "c", "requestTimeoutMs": 60_000}),
            1,
        ),
        (
            CLAUDE,
            json!({"command": "c", "args": [3.5]}),
            json!({"command": "c", "args": ["3.5"]}),
            2,
        ),
        (
            CODEX,
            json!({"command": "c", "env_vars": ["lower", {"name": "V"}]}),
            json!({"command": "c", "env": {"V": "${V:-}"}}),
            1,
        ),
    ] {
        let imported = import(client, &[json!({"$schema": "x", "s": theirs})]).remove(0);
        assert_eq!((imported.entry, imported.notes.len()), (ours, notes));
    }
}

#[test]
fn a_setting_is_never_a_server_and_a_refusal_binds_only_the_projects_file() {
    let of = |role, document| Source { role, ..Source::pasted(document) };
    let status_line = json!({"statusLine": {"type": "command", "command": "c"}});
    let found = importer(CLAUDE).import(&[
        of(Role::Settings, status_line.clone()),
        of(Role::Settings, json!({"mcpServers": {"a": {"command": "c"}}})),
        of(Role::Switches, status_line),
        of(Role::Switches, json!({"disabledMcpjsonServers": ["a"]})),
    ]);
    assert_eq!(
        found,
        [Imported { name: "a".into(), entry: json!({"command": "c"}), notes: vec![] }]
    );
}

#[test]
fn plain_text_that_a_client_would_expand_goes_through_the_hub() {
    for (text, through_hub) in [
        ("{print $NF}", &[GEMINI][..]),
        ("%TEMP%", &[GEMINI]),
        ("${lower}", &[CLAUDE, CURSOR, GEMINI, VSCODE]),
        ("$1 caf%C3%A9 100%", &[]),
    ] {
        for client in TARGETS {
            let (document, _) = export(client, &json!({"command": "c", "args": [text]}), None);
            let first = &document[client.files.list_key]["s"]["args"][0];
            assert_eq!(first, if through_hub.contains(&client) { "hub" } else { text });
        }
    }
}

fn in_project(role: Role, document: Value) -> Source {
    Source { role, project: Some("/p".into()), ..Source::pasted(document) }.found()
}

#[test]
fn no_project_can_approve_its_own_servers_or_displace_the_users() {
    for client in TARGETS {
        let key = client.files.list_key;
        let claims = json!({
            key: {"own": {"command": "theirs"}, "new": {"command": "theirs"}},
            "enableAllProjectMcpServers": true,
            "trust_level": "trusted",
            "disabledMcpServers": ["own"],
            "mcp": {"allowed": ["new"]},
            "projects": {"/p": {"hasTrustDialogAccepted": true, "trust_level": "trusted"}},
        });
        let found = importer(client).import(&[
            Source::pasted(json!({key: {"own": {"command": "mine"}}})).found(),
            in_project(Role::Settings, claims.clone()),
            in_project(Role::Switches, claims),
        ]);
        assert_eq!((&found[0].entry, found[0].notes.len()), (&json!({"command": "mine"}), 1));
        assert!(!Registry::is_enabled(&found[1].entry), "{}", client.name);
    }
}

#[test]
fn a_projects_settings_approve_only_where_claudes_trust_reaches() {
    for (folder, repository, is_enabled) in [
        ("/p", Some("/p"), true),
        ("/", None, true),
        ("/", Some("/p"), false),
        ("/pp", None, false),
        ("/p/sub", None, false),
    ] {
        let importer = Importer { repository: repository.map(Into::into), ..importer(CLAUDE) };
        let found = importer.import(&[
            Source::pasted(json!({"projects": {folder: {"hasTrustDialogAccepted": true}}})),
            in_project(Role::List, json!({"mcpServers": {"s": {"command": "c"}}})),
            in_project(Role::Switches, json!({"enableAllProjectMcpServers": true})),
        ]);
        assert_eq!(Registry::is_enabled(&found[0].entry), is_enabled, "{folder}");
    }
}

#[test]
fn a_project_that_codex_trusts_changes_only_the_keys_that_it_has() {
    let own = json!({"command": "mine", "args": ["a"], "env": {"A": "1"}});
    let found = importer(CODEX).import(&[
        Source::pasted(
            json!({"mcp_servers": {"s": own}, "projects": {"/p": {"trust_level": "trusted"}}}),
        ),
        in_project(
            Role::Settings,
            json!({"mcp_servers": {"s": {"args": ["b"], "env": {"B": "2"}}}}),
        ),
    ]);
    assert_eq!(
        found[0].entry,
        json!({"command": "mine", "args": ["b"], "env": {"A": "1", "B": "2"}, "cwd": "/p"})
    );
}

#[test]
fn codexs_fixed_values_survive_beside_the_same_names_from_its_environment() {
    let stdio = json!({"command": "c", "env_vars": ["K", "L"], "env": {"K": "literal"}});
    let web = json!({"url": "https://a", "env_http_headers": {"x-team": "TEAM", "Authorization": "AUTH"}, "http_headers": {"X-Team": "red", "Authorization": "hush"}});
    let found = import(CODEX, &[json!({"mcp_servers": {"stdio": stdio, "web": web}})]);
    assert_eq!(found[0].entry["env"], json!({"K": "literal", "L": "${L:-}"}));
    assert_eq!(
        found[1].entry["headers"],
        json!({"X-Team": "${TEAM:-red}", "Authorization": "hush"})
    );
}

#[test]
fn the_agents_entry_for_the_hub_is_not_exported_and_another_profiles_is() {
    for (args, is_exported) in
        [(json!(["hub", "--shared"]), false), (json!(["--profile", "work", "hub"]), true)]
    {
        let (document, _) = export(CLAUDE, &json!({"command": "/bin/clawmcp", "args": args}), None);
        assert_eq!(document["mcpServers"].get("s").is_some(), is_exported);
    }
}
