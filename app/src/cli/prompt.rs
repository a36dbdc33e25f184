//! Stdin: questions for the person at the terminal, and what is piped in.

use std::time::Duration;

use clawmcp_domain::Problem;
use tokio::io::AsyncReadExt;

use super::output;

const MAX_STDIN_BYTES: u64 = 16 << 20;
const ANSWER_WAIT: Duration = Duration::from_secs(600);
const MAX_ANSWER_BYTES: usize = 64 << 10;

/// Gives nothing if stdin ends, or no line comes in time.
pub async fn line(question: &str) -> Option<String> {
    output::prompt(question);
    // Byte by byte, so that the next answer stays unread.
    let read = async {
        let mut stdin = tokio::io::stdin();
        let mut typed = Vec::new();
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

/// A hint for someone who is about to type on stdin.
pub fn if_terminal(hint: &str) {
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        output::note(hint);
    }
}

async fn read_stdin_bytes() -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    match tokio::io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes).await {
        Ok(count) if count as u64 <= MAX_STDIN_BYTES => Ok(bytes),
        _ => Err(Problem::new(
            "stdin cannot be read, or is over 16 MiB",
            "Pipe in less, as with tail.",
        )),
    }
}

/// For data, which must come through exactly.
pub async fn read_stdin() -> Result<String, Problem> {
    String::from_utf8(read_stdin_bytes().await?)
        .map_err(|_| Problem::new("stdin is not UTF-8 text", "Save it as UTF-8."))
}

/// For a message, such as the end of a log, where a stray byte is no reason to fail.
pub async fn read_stdin_lossily() -> Result<String, Problem> {
    Ok(String::from_utf8_lossy(&read_stdin_bytes().await?).into_owned())
}
