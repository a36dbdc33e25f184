mod client;
mod gateway;
mod gateway_methods;
mod home;
mod http;
mod http_client;
mod web_server;

use std::time::Duration;

pub use clawmcp_adapters::platform::is_running;
pub use client::Client;
pub use gateway::{FakeGateway, GUEST, OWNER, TOKEN, chat_of};
pub use home::{Home, Output};
pub use http::{answer_head, status_in};
pub use http_client::HttpClient;
use serde_json::{Value, json};
pub use web_server::{WebServer, form};

/// Only a failing test waits this long.
// It only guards against a hang, and under Wine a debug build is several times slower.
pub const PATIENCE: Duration = Duration::from_secs(if cfg!(windows) { 120 } else { 30 });

pub async fn eventually<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.expect("it never happened")
}

/// One field of each item of a list.
pub fn pluck(items: &Value, pointer: &str) -> Vec<Value> {
    let items = items.as_array().unwrap_or_else(|| panic!("not a list: {items}"));
    items.iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
pub fn assert_has(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    for word in words {
        assert!(text.contains(word), "{word:?} is not in: {text}");
    }
}

/// Made absolute at run time, since under Wine the path that was compiled in has no drive.
pub fn binary() -> std::path::PathBuf {
    std::path::absolute(env!("CARGO_BIN_EXE_clawmcp")).unwrap()
}

/// The entry of `tests/fixture_server/program.rs`, doing what `args` name.
pub fn fixture_program(args: &[&str]) -> Value {
    json!({"command": example("fixture_program"), "args": args})
}

/// A program that `cargo test` builds beside the binary.
pub fn example(name: &str) -> String {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let path = binary().with_file_name("examples").join(file);
    assert!(path.exists(), "run `cargo build --examples` first");
    path.display().to_string()
}

/// The entry of the fixture server, which keeps its journal in the scratch home.
pub fn fixture_server() -> Value {
    json!({"command": example("fixture_server"), "env": {"JOURNAL": "${HOME}/journal"}})
}
