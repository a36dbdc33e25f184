//! The command line: arguments in, text and an exit code out.

mod args;
mod bridge;
mod bridge_text;
mod output;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser};
use clawmcp_domain::Problem;

use self::args::{Cli, Command};
use crate::wiring::{Wiring, log};

pub fn run(args: Vec<OsString>) -> ExitCode {
    let cli = match Cli::try_parse_from(args::without_leading_mcp(args)) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // OpenClaw's commands exit with 1 on a usage error, where clap's habit is 2.
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let wiring = Wiring { profile: cli.profile() };
    let Some(command) = cli.command else {
        let _ = Cli::command().print_help();
        return ExitCode::SUCCESS;
    };
    let wants_json = command.wants_json();
    let outcome = in_runtime(dispatch(command, wiring));
    log::flush();
    outcome.unwrap_or_else(|problem| {
        output::report(&problem, wants_json);
        ExitCode::FAILURE
    })
}

async fn dispatch(command: Command, wiring: Wiring) -> Result<ExitCode, Problem> {
    match command {
        Command::Serve(args) => bridge::serve(args, &wiring).await,
        Command::Bridge(args) => bridge::call(args, &wiring).await,
    }
}

fn in_runtime<T>(work: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| {
            Problem::new(format!("cannot start: {error}"), "Check the limit on open files.")
        })?;
    let outcome = runtime.block_on(work);
    // A thread may be blocked on stdin, and waiting for it would never end.
    runtime.shutdown_background();
    outcome
}
