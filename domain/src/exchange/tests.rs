use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use super::*;
use crate::{config::Variables, server::Registry};

const TARGETS: [Client; 5] =
    [Client::Claude, Client::Codex, Client::Cursor, Client::Gemini, Client::VsCode];

fn export(client: Client, entry: &Value, agent: Option<&str>) -> (Value, Vec<String>) {
    let registry = Registry {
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
        crate::config::merge(&mut entry, extra);
        for client in TARGETS {
            let (document, notes) = export(client, &entry, None);
            assert_eq!(
                (&document[client.list_key()]["s"]["args"], notes.len()),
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
        export(Client::Codex, &json!({"command": "c", "codex": {"agents": agents}}), agent).0["mcp_servers"].as_object().unwrap().len()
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
            Client::Gemini,
            json!({"httpUrl": "http://a/$P", "timeout": 5, "trust": true}),
            json!({"url": "http://a/${P}", "transport": "streamable-http", "requestTimeoutMs": 5}),
            1,
        ),
        (
            Client::VsCode,
            json!({"command": "c", "args": ["${workspaceFolder}", "${input:api-key}"]}),
            json!({"command": "c", "args": ["/p", "${API_KEY}"]}),
            1,
        ),
        (
            Client::Mcporter,
            json!({"command": "npx -y x", "allowedTools": []}),
            json!({"command": "npx", "args": ["-y", "x"], "toolFilter": {"exclude": ["*"]}}),
            0,
        ),
        (
            Client::Claude,
            json!({"command": "${C:-node}", "args": ["$1"]}),
            json!({"command": "${C}", "args": ["$1"]}),
            1,
        ),
        (
            Client::Codex,
            json!({"command": "sh", "args": ["${X}"]}),
            json!({"command": "sh", "args": ["$${X}"]}),
            0,
        ),
    ] {
        let imported = import(client, &[json!({client.list_key(): {"s": theirs}})], "/p").remove(0);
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
        filter.iter().for_each(|side| entry["toolFilter"][side] = json!(["a", "b"]));
        if client == Client::Codex {
            crate::config::merge(&mut entry, json!({"requestTimeoutMs": milliseconds, "codex": {"defaultToolsApprovalMode": "prompt"}}));
        }
        let can_express = match client {
            Client::Codex => kind == "streamable-http" || (kind == "stdio" && word != "${V}"),
            _ => filter.is_none() || client == Client::Gemini,
        };
        let back = import(client, &[export(client, &entry, None).0], "").remove(0);
        if can_express {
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
    let found = import(Client::ClaudeDesktop, &[json!({"mcpServers": {"s": theirs}})], "");
    assert_eq!(found[0].entry["args"], json!(["A:$${OWN}", "${PASSED}", "${OTHER}"]));
}
