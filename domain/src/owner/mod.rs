//! What the owner is asked, what they are shown, and what their words mean.
//!
//! Nothing here knows of chats or of the Gateway. `bridge::machine::questions` sends these questions, and decides
//! which message is meant for which.

mod answer;
mod choices;
pub mod desk;
pub mod hook;
pub mod job;
mod markdown;
pub mod markup;
mod preview;
mod question;
mod wording;
#[cfg(test)]
mod wording_tests;

pub use answer::{
    LinesAbove, Misreading, Response, lines_for, names, resembles_an_answer, spoken_words,
    starts_with_id,
};
pub use choices::Choices;
pub use markdown::{as_written, notice};
pub use preview::{Preview, TargetFile, ToolCall, escaped, escaped_line};
pub use question::{
    Always, Ending, Form, MAX_OPEN_QUESTIONS, MAX_QUESTION_LIFETIME_MS, Notice, Question, asker,
    question_id,
};
pub use wording::{Advice, Attachment, Layout, Shown, closing_line, shown_name};
