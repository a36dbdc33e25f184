//! Shows the characters that a screen would hide, as in `⟨U+202E⟩`.

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{DefaultIgnorableCodePoint, GeneralCategory},
};

/// It is escaped too, so that no text can imitate an escape.
const OPENING: char = '⟨';
/// It makes the symbol before it an emoji, which is a change that shows.
const EMOJI_SELECTOR: char = '\u{fe0f}';
const BLANK_BRAILLE: char = '\u{2800}';

pub(super) fn escape(character: char) -> String {
    format!("{OPENING}U+{:04X}⟩", u32::from(character))
}

fn category(character: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(character)
}

fn is_hidden(character: char) -> bool {
    use GeneralCategory::*;
    if character.is_ascii() {
        return character.is_control() && !['\n', '\t'].contains(&character);
    }
    let has_no_shape = matches!(
        category(character),
        Control
            | Format
            | PrivateUse
            | Unassigned
            | SpaceSeparator
            | LineSeparator
            | ParagraphSeparator
    );
    has_no_shape
        || character == BLANK_BRAILLE
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

/// Keeps the text's lines. A space at the end of one is escaped, since after a backslash it changes a command.
pub fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    let mut before = ' ';
    while let Some(character) = characters.next() {
        let ends_a_line = matches!(characters.peek(), None | Some('\n'));
        let is_trailing = ends_a_line && [' ', '\t'].contains(&character);
        let is_emoji =
            character == EMOJI_SELECTOR && category(before) == GeneralCategory::OtherSymbol;
        if is_trailing || character == OPENING || (is_hidden(character) && !is_emoji) {
            shown.push_str(&escape(character));
        } else {
            shown.push(character);
        }
        before = character;
    }
    shown
}

/// Puts text that has been escaped on one line, fit for a code span.
pub(super) fn on_one_line(shown: &str) -> String {
    let line = shown.replace('\n', &escape('\n')).replace('`', &escape('`'));
    match line.strip_prefix(' ') {
        Some(rest) => escape(' ') + rest,
        None => line,
    }
}

/// Any text on one line, with nothing hidden.
pub fn escaped_line(text: &str) -> String {
    on_one_line(&escaped(text))
}

#[cfg(test)]
pub(super) fn unescaped(shown: &str) -> String {
    let mut parts = shown.split("⟨U+");
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (digits, rest) = part.split_once('⟩').unwrap();
        text.extend(char::from_u32(u32::from_str_radix(digits, 16).unwrap()));
        text.push_str(rest);
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn hidden_characters_are_shown_and_other_scripts_are_left() {
        assert_eq!(
            escaped("a\u{202e}b\u{200b}\u{a0}\u{3164}\r\n\u{1b}\\ \nc"),
            "a⟨U+202E⟩b⟨U+200B⟩⟨U+00A0⟩⟨U+3164⟩⟨U+000D⟩\n⟨U+001B⟩\\⟨U+0020⟩\nc"
        );
        assert_eq!(escaped("é 안녕 👋 ❤\u{fe0f}\ta"), "é 안녕 👋 ❤\u{fe0f}\ta");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn escaping_loses_nothing(text in "(.|\n| |`|⟨U\\+0041⟩){0,20}") {
            prop_assert_eq!(unescaped(&escaped(&text)), &*text);
            let line = escaped_line(&text);
            prop_assert!(!line.contains(['\n', '`']) && unescaped(&line) == text);
        }
    }
}
