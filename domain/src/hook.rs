//! What Claude Code's and Codex's hooks are sent, and what they answer.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    Millis, Problem,
    bridge::{Choices, Form, Question, Response, asker},
    server::{masked_json, masked_text},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookClient {
    Claude,
    Codex,
}

#[derive(Debug, Deserialize)]
pub struct HookInput {
    hook_event_name: String,
    cwd: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    last_assistant_message: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum HookTask {
    Permission(Question),
    /// Claude's `AskUserQuestion`. Each question is with the text that its answer is filed under.
    Questions(Vec<(String, Question)>),
    /// A turn has ended, with these words.
    Finished(String),
    Nothing,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserQuestion {
    question: String,
    #[serde(default)]
    options: Vec<UserOption>,
    #[serde(default)]
    multi_select: bool,
}

#[derive(Deserialize)]
struct UserOption {
    label: String,
    description: Option<String>,
}

impl UserQuestion {
    fn ask(self, asker: &str, lifetime: Millis) -> Result<(String, Question), Problem> {
        let notes = self.options.iter().filter_map(|option| {
            Some(format!("\n{}: {}", option.label, option.description.as_ref()?))
        });
        let text = format!("{}{}", self.question, notes.collect::<String>());
        let options = Vec::from_iter(self.options.into_iter().map(|option| option.label));
        let form = Form::of_choices(Choices {
            options,
            takes_several: self.multi_select,
            takes_other: true,
        });
        Ok((self.question, Question::new(asker, &masked_text(&text), form, lifetime)?))
    }
}

impl HookInput {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        serde_json::from_str(crate::text::without_bom(text)).map_err(|error| {
            // serde's own words can quote the input, which may hold a secret.
            let cause = format!(
                "stdin is not a hook's JSON, at line {} and column {}",
                error.line(),
                error.column()
            );
            Problem::new(cause, "Run this as a PermissionRequest or Stop hook of the client.")
        })
    }

    pub fn asker(&self, client: HookClient) -> String {
        let folder = self
            .cwd
            .as_deref()
            .and_then(|path| path.rsplit(['/', '\\']).find(|part| !part.is_empty()));
        asker(if client == HookClient::Claude { "Claude Code" } else { "Codex" }, folder)
    }

    pub fn task(&self, asker: &str, lifetime: Millis) -> Result<HookTask, Problem> {
        Ok(match (&*self.hook_event_name, self.tool_name.as_deref()) {
            ("PermissionRequest", Some("AskUserQuestion")) => {
                let asked = Vec::<UserQuestion>::deserialize(&self.tool_input["questions"])
                    .map_err(|_| {
                        Problem::new(
                            "AskUserQuestion has questions of an unknown shape",
                            "Answer them in the terminal.",
                        )
                    })?;
                HookTask::Questions(
                    asked
                        .into_iter()
                        .map(|each| each.ask(asker, lifetime))
                        .collect::<Result<_, _>>()?,
                )
            }
            ("PermissionRequest", tool) => {
                let mut input = self.tool_input.clone();
                let description =
                    input.as_object_mut().and_then(|fields| fields.shift_remove("description"));
                let preview = match (input["command"].as_str(), input.as_object().map(Map::len)) {
                    (Some(command), Some(1)) => command.to_owned(),
                    _ => masked_json(&line_by_line(input)).to_string(),
                };
                let description = description
                    .map(|value| value.as_str().map_or(value.to_string(), str::to_owned));
                let details = [description.as_deref().unwrap_or_default(), &preview];
                HookTask::Permission(Question::permission(
                    asker,
                    tool.unwrap_or("a tool"),
                    details,
                    Some(lifetime),
                ))
            }
            ("Stop", _) => HookTask::Finished(masked_text(
                self.last_assistant_message.as_deref().unwrap_or_default().trim(),
            )),
            _ => HookTask::Nothing,
        })
    }

    /// Allows `AskUserQuestion`, with the answers filled in.
    pub fn answered(&self, answers: Vec<(String, Response)>) -> Value {
        let mut input = self.tool_input.clone();
        let answers =
            answers.into_iter().map(|(question, response)| (question, json!(response.words())));
        input.as_object_mut().map(|fields| fields.insert("answers".into(), answers.collect()));
        decision(json!({"behavior": "allow", "updatedInput": input}))
    }
}

/// A file's content has a secret on a line of its own, where a whole value's masking would miss it.
fn line_by_line(value: Value) -> Value {
    match value {
        Value::String(text) => masked_text(&text).into(),
        Value::Array(items) => items.into_iter().map(line_by_line).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, item)| (key, line_by_line(item))).collect()
        }
        other => other,
    }
}

fn decision(decision: Value) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
}

pub fn permission_answer(response: &Response) -> Value {
    decision(match response {
        Response::Yes => json!({"behavior": "allow"}),
        _ => json!({"behavior": "deny", "message": "The user denied this from their chat."}),
    })
}

/// Keeps the session going, with the owner's reply.
pub fn continuation(reply: &str) -> Value {
    json!({"decision": "block", "reason": format!("The user replied from their chat: {reply}")})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(input: Value) -> HookTask {
        let input = HookInput::parse(&input.to_string()).unwrap();
        input.task(&input.asker(HookClient::Codex), 1_000).unwrap()
    }

    #[test]
    fn a_permission_names_its_asker_and_shows_all_of_its_input_but_the_secrets() {
        let tool_input = json!({"file_path": "/a/.env", "content": "LEVEL=info\nDB_PASSWORD=hunter2", "apiKey": "hunter3"});
        let input = json!({"hook_event_name": "PermissionRequest", "cwd": "C:\\work\\shop\\", "tool_name": "Write", "tool_input": tool_input});
        let HookTask::Permission(question) = task(input) else { panic!("not a permission") };
        let text = question.text(&"abcde".into());
        assert!(
            text.starts_with("Codex in shop asks to use `Write`")
                && text.contains("/a/.env")
                && text.contains("LEVEL=info")
        );
        assert!(!text.contains("hunter"), "{text}");
    }

    #[test]
    fn an_event_that_is_not_known_is_left_alone_and_bad_input_is_not_quoted() {
        assert_eq!(
            task(json!({"hook_event_name": "PreToolUse", "tool_name": "Bash"})),
            HookTask::Nothing
        );
        assert!(!HookInput::parse("\"hunter2\"").unwrap_err().to_string().contains("hunter2"));
    }
}
