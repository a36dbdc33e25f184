//! `hub openclaw`, and what `doctor` says of a hub that OpenClaw's agent starts.

use serde_json::json;

use crate::support::{Home, assert_has, binary, fixture_server};

#[tokio::test]
async fn one_command_mends_a_hub_entry_that_was_written_by_hand_and_undo_gives_it_back() {
    let by_hand = json!({"command": binary(), "args": ["hub"]});
    let servers = json!({"a": fixture_server(), "kept": fixture_server(), "mine": by_hand});
    let before = format!(
        "// mine\n{:#}\n",
        json!({"tools": {"deny": ["kept__crash"]}, "mcp": {"servers": servers}})
    );
    let home = Home::with_config(&before);
    assert_has(
        home.run(&["doctor"]).await.success(),
        &["after 1.5 s", "for each chat", "a, kept twice", "`clawmcp hub openclaw`"],
    );

    assert_has(
        home.run(&["hub", "openclaw"]).await.success(),
        &["through the hub: a.", "still starts kept itself"],
    );
    assert_eq!(
        home.run(&["show", "mine", "--json"]).await.json()["args"],
        json!(["hub", "--shared", "--server", "a"])
    );
    assert_has(home.config(), &["// mine", "\"a__*\""]);
    assert!(!home.run(&["doctor"]).await.success().contains("warning"));

    home.run(&["hub", "openclaw", "--undo"]).await.success();
    assert_eq!(home.config(), before);
}
