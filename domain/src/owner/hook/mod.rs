//! What Claude Code's and Codex's hooks are sent, and what they answer.

mod suggestions;
#[cfg(test)]
mod tests;

use serde::Deserialize;
use serde_json::{Map, Value, json};
#[cfg(test)]
pub(super) use suggestions::MAX_EFFECT_LENGTH;

use self::suggestions::Suggestion;
use super::{
    Choices, Form, Preview, Question, Response, TargetFile, ToolCall, asker, preview::masked,
    wording::phrase,
};
use crate::{Millis, Problem};

const PLAN_TOOL: &str = "ExitPlanMode";
const MAX_ASKER_CHARS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookClient {
    Claude,
    Codex,
}

#[derive(Debug, Deserialize)]
struct Fields {
    hook_event_name: String,
    cwd: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    permission_suggestions: Option<Vec<Value>>,
    last_assistant_message: Option<String>,
}

#[derive(Debug)]
pub struct HookInput {
    client: HookClient,
    fields: Fields,
}

#[derive(Debug, PartialEq, Eq)]
pub enum HookTask {
    Permission(Question),
    /// Claude's `AskUserQuestion`. Each question is with the text that its answer is filed under.
    Questions(Vec<(String, Question)>),
    /// A turn has ended. Both texts are Markdown, and only the heading is safe to send as it is.
    Finished {
        heading: String,
        words: String,
    },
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
    fn ask(&self, asker: &str, lifetime: Millis) -> Result<Question, Problem> {
        let mut text = self.question.clone();
        let mut options = Vec::new();
        for option in &self.options {
            if let Some(description) = &option.description {
                text.push_str(&format!("\n{}: {description}", option.label));
            }
            options.push(option.label.clone());
        }
        let choices = Choices { options, takes_several: self.multi_select, takes_other: true };
        Question::new(asker, &masked(&text), Form::of_choices(choices, Form::Instruction), lifetime)
    }
}

impl HookInput {
    pub fn parse(client: HookClient, text: &str) -> Result<Self, Problem> {
        let text = crate::common::text::mend_surrogates(crate::common::text::without_bom(text));
        match serde_json::from_str(&text) {
            Ok(fields) => Ok(Self { client, fields }),
            // serde's own words can quote the input, which may hold a secret.
            Err(error) => Err(Problem::new(
                format!(
                    "stdin is not a hook's JSON, at line {} and column {}",
                    error.line(),
                    error.column()
                ),
                "Run this as a PermissionRequest or Stop hook of the client.",
            )),
        }
    }

    pub fn asker(&self) -> String {
        let path = self.fields.cwd.as_deref().unwrap_or_default();
        let folder = path.rsplit(['/', '\\']).find(|part| !part.is_empty());
        match self.client {
            HookClient::Claude => asker("Claude Code", folder),
            HookClient::Codex => asker("Codex", folder),
        }
    }

    fn tool(&self) -> &str {
        self.fields.tool_name.as_deref().unwrap_or("a tool")
    }

    /// The file that the tool would write whole. The preview says whether it is new.
    pub fn written_path(&self) -> Option<&str> {
        if self.tool() != "Write" {
            return None;
        }
        self.fields.tool_input["file_path"].as_str()
    }

    /// What "always" would add. Codex fails a hook that answers with any.
    fn suggestions(&self) -> Vec<Suggestion> {
        match self.client {
            HookClient::Codex => Vec::new(),
            HookClient::Claude if self.tool() == PLAN_TOOL => vec![Suggestion::ACCEPT_EDITS],
            HookClient::Claude => suggestions::narrowest(
                self.fields.permission_suggestions.as_deref().unwrap_or_default(),
            ),
        }
    }

    pub fn task(
        &self,
        asker: &str,
        lifetime: Millis,
        target: TargetFile,
    ) -> Result<HookTask, Problem> {
        match self.fields.hook_event_name.as_str() {
            "PermissionRequest" if self.tool() == "AskUserQuestion" => {
                self.questions(asker, lifetime)
            }
            "PermissionRequest" => {
                Ok(HookTask::Permission(self.permission(asker, lifetime, target)))
            }
            "Stop" => {
                let words = self.fields.last_assistant_message.as_deref().unwrap_or_default();
                let heading = format!("{} has finished.", phrase(asker, MAX_ASKER_CHARS));
                Ok(HookTask::Finished { heading, words: masked(words.trim()) })
            }
            _ => Ok(HookTask::Nothing),
        }
    }

    fn permission(&self, asker: &str, lifetime: Millis, target: TargetFile) -> Question {
        let tool = self.tool();
        let preview =
            Preview::of_tool_call(ToolCall { tool, input: &self.fields.tool_input, target });
        let question = Question::permission(asker, tool, &preview, lifetime);
        // Codex shows no prompt of its own while a hook runs.
        if self.client == HookClient::Codex {
            return question;
        }
        let button = if tool == PLAN_TOOL { "Allow with edits" } else { "Always allow" };
        question.also_at_desk(suggestions::offer(button, &self.suggestions()))
    }

    fn questions(&self, asker: &str, lifetime: Millis) -> Result<HookTask, Problem> {
        let Ok(asked) = Vec::<UserQuestion>::deserialize(&self.fields.tool_input["questions"])
        else {
            return Err(Problem::new(
                "AskUserQuestion has questions of an unknown shape",
                "Answer them in the terminal.",
            ));
        };
        let mut questions = Vec::new();
        for each in asked {
            let question = each.ask(asker, lifetime)?;
            questions.push((each.question, question));
        }
        Ok(HookTask::Questions(questions))
    }

    pub fn permission_answer(&self, response: &Response) -> Value {
        if !response.allows() {
            let message = match response.reason() {
                Some(reason) => format!("The user denied this from their chat, and said: {reason}"),
                None => "The user denied this from their chat.".to_owned(),
            };
            return decision(json!({"behavior": "deny", "message": message}));
        }
        let mut allowed = json!({"behavior": "allow"});
        // Claude Code ignores an allow for a plan unless it comes with the input.
        if self.client == HookClient::Claude && self.tool() == PLAN_TOOL {
            allowed["updatedInput"] = Value::Object(self.input_fields());
        }
        if *response == Response::Always {
            allowed["updatedPermissions"] = json!(self.suggestions());
        }
        decision(allowed)
    }

    /// Allows `AskUserQuestion`, with the answers filled in.
    pub fn answered(&self, answers: Vec<(String, Response)>) -> Value {
        let mut filed = Map::new();
        for (question, response) in answers {
            filed.insert(question, response.words().into());
        }
        let mut input = self.input_fields();
        input.insert("answers".into(), filed.into());
        decision(json!({"behavior": "allow", "updatedInput": input}))
    }

    fn input_fields(&self) -> Map<String, Value> {
        self.fields.tool_input.as_object().cloned().unwrap_or_default()
    }
}

fn decision(decision: Value) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
}

/// Keeps the session going, with the owner's reply.
pub fn continuation(reply: &str) -> Value {
    json!({"decision": "block", "reason": format!("The user replied from their chat: {reply}")})
}
