//! The reference pages are generated. `UPDATE_DOCS=1 cargo test reference` writes them.

use serde_json::json;

use crate::support::{Client, Home};

fn assert_current(page: &str, text: &str) {
    let path = format!("{}/docs/reference/{page}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == text,
        "{page} is stale: run UPDATE_DOCS=1 cargo test reference"
    );
}

#[tokio::test]
async fn the_tool_reference_is_current() {
    let home = Home::new();
    let mut client = Client::start(&home, &["serve", "--demo", "--allow-agent-ask"]).await;
    let mut page =
        "# The bridge's tools\n\nGenerated from their schemas by `tests/e2e/reference.rs`.\n"
            .to_owned();
    for tool in client.request("tools/list", json!({})).await["result"]["tools"].as_array().unwrap()
    {
        let schema = &tool["inputSchema"];
        page += &format!(
            "\n## `{}`\n\n{}\n",
            tool["name"].as_str().unwrap(),
            tool["description"].as_str().unwrap()
        );
        for (index, (name, property)) in
            schema["properties"].as_object().unwrap().iter().enumerate()
        {
            let facts = [
                Some(
                    property
                        .get("enum")
                        .unwrap_or(&property["type"])
                        .to_string()
                        .replace(['"', '[', ']'], "")
                        .replace(',', " or "),
                ),
                schema["required"]
                    .as_array()
                    .unwrap()
                    .contains(&json!(name))
                    .then(|| "required".into()),
                property.get("maximum").map(|most| format!("{} to {most}", property["minimum"])),
                property.get("default").map(|value| format!("default {value}")),
            ];
            let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
            page += &format!(
                "{}- `{name}` ({facts}): {}\n",
                if index == 0 { "\n" } else { "" },
                property["description"].as_str().unwrap()
            );
        }
    }
    assert_current("tools.md", &page);
}

/// The commands that a help text lists, the last one first.
pub fn commands_in(help: &str, parent: &str) -> Vec<String> {
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names: Vec<_> =
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    names
        .iter()
        .rev()
        .filter(|name| !["", "help"].contains(name))
        .map(|name| format!("{parent}{name}"))
        .collect()
}

#[tokio::test]
async fn the_command_reference_is_current() {
    let home = Home::new();
    let overview = home.run(&["--help"]).await.success();
    let mut page = format!(
        "# Commands\n\nGenerated from `--help` by `tests/e2e/reference.rs`.\n\n```\n{overview}```\n"
    );
    let mut waiting = commands_in(&overview, "");
    while let Some(name) = waiting.pop() {
        let help = home.run(&Vec::from_iter(name.split(' ').chain(["--help"]))).await.success();
        let own: Vec<_> = help.split("\n\n").filter(|part| !part.starts_with("Global")).collect();
        page += &format!("\n## `{name}`\n\n```\n{}\n```\n", own.join("\n\n").trim_end());
        waiting.extend(commands_in(&help, &format!("{name} ")));
    }
    assert_current("commands.md", &page);
}
