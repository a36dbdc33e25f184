use std::{io, path::Path};

use super::{Input, Output};

/// All that a server's process inherits, as under OpenClaw.
pub const INHERITED_VARIABLES: &[&str] = &[
    "APPDATA",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

/// A folder under the user's profile inherits rights for that user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// Access lists are not inspected.
pub fn others_can_write(path: &Path) -> io::Result<bool> {
    path.metadata().map(|_| false)
}

pub fn stdio() -> (Input, Output) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

pub async fn asked_to_stop() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// A dead parent shows only as the end of stdin.
pub async fn abandoned() {
    std::future::pending().await
}

pub fn copy_ownership(_: &std::fs::Metadata, _: &std::fs::File) {}

pub fn is_running(pid: u32) -> bool {
    let listed = std::process::Command::new("tasklist")
        .args(["/NH", "/FI", &format!("PID eq {pid}")])
        .output();
    listed.map_or(true, |output| String::from_utf8_lossy(&output.stdout).contains(&pid.to_string()))
}

pub fn start_time(_: u32) -> Option<u64> {
    None
}

/// A child and its descendants. They end when this is dropped, but not if clawmcp is killed.
pub struct ProcessTree(Option<u32>);

impl ProcessTree {
    pub fn spawn(
        command: &mut tokio::process::Command,
    ) -> io::Result<(tokio::process::Child, Self)> {
        let child = command.kill_on_drop(true).spawn()?;
        let tree = Self(child.id());
        Ok((child, tree))
    }

    pub fn note_descendants(&mut self) {}

    pub fn ask_to_stop(&self) {
        if let Some(pid) = self.0 {
            let _ = std::process::Command::new("taskkill")
                .args(["/T", "/F", "/PID", &pid.to_string()])
                .output();
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.ask_to_stop();
    }
}

pub fn browser(has_variable: impl Fn(&str) -> bool) -> Option<&'static str> {
    (!has_variable("SSH_CONNECTION")).then_some("explorer")
}

pub use abandoned as stdout_closed;

pub fn shell(command: &str) -> std::process::Command {
    let mut shell = std::process::Command::new("cmd");
    // cmd reads its command line by rules of its own.
    std::os::windows::process::CommandExt::raw_arg(&mut shell, format!("/D /S /C \"{command}\""));
    shell
}
