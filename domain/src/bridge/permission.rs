//! A permission prompt that Claude Code sends to its channel.

use super::RequestId;
use crate::{
    Millis,
    common::text::shorten,
    owner::{Preview, Question},
};

const LIFETIME_MS: Millis = 60 * 60 * 1_000;
const MAX_FIELD_CHARS: usize = 16_000;

/// Claude Code's request to use a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PermissionRequest {
    pub id: RequestId,
    pub tool_name: String,
    pub description: String,
    pub input_preview: String,
}

impl PermissionRequest {
    /// A request whose id no one could answer with is passed over.
    pub fn new(id: &str, tool_name: &str, description: &str, input_preview: &str) -> Option<Self> {
        let id = id.to_ascii_lowercase();
        if id.len() != 5 || !id.chars().all(|c| c.is_ascii_lowercase() && c != 'l') {
            return None;
        }
        Some(Self {
            id: RequestId::new(id),
            tool_name: tool_name.into(),
            description: description.into(),
            input_preview: input_preview.into(),
        })
    }

    pub fn question(&self, asker: &str) -> Question {
        let preview =
            Preview::of_channel_prompt(&self.tool_name, &self.description, &self.input_preview);
        Question::permission(asker, &self.tool_name, &preview, LIFETIME_MS).also_at_desk(None)
    }

    /// As the event queue keeps it.
    pub(super) fn shortened(self) -> Self {
        Self {
            id: self.id,
            tool_name: shorten(&self.tool_name, MAX_FIELD_CHARS),
            description: shorten(&self.description, MAX_FIELD_CHARS),
            input_preview: shorten(&self.input_preview, MAX_FIELD_CHARS),
        }
    }
}
