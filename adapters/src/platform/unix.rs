use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{fs::FileTypeExt, net::UnixStream},
    },
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::{
    net::unix::pipe,
    signal::unix::{SignalKind, signal},
};

use super::{
    Input, Output,
    unix_socket_io::{socket_input, socket_output},
};

/// All that a server's process inherits, as under OpenClaw.
pub const INHERITED_VARIABLES: &[&str] = &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];

const ABANDONMENT_CHECK: Duration = Duration::from_millis(200);

/// Stdin and stdout on the event loop. Tokio's own use a thread each, at twice the cost per message.
pub fn stdio() -> (Input, Output) {
    let input: io::Result<Input> = match pollable(io::stdin().as_fd()) {
        Ok(Pollable::Socket(socket)) => socket_input(socket),
        Ok(Pollable::Pipe(fd)) => pipe::Receiver::from_owned_fd(fd).map(|pipe| Box::new(pipe) as _),
        Err(error) => Err(error),
    };
    let output: io::Result<Output> = match pollable(io::stdout().as_fd()) {
        Ok(Pollable::Socket(socket)) => socket_output(socket),
        Ok(Pollable::Pipe(fd)) => pipe::Sender::from_owned_fd(fd).map(|pipe| Box::new(pipe) as _),
        Err(error) => Err(error),
    };
    (
        input.unwrap_or_else(|_| Box::new(tokio::io::stdin())),
        output.unwrap_or_else(|_| Box::new(tokio::io::stdout())),
    )
}

enum Pollable {
    /// Node gives its children socket pairs.
    Socket(UnixStream),
    Pipe(OwnedFd),
}

fn pollable(fd: BorrowedFd<'_>) -> io::Result<Pollable> {
    let file = File::from(fd.try_clone_to_owned()?);
    if !file.metadata()?.file_type().is_socket() {
        return Ok(Pollable::Pipe(file.into()));
    }
    Ok(Pollable::Socket(OwnedFd::from(file).into()))
}

/// Resolves on Ctrl-C, SIGTERM or SIGHUP, from the moment of this call.
pub fn asked_to_stop() -> impl Future<Output = ()> {
    super::unix_interrupts::note_interrupts();
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let mut signals: Vec<_> = kinds.into_iter().filter_map(|kind| signal(kind).ok()).collect();
    std::future::poll_fn(move |context| {
        let any = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
        if any { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
    })
}

/// Resolves when the parent has died or no one can read stdout any more.
pub fn abandoned() -> impl Future<Output = ()> {
    let parent = rustix::process::getppid();
    async move {
        while rustix::process::getppid() == parent && !stdout_is_closed() {
            tokio::time::sleep(ABANDONMENT_CHECK).await;
        }
    }
}

pub async fn stdout_closed() {
    while !stdout_is_closed() {
        tokio::time::sleep(ABANDONMENT_CHECK).await;
    }
}

fn stdout_is_closed() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched.iter().any(|fd| fd.revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

/// Whether a window that is opened would be seen.
pub fn has_desktop(has_variable: impl Fn(&str) -> bool) -> bool {
    if cfg!(target_os = "macos") {
        return !has_variable("SSH_CONNECTION");
    }
    has_variable("DISPLAY") || has_variable("WAYLAND_DISPLAY")
}

/// A process with a terminal has its shell's PATH already, and an interactive shell would take that terminal.
pub fn may_ask_login_shell() -> bool {
    File::open("/dev/tty").is_err()
}

/// The socket of a background process serves every process of its account.
pub fn is_elevated() -> bool {
    false
}

pub fn shell(command: &str) -> std::process::Command {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.arg("-c").arg(command);
    shell
}
