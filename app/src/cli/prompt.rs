//! Questions for the person at the terminal.

use std::time::Duration;

use tokio::io::AsyncReadExt;

use super::output;

const ANSWER_WAIT: Duration = Duration::from_secs(600);
const MAX_ANSWER_BYTES: usize = 64 << 10;

/// Gives nothing if stdin ends, or no line comes in time.
pub async fn line(question: &str) -> Option<String> {
    output::prompt(question);
    // Byte by byte, so that the next answer stays unread.
    let read = async {
        let (mut stdin, mut typed) = (tokio::io::stdin(), Vec::new());
        while typed.len() < MAX_ANSWER_BYTES && !typed.ends_with(b"\n") {
            let Ok(byte) = stdin.read_u8().await else { break };
            typed.push(byte);
        }
        typed
    };
    let typed =
        tokio::time::timeout(ANSWER_WAIT, read).await.ok().filter(|typed| !typed.is_empty());
    if typed.is_none() {
        output::note("");
    }
    Some(String::from_utf8_lossy(&typed?).trim().to_owned())
}

pub async fn yes_or_no(question: &str) -> Option<bool> {
    Some(["y", "yes"].contains(&&*line(&format!("{question} [y/N] ")).await?.to_lowercase()))
}
