//! A message on its way to a chat.

use super::Route;
use crate::Problem;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outgoing {
    pub session_key: String,
    pub route: Route,
    pub text: String,
    /// The Gateway delivers once per key, so a retry must repeat it.
    pub idempotency_key: String,
    /// The channel's own id.
    pub reply_to: Option<String>,
    pub file: Option<OutgoingFile>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OutgoingFile {
    pub name: String,
    pub content_type: String,
    pub base64: String,
}

/// Something done to a message that is in a chat already.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Action {
    pub session_key: String,
    pub route: Route,
    /// `react` or `edit`.
    pub name: &'static str,
    /// Its own parameters, with the channel's `messageId`.
    pub params: serde_json::Value,
    pub idempotency_key: String,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_media_line_is_refused_however_it_is_spelled() {
        for text in ["MEDIA:/a", "hi\r\n \u{feff}media: ~/a", "medıa:/a"] {
            assert!(check_is_plain_text(text).is_err(), "{text}");
        }
        assert_eq!(check_is_plain_text("social media: yes\n`MEDIA:/a`"), Ok(()));
    }
}
