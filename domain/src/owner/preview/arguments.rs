//! A tool's arguments, one to a line, with the path of each nested one.

use serde_json::{Map, Value};

use super::{Part, Preview, escaped_line, secrets::is_secret_value};
use crate::server::mask::{MASK, signs::is_secret_flag};

/// Starts each line of a value that has several, so that none can pass for an argument.
const MARGIN: &str = "\n  │ ";

fn key_in_path(key: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if !key.is_empty() && key.chars().all(is_plain) {
        return key.to_owned();
    }
    escaped_line(&Value::from(key).to_string())
}

impl Preview {
    pub(super) fn add_arguments(&mut self, arguments: &Map<String, Value>) {
        let mut lines = Vec::new();
        for (key, value) in arguments {
            self.list(&key_in_path(key), key, value, &mut lines);
        }
        if !lines.is_empty() {
            self.parts.push(Part::Code { language: "", text: lines.join("\n") });
        }
    }

    /// serde_json reads no deeper than 128 levels, which bounds the recursion.
    fn list(&mut self, path: &str, name: &str, value: &Value, lines: &mut Vec<String>) {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                for (key, value) in fields {
                    self.list(&format!("{path}.{}", key_in_path(key)), key, value, lines);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                let mut item_name = name;
                for (index, item) in items.iter().enumerate() {
                    self.list(&format!("{path}[{index}]"), item_name, item, lines);
                    // In a list of a command's words, a flag names the word after it.
                    item_name = match item.as_str() {
                        Some(word) if is_secret_flag(word) => word,
                        _ => name,
                    };
                }
            }
            Value::String(text) => {
                let shown = self.shown_value(name, text);
                if shown.contains('\n') {
                    lines.push(format!("{path}:{MARGIN}{}", shown.replace('\n', MARGIN)));
                } else {
                    lines.push(format!("{path}: \"{shown}\""));
                }
            }
            other => lines.push(format!("{path}: {other}")),
        }
    }

    fn shown_value(&mut self, name: &str, text: &str) -> String {
        if is_secret_value(name, text, true) {
            // A server may put the value into a command, so the mask stops where another command could start.
            let end = text.find(['\n', ';', '&', '|', '`', '(', '<', '>']).unwrap_or(text.len());
            let (secret, rest) = text.split_at(end);
            if !secret.is_empty() {
                self.has_masks = true;
                return format!("{MASK}{}", self.shown(rest));
            }
        }
        // An id can look as random as a token, and it says what the call acts on.
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if is_word && name.to_ascii_lowercase().ends_with("id") {
            return text.to_owned();
        }
        self.shown(text)
    }
}
