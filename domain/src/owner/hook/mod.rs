//! What the coding clients' hooks are sent, and what they answer.

mod event;
mod suggestions;
#[cfg(test)]
mod tests;

pub use event::{HookEvent, TurnEnd, from_the_phone};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
#[cfg(test)]
pub(super) use suggestions::MAX_EFFECT_LENGTH;

use self::suggestions::Suggestion;
use super::{
    Choices, Form, Notice, Preview, Question, Response, TargetFile, ToolCall, asker,
    preview::masked, shown_name,
};
use crate::{Millis, Problem};

const QUESTION_TOOL: &str = "AskUserQuestion";
const PLAN_TOOL: &str = "ExitPlanMode";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookClient {
    Claude,
    Codex,
    Gemini,
}

impl HookClient {
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Fields {
    #[serde(alias = "hookEventName")]
    hook_event_name: String,
    session_id: Option<String>,
    transcript_path: Option<String>,
    cwd: Option<String>,
    /// Set in a subagent.
    agent_id: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    permission_suggestions: Option<Vec<Value>>,
    prompt: Option<String>,
    #[serde(alias = "prompt_response")]
    last_assistant_message: Option<String>,
    background_tasks: Option<Vec<Value>>,
    error: Option<Value>,
    /// These two are Gemini CLI's, about a prompt.
    notification_type: Option<String>,
    details: Option<Map<String, Value>>,
    /// VS Code and Cursor run the hooks in Claude Code's settings too, and each has a key of its own.
    #[serde(rename = "sessionId")]
    vs_code_session: Option<Value>,
    cursor_version: Option<Value>,
}

#[derive(Debug, Serialize, Deserialize)]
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
            // The answer must be the label itself, so a masked one could not be chosen.
            if masked(&option.label) != option.label {
                return Err(Problem::new(
                    "a choice of AskUserQuestion holds a secret",
                    "Answer it in the terminal.",
                ));
            }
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
        let text = crate::common::text::mend_surrogates(text);
        match serde_json::from_str(&text) {
            Ok(fields) => Ok(Self { client, fields }),
            // serde's own words can quote the input, which may hold a secret.
            Err(error) => Err(Problem::new(
                format!(
                    "stdin is not a hook's JSON, at line {} and column {}",
                    error.line(),
                    error.column()
                ),
                "Run this as a hook of the client. `clawmcp setup --hooks` adds it.",
            )),
        }
    }

    pub fn client(&self) -> HookClient {
        self.client
    }

    pub fn session_id(&self) -> Option<&str> {
        self.fields.session_id.as_deref()
    }

    pub fn transcript_path(&self) -> Option<&str> {
        self.fields.transcript_path.as_deref()
    }

    pub fn cwd(&self) -> &str {
        self.fields.cwd.as_deref().unwrap_or_default()
    }

    pub fn asker(&self) -> String {
        asker(self.client.title(), self.cwd().rsplit(['/', '\\']).find(|part| !part.is_empty()))
    }

    fn tool(&self) -> &str {
        self.fields.tool_name.as_deref().unwrap_or("a tool")
    }

    pub fn asks_permission(&self) -> bool {
        matches!(self.event(), HookEvent::Prompt) && self.tool() != QUESTION_TOOL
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
            HookClient::Codex | HookClient::Gemini => Vec::new(),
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
        match self.event() {
            HookEvent::Prompt if self.client == HookClient::Gemini => {
                Ok(self.prompt_in_gemini(asker, lifetime))
            }
            HookEvent::Prompt if self.tool() == QUESTION_TOOL => self.questions(asker, lifetime),
            HookEvent::Prompt => Ok(HookTask::Permission(self.permission(asker, lifetime, target))),
            HookEvent::TurnEnded(end) => {
                Ok(HookTask::Finished { heading: end.heading(asker), words: end.words })
            }
            _ => Ok(HookTask::Nothing),
        }
    }

    /// What the phone gets for a prompt. What cannot be asked there is a notice, since the terminal still asks it.
    pub fn for_the_phone(
        &self,
        asker: &str,
        lifetime: Millis,
        target: TargetFile,
    ) -> Vec<Question> {
        match self.task(asker, lifetime, target) {
            Ok(HookTask::Permission(question)) => vec![question],
            Ok(HookTask::Questions(questions)) if !questions.is_empty() => {
                questions.into_iter().map(|(_, question)| question).collect()
            }
            _ => {
                let heading =
                    format!("{} has a question that cannot be shown here.", shown_name(asker));
                vec![Question::notice(&heading, "", Notice::WaitsAtDesk)]
            }
        }
    }

    /// No hook can answer it.
    fn prompt_in_gemini(&self, asker: &str, lifetime: Millis) -> HookTask {
        let mut details = self.fields.details.clone().unwrap_or_default();
        let kind = details.shift_remove("type").unwrap_or_default();
        // These repeat what the command or the diff shows.
        for key in
            ["title", "rootCommand", "rootCommands", "fileName", "originalContent", "newContent"]
        {
            details.shift_remove(key);
        }
        let tool = match kind.as_str() {
            Some("exec") => "Bash",
            Some("edit") => "Edit",
            _ => "a tool",
        };
        let preview = Preview::of_tool_call(ToolCall {
            tool,
            input: &details.into(),
            target: TargetFile::Unknown,
        });
        HookTask::Permission(Question::permission(asker, tool, &preview, lifetime).only_at_desk())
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

    /// What the hook prints, given the answer to each of its questions.
    pub fn answer(&self, responses: &[Response]) -> Option<Value> {
        if self.tool() != QUESTION_TOOL {
            return Some(self.permission_answer(responses.first()?));
        }
        let asked = Vec::<UserQuestion>::deserialize(&self.fields.tool_input["questions"]).ok()?;
        let texts = asked.into_iter().map(|each| each.question);
        Some(self.answered(texts.zip(responses.iter().cloned()).collect()))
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
