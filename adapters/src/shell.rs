//! Runs the user's own command, for `watch --exec`.

use std::{process::Stdio, time::Duration};

use clawmcp_domain::Problem;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

const LIMIT: Duration = Duration::from_secs(30 * 60);

/// `input` goes on stdin, so nothing in it is read by the shell.
pub async fn run(command: &str, input: &str) -> Result<(), Problem> {
    let failed = |how: String| {
        Problem::new(format!("the --exec command {how}"), "It is run again until it succeeds.")
    };
    let mut child = Command::from(crate::platform::shell(command))
        .stdin(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| failed(format!("did not start: {error}")))?;
    let stdin = child.stdin.take();
    // A command need not read its input.
    let write = async move { stdin?.write_all(format!("{input}\n").as_bytes()).await.ok() };
    match timeout(LIMIT, async { tokio::join!(write, child.wait()).1 }).await {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(Ok(status)) => Err(failed(format!("ended with {status}"))),
        Ok(Err(error)) => Err(failed(format!("was lost: {error}"))),
        Err(_) => Err(failed(format!("was stopped after {} minutes", LIMIT.as_secs() / 60))),
    }
}
