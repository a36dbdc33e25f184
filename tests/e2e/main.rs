//! The binary, run as users run it, against servers on real sockets.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bridge_approvals;
mod bridge_claude;
mod bridge_connecting;
mod bridge_events;
mod bridge_process;
mod bridge_shell;
mod bridge_tools;
mod support;
mod tidy;
