//! Batch files, access lists and files that are in use.

use std::{fs, os::windows::fs::OpenOptionsExt, time::Duration};

use serde_json::json;

use crate::support::{Home, Output, assert_has, example};

#[tokio::test]
async fn a_bare_command_is_found_as_a_cmd_file_and_gets_its_arguments_intact() {
    let home = Home::new();
    // As Node installs it: a shell script with no extension, beside the batch file.
    home.write("my tools/npx", "#!/bin/sh\n");
    home.write("my tools/npx.cmd", format!("@\"{}\" %*\r\n", example("fixture_server")));
    let args = json!(["-y", "@scope/pkg@^1.2", "two words", "a&b|c<d>e", "", "C:\\my dir\\", "é"]);
    let entry = json!({"command": "npx", "args": args, "env": {"Path": home.path("my tools")}});
    home.write_config(json!({"mcp": {"servers": {"s": entry}}}));
    let facts = home.run(&["call", "s", "whoami", "--json"]).await.json();
    assert_eq!(facts["structuredContent"]["args"], args, "{facts}");
}

#[tokio::test]
async fn an_edit_waits_for_a_reader_and_keeps_the_access_list() {
    let home = Home::with_config("{}");
    let was_private = home.is_private(".openclaw/openclaw.json");
    let share_read = 1;
    let mut options = fs::File::options();
    let reader =
        options.read(true).share_mode(share_read).open(home.path(".openclaw/openclaw.json"));
    let writer = home.command(&["set", "new", "{}"]).spawn().unwrap();
    crate::support::eventually(async || {
        home.path(".openclaw/openclaw.json.bak").exists().then_some(())
    })
    .await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!(home.config(), "{}");
    drop(reader.unwrap());
    Output::of(writer).await.success();
    assert_has(home.config(), &["new"]);
    assert_eq!(home.is_private(".openclaw/openclaw.json"), was_private);
}
