//! What `setup` has changed, kept for `--undo`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Change, Document, Reverted};
use crate::common::stored::{Stored, digest};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub files: Vec<FileRecord>,
}

impl Stored for Record {
    const VERSION: u64 = 1;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileRecord {
    pub client: String,
    pub path: String,
    was_absent: bool,
    /// The text before the first change. It is dropped once someone else has edited the file.
    original: Option<String>,
    /// The SHA-256 of the text that `setup` last wrote.
    written: String,
    changes: Vec<Change>,
}

/// How to take back the changes to one file.
#[derive(Debug, Clone, PartialEq)]
pub enum Undoing {
    Delete,
    Restore(String),
    /// The file has been edited since, so it is edited again to mean this.
    Edit(Value),
}

impl Record {
    /// Notes that `changes` are about to turn `found` into `written`.
    pub fn add(
        &mut self,
        file: &super::ClientFile,
        found: &Document,
        changes: &[Change],
        written: &str,
    ) {
        let earlier = self.files.iter().position(|known| known.path == file.path);
        let earlier = earlier.map(|index| self.files.remove(index));
        // A file that is gone, or is as it first was, has none of the earlier changes in it.
        let mut record = match (earlier, &found.text) {
            (Some(mut earlier), Some(text)) if earlier.original.as_ref() != Some(text) => {
                earlier.original.take_if(|_| earlier.written != digest(text));
                earlier
            }
            _ => FileRecord {
                client: file.client.name.to_owned(),
                path: file.path.clone(),
                was_absent: found.text.is_none(),
                original: found.text.clone(),
                written: String::new(),
                changes: Vec::new(),
            },
        };
        record.written = digest(written);
        record.changes.extend_from_slice(changes);
        self.files.push(record);
    }
}

impl FileRecord {
    /// What to do with the file as it is now, if anything, and that in words.
    pub fn undo(&self, found: &Document) -> (Option<Undoing>, Vec<Reverted>) {
        let Some(text) = &found.text else { return (None, Vec::new()) };
        let mut value = found.value.clone();
        let lines =
            self.changes.iter().rev().filter_map(|change| change.revert(&mut value)).collect();
        let is_untouched = self.written == digest(text);
        let undoing = match &self.original {
            Some(original) if is_untouched => Some(Undoing::Restore(original.clone())),
            _ if value == found.value => None,
            _ if self.was_absent && is_untouched && value == json!({}) => Some(Undoing::Delete),
            _ => Some(Undoing::Edit(value)),
        };
        (undoing, lines)
    }
}
