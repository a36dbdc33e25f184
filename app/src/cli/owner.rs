//! `send`, `ask` and `confirm`.

use std::{io::IsTerminal, path::PathBuf, time::Duration};

use clap::Args;
use clawmcp_domain::{
    Millis, Problem,
    bridge::{
        Asker, LiteralText,
        tools::{Answer, owner::OwnersAnswer},
    },
    common::text::for_terminal,
    owner::{Choices, Ending, Form, Question, Response},
};
use serde_json::json;

use super::{
    Failure,
    bridge_args::{ConnectionArgs, OwnerArgs},
    output,
};
use crate::{
    usecase::bridge::{Running, owner},
    wiring::{Wiring, log, named_file},
};

#[derive(Args)]
pub struct ReachArgs {
    #[command(flatten)]
    pub connection: ConnectionArgs,
    #[command(flatten)]
    pub owner: OwnerArgs,
}

impl ReachArgs {
    pub fn start(self, wiring: &Wiring) -> Result<Running, Problem> {
        if self.connection.verbose {
            log::start(true);
        }
        if self.connection.read_only {
            return Err(Problem::new(
                "nothing can be sent with --read-only",
                "Run it without that flag.",
            ));
        }
        let bridge = self.connection.start(self.owner.into(), None, wiring)?;
        if let Some(item) = bridge.demo_notice {
            output::note(item);
        }
        Ok(bridge)
    }
}

#[derive(Args)]
pub struct SendArgs {
    /// The message, or - for stdin, which is also read when there is no text and no file
    #[arg(allow_negative_numbers = true)]
    text: Option<String>,
    /// A session key or a name [default: the owner's direct chat]
    #[arg(long, value_name = "WHO")]
    to: Option<String>,
    /// Attach this file; repeat it for more
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Print where it went, as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    reach: ReachArgs,
}

#[derive(Args)]
pub struct ConfirmArgs {
    /// The question
    text: String,
    /// How long to wait for the answer, as in 90s or 2h
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    timeout: Millis,
    /// Print the question's id, status and answer as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    reach: ReachArgs,
}

#[derive(Args)]
pub struct AskArgs {
    /// An answer to choose; repeat it for more. Without any, all text is an answer
    #[arg(long, value_name = "TEXT")]
    choice: Vec<String>,
    #[command(flatten)]
    pub question: ConfirmArgs,
}

/// A bare number is seconds, as for `sleep` and `timeout`.
pub fn duration(text: &str) -> Result<Millis, String> {
    let length = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    length
        .map(|length| length.as_millis().try_into().unwrap_or(Millis::MAX))
        .map_err(|error| error.to_string())
}

pub async fn send(args: SendArgs, wiring: &Wiring) -> Result<(), Problem> {
    let files = args.file.iter().map(|path| named_file(path)).collect::<Result<Vec<_>, _>>()?;
    let text = match args.text {
        Some(text) if text != "-" => text,
        None if !files.is_empty() || std::io::stdin().is_terminal() => String::new(),
        _ => super::prompt::read_stdin_lossily().await?,
    };
    let text = LiteralText(anstream::adapter::strip_str(&text).to_string());
    if text.0.trim().is_empty() && files.is_empty() {
        return Err(Problem::new(
            "there is nothing to send",
            "Give some text, pipe it in, or name a --file.",
        ));
    }
    let bridge = &args.reach.start(wiring)?;
    let to = match &args.to {
        Some(who) => owner::chat_named(&bridge.bridge, who).await?,
        None => owner::chat(&bridge.bridge).await?,
    };
    let results = owner::deliver(&bridge.bridge, &to, text, files).await?;
    if args.json {
        output::print_json(&json!({"sent_to": to, "results": results}))?;
    }
    Ok(())
}

async fn answer(args: ConfirmArgs, form: Form, wiring: &Wiring) -> Result<Response, Failure> {
    let bridge = args.reach.start(wiring)?;
    let question =
        Question::new(&bridge.bridge.options.asker("A script"), &args.text, form, args.timeout)?;
    let id = owner::ask(&bridge.bridge, question, Asker::Call(None)).await?;
    let ending = owner::ending(&bridge.bridge, &id).await?;
    let shown = OwnersAnswer::new(id, Some(ending.clone()))?;
    if args.json {
        output::print_data(&shown.json()?)?;
    }
    match ending {
        Ending::Answered(response) => Ok(response),
        _ => Err(Failure::AfterOutput(Problem::new(
            "the owner did not answer in time",
            "Ask again, or give a longer --timeout.",
        ))),
    }
}

pub async fn ask(args: AskArgs, wiring: &Wiring) -> Result<(), Failure> {
    let form = Form::of_choices(Choices { options: args.choice, ..Choices::default() }, Form::Open);
    let is_json = args.question.json;
    let response = answer(args.question, form, wiring).await?;
    if !is_json {
        output::print_data(response.words())?;
    }
    Ok(())
}

pub async fn confirm(args: ConfirmArgs, wiring: &Wiring) -> Result<(), Failure> {
    let is_json = args.json;
    let response = answer(args, Form::YesOrNo, wiring).await?;
    if response.allows() {
        return Ok(());
    }
    if !is_json && let Some(reason) = response.reason() {
        output::note(&for_terminal(&format!("The owner said no: {reason}")));
    }
    Err(Failure::Declined)
}
