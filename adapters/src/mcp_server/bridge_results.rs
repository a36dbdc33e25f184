//! A tool's answer as an MCP result.

use clawmcp_domain::{
    Problem,
    bridge::tools::{Answer, FileContent},
    tool::RawResult,
};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{
    json,
    value::{RawValue, to_raw_value},
};

use super::replies::STAND_IN;

pub fn stand_in() -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(STAND_IN)])
}

/// Some clients show a model only the text and others only the structure, so each holds it all.
pub fn result_text(mut answer: Box<dyn Answer>) -> Result<RawResult, Problem> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "lowercase")]
    enum Content<'a> {
        Text {
            text: &'a str,
        },
        #[serde(untagged)]
        File(&'a FileContent),
    }
    let files = answer.take_files();
    let (json, text) = (answer.json()?, answer.text_form()?);
    let first = Content::Text { text: text.as_ref().unwrap_or(&json) };
    let content =
        to_raw_value(&Vec::from_iter([first].into_iter().chain(files.iter().map(Content::File))));
    let written = content.and_then(|content| {
        let mut result = RawResult::default();
        result.set_raw("content", content);
        result.set_raw("structuredContent", RawValue::from_string(json)?);
        result.set("isError", &false);
        Ok(result)
    });
    written.map_err(|error| {
        Problem::new(format!("the answer cannot be written: {error}"), "Ask for less, with limit.")
    })
}

pub fn failure(problem: &Problem) -> CallToolResult {
    let mut result = CallToolResult::error(vec![ContentBlock::text(problem.to_string())]);
    result.structured_content = Some(
        json!({"error": problem.cause(), "remedy": crate::profile::applied_to(problem.remedy())}),
    );
    result
}
