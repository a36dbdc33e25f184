//! Everything that differs between operating systems. Only the Linux branch has been run.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_processes;
#[cfg(windows)]
mod windows;

use tokio::io::{AsyncRead, AsyncWrite};
#[cfg(windows)]
pub use windows::*;
#[cfg(unix)]
pub use {unix::*, unix_processes::*};

pub const KEYRING_NEEDS_DBUS: bool = cfg!(all(unix, not(target_os = "macos")));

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
