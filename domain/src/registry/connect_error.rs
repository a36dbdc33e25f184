//! Why a server cannot be started, reached or understood.

use crate::{
    Problem, ProblemKind as Kind,
    common::{
        problem::worded,
        text::{command_for, shorten},
    },
    registry::Server,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timeout {
    Connect,
    Request,
}

/// Why a server could not be started, reached or called. A `status` is as in `404 Not Found`.
#[derive(Debug, Clone, PartialEq)]
pub enum ConnectError<'a> {
    CommandNotFound {
        command: &'a str,
    },
    PathMissing {
        field: &'a str,
        path: &'a str,
    },
    NotStarted {
        command: &'a str,
        reason: String,
    },
    Exited {
        status: String,
    },
    Closed,
    /// `phase` is what it did not do in time.
    TimedOut {
        server: &'a Server,
        phase: &'a str,
        limit: Timeout,
    },
    Denied {
        server: &'a str,
        status: String,
        has_login: bool,
    },
    /// A 5xx or a 429.
    Unavailable {
        status: String,
        words: String,
    },
    WrongEndpoint {
        server: &'a str,
        status: String,
        words: String,
    },
    Rpc {
        code: i32,
        message: &'a str,
    },
    NoSuchTool {
        server: &'a str,
        tool: &'a str,
        nearest: Option<&'a str>,
    },
    ToolHidden {
        server: &'a str,
        tool: &'a str,
    },
}

impl From<ConnectError<'_>> for Problem {
    fn from(error: ConnectError<'_>) -> Self {
        use ConnectError::*;
        let answered = |status, words: &str| {
            format!("it answered HTTP {status} {}", shorten(words, 2_000)).trim_end().to_owned()
        };
        match error {
            CommandNotFound { command } => worded(
                Kind::CommandNotFound,
                format!("the command {command} was not found, or is not executable"),
                if command.contains(' ') {
                    "Put only the program in command, and the rest in args."
                } else {
                    "Install it, or give its full path."
                },
            ),
            PathMissing { field, path } => worded(
                Kind::PathNotFound,
                format!("its {field} {path} does not exist"),
                "Correct the path.",
            ),
            NotStarted { command, reason } => worded(
                Kind::CommandNotFound,
                format!("{command} could not be started: {reason}"),
                "Check that it, and its interpreter, run in a shell.",
            ),
            Exited { status } => worded(
                Kind::ConnectionClosed,
                format!("it ended with {status}"),
                "Run its command in a shell to see why.",
            ),
            Closed => worded(
                Kind::ConnectionClosed,
                "it closed the connection",
                "See the server's own log.",
            ),
            TimedOut { server, phase, limit } => {
                let (setting, limit, flag) = match limit {
                    Timeout::Request => {
                        ("requestTimeoutMs", server.request_timeout, "--timeout SECONDS")
                    }
                    Timeout::Connect => {
                        ("connectionTimeoutMs", server.connect_timeout, "--connect-timeout SECONDS")
                    }
                };
                worded(
                    Kind::TimedOut,
                    format!(
                        "it timed out: it did not {phase} within its {setting} of {}",
                        limit.as_millis()
                    ),
                    format!(
                        "If it is only slow, run `{}`.",
                        command_for("configure", &server.name, flag)
                    ),
                )
                .on_page("If it is only slow, allow it more seconds under More settings.")
            }
            Denied { status, has_login: true, .. } => worded(
                Kind::AccessDenied,
                answered(status, ""),
                "Check that your account may use this server.",
            ),
            Denied { server, status, .. } => worded(
                Kind::AccessDenied,
                answered(status, ""),
                format!(
                    "Check its headers. If it uses OAuth, save it with --auth oauth and run `{}`.",
                    command_for("login", server, "")
                ),
            )
            .on_page(
                "Check its headers. If it uses OAuth, tick that in its settings and then log in.",
            ),
            Unavailable { status, words } => worded(
                Kind::ServerError,
                answered(status, &words),
                "Try again later, or see the server's own log.",
            ),
            WrongEndpoint { server, status, words } => worded(
                Kind::WrongEndpoint,
                answered(status, &words),
                format!(
                    "Check the url's path, and the transport: `{}` tries both.",
                    command_for("doctor", server, "--probe")
                ),
            )
            .on_page("Check its URL, or choose the other transport."),
            Rpc { code, message } => worded(
                Kind::ServerError,
                format!("it answered with error {code}: {}", shorten(message, 1_000)),
                "See the server's own documentation or log.",
            ),
            NoSuchTool { server, tool, nearest } => worded(
                Kind::ToolNotFound,
                format!("it offers no tool named {tool}"),
                nearest
                    .map_or(format!("`{}` lists them.", command_for("call", server, "")), |near| {
                        format!("Did you mean {near}?")
                    }),
            )
            .on_page("Probe it again, and see that the tool is ticked."),
            ToolHidden { server, tool } => worded(
                Kind::ToolNotFound,
                format!("its toolFilter hides {tool}"),
                format!("Change that with `{}`.", command_for("tools", server, "")),
            ),
        }
    }
}
