//! Stdout and stderr for commands that people run.

use std::io::{self, Write};

use clawmcp_domain::{Problem, text::for_terminal};
use serde_json::{Value, json};

/// A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) -> Result<(), Problem> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Problem::new(
            format!("cannot write the output: {error}"),
            "Check where it is redirected.",
        )),
        _ => Ok(()),
    }
}

pub fn print_json(value: &Value) -> Result<(), Problem> {
    print(&format!("{value:#}"))
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", for_terminal(text));
}

pub fn report(problem: &Problem, as_json: bool) {
    if as_json {
        let _ = print_json(
            &json!({"ok": false, "error": {"type": "cli_error", "message": problem.to_string()}}),
        );
    }
    note(&format!("error: {}\n{}", problem.cause(), problem.remedy()));
}

/// Rows with their columns aligned.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let lines = rows.iter().map(|row| {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
