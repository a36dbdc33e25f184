//! The parameters of a reaction or an edit, which differ from channel to channel.

use clawmcp_domain::bridge::{Action, Change, SessionKind, TargetAuthor};
use serde_json::{Value, json};

/// Gives the action's name and its parameters.
pub fn params(action: &Action) -> (&'static str, Value) {
    let target = &action.target;
    let route = &action.target.chat.route;
    let (name, mut params) = match &action.change {
        Change::React { emoji, remove } => ("react", json!({"emoji": emoji, "remove": remove})),
        Change::Edit { text } => ("edit", json!({"message": text})),
    };
    params["to"] = json!(route.to);
    params["messageId"] = json!(target.id);
    // An address such as Slack's names a person, but the message is in a chat with an id of its own.
    if let Some(chat) = target.chat.native_chat.as_ref().filter(|_| route.to.starts_with("user:")) {
        params["channelId"] = json!(chat);
    }
    // These channels know a message by its author as well as its id.
    let is_group = target
        .chat
        .session
        .as_ref()
        .is_some_and(|key| matches!(key.kind(), SessionKind::Group { .. }));
    match (name, &*route.channel, &target.author) {
        ("react", "signal", TargetAuthor::Person(id)) => match id.strip_prefix("uuid:") {
            Some(uuid) => params["targetAuthorUuid"] = json!(uuid),
            None => params["targetAuthor"] = json!(id),
        },
        ("react", "whatsapp", TargetAuthor::Person(id)) if is_group => {
            params["participant"] = json!(id)
        }
        ("react", "whatsapp", TargetAuthor::Bot) => params["fromMe"] = json!(true),
        _ => {}
    }
    (name, params)
}
