//! clawmcp's command line, as a library.

mod cli;
mod usecase;
mod wiring;

use std::{ffi::OsString, process::ExitCode};

/// Runs the command that `args` names. The first item is the program's name.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    cli::run(args.into_iter().map(Into::into).collect())
}
