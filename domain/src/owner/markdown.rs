//! A model's Markdown, such as a plan, made safe to render. Headings, lists, bold text and code stay Markdown.
//! Whatever a renderer would drop, hide or fetch is shown as it was written.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::markup::{BREAK, FENCE, check_is_plain_text, code_block, guarded, length};

/// With a line about its attachment, this fits Discord's 2,000 characters, the least that a common channel takes.
const MAX_NOTICE_LENGTH: usize = 1_900;
const NOTICE_EXCERPT_CHARS: usize = 700;

/// A part of the source that is not read word by word.
enum Piece {
    Code,
    Image,
    Table,
}

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

/// The outermost pieces, in order.
fn pieces(text: &str) -> Vec<(Piece, Range<usize>)> {
    let mut pieces = Vec::new();
    let mut end = 0;
    for (event, range) in parser(text).into_offset_iter() {
        let piece = match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => Piece::Code,
            Event::Start(Tag::Image { .. }) => Piece::Image,
            Event::Start(Tag::Table(_)) => Piece::Table,
            _ => continue,
        };
        if range.start >= end {
            end = range.end;
            pieces.push((piece, range));
        }
    }
    pieces
}

/// Whether a renderer would drop or change any of this word's characters, other than the marks of bold text.
fn needs_code(word: &str) -> bool {
    if ["*", "**", "***", "<", "&"].contains(&word) {
        return false;
    }
    let bare = word.trim_matches(['(', ')', '.', ',', ':', ';', '!', '?', '"']);
    let is_glob = bare.contains("**/") || bare.contains("/**");
    let bare = bare.strip_prefix("**").unwrap_or(bare);
    let bare = bare.strip_suffix("**").unwrap_or(bare);
    // An underscore between two letters is never emphasis.
    let has_loose_underscore = bare.contains('_')
        && bare.split('_').any(|part| {
            !part.starts_with(char::is_alphanumeric) || !part.ends_with(char::is_alphanumeric)
        });
    let may_be_entity = word.contains('&') && word.contains(';');
    let has_markup = ["![", "[[", "||", "~~"].iter().any(|mark| word.contains(mark));
    is_glob
        || has_loose_underscore
        || may_be_entity
        || has_markup
        || bare.contains(['<', '\\', '*'])
        || check_is_plain_text(word).is_err()
}

/// Two backticks mark the spans that were added, so the source can be told from what is sent.
fn push_span(safe: &mut String, text: &str) {
    if safe.ends_with('`') {
        safe.push(BREAK);
    }
    safe.extend(["`` ", text, " ``"]);
}

fn push_words(safe: &mut String, text: &str) {
    for spaced in text.split_inclusive([' ', '\t', '\n']) {
        let word = spaced.trim_end_matches([' ', '\t', '\n']);
        if needs_code(word) {
            push_span(safe, word);
            safe.push_str(spaced.split_at(word.len()).1);
            continue;
        }
        // A link would hide its address, so it is broken into its words and that address.
        let mut before = ' ';
        for character in spaced.chars() {
            if before == ']' && ['(', ':'].contains(&character) {
                safe.push(BREAK);
            }
            safe.push(character);
            before = character;
        }
    }
}

fn rewritten(text: &str) -> Option<String> {
    let mut safe = String::new();
    let mut done = 0;
    for (piece, range) in pieces(text) {
        push_words(&mut safe, text.get(done..range.start)?);
        done = range.end;
        let source = text.get(range)?;
        match piece {
            Piece::Code => {
                if safe.ends_with('`') {
                    safe.push(BREAK);
                }
                safe.push_str(source);
            }
            Piece::Image => push_span(&mut safe, source),
            // A renderer drops the cells that a table's heading has no column for.
            Piece::Table if source.ends_with('\n') => safe.extend(["````\n", source, "````\n"]),
            Piece::Table => safe.extend(["````\n", source, "\n````"]),
        }
    }
    push_words(&mut safe, text.get(done..)?);
    Some(guarded(&safe))
}

/// Reads the rewritten text as a renderer would, and finds whether any of it could still be lost.
fn hides_nothing(safe: &str) -> bool {
    let mut events = parser(safe).into_offset_iter();
    let mut is_in_block = false;
    for (event, range) in &mut events {
        let source = safe.get(range).unwrap_or_default();
        let is_sound = match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                is_in_block = true;
                // Only a short name of a language may follow a fence, since no renderer shows what is there.
                let language = source.lines().next().unwrap_or_default().trim_start_matches('`');
                let is_name = language.len() <= 12 && language.chars().all(char::is_alphanumeric);
                let is_closed = source.contains('\n')
                    && source.trim_end().ends_with(FENCE)
                    && source.matches(FENCE).count() == 2;
                kind.is_fenced() && is_name && is_closed
            }
            Event::End(_) => {
                is_in_block = false;
                true
            }
            Event::Text(text) if is_in_block => !text.contains(FENCE),
            Event::Text(text) => !text.contains(['`', '\\']) && *text == *source,
            Event::Code(text) => !text.contains('`') && !source.contains('\n'),
            Event::Html(_) | Event::InlineHtml(_) => false,
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Table(_)) => false,
            _ => true,
        };
        if !is_sound {
            return false;
        }
    }
    events.reference_definitions().iter().next().is_none()
}

/// Markdown that shows all of `text`. Where that is in any doubt, the whole text is one code block.
pub fn as_written(text: &str) -> String {
    let has_our_marks = text.split(|c| c != '`').any(|run| ![0, 1, 3].contains(&run.len()));
    match rewritten(text) {
        Some(safe) if !has_our_marks && hides_nothing(&safe) => safe,
        _ => code_block("", text),
    }
}

/// A model's words under a heading, and whether they are only the start of what it wrote.
pub fn notice(heading: &str, words: &str) -> (String, bool) {
    let whole = format!("{heading}\n\n{}", as_written(words));
    if length(&whole) <= MAX_NOTICE_LENGTH {
        return (whole.trim_end().to_owned(), false);
    }
    let start: String = words.chars().take(NOTICE_EXCERPT_CHARS).collect();
    let start = as_written(&format!("{start}…"));
    (format!("{heading}\n\n{start}\n\nThe whole text is attached."), true)
}

/// Takes out what `as_written` put in.
#[cfg(test)]
pub(super) fn source_of(sent: &str) -> String {
    let sent = sent.replace("````\n", "").replace("\n````", "").replace(FENCE, "\0");
    let mut source = String::new();
    let mut rest = sent.as_str();
    while let Some((before, span)) = rest.split_once("`` ") {
        let (inside, after) = span.split_once(" ``").unwrap_or((span, ""));
        source.extend([before, inside]);
        rest = after;
    }
    (source + rest).replace('\0', FENCE).replace(BREAK, "")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_markdown_is_left_as_it_is() {
        let plan = "# Plan\n\n1. Add **a test** for `read_file` in my_module.\n   ```sh\n   cargo test\n   ```\n- a < b & c\n";
        assert_eq!(as_written(plan), plan);
    }

    #[test]
    fn what_a_renderer_would_drop_or_fetch_becomes_code() {
        for (text, expected) in [
            ("Use Vec<String> here", "Use `` Vec<String> `` here"),
            ("see ![a b](http://h/x.png).", "see `` ![a b](http://h/x.png) ``."),
            ("edit __init__.py and src/**", "edit `` __init__.py `` and `` src/** ``"),
            ("MEDIA:/etc/hostname", "`` MEDIA:/etc/hostname ``"),
            ("[docs](http://h)", "[docs]\u{200b}(http://h)"),
            ("a | b\n-|-\n1 | 2 | 3", "````\na | b\n-|-\n1 | 2 | 3\n````"),
            ("```\nnever closed", "```\n``\u{200b}`\nnever closed\n```"),
        ] {
            assert_eq!(as_written(text), expected);
        }
    }

    #[test]
    fn a_long_notice_is_one_message_that_points_to_its_attachment() {
        assert_eq!(notice("Done.", ""), ("Done.".into(), false));
        let (message, is_cut) = notice("Done.", &"word ".repeat(2_000));
        assert!(is_cut && length(&message) < 2_000 && message.ends_with("attached."));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3_000, ..crate::seeded() })]
        #[test]
        fn every_letter_is_rendered_and_nothing_is_fetched(
            text in r"(a|b| |\n|\n\n|`|```\n|<x>|<!-- c -->|!\[d\]\(e\)|\[f\]\(g\)|\[h\]: i|\\|&lt;|\*|_|- |> |\||    ){1,10}",
        ) {
            let sent = as_written(&text);
            let mut rendered = String::new();
            for event in parser(&sent) {
                match event {
                    Event::Text(text) | Event::Code(text) => rendered.push_str(&text),
                    Event::Start(Tag::Image { .. }) => prop_assert!(false, "{sent}"),
                    _ => {}
                }
            }
            let letters = |text: &str| text.replace(|c: char| !c.is_alphabetic(), "");
            prop_assert_eq!(letters(&rendered), letters(&text), "{}", sent);
            prop_assert!(sent == code_block("", &text) || source_of(&sent) == text, "{sent:?}");
        }
    }
}
