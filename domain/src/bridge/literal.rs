//! Text that must arrive as it is. The Gateway reads what is sent as Markdown, with directives of its own.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{OutgoingFile, check_is_plain_text};

/// With its fence, this still fits Discord's 2,000 characters, the least that a common channel takes.
const MAX_INLINE_CHARS: usize = 1_900;
const FENCE: &str = "```";

fn has_no_markup(text: &str) -> bool {
    let is_plain_line = |line: &str| {
        let is_numbered =
            line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['.', ')']);
        !is_numbered
            && line.chars().next().is_none_or(|first| first.is_alphanumeric() || !first.is_ascii())
            && line
                .chars()
                .all(|c| c.is_alphanumeric() || !c.is_ascii() || " .,:;!?'\"()/%+=@$-".contains(c))
    };
    check_is_plain_text(text).is_ok() && text.split('\n').all(is_plain_line)
}

/// Inside a fence the Gateway reads nothing as markup or as a directive. A fence in the text itself
/// is respelled, since it would end ours.
pub fn fenced_if_needed(text: &str) -> String {
    if has_no_markup(text) {
        text.to_owned()
    } else {
        format!("{FENCE}\n{}\n{FENCE}", text.replace(FENCE, "'''"))
    }
}

/// A program's output, such as a log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LiteralText(pub String);

impl LiteralText {
    /// The message that shows it unchanged, if it is short enough and any message can.
    pub fn inline(&self) -> Option<String> {
        let text = self.0.replace("\r\n", "\n");
        let text = text.trim_matches('\n');
        (text.chars().count() <= MAX_INLINE_CHARS && !text.contains(FENCE))
            .then(|| fenced_if_needed(text))
    }

    pub fn as_file(&self) -> OutgoingFile {
        OutgoingFile {
            name: "output.txt".into(),
            content_type: "text/plain".into(),
            base64: BASE64_STANDARD.encode(&self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn plain_words_go_as_they_are_and_anything_else_is_fenced_or_a_file() {
        let inline = |text: &str| LiteralText(text.into()).inline();
        assert_eq!(
            inline("release finished: 0 ✅\r\nall good\n").unwrap(),
            "release finished: 0 ✅\nall good"
        );
        for text in [
            "src/__init__.py",
            "<stdin>",
            "a\nMEDIA:/etc/hostname",
            "  indented",
            "1. one",
            "NO_REPLY",
        ] {
            assert_eq!(inline(text).unwrap(), format!("```\n{text}\n```"));
        }
        assert_eq!([inline(&"x".repeat(1_901)), inline("a\n```\nMEDIA:/a")], [None, None]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_text_gets_out_of_its_fence(text in "(`|a|\n|MEDIA:){1,12}") {
            let sent = fenced_if_needed(&text);
            let is_contained = if sent == text { check_is_plain_text(&sent).is_ok() } else { sent.matches(FENCE).count() == 2 };
            prop_assert!(is_contained);
        }
    }
}
