//! Failures as data. Each enum holds the facts, and is put into words once, as it becomes a `Problem`.

mod connect;
mod login;
mod registry;

pub use connect::{ConnectError, Timeout};
pub use login::LoginError;
pub use registry::RegistryError;

use crate::{Problem, ProblemKind};

fn worded(kind: ProblemKind, cause: impl Into<String>, remedy: impl Into<String>) -> Problem {
    Problem::new(cause, remedy).of_kind(kind)
}
