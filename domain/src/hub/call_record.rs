//! One line of the record of calls.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    common::{
        stored::Stored,
        text::{one_line, shorten},
    },
    registry::mask::{Masker, masked, masked_text},
};

const MAX_NAME_CHARS: usize = 200;
const MAX_ARGUMENT_CHARS: usize = 2_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    /// The tool ran, and reported an error.
    ToolError,
    /// The server refused the request, failed or did not answer.
    Failed,
    /// The hub did not pass it on: the name is unknown, outside the grant, or was not confirmed.
    Refused,
    #[default]
    Cancelled,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallRecord {
    pub time: String,
    pub client: String,
    pub token: Option<String>,
    pub method: String,
    pub server: Option<String>,
    /// The tool, or the prompt or URI.
    pub tool: String,
    pub duration_ms: u64,
    pub outcome: Outcome,
    pub request_bytes: usize,
    pub result_bytes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

impl Stored for CallRecord {
    const VERSION: u64 = 1;
}

impl Outcome {
    pub fn words(self) -> String {
        json!(self).as_str().unwrap_or_default().replace('_', " ")
    }
}

impl CallRecord {
    /// A name or a URI that a client chose, as it may be kept.
    pub fn name_of(text: &str) -> String {
        shorten(&one_line(&masked_text(&shorten(text, 10 * MAX_NAME_CHARS))), MAX_NAME_CHARS)
    }

    /// Arguments with whatever looks like a secret, or is one of the server's, masked. Long ones are cut.
    pub fn shown_arguments(arguments: &Value, secrets: &Masker) -> Value {
        let text =
            secrets.scrub_all(&masked(&json!({"arguments": arguments}))["arguments"]).to_string();
        let cut = shorten(&text, MAX_ARGUMENT_CHARS);
        serde_json::from_str(&cut).unwrap_or(cut.into())
    }

    pub fn line(&self) -> String {
        let who = self
            .token
            .as_ref()
            .map_or(self.client.clone(), |token| format!("{token} ({})", self.client));
        let what = self
            .server
            .as_ref()
            .map_or(self.tool.clone(), |server| format!("{server} {}", self.tool));
        let outcome = self.outcome.words();
        let arguments =
            self.arguments.as_ref().map(|arguments| format!("  {arguments}")).unwrap_or_default();
        let sizes = format!("{} B in, {} B out", self.request_bytes, self.result_bytes);
        one_line(&format!(
            "{}  {who}  {what}  {outcome}  {} ms  {sizes}{arguments}",
            self.time, self.duration_ms
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_at_any_depth_and_long_arguments_are_cut() {
        let shown = |arguments| CallRecord::shown_arguments(&arguments, &Masker::default());
        assert_eq!(
            shown(json!({"to": "me", "codex": {"password": "MARKER"}})),
            json!({"to": "me", "codex": {"password": "***"}})
        );
        assert!(
            shown(json!({"text": "a b ".repeat(9_000)})).to_string().chars().count()
                < MAX_ARGUMENT_CHARS + 50
        );
        assert!(!CallRecord::name_of("db://me:MARKER@host/a").contains("MARKER"));
    }
}
