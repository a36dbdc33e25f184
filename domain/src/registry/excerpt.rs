//! The lines around a syntax error in a config, in a form that is safe to show.

use crate::registry::fields::FIELDS;

const LINES_BEFORE: usize = 3;
const MAX_COLUMNS: usize = 80;
const SECTIONS: [&str; 8] =
    ["mcp", "servers", "apps", "gateway", "channels", "agents", "tools", "models"];

fn is_syntax(character: char) -> bool {
    " {}[]:,\"'/\\“”‘’".contains(character)
}

fn is_known_key(word: &str) -> bool {
    SECTIONS.contains(&word)
        || FIELDS.iter().any(|field| field.path.split('.').any(|key| key == word))
}

/// In a broken file no one can tell where a string ends, so only punctuation and known keys are kept.
/// It goes no further than the last column that is shown, since a file may be one long line.
fn outline(line: &str, skipped: usize) -> String {
    let line = line.replace('\t', " ");
    let pieces = line.split_inclusive(is_syntax).flat_map(|piece| {
        let is_shown = is_known_key(piece.trim_end_matches(is_syntax));
        piece.chars().map(move |each| if is_shown || is_syntax(each) { each } else { '•' })
    });
    pieces.skip(skipped).take(MAX_COLUMNS).collect()
}

/// `line` and `column` count from 0.
pub fn excerpt(text: &str, line: usize, column: usize) -> String {
    let skipped = column.saturating_sub(MAX_COLUMNS * 3 / 4);
    let mut shown = String::new();
    let first = line.saturating_sub(LINES_BEFORE);
    for (number, text) in text.split('\n').enumerate().skip(first).take(line - first + 2) {
        let part = outline(text.trim_end(), skipped);
        shown += &format!("{:>5} | {part}\n", number + 1);
        if number == line {
            shown += &format!("      | {}^\n", " ".repeat(column - skipped));
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn it_points_at_the_fault() {
        assert_eq!(
            excerpt("{mcp: {\r\n\turl: 'a' b\r\n}", 1, 10),
            "    1 | {mcp: {\n    2 |  url: '•' •\n      |           ^\n    3 | }\n"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_part_of_a_secret_shows(before in "[ {}:\"'/\na-z]{0,30}", secret in "[A-Z#$]{1,9}", line in 0..4usize, column in 0..200usize) {
            let shown = excerpt(&format!("{before}{secret}"), line, column);
            prop_assert!(!shown.contains(|each| secret.contains(each)));
        }
    }
}
