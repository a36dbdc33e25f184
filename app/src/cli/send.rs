//! `send` and `run`.

use std::{
    ffi::OsString,
    io::IsTerminal,
    path::PathBuf,
    time::{Duration, Instant},
};

use clap::Args;
use clawmcp_domain::{
    Millis, Problem,
    bridge::{LiteralText, Post},
    common::text::without_bom,
    owner::job::{JobEnd, last_lines},
};
use serde_json::json;

use super::{
    Failure, output,
    owner::{PatienceArgs, ReachArgs},
};
use crate::{
    usecase::owner::posting::{self, Posted},
    wiring::{Wiring, process},
};

const STDIN: &str = "-";

/// A signal to the whole process group can end the job before it is seen here, and must not cancel the report too.
const SAME_SIGNAL: Duration = Duration::from_millis(100);

#[derive(Args)]
struct RecipientArgs {
    /// A session key or a name [default: the owner's direct chat]
    #[arg(long, value_name = "WHO")]
    to: Option<String>,
    #[command(flatten)]
    patience: PatienceArgs,
    #[command(flatten)]
    reach: ReachArgs,
}

#[derive(Args)]
pub struct SendArgs {
    /// The message, or - for stdin, which is also read when there is no text and no file
    #[arg(allow_negative_numbers = true)]
    text: Option<String>,
    /// Send stdin too, under the text as its title
    #[arg(value_name = "-", value_parser = [STDIN], hide_possible_values = true)]
    stdin: Option<String>,
    /// Attach this file; repeat it for more
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Print where it went, as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    recipient: RecipientArgs,
}

#[derive(Args)]
pub struct RunArgs {
    /// Send nothing if the command succeeds
    #[arg(long, conflicts_with = "read_only")]
    on_failure: bool,
    #[command(flatten)]
    recipient: RecipientArgs,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, conflicts_with = "read_only")]
    command: Vec<OsString>,
}

/// Each line is read alone, so that an escape sequence that is never finished takes no more than its own line.
fn without_escapes(text: &str) -> String {
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    Vec::from_iter(lines).join("\n")
}

async fn deliver(
    posts: Vec<Post>,
    args: RecipientArgs,
    wiring: &Wiring,
) -> Result<Posted, Problem> {
    let bridge = args.reach.start(wiring)?;
    let posted =
        posting::post(&bridge.bridge, args.to.as_deref(), posts, args.patience.start()).await?;
    if posted.queued > 0 {
        output::note(
            "Queued: the Gateway could not deliver this yet, and tries again by itself. Do not send it again.",
        );
    }
    Ok(posted)
}

pub async fn send(args: SendArgs, wiring: &Wiring) -> Result<(), Problem> {
    let mut uploads = Vec::new();
    for path in &args.file {
        uploads.push(process::file_to_send(path).await?);
    }
    let reads_stdin = match args.text.as_deref() {
        Some(text) => text == STDIN || args.stdin.is_some(),
        None => uploads.is_empty() && !std::io::stdin().is_terminal(),
    };
    let given = args.text.filter(|text| text != STDIN).unwrap_or_default();
    let mut text = LiteralText(without_escapes(&given));
    let mut heading = String::new();
    if reads_stdin && let Some(piped) = process::stdin_to_send().await? {
        match piped.text() {
            Some(output) => (heading, text) = text.above(without_escapes(without_bom(output))),
            None => uploads.insert(0, piped),
        }
    }
    if heading.is_empty() && text.is_blank() && uploads.is_empty() {
        return Err(Problem::new(
            "there is nothing to send",
            "Give some text, pipe it in, or name a --file.",
        ));
    }
    let posted = deliver(Post::all_for(heading, text, uploads), args.recipient, wiring).await?;
    if args.json {
        output::print_json(
            &json!({"sent_to": posted.to, "results": posted.receipts, "queued": posted.queued}),
        )?;
    }
    Ok(())
}

/// The exit code is the job's, whatever becomes of the message.
pub async fn run(args: RunArgs, wiring: &Wiring) -> Result<(), Failure> {
    let Some((program, arguments)) = args.command.split_first() else { return Ok(()) };
    let started = Instant::now();
    let (end, output) = process::run_job(program, arguments).await;
    let duration = started.elapsed().as_millis() as Millis;
    let cause = match &end {
        JobEnd::NotFound => Some("there is no such command"),
        JobEnd::NotStarted(cause) => Some(cause.as_str()),
        JobEnd::Exited(_) | JobEnd::Signalled(_) => None,
    };
    if let Some(cause) = cause {
        let problem = Problem::new(
            format!("{} did not start: {cause}", program.display()),
            "Check its name, and PATH.",
        );
        output::report(wiring.adviser(), &problem, false);
    }
    if end.exit_code() == 0 && args.on_failure {
        // The job may have taken a Ctrl-C as its own, so its code stands.
        return Err(Failure::Exit(0));
    }
    let words = Vec::from_iter(args.command.iter().map(|word| word.to_string_lossy().into_owned()));
    let heading = end.heading(args.recipient.reach.owner.label.as_deref(), &words, duration);
    let lines = last_lines(&without_escapes(&String::from_utf8_lossy(&output.into_bytes())));
    let posts = Post::all_for(heading, LiteralText(lines), Vec::new());
    let asked_to_stop = async {
        tokio::time::sleep(SAME_SIGNAL).await;
        process::asked_to_stop().await;
    };
    tokio::select! {
        delivered = deliver(posts, args.recipient, wiring) => {
            if let Err(problem) = delivered {
                output::warn_of(wiring.adviser(), &problem.context("the job's outcome was not sent"));
            }
        }
        () = asked_to_stop => process::die_if_ctrl_c_was_pressed(),
    }
    Err(Failure::Exit(end.exit_code()))
}
