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
pub const PATIENCE: Duration = Duration::from_secs(30);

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

/// A program that `cargo test` builds beside the binary.
pub fn example(name: &str) -> String {
    let path =
        std::path::Path::new(env!("CARGO_BIN_EXE_clawmcp")).with_file_name("examples").join(name);
    assert!(path.exists(), "run `cargo build --examples` first");
    path.display().to_string()
}

/// The entry of the fixture server, which keeps its journal in the scratch home.
pub fn fixture_server() -> Value {
    json!({"command": example("fixture_server"), "env": {"JOURNAL": "${HOME}/journal"}})
}
