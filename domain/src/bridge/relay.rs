//! Carries Claude's permission prompts to the owner, and decides whose answer counts.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{MessageEvent, Push, Route, Session};
use crate::{
    Millis, Problem,
    text::{one_line, shorten},
};

const MAX_OPEN_REQUESTS: usize = 256;
const REQUEST_LIFETIME_MS: Millis = 60 * 60 * 1_000;
const MAX_FIELD_CHARS: usize = 16_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PermissionRequest {
    pub request_id: String,
    pub tool_name: String,
    pub description: String,
    pub input_preview: String,
}

impl PermissionRequest {
    /// A request whose id no one could answer with is passed over.
    pub fn from_params(params: &Value) -> Option<Self> {
        let field = |key: &str| shorten(params[key].as_str().unwrap_or_default(), MAX_FIELD_CHARS);
        Some(Self {
            request_id: request_id(params["request_id"].as_str()?)?,
            tool_name: field("tool_name"),
            description: field("description"),
            input_preview: field("input_preview"),
        })
    }

    /// The chat message. It fits Discord's 2,000 characters, the least that a common channel takes.
    pub fn prompt(&self) -> String {
        // On one line and inside a code span, Claude's words can be neither markup nor a directive
        // to the Gateway, such as a MEDIA line, and cannot pass for this prompt's own lines.
        let quote =
            |text: &str, most| format!("`{}`", shorten(&one_line(text).replace('`', "'"), most));
        let mut lines = vec![format!("Claude asks to use {}", quote(&self.tool_name, 100))];
        for (text, most) in [(&self.description, 400), (&self.input_preview, 1_100)] {
            lines.extend((!text.trim().is_empty()).then(|| quote(text, most)));
        }
        lines.push(format!("Reply \"yes {0}\" or \"no {0}\".", self.request_id));
        lines.join("\n\n")
    }
}

fn request_id(text: &str) -> Option<String> {
    let id = text.to_ascii_lowercase();
    (id.len() == 5 && id.chars().all(|c| c.is_ascii_lowercase() && c != 'l')).then_some(id)
}

fn parse_verdict(text: &str) -> Option<(String, &'static str)> {
    let mut words = text.split_whitespace();
    let (answer, id, None) = (words.next()?, words.next()?, words.next()) else { return None };
    let behavior = match answer.to_ascii_lowercase().as_str() {
        "y" | "yes" => "allow",
        "n" | "no" => "deny",
        _ => return None,
    };
    Some((request_id(id)?, behavior))
}

/// The one person's chat that gets the prompts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PromptTarget {
    pub session_key: String,
    pub route: Route,
}

impl PromptTarget {
    /// Checks the session that `--permission-chat` names.
    fn named(key: &str, session: Option<&Session>) -> Result<Self, Problem> {
        let refuse = |why, remedy| Problem::new(format!("--permission-chat {key} {why}"), remedy);
        let Some((session, route)) = session.and_then(|found| Some((found, found.route.clone()?)))
        else {
            let remedy =
                "Write to the bot from that chat once, and take its key from conversations_list.";
            return Err(refuse("is not a known conversation", remedy));
        };
        if !session.belongs_to_one_person() {
            let remedy = "Name one person's direct chat. Each has its own session once \
                          session.dmScope is per-channel-peer in openclaw.json.";
            return Err(refuse("is a session that several people share", remedy));
        }
        Ok(Self { session_key: session.key.clone(), route })
    }

    pub fn to_json(&self) -> Value {
        let mut fields = self.route.to_json();
        fields.insert("sessionKey".into(), json!(self.session_key));
        fields.into()
    }
}

#[derive(Debug)]
pub(super) struct Relay {
    /// The outcome for `--permission-chat`, where that was given.
    named: Option<(String, Result<PromptTarget, Problem>)>,
    owner: Option<(PromptTarget, Millis)>,
    gateway_marks_owner: bool,
    open: VecDeque<(String, Millis)>,
}

impl Relay {
    pub fn new(permission_chat: Option<String>) -> Self {
        let unchecked =
            Problem::new("--permission-chat has not been checked yet", "Wait for the Gateway.");
        let named = permission_chat.map(|key| (key, Err(unchecked)));
        Self { named, owner: None, gateway_marks_owner: true, open: VecDeque::new() }
    }

    pub fn connected(&mut self, gateway_marks_owner: bool) {
        self.gateway_marks_owner = gateway_marks_owner;
    }

    pub fn check_named_chat(&mut self, session: Option<&Session>) {
        if let Some((key, outcome)) = &mut self.named {
            *outcome = PromptTarget::named(key, session);
        }
    }

    /// Learns addresses from a message, live or from history.
    pub fn observe(&mut self, event: &MessageEvent) {
        if self
            .named
            .as_ref()
            .is_some_and(|(key, outcome)| *key == event.session.key && outcome.is_err())
        {
            self.check_named_chat(Some(&event.session));
        }
        let time = event.message.recorded_at().unwrap_or_default();
        if self.owner_seen_at().is_none_or(|known| time >= known)
            && let Some(route) = event.owner_address()
        {
            self.owner =
                Some((PromptTarget { session_key: event.session.key.clone(), route }, time));
        }
    }

    pub fn owner_seen_at(&self) -> Option<Millis> {
        self.owner.as_ref().map(|(_, time)| *time)
    }

    pub fn target(&self) -> Result<PromptTarget, Problem> {
        match (&self.named, &self.owner) {
            (Some((_, outcome)), _) => outcome.clone(),
            (None, _) if !self.gateway_marks_owner => Err(Problem::new(
                "this Gateway speaks protocol 3, which does not mark the owner",
                "Pass --permission-chat SESSION_KEY, or update OpenClaw and set commands.ownerAllowFrom.",
            )),
            (None, Some((target, _))) => Ok(target.clone()),
            (None, None) => Err(Problem::new(
                "the owner has not written from a direct chat",
                "List yourself in commands.ownerAllowFrom of openclaw.json and write to the bot, \
                 or pass --permission-chat SESSION_KEY.",
            )),
        }
    }

    /// Whether the request is new.
    pub fn open(&mut self, id: &str, now: Millis) -> bool {
        if self.is_open(id, now) {
            return false;
        }
        if self.open.len() == MAX_OPEN_REQUESTS {
            self.open.pop_front();
        }
        self.open.push_back((id.to_owned(), now.saturating_add(REQUEST_LIFETIME_MS)));
        true
    }

    pub fn is_open(&self, id: &str, now: Millis) -> bool {
        self.open.iter().any(|(open, expiry)| open == id && *expiry > now)
    }

    /// Closes the request that this message answers, if its sender may answer.
    pub fn verdict(&mut self, event: &MessageEvent, text: &str, now: Millis) -> Option<Push> {
        let (request_id, behavior) = parse_verdict(text)?;
        let may_answer = if self.gateway_marks_owner {
            event.from_owner
        } else {
            self.named.is_some()
                && self.target().is_ok_and(|chat| chat.session_key == event.session.key)
        };
        if !(may_answer && event.message.is_from_user() && self.is_open(&request_id, now)) {
            return None;
        }
        self.open.retain(|(open, _)| *open != request_id);
        Some(Push::Verdict { request_id, behavior })
    }
}

#[cfg(test)]
#[path = "relay_tests.rs"]
mod tests;
