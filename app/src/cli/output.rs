//! Stdout and stderr for commands that people run.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use clawmcp_domain::{
    Problem,
    common::text::{for_terminal, one_line},
};
use serde_json::{Value, json};

use crate::wiring::profile;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARY: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DIM: Style = Style::new().dimmed();

static READER_GONE: tokio::sync::Notify = tokio::sync::Notify::const_new();

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", one_line(text))
}

/// A reader that has gone away, as `head` does, is no error.
fn write(mut stdout: impl Write, bytes: &[u8]) -> Result<(), Problem> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Problem::new(
            format!("cannot write the output: {error}"),
            "Check where it is redirected.",
        )),
        Err(_) => {
            READER_GONE.notify_one();
            Ok(())
        }
        Ok(()) => Ok(()),
    }
}

fn write_line(stdout: impl Write, text: &str) -> Result<(), Problem> {
    write(stdout, format!("{text}\n").as_bytes())
}

/// For a program to read, with no line break added.
pub fn print_exactly(bytes: &[u8]) -> Result<(), Problem> {
    write(io::stdout(), bytes)
}

/// Resolves once a write has found that no one reads stdout. On Windows nothing shows that sooner.
pub async fn reader_gone() {
    READER_GONE.notified().await;
}

/// Colours stay only on a terminal, and not with `NO_COLOR`.
pub fn print(text: &str) -> Result<(), Problem> {
    write_line(anstream::stdout(), &profile::applied_to(text))
}

/// Someone else's text: exact in a pipe, and harmless on a terminal.
pub fn print_data(text: &str) -> Result<(), Problem> {
    if io::stdout().is_terminal() {
        write_line(anstream::stdout(), &for_terminal(text))
    } else {
        write_line(io::stdout(), text)
    }
}

pub fn print_json(value: &Value) -> Result<(), Problem> {
    print_data(&format!("{value:#}"))
}

/// JSON that holds our own words, and none of a server's definition.
pub fn print_report(value: &Value) -> Result<(), Problem> {
    print_data(&profile::applied_to(&format!("{value:#}")))
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", for_terminal(&profile::applied_to(text)));
}

/// A question, with the answer to be typed on the same line.
pub fn prompt(text: &str) {
    let _ = write!(io::stderr(), "{text}");
}

pub fn warn(text: &str) {
    note(&format!("warning: {text}"));
}

pub fn report_as_json(problem: &Problem) {
    let error = json!({"type": "cli_error", "code": problem.kind(), "message": problem.to_string(), "cause": problem.cause(), "remedy": problem.remedy()});
    let _ = print_report(&json!({"ok": false, "error": error}));
}

pub fn report(problem: &Problem, as_json: bool) {
    if as_json {
        report_as_json(problem);
    }
    note(&format!("error: {}\n{}", problem.cause(), problem.remedy()));
}

/// Rows with their columns aligned.
pub fn table(rows: &[Vec<String>]) -> String {
    let seen = |cell: &String| {
        anstream::adapter::strip_str(cell).map(|part| part.chars().count()).sum::<usize>()
    };
    let widths: Vec<_> = (0..)
        .map_while(|column| rows.iter().filter_map(|row| row.get(column)).map(seen).max())
        .collect();
    let lines = rows.iter().map(|row| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - seen(cell))))
            .collect();
        cells.join("  ").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
