//! Claude Code's suggestions for not asking again.
//!
//! What is given back is rebuilt from the same fields that the owner is shown, so it cannot be broader. A suggestion
//! with a field or a value that is not known here is not offered.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::owner::{
    Always, escaped_line,
    markup::{code_span, length},
    preview::masked,
};

/// Longer effects are not offered, since they are never shortened or attached.
pub const MAX_EFFECT_LENGTH: usize = 320;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", deny_unknown_fields)]
pub enum Suggestion {
    AddRules { rules: Vec<Rule>, behavior: Behavior, destination: Destination },
    AddDirectories { directories: Vec<String>, destination: Destination },
    SetMode { mode: Mode, destination: Destination },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    tool_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule_content: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Behavior {
    Allow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    AcceptEdits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Destination {
    Session,
    LocalSettings,
    ProjectSettings,
    UserSettings,
}

impl Destination {
    fn words(self) -> &'static str {
        match self {
            Self::Session => "for this session",
            Self::LocalSettings => "from now on in this project",
            Self::ProjectSettings => "from now on for everyone in this project",
            Self::UserSettings => "from now on in all your projects",
        }
    }
}

fn spans(names: impl Iterator<Item = String>) -> String {
    Vec::from_iter(names.map(|name| code_span(&escaped_line(&masked(&name))))).join(", ")
}

impl Rule {
    fn as_in_settings(&self) -> String {
        match self.rule_content.as_deref() {
            None | Some("") => self.tool_name.clone(),
            Some(content) => format!("{}({content})", self.tool_name),
        }
    }
}

impl Suggestion {
    pub const ACCEPT_EDITS: Self =
        Self::SetMode { mode: Mode::AcceptEdits, destination: Destination::Session };

    fn effect(&self) -> String {
        match self {
            Self::AddRules { rules, destination, .. } => {
                format!(
                    "allows {} {}",
                    spans(rules.iter().map(Rule::as_in_settings)),
                    destination.words()
                )
            }
            Self::AddDirectories { directories, destination } => {
                format!(
                    "gives access to {} {}",
                    spans(directories.iter().cloned()),
                    destination.words()
                )
            }
            Self::SetMode { mode: Mode::AcceptEdits, destination } => {
                format!("accepts all edits without asking {}", destination.words())
            }
        }
    }
}

/// The narrowest kind that was suggested: rules, or else folders, or else a mode.
pub fn narrowest(given: &[Value]) -> Vec<Suggestion> {
    let breadth = |suggestion: &Suggestion| match suggestion {
        Suggestion::AddRules { .. } => 0,
        Suggestion::AddDirectories { .. } => 1,
        Suggestion::SetMode { .. } => 2,
    };
    let mut known =
        Vec::from_iter(given.iter().filter_map(|value| Suggestion::deserialize(value).ok()));
    let least = known.iter().map(breadth).min();
    known.retain(|suggestion| Some(breadth(suggestion)) == least);
    known
}

pub fn offer(button: &'static str, suggestions: &[Suggestion]) -> Option<Always> {
    let effect = Vec::from_iter(suggestions.iter().map(Suggestion::effect)).join(", and ");
    if effect.is_empty() || length(&effect) > MAX_EFFECT_LENGTH {
        return None;
    }
    Some(Always { button, effect })
}
