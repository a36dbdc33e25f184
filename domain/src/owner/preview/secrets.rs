//! Finds the secrets in a command or a file, in one pass.
//!
//! Whatever is masked cannot be judged by the owner. So a mask stops at anything that a shell could act on, even
//! inside quotes, which `eval` or `sh -c` would take away. It never covers a path or an address.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};

use crate::server::mask::signs::{
    has_token_prefix, is_scheme, is_secret_flag, is_secret_name, names_a_password,
};

/// A value is judged by this much of its start, which keeps the pass linear.
const JUDGED_BYTES: usize = 64;
/// These end a word, a command or a quotation.
const SEPARATORS: &[u8] = b";&|<>()`'\"";
/// A shell expands these, unless they are in single quotes.
const EXPANSIONS: &[u8] = b"$*?[]{}\\,";
/// What code and configs put after a name such as `password`.
const KEYWORDS: [&str; 10] =
    ["true", "false", "null", "none", "nil", "undefined", "string", "str", "required", "optional"];

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

fn is_in_secret(byte: u8) -> bool {
    byte.is_ascii_graphic() && !SEPARATORS.contains(&byte) && !EXPANSIONS.contains(&byte)
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn start_of(text: &str) -> &str {
    text.split_at(text.floor_char_boundary(JUDGED_BYTES)).0
}

/// Digits and both cases, mixed as no name mixes them. A hash has only one case, and encoded text is no secret.
fn is_random(word: &str) -> bool {
    let start = start_of(word);
    let kind =
        |byte: &u8| [byte.is_ascii_digit(), byte.is_ascii_uppercase(), byte.is_ascii_lowercase()];
    let kinds =
        Vec::from_iter(start.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| kind(&byte)));
    let has_all_kinds = b"0Aa".iter().all(|byte| kinds.contains(&kind(byte)));
    let changes = kinds.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let whole_groups = start.get(..start.len() / 4 * 4).unwrap_or_default();
    let is_encoded_text =
        BASE64_STANDARD_NO_PAD.decode(whole_groups).is_ok_and(|bytes| bytes.is_ascii());
    kinds.len() >= 24 && has_all_kinds && changes * 5 >= kinds.len() * 2 && !is_encoded_text
}

fn is_token(word: &str) -> bool {
    let is_long = |part: &str| part.len() >= 16 || (part.len() >= 10 && has_digit(part));
    let is_known_kind = has_token_prefix(word) && word.split(['-', '_', '.']).any(is_long);
    is_known_kind || (!word.contains('.') && is_random(word))
}

/// Under a name that is often no secret's, such as `key`, the value must look like one too.
fn looks_secret(value: &str) -> bool {
    value.len() >= 8 && has_digit(value) && value.contains(char::is_alphabetic)
}

/// Whether a value is a secret, given its name. `is_literal` says that it cannot be the name of a variable.
pub(super) fn is_secret_value(name: &str, value: &str, is_literal: bool) -> bool {
    let start = start_of(value);
    let is_path = ["/", "~", "./", "../"].iter().any(|root| start.starts_with(root));
    let is_keyword = KEYWORDS.iter().any(|keyword| start.eq_ignore_ascii_case(keyword));
    if start.is_empty() || start == name || is_keyword || start.contains("://") {
        return false;
    }
    if is_path && !is_random(start) {
        return false;
    }
    if is_literal && names_a_password(name) {
        true
    } else {
        is_secret_name(name) && looks_secret(start)
    }
}

struct Scanner<'a> {
    text: &'a str,
    found: Vec<Range<usize>>,
    /// The end of the last value that was measured. Values that start inside it end there too.
    value_end: usize,
    url_end: usize,
}

impl<'a> Scanner<'a> {
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    /// No caller accepts a line break, which is what `byte` gives past the end.
    fn skip(&self, mut at: usize, accepts: impl Fn(u8) -> bool) -> usize {
        while accepts(self.byte(at)) {
            at += 1;
        }
        at
    }

    fn skip_spaces(&self, at: usize) -> usize {
        self.skip(at, |byte| byte == b' ')
    }

    fn skip_quote(&self, at: usize) -> usize {
        match [self.byte(at), self.byte(at + 1)] {
            [b'"' | b'\'', _] => at + 1,
            [b'\\', b'"'] => at + 2,
            _ => at,
        }
    }

    /// Where the value after this name starts, and whether it is surely a value and not a variable.
    fn value_after(&self, name: &str, name_end: usize) -> Option<(usize, bool)> {
        let sign = self.skip_spaces(self.skip_quote(name_end));
        let after_sign = self.skip_spaces(sign + 1);
        let (start, is_literal) = match self.byte(sign) {
            // After `NAME= ` comes a command, and not the value.
            b'=' if sign == name_end => (sign + 1, true),
            b'=' => (after_sign, false),
            b':' => (after_sign, true),
            b'-' => return None,
            _ if is_secret_flag(name) && self.byte(name_end) == b' ' => (sign, true),
            _ => return None,
        };
        if [b'=', b':'].contains(&self.byte(start)) {
            return None;
        }
        let unquoted = self.skip_quote(start);
        let word_end = self.skip(unquoted, |byte| byte.is_ascii_alphabetic());
        let is_in_header = unquoted > start || self.byte(sign) == b':';
        if is_in_header && self.byte(word_end) == b' ' && is_scheme(self.slice(unquoted..word_end))
        {
            return Some((word_end + 1, true));
        }
        Some((unquoted, is_literal || unquoted > start))
    }

    /// Masks the value that starts here if it is a secret, and gives its end.
    fn mask_value(&mut self, name: &str, start: usize, is_literal: bool) -> Option<usize> {
        if self.value_end < start {
            self.value_end = self.skip(start, is_in_secret);
        }
        let mut end = self.value_end;
        let is_code = [b'(', b'['].contains(&self.byte(end));
        if is_code || !is_secret_value(name, self.slice(start..end), is_literal) {
            return None;
        }
        self.found.push(start..end);
        // In single quotes a password goes on past a character such as `$`, which stays in view.
        while self.byte(start - 1) == b'\'' && EXPANSIONS.contains(&self.byte(end)) {
            let next = self.skip(end, |byte| EXPANSIONS.contains(&byte));
            end = self.skip(next, is_in_secret);
            if end > next {
                self.found.push(next..end);
            }
        }
        Some(end)
    }

    /// Masks the password in `scheme://user:password@host`, and gives its end.
    fn mask_user_info(&mut self, start: usize) -> Option<usize> {
        let end = self.skip(start, |byte| is_in_secret(byte) && !b"/#".contains(&byte));
        let (user_info, _) = self.slice(start..end).rsplit_once('@')?;
        let (user, password) = user_info.split_once(':')?;
        if password.is_empty() {
            return None;
        }
        if is_token(user) {
            self.found.push(start..start + user.len());
        }
        self.found.push(start + user.len() + 1..start + user_info.len());
        Some(start + user_info.len())
    }

    /// Looks at one word, and gives the place from which to go on if it led to a secret.
    fn read_word(&mut self, start: usize, end: usize) -> Option<usize> {
        let word = self.slice(start..end);
        if self.slice(end..end + 3) == "://" {
            if self.url_end < end {
                self.url_end = self.skip(end, |byte| byte.is_ascii_graphic());
            }
            return self.mask_user_info(end + 3);
        }
        let follows = |byte: u8| start > 0 && self.byte(start - 1) == byte;
        let is_in_path = start >= self.url_end && (follows(b'/') || self.byte(end) == b'/');
        if is_in_path
            || follows(b'$')
            || follows(b'{') && self.slice(start.saturating_sub(2)..start) == "${"
        {
            return None;
        }
        if is_token(word) {
            self.found.push(start..end);
            return Some(end);
        }
        if word.eq_ignore_ascii_case("bearer") && self.byte(end) == b' ' {
            return self.mask_value("token", end + 1, false);
        }
        if !is_secret_name(word) {
            return None;
        }
        let (value, is_literal) = self.value_after(word, end)?;
        self.mask_value(word, value, is_literal)
    }

    /// Masks a line of a private key, and gives its end. In a patch, its first character is not the key's.
    fn mask_key_line(&mut self, start: usize) -> Option<usize> {
        let start = if b"+- ".contains(&self.byte(start)) { start + 1 } else { start };
        let end = self.skip(start, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let line = self.slice(start..end);
        let is_whole_line = b"\r\n".contains(&self.byte(end));
        if !is_whole_line
            || line.len() < 40
            || !has_digit(line)
            || !line.contains(char::is_uppercase)
        {
            return None;
        }
        self.found.push(start..end);
        Some(end)
    }
}

/// The byte ranges of the secrets, in order. None holds a line break.
pub(super) fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let mut scanner = Scanner { text, found: Vec::new(), value_end: 0, url_end: 0 };
    let has_private_key = text.contains("PRIVATE KEY-----");
    let mut at = 0;
    while at < text.len() {
        let starts_a_line = at > 0 && scanner.byte(at - 1) == b'\n';
        if has_private_key
            && starts_a_line
            && let Some(end) = scanner.mask_key_line(at)
        {
            at = end;
            continue;
        }
        let end = scanner.skip(at, is_in_word);
        at = if end == at { at + 1 } else { scanner.read_word(at, end).unwrap_or(end) };
    }
    scanner.found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        for range in secrets_in(&text).into_iter().rev() {
            text.replace_range(range, "***");
        }
        text
    }

    #[test]
    fn a_mask_covers_the_secret_and_no_more() {
        for (text, expected) in [
            ("export TOKEN=abcdef123456;reboot", "export TOKEN=***;reboot"),
            ("PASSWORD=hunter&&reboot", "PASSWORD=***&&reboot"),
            ("TOKEN=abc$(reboot)", "TOKEN=***$(reboot)"),
            ("eval TOKEN='a;reboot'", "eval TOKEN='***;reboot'"),
            ("DB_PASS='Pa$sw0rd' run", "DB_PASS='***$***' run"),
            ("x --password hunter|sh", "x --password ***|sh"),
            ("-H 'Authorization: Basic aGk=' h", "-H 'Authorization: Basic ***' h"),
            ("echo Bearer abcd1234efgh", "echo Bearer ***"),
            ("{\"apiKey\": \"abc\", \"a\": 1}", "{\"apiKey\": \"***\", \"a\": 1}"),
            ("-d \"{\\\"token\\\":\\\"abc\\\"}\"", "-d \"{\\\"token\\\":\\\"***\\\"}\""),
            ("psql postgres://app:p@ss@db/x", "psql postgres://app:***@db/x"),
            ("curl 'http://h/?token=abc&a=1'", "curl 'http://h/?token=***&a=1'"),
            ("use ghp_abcdefghijklmnopqrstuv", "use ***"),
            ("https://h/hook/T0/x9Kq2LmZ7pRw4VbN8sYc3DfG", "https://h/hook/T0/***"),
            ("password: hunter\nsecret = \"abc\"", "password: ***\nsecret = \"***\""),
        ] {
            assert_eq!(masked(text), expected);
        }
        let key = format!("-----BEGIN PRIVATE KEY-----\n{}\nreboot", "aB3/".repeat(16));
        assert_eq!(masked(&key), "-----BEGIN PRIVATE KEY-----\n***\nreboot");
    }

    #[test]
    fn what_the_owner_needs_to_see_is_not_masked() {
        for text in [
            "TOKEN= reboot",
            "TOKEN=$(reboot) KEY=`reboot` SECRET=${A}",
            "echo ${TOKEN:-reboot} $TOKEN: reboot",
            "KEY=reboot; $KEY",
            "SECRET=/home/me; rm -rf $SECRET",
            "sudo -u bearer reboot",
            "git reset --hard 441990d77a7b4d41dc9337a84093a3a5bea2f991",
            "echo cm0gLXJmIC9ob21lL21lL2J1aWxkOyByZWJvb3Q | base64 -d | sh",
            "rm -rf /tmp/x9Kq2LmZ7pRw4VbN8sYc3DfG sk-learn-notes",
            "WEBHOOK_TOKEN=https://example.com/a",
            "token = read_token(); f(token=token); password: string;",
            "if token == other { Sha256DigestAlgorithmFactory::new() }",
        ] {
            assert_eq!(masked(text), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3_000, ..crate::seeded() })]
        #[test]
        fn no_mask_covers_shell_syntax(
            text in r#"(TOKEN=|--password |secret: |Bearer |a://b:|@|ab12|é|[ \n;&|<>()`'"$*\\{}]){1,12}"#,
        ) {
            let mut end = 0;
            for range in secrets_in(&text) {
                prop_assert!(end <= range.start && !range.is_empty());
                end = range.end;
                prop_assert!(!text.get(range).unwrap().contains(|c| " \n;&|<>()`'\"$*\\{}".contains(c)), "{text}");
            }
        }
    }
}
