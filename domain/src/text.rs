//! Small rules for text that comes from other people.

use serde_json::Value;

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// A JSON string, trimmed, unless it is blank or something else.
pub fn non_blank(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// An identifier that JSON may carry as a string or as a number.
pub fn identifier(value: &Value) -> Option<String> {
    non_blank(value).map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

/// Puts text on one line, with nothing that moves a cursor or reverses the reading order.
pub fn one_line(text: &str) -> String {
    let misleads =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(misleads, " ")
}

/// Keeps the lines of a text, and nothing else that a terminal would act on.
pub fn for_terminal(text: &str) -> String {
    text.split('\n').map(one_line).collect::<Vec<_>>().join("\n")
}

/// Keeps `most` characters. Both ends stay, since the end of a command matters as much as its start.
pub fn shorten(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let tail_length = most / 3;
    let head: String = text.chars().take(most - tail_length).collect();
    let tail: String = text.chars().skip(length - tail_length).collect();
    format!("{head} … {} characters left out … {tail}", length - most)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn shortening_keeps_both_ends_and_counts_the_rest() {
        assert_eq!(shorten("ab👋defghij", 6), "ab👋d … 4 characters left out … ij");
        assert_eq!(shorten("short", 5), "short");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn one_line_has_no_break_or_escape(text in "[a\n\r\u{1b}\u{2028}\u{202e}é]{0,20}") {
            prop_assert!(one_line(&text).chars().all(|c| "a é".contains(c)));
        }
    }
}
