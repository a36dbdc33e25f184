//! A question as the owner sees it: its message, its attachment, its buttons, and the advice after a reply that
//! was not taken.

use super::{
    Choices, Ending, Form, Misreading, Notice, Preview, Question, Response, as_written,
    escaped_line,
    markup::{code_block, code_span, length, spanned_if_needed},
    preview::Omission,
};
use crate::common::text::shorten;

/// With the lines that say how to answer, this keeps a question within Discord's 2,000 characters, the least that a
/// common channel takes.
const MAX_BODY_LENGTH: usize = 1_450;
const MAX_EXCERPT_CHARS: usize = 300;
/// A notice that is too long goes as its attachment's caption, of which Telegram takes 1,024 characters.
const MAX_CAPTION_EXCERPT_CHARS: usize = 500;
const MAX_EXCERPT_LINES: usize = 12;
/// A Gateway takes 5 MiB by default, but nobody reads that much before they answer.
pub(super) const MAX_ATTACHMENT_BYTES: usize = 1 << 20;
pub(super) const MAX_NAME_CHARS: usize = 64;
const MAX_BUTTON_CHARS: usize = 40;
const MAX_ECHOED_CHARS: usize = 100;

/// How much of the preview is in the message itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Whole,
    Start,
    /// The channel refused the message with its words in it.
    Nothing,
}

/// What became of the file that holds the whole preview.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attachment {
    NotSent,
    Delivered,
    Failed,
}

/// How a question reaches its chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    pub shown: Shown,
    pub attachment: Attachment,
}

/// Why a reply that may have been meant for a question was not taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    NotUnderstood(Misreading),
    /// It neither names nor quotes the question, and could be meant for something else.
    NameIt,
    TooLate,
    CannotAllow,
}

/// Everything above the lines that say how to answer.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Body {
    heading: String,
    /// The Markdown of the whole preview if that fits, and otherwise of its start.
    markdown: String,
    fits: bool,
    /// The text of the attachment, unless it is too large.
    whole: Option<String>,
    omission: Option<Omission>,
}

/// Text that has been escaped, cut to this length as a chat counts it.
fn start_of(text: &str, most: usize) -> String {
    let mut start = String::new();
    for character in text.chars() {
        if length(&start) >= most {
            start.push('…');
            break;
        }
        start.push(character);
    }
    start
}

/// Someone else's words within one of our lines.
pub(super) fn phrase(text: &str, most: usize) -> String {
    spanned_if_needed(&start_of(&escaped_line(&shorten(text, 2 * most)), most))
}

/// A name from outside, as Markdown that shows it as it is.
pub fn shown_name(name: &str) -> String {
    phrase(name, MAX_NAME_CHARS)
}

fn listed(choices: &Choices, show: impl Fn(&str) -> String) -> String {
    let labels = choices.labels();
    let mut list = String::new();
    for (index, option) in choices.options.iter().enumerate() {
        list.push_str(if index == 0 { "\n\n" } else { "\n" });
        match labels.get(index) {
            Some(label) => list.push_str(&format!("{label}: {}", show(option))),
            None => list.push_str(&format!("• {}", show(option))),
        }
    }
    list
}

impl Body {
    pub(super) fn of_question(asker: &str, preview: &Preview, choices: &Choices) -> Self {
        let heading = format!("{} asks:", phrase(asker, MAX_NAME_CHARS));
        Self::new(heading, format!("{} asks:", escaped_line(asker)), preview, choices)
    }

    pub(super) fn of_permission(asker: &str, tool: &str, preview: &Preview) -> Self {
        let tool = escaped_line(tool);
        let name = start_of(&tool, 2 * MAX_NAME_CHARS);
        let heading = format!("{} asks to use {}", phrase(asker, MAX_NAME_CHARS), code_span(&name));
        let plain_heading = format!("{} asks to use {tool}", escaped_line(asker));
        let mut body = Self::new(heading, plain_heading, preview, &Choices::default());
        body.fits &= name == tool;
        body
    }

    pub(super) fn of_turn(heading: &str, words: &str) -> Self {
        let mut markdown = String::new();
        let mut fits = words.len() <= 4 * MAX_BODY_LENGTH;
        if fits {
            markdown = as_written(words);
            fits = length(heading) + length(&markdown) <= MAX_BODY_LENGTH;
        }
        if !fits {
            markdown = as_written(&start_of(words, MAX_CAPTION_EXCERPT_CHARS));
        }
        let whole =
            if words.len() <= MAX_ATTACHMENT_BYTES { Some(format!("{words}\n")) } else { None };
        Self { heading: heading.to_owned(), markdown, fits, whole, omission: None }
    }

    fn new(heading: String, plain_heading: String, preview: &Preview, choices: &Choices) -> Self {
        let plain = preview.plain();
        let whole = format!("{plain_heading}\n\n{plain}{}\n", listed(choices, escaped_line));
        let mut markdown = String::new();
        // A character is at most four bytes, so a longer text cannot fit and need not be rendered.
        let mut fits = whole.len() <= 4 * MAX_BODY_LENGTH;
        if fits {
            let list = listed(choices, |option| spanned_if_needed(&escaped_line(option)));
            markdown = preview.markdown() + &list;
            fits = length(&heading) + length(&markdown) <= MAX_BODY_LENGTH;
        }
        if !fits {
            let lines = Vec::from_iter(plain.split('\n').take(MAX_EXCERPT_LINES));
            let mut excerpt = start_of(&lines.join("\n"), MAX_EXCERPT_CHARS);
            if excerpt != plain && !excerpt.ends_with('…') {
                excerpt.push_str("\n…");
            }
            markdown = code_block("", &excerpt)
                + &listed(choices, |option| phrase(option, MAX_NAME_CHARS));
        }
        let whole = if whole.len() <= MAX_ATTACHMENT_BYTES { Some(whole) } else { None };
        Self { heading, markdown, fits, whole, omission: preview.omission() }
    }
}

impl Question {
    /// The layout to try first.
    pub fn layout(&self) -> Layout {
        let shown = if self.body.fits { Shown::Whole } else { Shown::Start };
        Layout { shown, attachment: Attachment::NotSent }
    }

    /// The text of the attachment, unless it is too large to send.
    pub fn whole_text(&self) -> Option<&str> {
        self.body.whole.as_deref()
    }

    /// Whether the owner has been given all that a yes would agree to.
    pub fn can_be_allowed(&self, layout: Layout) -> bool {
        let is_delivered =
            layout.shown == Shown::Whole || layout.attachment == Attachment::Delivered;
        is_delivered && self.body.omission.is_none()
    }

    fn can_only_be_denied(&self, layout: Layout) -> bool {
        matches!(self.form, Form::Permission { .. } | Form::YesOrNo) && !self.can_be_allowed(layout)
    }

    fn paragraphs(&self, id: &str, layout: Layout) -> Vec<String> {
        let mut paragraphs = vec![self.body.heading.clone()];
        if layout.shown != Shown::Nothing && !self.body.markdown.is_empty() {
            paragraphs.push(self.body.markdown.trim_end().to_owned());
        }
        let opening = match layout.shown {
            Shown::Whole => None,
            Shown::Start => Some("That is only the start."),
            Shown::Nothing => Some("This channel refuses its words."),
        };
        if let Some(opening) = opening {
            paragraphs.push(match layout.attachment {
                Attachment::Delivered if self.is_notice() => {
                    format!("{opening} The whole is attached.")
                }
                Attachment::Delivered => {
                    format!("{opening} The whole is attached above, as `question-{id}.txt`.")
                }
                Attachment::NotSent | Attachment::Failed => {
                    format!("{opening} The whole could not be delivered.")
                }
            });
        }
        match self.body.omission {
            Some(Omission::Cut) => paragraphs.push("Claude Code left part of this out.".into()),
            Some(Omission::MaskedAction) => {
                paragraphs.push("The stars cover a word that could be run.".into());
            }
            None => {}
        }
        paragraphs
    }

    /// Completes "Reply ...".
    fn example(&self, id: &str, layout: Layout) -> String {
        match &self.form {
            _ if self.can_only_be_denied(layout) => format!("\"no {id}\""),
            Form::Permission { .. } | Form::YesOrNo => format!("\"yes {id}\" or \"no {id}\""),
            Form::Open | Form::Instruction | Form::Notice(_) => {
                format!("\"{id}\" and then your answer")
            }
            Form::Choice(choices) => match &choices.labels()[..] {
                [first, second, ..] if choices.takes_several => {
                    format!("\"{id}\" and one or more choices, as in \"{id} {first}, {second}\"")
                }
                _ if choices.takes_several => {
                    format!("\"{id}\" and one or more choices, with commas between")
                }
                [first, ..] => format!("\"{id}\" and your choice, as in \"{id} {first}\""),
                [] => format!("\"{id}\" and your choice"),
            },
        }
    }

    /// The chat message.
    pub fn text(&self, id: &str, layout: Layout) -> String {
        let mut paragraphs = self.paragraphs(id, layout);
        if let Form::Notice(kind) = self.form {
            let how = match kind {
                Notice::TakesWords => {
                    format!("To carry on, quote it, or reply \"{id}\" and your words.")
                }
                Notice::TakesNone => {
                    format!("Session \"{id}\" can be carried on only at the desk.")
                }
                Notice::WaitsAtDesk => {
                    format!("Prompt \"{id}\" waits at the desk, and can be answered only there.")
                }
            };
            paragraphs.push(format!("This notice is for you, not for the assistant. {how}"));
            return paragraphs.join("\n\n");
        }
        if self.can_only_be_denied(layout) {
            paragraphs.push("It cannot be allowed from here.".into());
        } else if let Some(always) = self.always() {
            paragraphs
                .push(format!("{}, or \"always {id}\", also {}.", always.button, always.effect));
        }
        let more = match &self.form {
            Form::Permission { .. } => " A reason may follow the no.",
            Form::Choice(choices) if choices.takes_other => " Words of your own count too.",
            _ => "",
        };
        let example = self.example(id, layout);
        paragraphs.push(format!(
            "This question is for you, not for the assistant. Reply {example}.{more}"
        ));
        paragraphs.join("\n\n")
    }

    /// What the message is changed to at the question's end. It tells what was answered, and never that something
    /// ran, which only the asker knows.
    pub fn closed_text(&self, id: &str, layout: Layout, ending: &Ending) -> String {
        let mut end = outcome(ending);
        if let (Ending::Answered(Response::Always), Some(always)) = (ending, self.always()) {
            end.push_str(&format!(", which also {}", always.effect));
        }
        if let (Ending::Answered(_), Form::Permission { is_also_at_desk: true, .. }) =
            (ending, &self.form)
        {
            end.push_str("\nIf the terminal was answered first, that answer stands.");
        }
        let mut paragraphs = self.paragraphs(id, layout);
        paragraphs.push(end);
        paragraphs.join("\n\n")
    }

    /// Each button's label, and the answer that it gives.
    pub fn buttons(&self, layout: Layout) -> Vec<(String, Response)> {
        let (yes, no) = match &self.form {
            Form::Permission { .. } => ("Allow", "Deny"),
            Form::YesOrNo => ("Yes", "No"),
            Form::Choice(choices) => return choice_buttons(choices),
            Form::Open | Form::Instruction | Form::Notice(_) => return Vec::new(),
        };
        let mut buttons = Vec::new();
        if self.can_be_allowed(layout) {
            buttons.push((yes.to_owned(), Response::Yes));
            if let Some(always) = self.always() {
                buttons.push((always.button.to_owned(), Response::Always));
            }
        }
        buttons.push((no.to_owned(), Response::NO));
        buttons
    }

    /// The message for an owner whose reply was not taken. `others` are the other questions open in the chat.
    pub fn advice(&self, id: &str, layout: Layout, advice: Advice, others: &[&str]) -> String {
        let why = match advice {
            Advice::TooLate => {
                return format!("That was not taken as an answer. Question {id} had timed out.");
            }
            Advice::CannotAllow => {
                "You were not shown the whole request, so it cannot be allowed from here."
            }
            Advice::NotUnderstood(Misreading::Blank) => "It has the id, but no answer.",
            Advice::NotUnderstood(Misreading::NoClearVerdict) => "It is not a clear yes or no.",
            Advice::NotUnderstood(Misreading::NoSuchChoice) => "It is not one of the choices.",
            Advice::NameIt => "It does not say which question it is for.",
        };
        let example = self.example(id, layout);
        let mut text = format!(
            "That was not taken as an answer. {why} To answer question {id}, reply {example}."
        );
        if !others.is_empty() {
            text.push_str(&format!(" Also open: {}.", others.join(", ")));
        }
        text
    }
}

fn outcome(ending: &Ending) -> String {
    match ending {
        Ending::Answered(Response::No { reason: Some(reason) }) => {
            format!("Answered: no, {}", phrase(reason, MAX_ECHOED_CHARS))
        }
        Ending::Answered(response) => {
            format!("Answered: {}", phrase(response.words(), MAX_ECHOED_CHARS))
        }
        Ending::Withdrawn(why) => why.clone(),
        Ending::TimedOut => "This question timed out.".into(),
        Ending::Cancelled | Ending::NotAsked(_) => "This question was cancelled.".into(),
    }
}

/// The message that tells of a question's end, where the question itself cannot be changed.
pub fn closing_line(id: &str, ending: &Ending) -> String {
    format!("About {id}: {}", outcome(ending))
}

/// A choice that is too long for its button has its label in front, since two may start alike.
fn choice_buttons(choices: &Choices) -> Vec<(String, Response)> {
    let labels = choices.labels();
    let mut buttons = Vec::new();
    for (index, option) in choices.options.iter().enumerate() {
        let whole = escaped_line(option);
        let start = start_of(&whole, MAX_BUTTON_CHARS);
        let label = match labels.get(index) {
            Some(label) if start != whole => format!("{label}: {start}"),
            _ => start,
        };
        buttons.push((label, Response::Text(option.clone())));
    }
    buttons
}
