//! The command line: arguments in, text and an exit code out.

mod answers;
mod args;
mod bridge;
mod bridge_args;
mod bridge_text;
mod call;
mod check;
mod client_names;
mod completion;
mod edit;
mod edit_args;
mod entry_flags;
mod examples;
mod export;
mod field_flags;
mod hook;
mod hub;
mod import;
mod inspect;
mod login;
mod manual;
mod output;
mod owner;
mod progress;
mod prompt;
mod saving;
mod secret;
mod send;
mod setup;
mod ui;
mod watch;

use std::{ffi::OsString, process::ExitCode};

use clawmcp_domain::{Problem, ProblemKind, common::remedy::Adviser, registry::Edit};

use self::args::Command;
use crate::{
    Backends,
    usecase::uninterrupted,
    wiring::{Wiring, process},
};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

enum Failure {
    Problem(Problem),
    /// The command has printed its whole answer, so `--json` must not print another.
    AfterOutput(Problem),
    /// The owner said no.
    Declined,
    Interrupted,
    /// The exit code of a job that `run` ran.
    Exit(i32),
    /// Claude Code starts a turn with what a background hook writes to stderr before it exits with 2.
    Wake(String),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

pub fn run(args: Vec<OsString>, backends: Backends) -> ExitCode {
    if let Some(shell) = completion::asking_shell() {
        let answered = in_runtime(async { Ok(completion::answer(&shell, args, backends).await?) });
        return if answered.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let args = args::without_leading_mcp(args);
    let name = args::first_word(&args).map(|(_, word)| word);
    // OpenClaw's commands exit with 1 on a usage error, where clap's habit is 2. For these two, 1 is a no.
    let failure = ExitCode::from(if matches!(name, Some("ask" | "confirm")) { 2 } else { 1 });
    let cli = match args::parse(&args) {
        Ok(cli) => cli,
        Err(error) => {
            if error.use_stderr()
                && args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json")
            {
                // Clap's whole message may quote a secret, so it goes to stderr alone.
                output::report_as_json(
                    &Adviser::default(),
                    &Problem::new(error.kind().to_string(), "See the command's --help.")
                        .of_kind(ProblemKind::Usage),
                );
            }
            match bridge::help_of_tool(&args)
                .filter(|_| name == Some("bridge") && !error.use_stderr())
            {
                Some(help) => _ = output::print(&help),
                None => _ = error.print(),
            }
            return if error.use_stderr() { failure } else { ExitCode::SUCCESS };
        }
    };
    let profile = cli.profile();
    let Some(command) = cli.command else {
        let _ = args::program().print_help();
        return ExitCode::SUCCESS;
    };
    process::prepare_for_children();
    let wants_json = command.wants_json();
    let wiring = match Wiring::new(profile.as_ref(), backends) {
        Ok(wiring) => wiring,
        Err(problem) => {
            output::report(&Adviser::default(), &problem, wants_json);
            return failure;
        }
    };
    let outcome = in_runtime(async {
        if command.takes_signals() {
            return dispatch(command, &wiring).await;
        }
        // Dropping the command ends the processes that it started.
        tokio::select! {
            () = process::asked_to_stop() => Err(Failure::Interrupted),
            outcome = dispatch(command, &wiring) => outcome,
        }
    });
    process::flush_log();
    match outcome {
        Ok(()) => {
            process::die_if_ctrl_c_was_pressed();
            return ExitCode::SUCCESS;
        }
        Err(Failure::Declined) => return ExitCode::FAILURE,
        Err(Failure::Wake(words)) => {
            output::note(&words);
            return ExitCode::from(2);
        }
        Err(Failure::Interrupted | Failure::Exit(INTERRUPTED)) => {
            process::die_if_ctrl_c_was_pressed();
            std::process::exit(INTERRUPTED)
        }
        // `ExitCode` holds a byte, and a code on Windows has 32 bits.
        Err(Failure::Exit(code)) => std::process::exit(code),
        Err(Failure::Problem(problem)) => output::report(wiring.adviser(), &problem, wants_json),
        Err(Failure::AfterOutput(problem)) => output::report(wiring.adviser(), &problem, false),
    }
    failure
}

async fn dispatch(command: Command, wiring: &Wiring) -> Result<(), Failure> {
    match command {
        Command::Setup(args) => setup::setup(args, wiring).await?,
        Command::Serve(args) => bridge::serve(args, wiring).await?,
        Command::Bridge(args) => bridge::call(args, wiring).await?,
        Command::Watch(args) => watch::watch(args, wiring).await?,
        Command::Send(args) => send::send(args, wiring).await?,
        Command::Run(args) => send::run(args, wiring).await?,
        Command::Ask(args) => owner::ask(args, wiring).await?,
        Command::Confirm(args) => owner::confirm(args, wiring).await?,
        Command::Approvals(args) => bridge::approvals(args, wiring).await?,
        Command::Hook(args) => hook::hook(args, wiring).await?,
        Command::Away => hook::away(wiring)?,
        Command::Back => hook::back(wiring)?,
        Command::List(args) => inspect::list(args, wiring).await?,
        Command::Show(args) => inspect::show(args, wiring).await?,
        Command::Status(args) => inspect::status(args, wiring).await?,
        Command::Doctor(args) => check::doctor(args, wiring).await?,
        Command::Probe(args) => check::probe(args, wiring).await?,
        Command::Add(args) => edit::add(*args, wiring).await?,
        Command::Set { name, definition } => edit::set(&name, &definition, wiring).await?,
        Command::Configure(args) => edit::configure(*args, wiring).await?,
        Command::Tools(args) => {
            edit::save(wiring, &args.name, &Edit::Change(args.changes()?)).await?
        }
        Command::Unset { name } => edit::save(wiring, &name, &Edit::Remove).await?,
        Command::Secret(command) => secret::secret(command, wiring).await?,
        Command::Login(args) => login::login(args, wiring).await?,
        Command::Logout { name } => login::logout(&name, wiring).await?,
        Command::Hub(args) => hub::hub(args, wiring).await?,
        Command::Ui(args) => ui::ui(args, wiring).await?,
        Command::Reload => hub::reload(wiring).await?,
        Command::Import(args) => import::import(args, wiring).await?,
        Command::Export(args) => export::export(args, wiring).await?,
        Command::Call(args) => call::call(args, wiring).await?,
        Command::Completions { shell } => completion::print_script(shell)?,
        Command::Man { folder } => manual::man(&folder)?,
    }
    Ok(())
}

fn in_runtime(work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| {
            Problem::new(format!("cannot start: {error}"), "Check the limit on open files.")
        })?;
    let outcome = runtime.block_on(work);
    runtime.block_on(uninterrupted::finish());
    runtime.block_on(process::finish_writes());
    // A thread may be blocked on stdin, and waiting for it would never end.
    runtime.shutdown_background();
    outcome
}
