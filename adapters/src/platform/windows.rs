use std::{os::windows::process::CommandExt, task::Poll};

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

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

pub fn stdio() -> (Input, Output) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

/// Resolves on Ctrl-C, Ctrl-Break or the closing of the console, from the moment of this call.
pub fn asked_to_stop() -> impl Future<Output = ()> {
    let mut interrupt = ctrl_c().ok();
    let mut quit = ctrl_break().ok();
    let mut close = ctrl_close().ok();
    std::future::poll_fn(move |context| {
        let any = interrupt.as_mut().is_some_and(|signal| signal.poll_recv(context).is_ready())
            || quit.as_mut().is_some_and(|signal| signal.poll_recv(context).is_ready())
            || close.as_mut().is_some_and(|signal| signal.poll_recv(context).is_ready());
        if any { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// Windows's shells see Ctrl-C for themselves, whatever the command does.
pub fn die_if_ctrl_c_was_pressed() {}

/// A dead parent shows only as the end of stdin, and a closed stdout only at the next write.
pub async fn abandoned() {
    std::future::pending().await
}

pub use abandoned as stdout_closed;

/// Whether a window that is opened would be seen.
pub fn has_desktop(has_variable: impl Fn(&str) -> bool) -> bool {
    !has_variable("SSH_CONNECTION")
}

/// Here a desktop program has the whole PATH.
pub fn may_ask_login_shell() -> bool {
    false
}

pub fn shell(command: &str) -> std::process::Command {
    let mut shell = std::process::Command::new("cmd");
    // cmd reads its command line by rules of its own.
    shell.raw_arg(format!("/D /S /C \"{command}\""));
    shell
}
