//! The bridge's tools. Their names, arguments, defaults, bounds and keys are a released contract.
//!
//! A tool is the type of its arguments. That type's doc comments are the descriptions that a model
//! reads, and its schema is what a call is checked against.

pub mod agent;
mod answer;
pub mod approvals;
mod arguments;
pub mod conversations;
pub mod events;
pub mod owner;
pub mod reading;
pub mod sending;
mod spec;
pub mod status;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use answer::{Answer, FileContent, Report, ToolAnswer, Warned};
pub use arguments::{Body, Count, Detail, Words};
pub use spec::{Access, Parameter, ToolSpec};

/// Codex gives up on a call after 300 s, so every wait ends before that.
pub const LONGEST_WAIT_MS: u64 = 295_000;

pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const TITLE: &'static str;
    const ACCESS: Access;
    type Answer: ToolAnswer;
}
