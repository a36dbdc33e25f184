//! Everything that differs between operating systems.

#[cfg_attr(target_os = "linux", path = "linux_process_table.rs")]
mod process_table;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_files;
#[cfg(unix)]
mod unix_interrupts;
#[cfg(unix)]
mod unix_jobs;
#[cfg(unix)]
mod unix_processes;
#[cfg(unix)]
mod unix_socket_io;
#[cfg(unix)]
mod unix_sockets;
#[cfg(unix)]
mod unix_terminals;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_files;
#[cfg(windows)]
mod windows_jobs;
#[cfg(windows)]
mod windows_pipes;
#[cfg(windows)]
mod windows_processes;
#[cfg(windows)]
mod windows_terminals;

use clawmcp_domain::openclaw::config::Os;
pub use process_table::start_ticks;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    process::{ChildStderr, ChildStdin, ChildStdout},
};
#[cfg(unix)]
pub use {
    unix::*, unix_files::*, unix_interrupts::die_if_ctrl_c_was_pressed, unix_jobs::*,
    unix_processes::*, unix_sockets::*, unix_terminals::*,
};
#[cfg(windows)]
pub use {
    windows::*, windows_files::*, windows_jobs::*, windows_pipes::*, windows_processes::*,
    windows_terminals::*,
};

pub const OS: Os = match (cfg!(windows), cfg!(target_os = "macos")) {
    (true, _) => Os::Windows,
    (_, true) => Os::Mac,
    _ => Os::Linux,
};

pub type Pipes = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);
pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// The platform's name as Node spells it, which the Gateway expects.
pub fn node_name() -> &'static str {
    match std::env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    }
}
