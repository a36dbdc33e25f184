//! A question for the owner: how it is worded, and which words answer it.

use serde::{Deserialize, Serialize};

use super::{Button, Channel, RequestId, literal::fenced_if_needed};
use crate::{
    Millis, Problem,
    server::masked_text,
    text::{one_line, shorten},
};

pub(super) const MAX_OPEN_QUESTIONS: usize = 256;
pub const MAX_QUESTION_LIFETIME_MS: Millis = 24 * 60 * 60 * 1_000;
const PERMISSION_LIFETIME_MS: Millis = 60 * 60 * 1_000;
const MAX_FIELD_CHARS: usize = 16_000;
/// These keep a question within Discord's 2,000 characters, the least that a common channel takes.
const MAX_TEXT_CHARS: usize = 1_500;
const MAX_ASKER_CHARS: usize = 60;
const MAX_CHOICES: usize = 10;
const MAX_CHOICE_CHARS: usize = 100;
/// How the Gateway passes on a tap on a button.
const TAP: &str = "callback_data:";
const NOT_FOR_THE_ASSISTANT: &str = "This question is for you, not for the assistant.";

/// Claude Code's request to use a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PermissionRequest {
    pub id: RequestId,
    pub tool_name: String,
    pub description: String,
    pub input_preview: String,
}

impl PermissionRequest {
    /// A request whose id no one could answer with is passed over.
    pub fn new(id: &str, tool_name: &str, description: &str, input_preview: &str) -> Option<Self> {
        let id = id.to_ascii_lowercase();
        (id.len() == 5 && id.chars().all(|c| c.is_ascii_lowercase() && c != 'l')).then(|| Self {
            id: RequestId::new(id),
            tool_name: shorten(tool_name, MAX_FIELD_CHARS),
            description: shorten(description, MAX_FIELD_CHARS),
            input_preview: shorten(input_preview, MAX_FIELD_CHARS),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    /// Yes or no, where a plain message never counts.
    Permission,
    YesOrNo,
    Choice(Choices),
    Open,
}

impl Form {
    /// With nothing to choose from, any text is an answer.
    pub fn of_choices(choices: Choices) -> Self {
        if choices.options.is_empty() { Self::Open } else { Self::Choice(choices) }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choices {
    pub options: Vec<String>,
    /// Several may be given, with commas between.
    pub takes_several: bool,
    /// Other words count too, if they come with the id or as a quote.
    pub takes_other: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Response {
    Yes,
    No,
    Text(String),
}

impl Response {
    pub fn words(&self) -> &str {
        match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Text(text) => text,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Answered(Response),
    TimedOut,
    Cancelled,
    NotAsked(Problem),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    /// Who asks and what, as Markdown.
    body: String,
    /// The same on one line.
    summary: String,
    pub form: Form,
    pub lifetime: Millis,
}

/// On one line and inside a code span, words can be neither markup nor a directive to the Gateway,
/// and cannot pass for the question's own lines.
fn code_span(text: &str, most: usize) -> String {
    format!("`{}`", shorten(&one_line(text).replace('`', "'"), most))
}

fn phrase(text: &str, most: usize) -> String {
    let line = shorten(&one_line(text), most);
    if fenced_if_needed(&line) == line { line } else { code_span(text, most) }
}

/// Names a client with the folder that it works in.
pub fn asker(client: &str, folder: Option<&str>) -> String {
    let client = if client == super::CLAUDE_CODE { "Claude Code" } else { client };
    folder.map_or(client.into(), |folder| format!("{client} in {folder}"))
}

impl Question {
    pub fn new(asker: &str, text: &str, form: Form, lifetime: Millis) -> Result<Self, Problem> {
        if text.trim().is_empty() {
            return Err(Problem::new("the question is blank", "Give its text."));
        }
        if !(1..=MAX_QUESTION_LIFETIME_MS).contains(&lifetime) {
            return Err(Problem::new(
                "the timeout is out of range",
                "Give one of at most 24 hours.",
            ));
        }
        let mut listed = String::new();
        if let Form::Choice(Choices { options, .. }) = &form {
            let is_odd = |(index, option): (usize, &String)| {
                option.trim().is_empty()
                    || options.iter().take(index).any(|earlier| is_same(earlier, option))
            };
            if options.len() > MAX_CHOICES || options.iter().enumerate().any(is_odd) {
                let remedy = format!("Give at most {MAX_CHOICES}, each different and not blank.");
                return Err(Problem::new(
                    "the choices cannot be told apart, or are too many",
                    remedy,
                ));
            }
            listed.extend(
                options
                    .iter()
                    .zip(1..)
                    .map(|(option, n)| format!("\n{n}: {}", phrase(option, MAX_CHOICE_CHARS))),
            );
            listed.insert(0, '\n');
        }
        let asker = phrase(asker, MAX_ASKER_CHARS);
        let shown = fenced_if_needed(&shorten(
            text.trim(),
            MAX_TEXT_CHARS.saturating_sub(listed.chars().count()),
        ));
        let summary = format!("{asker} asks: {}", phrase(text, 200));
        Ok(Self { body: format!("{asker} asks:\n\n{shown}{listed}"), summary, form, lifetime })
    }

    /// Secrets in the description and the preview are masked.
    pub fn permission(
        asker: &str,
        tool: &str,
        [description, preview]: [&str; 2],
        lifetime: Option<Millis>,
    ) -> Self {
        let heading =
            format!("{} asks to use {}", phrase(asker, MAX_ASKER_CHARS), code_span(tool, 100));
        let [description, preview] = [description, preview].map(masked_text);
        let details = [(&description, 300), (&preview, 1_100)]
            .into_iter()
            .filter(|(text, _)| !text.trim().is_empty());
        Self {
            body: details.fold(heading.clone(), |body, (text, most)| {
                format!("{body}\n\n{}", code_span(text, most))
            }),
            summary: heading,
            form: Form::Permission,
            lifetime: lifetime.unwrap_or(PERMISSION_LIFETIME_MS).clamp(1, MAX_QUESTION_LIFETIME_MS),
        }
    }

    /// However long each stays open.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.body == other.body && self.form == other.form
    }

    pub fn is_yes_or_no(&self) -> bool {
        matches!(self.form, Form::Permission | Form::YesOrNo)
    }

    fn example(&self, id: &RequestId) -> String {
        match self.form {
            Form::Permission | Form::YesOrNo => format!("\"yes {id}\" or \"no {id}\""),
            Form::Choice(_) => format!("\"{id}\" and your choice, as in \"{id} 1\""),
            Form::Open => format!("\"{id}\" and then your answer"),
        }
    }

    /// The chat message.
    pub fn text(&self, id: &RequestId) -> String {
        format!("{}\n\n{NOT_FOR_THE_ASSISTANT} Reply {}.", self.body, self.example(id))
    }

    /// What the message is changed to at the question's end.
    pub(super) fn closed_text(&self, ending: &Ending) -> String {
        let end = match ending {
            Ending::Answered(response) => format!("Answered: {}", phrase(response.words(), 200)),
            Ending::TimedOut => "This question timed out.".into(),
            Ending::Cancelled | Ending::NotAsked(_) => "This question was cancelled.".into(),
        };
        format!("{}\n\n{end}", self.body)
    }

    /// The words beside the Gateway's own Allow and Deny buttons.
    pub(super) fn card_text(&self) -> String {
        format!("{}\nAllow means yes, and Deny means no. {NOT_FOR_THE_ASSISTANT}", self.summary)
    }

    /// For an owner whose message may have been meant as an answer, and could not be taken as one.
    pub(super) fn hint(&self, id: &RequestId, others: &[RequestId]) -> String {
        let others = Vec::from_iter(others.iter().map(|id| &**id)).join(", ");
        let also = if others.is_empty() { others } else { format!(" Also open: {others}.") };
        format!(
            "That was not taken as an answer. To answer question {id}, quote it, or reply {}.{also}",
            self.example(id)
        )
    }

    pub(super) fn buttons(&self, id: &RequestId) -> Vec<Button> {
        let Form::Choice(choices) = &self.form else { return Vec::new() };
        let button = |(option, n): (&String, usize)| Button {
            label: shorten(&one_line(option), MAX_CHOICE_CHARS),
            value: format!("{id} #{n}"),
        };
        choices.options.iter().zip(1..).map(button).collect()
    }

    /// What these words say. `is_addressed` is whether they name or quote this question.
    pub(super) fn read(&self, words: &str, is_addressed: bool) -> Option<Response> {
        let words = Some(words.trim()).filter(|words| !words.is_empty())?;
        match &self.form {
            Form::Permission | Form::YesOrNo => {
                match words.trim_end_matches(['.', '!']).to_ascii_lowercase().as_str() {
                    "y" | "yes" => Some(Response::Yes),
                    "n" | "no" => Some(Response::No),
                    _ => None,
                }
            }
            Form::Open => Some(Response::Text(words.into())),
            Form::Choice(choices) => {
                let several =
                    || words.split(',').map(|part| choices.find(part)).collect::<Option<Vec<_>>>();
                let chosen = choices.find(words).map(str::to_owned);
                let chosen = chosen.or_else(|| {
                    several().filter(|_| choices.takes_several).map(|all| all.join(", "))
                });
                chosen
                    .or((choices.takes_other && is_addressed).then(|| words.into()))
                    .map(Response::Text)
            }
        }
    }
}

fn is_same(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

impl Choices {
    /// A button's `#2` is always the second. Otherwise words come first, since a choice can be a number.
    fn find(&self, words: &str) -> Option<&str> {
        let numbered =
            |digits: &str| self.options.get(digits.parse::<usize>().ok()?.checked_sub(1)?);
        let by_words = || self.options.iter().find(|option| is_same(option, words));
        let words = words.trim();
        words
            .strip_prefix('#')
            .and_then(numbered)
            .or_else(by_words)
            .or_else(|| numbered(words))
            .map(String::as_str)
    }
}

pub(super) fn is_tap(text: &str) -> bool {
    text.starts_with(TAP)
}

/// The rest of a text whose first or last word is the id.
pub(super) fn without_id<'a>(text: &'a str, id: &RequestId) -> Option<&'a str> {
    let text = text.strip_prefix(TAP).unwrap_or(text).trim();
    let is_id = |word: &str| word.trim_end_matches([':', ',', '.', '!']).eq_ignore_ascii_case(id);
    let first =
        text.split_once(char::is_whitespace).filter(|(word, _)| is_id(word)).map(|(_, rest)| rest);
    first.or(text
        .rsplit_once(char::is_whitespace)
        .filter(|(_, word)| is_id(word))
        .map(|(rest, _)| rest))
}

/// What one process tells the others of a question. Its times are the Gateway's, and it holds no text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QuestionRecord {
    pub id: RequestId,
    pub channel: Channel,
    pub asked_at: Millis,
    pub closed_at: Option<Millis>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::bridge::check_is_plain_text;

    fn choice(options: &[&str], is_loose: bool) -> Result<Question, Problem> {
        let options = options.iter().map(|option| (*option).into()).collect();
        Question::new(
            "me",
            "Which?",
            Form::Choice(Choices { options, takes_several: is_loose, takes_other: is_loose }),
            1,
        )
    }

    fn answer(question: &Question, text: &str) -> Option<String> {
        Some(question.read(without_id(text, &"abcde".into())?, true)?.words().into())
    }

    #[test]
    fn a_verdict_is_a_yes_or_a_no_with_the_id_in_any_case() {
        let question = Question::permission("me", "Bash", ["", ""], None);
        assert_eq!(
            [" Yes\u{a0}ABCDE\n", "abcde: n"].map(|text| answer(&question, text).unwrap()),
            ["yes", "no"]
        );
        for text in
            ["yes", "yes abcde please", "ok abcde", "yes abcdf", "yes abcdef", "yesabcde", "abcde"]
        {
            assert_eq!(answer(&question, text), None, "{text}");
        }
    }

    #[test]
    fn a_choice_is_given_by_its_words_its_number_or_its_button() {
        let question = choice(&["Main line", "1", "x"], false).unwrap();
        let tap = format!("callback_data: {}", question.buttons(&"abcde".into())[0].value);
        for (text, expected) in [
            ("main LINE abcde", "Main line"),
            ("abcde 1", "1"),
            ("abcde 3", "x"),
            (&tap, "Main line"),
        ] {
            assert_eq!(answer(&question, text).unwrap(), expected);
        }
        assert_eq!(
            ["abcde 0", "abcde 4", "abcde x, 1"].map(|text| answer(&question, text)),
            [None, None, None]
        );
        let loose = choice(&["a", "b"], true).unwrap();
        assert_eq!(
            ["abcde 2, a", "abcde neither"].map(|text| answer(&loose, text).unwrap()),
            ["b, a", "neither"]
        );
        assert_eq!(loose.read("neither", false), None);
        assert!(choice(&["a", " A"], false).is_err() && choice(&[" "], false).is_err());
    }

    #[test]
    fn a_preview_hides_its_secrets_and_says_that_it_was_cut() {
        let preview = format!(
            "export API_TOKEN=hunter2\ncurl -H 'Authorization: Bearer hunter3' {}",
            "x ".repeat(900)
        );
        let text = Question::permission("me", "Bash", ["", &preview], None).text(&"abcde".into());
        assert!(
            !text.contains("hunter")
                && text.contains("curl")
                && text.contains("characters left out"),
            "{text}"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_clients_words_stay_inside_their_bounded_quotes(piece in "(a|`|\n|\r|👋|MEDIA:){1,6}", repeats in 1..1_000usize) {
            let (text, id) = (format!("x_{}", piece.repeat(repeats)), "abcde".into());
            let prompt = Question::permission(&text, &text, [&text, &text], None).text(&id);
            prop_assert_eq!((prompt.lines().count(), prompt.matches('`').count(), check_is_plain_text(&prompt)), (7, 8, Ok(())));
            prop_assert!(prompt.ends_with("Reply \"yes abcde\" or \"no abcde\"."));
            let options = (0..MAX_CHOICES).map(|n| format!("{n}{text}")).collect();
            let asked = Question::new(&text, &text, Form::Choice(Choices { options, ..Choices::default() }), 1).unwrap().text(&id);
            prop_assert!(prompt.chars().count() <= 2_000 && asked.chars().count() <= 2_000);
        }
    }
}
