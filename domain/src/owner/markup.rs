//! Carries text through the Gateway unchanged. The Gateway reads what it is sent as Markdown with directives of
//! its own, and deletes whatever looks like its agent's private markup, even inside code.

use crate::Problem;

/// A zero-width space. It shows as nothing, and stops a pattern that it is put inside from matching.
pub(super) const BREAK: char = '\u{200b}';
pub const FENCE: &str = "```";

/// What the Gateway deletes after `<`, and what Slack turns into a mention or a labelled link.
const TAGS: [&str; 15] = [
    "system-reminder",
    "previous_response",
    "prompt-data",
    "untrusted-text",
    "begin_",
    "end_",
    "@",
    "#",
    "!",
    "http:",
    "https:",
    "mailto:",
    "tel:",
    "slack:",
    "ftp:",
];
/// Words that the Gateway, or its iMessage plugin, deletes along with their neighbours.
const PHRASES: [&str; 2] = ["#+#", "runtime-generated"];
/// The iMessage plugin deletes a line that is one of these and a colon.
const ROLES: [&str; 3] = ["user", "system", "assistant"];

fn after_ignoring_case<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(start.len())?;
    head.eq_ignore_ascii_case(start).then_some(rest)
}

/// Whether something that would be changed on its way starts here.
fn starts_a_pattern(text: &str) -> bool {
    let starts_with = |text, start| after_ignoring_case(text, start).is_some();
    if let Some(rest) = text.strip_prefix('<') {
        let name = rest.trim_start().trim_start_matches('/').trim_start();
        return TAGS.iter().any(|tag| starts_with(name, tag));
    }
    for role in ROLES {
        let Some(rest) = after_ignoring_case(text, role) else { continue };
        let rest = rest.trim_start();
        let ends_its_line = |rest: &str| {
            let rest = rest.trim_start_matches([' ', '\t', '\r']);
            rest.is_empty() || rest.starts_with('\n')
        };
        let names_a_recipient =
            after_ignoring_case(rest, "to").is_some_and(|rest| rest.trim_start().starts_with('='));
        return names_a_recipient || rest.strip_prefix(':').is_some_and(ends_its_line);
    }
    PHRASES.iter().any(|phrase| starts_with(text, phrase))
}

/// Puts an invisible break into each pattern that would otherwise be deleted or rewritten.
pub(super) fn guarded(text: &str) -> String {
    let mut guarded = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        guarded.push(character);
        if starts_a_pattern(text.split_at(at).1) {
            guarded.push(BREAK);
        }
    }
    guarded
}

/// Inside a code block the Gateway reads nothing as markup or as a directive.
pub fn code_block(language: &str, text: &str) -> String {
    let mut block = format!("{FENCE}{language}\n");
    for character in guarded(text).chars() {
        // Slack ends a block at three backticks anywhere, and iMessage drops a second empty line.
        let would_end_block = character == '`' && block.ends_with("``");
        let would_be_dropped = character == '\n' && block.ends_with("\n\n");
        if would_end_block || would_be_dropped {
            block.push(BREAK);
        }
        block.push(character);
    }
    format!("{block}\n{FENCE}")
}

/// `line` must have no line break and no backtick, as `escaped_line` ensures.
pub(super) fn code_span(line: &str) -> String {
    format!("`{}`", guarded(line))
}

fn has_no_markup(text: &str) -> bool {
    let is_plain =
        |c: char| c.is_alphanumeric() || !c.is_ascii() || " .,:;!?'\"()/%+=@$-".contains(c);
    let is_plain_line = |line: &str| {
        let is_numbered =
            line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['.', ')']);
        let starts_plainly = !line.starts_with(|c: char| c.is_ascii() && !c.is_alphanumeric());
        !is_numbered && starts_plainly && line.chars().all(is_plain)
    };
    check_is_plain_text(text).is_ok() && text.split('\n').all(is_plain_line)
}

/// Plain words as they are, and anything else in a code block.
pub fn fenced_if_needed(text: &str) -> String {
    if has_no_markup(text) { guarded(text) } else { code_block("", text) }
}

/// The same for words within a line, which must be fit for `code_span`.
pub(super) fn spanned_if_needed(line: &str) -> String {
    if has_no_markup(line) { guarded(line) } else { code_span(line) }
}

/// The Gateway reads a line that starts with `MEDIA:` as an order to attach a file of its host.
pub fn check_is_plain_text(text: &str) -> Result<(), Problem> {
    let is_directive = |line: &str| {
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        line.chars().take(6).collect::<String>().to_uppercase() == "MEDIA:"
    };
    if text.split(['\n', '\r', '\u{2028}', '\u{2029}']).any(is_directive) {
        return Err(Problem::new(
            "nothing was sent: the Gateway would take a line that starts with MEDIA: as a file to attach",
            "Reword that line, or put it in backticks.",
        ));
    }
    Ok(())
}

/// A message's length as chat services count it.
pub(super) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_media_line_is_refused_however_it_is_spelled() {
        for text in ["MEDIA:/a", "hi\r\n \u{feff}media: ~/a", "medıa:/a"] {
            assert!(check_is_plain_text(text).is_err(), "{text}");
        }
        assert_eq!(check_is_plain_text("social media: yes\n`MEDIA:/a`"), Ok(()));
    }

    #[test]
    fn only_what_would_be_changed_gets_a_break() {
        for text in [
            "<system-reminder>",
            "< / Previous_Response >",
            "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
            "<https://example.com|a label>",
            "<!channel>",
            "#+#+",
            "assistant  to =final",
            "a\nUser: \nb",
        ] {
            assert_eq!(guarded(text).matches(BREAK).count(), 1, "{text}");
        }
        let ordinary = "Vec<String> < in.txt, user: me, the system too";
        assert_eq!(guarded(ordinary), ordinary);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_text_gets_out_of_its_fence_or_is_changed_in_it(text in "(`|a|\n|MEDIA:|<@){1,12}") {
            let sent = fenced_if_needed(&text);
            if sent == text {
                prop_assert!(check_is_plain_text(&sent).is_ok());
            } else {
                prop_assert_eq!(sent.matches(FENCE).count(), 2);
                prop_assert_eq!(sent.replace(BREAK, ""), format!("```\n{text}\n```"));
            }
        }
    }
}
