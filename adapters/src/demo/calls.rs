//! The demo behind the Gateway port.

use std::sync::Mutex;

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    bridge::{
        Action, Approval, ApprovalKind, ApprovalUpdate, Decision, Message, Outgoing, Resolution,
        Session,
    },
    text::{one_line, shorten},
};
use clawmcp_ports::gateway::{
    Gateway, GatewayError, Page, PendingApprovals, Position, Run, SessionQuery,
};
use serde_json::{Value, json};

use super::world::{Chat, World};
use crate::locked;

/// A PNG of one grey pixel.
const PHOTO: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

pub struct DemoGateway(pub Mutex<World>);

fn page<T>(newest_first: Vec<T>, from: Position, limit: usize) -> Page<T> {
    let skip = from.skip + limit;
    let next = (skip < newest_first.len()).then_some(Position { skip, is_offset: true });
    Page { items: newest_first.into_iter().skip(from.skip).take(limit).collect(), next }
}

fn unknown(what: &str, remedy: &str) -> GatewayError {
    GatewayError::Refused(Problem::new(format!("the demo has no such {what}"), remedy))
}

impl DemoGateway {
    fn transcript(&self, key: &str) -> Vec<Message> {
        locked(&self.0).find(key).map(|(_, chat)| chat.messages.clone()).unwrap_or_default()
    }
}

#[async_trait]
impl Gateway for DemoGateway {
    async fn sessions(
        &self,
        query: &SessionQuery,
        from: Position,
        limit: usize,
    ) -> Result<Page<Session>, GatewayError> {
        let wanted = query.search.as_deref().unwrap_or_default().to_lowercase();
        let mut rows: Vec<_> = locked(&self.0).chats.iter().map(Chat::row).collect();
        for row in &mut rows {
            row.titles.retain(|(name, _)| query.last_message || *name != "lastMessagePreview");
        }
        rows.retain(|row| {
            row.key.contains(&wanted)
                || row.titles.iter().any(|(_, text)| text.to_lowercase().contains(&wanted))
        });
        rows.sort_by_key(|row| std::cmp::Reverse(row.updated_at));
        Ok(page(rows, from, limit))
    }

    async fn session(&self, key: &str) -> Result<Option<Session>, GatewayError> {
        Ok(locked(&self.0).find(key).map(|(_, chat)| chat.row()))
    }

    async fn latest_messages(&self, key: &str, limit: usize) -> Result<Vec<Message>, GatewayError> {
        Ok(self.history(key, Position::default(), limit).await?.items)
    }

    async fn history(
        &self,
        key: &str,
        from: Position,
        limit: usize,
    ) -> Result<Page<Message>, GatewayError> {
        let mut page = page(self.transcript(key).into_iter().rev().collect(), from, limit);
        page.items.reverse();
        Ok(page)
    }

    async fn message(
        &self,
        key: &str,
        id: &str,
        _: usize,
    ) -> Result<Option<Message>, GatewayError> {
        Ok(self.transcript(key).into_iter().find(|message| message.id() == Some(id)))
    }

    async fn send(&self, message: &Outgoing) -> Result<Value, GatewayError> {
        let mut world = locked(&self.0);
        let (chat, _) = world
            .find(&message.session_key)
            .ok_or_else(|| unknown("conversation", "See conversations_list."))?;
        let file =
            message.file.as_ref().map(|file| format!(" [{}]", file.name)).unwrap_or_default();
        let id = world.say(chat, "assistant", &format!("{}{file}", message.text));
        // The quote keeps the demo's owner from ever giving a verdict on a real permission prompt.
        world.say(
            chat,
            "user",
            &format!("(demo) Got it: \"{}\"", shorten(&one_line(&message.text), 120)),
        );
        Ok(
            json!({"runId": message.idempotency_key, "messageId": id, "channel": message.route.channel}),
        )
    }

    async fn act(&self, action: &Action) -> Result<Value, GatewayError> {
        let mut world = locked(&self.0);
        let mut messages = world
            .chats
            .iter_mut()
            .filter(|chat| chat.session.key == action.session_key)
            .flat_map(|chat| &mut chat.messages);
        let is_named = |message: &&mut Message| {
            message.channel_id().is_some_and(|id| action.params["messageId"] == id)
        };
        let message =
            messages.find(is_named).ok_or_else(|| unknown("message", "See messages_read."))?;
        match action.name {
            "edit" if message.is_from_user() => {
                return Err(unknown("message of the bot's", "Edit one that you sent."));
            }
            "edit" => message.0["content"] = action.params["message"].clone(),
            _ => {
                message.0["reaction"] = if action.params["remove"] == true {
                    Value::Null
                } else {
                    action.params["emoji"].clone()
                }
            }
        }
        Ok(json!({"ok": true}))
    }

    async fn search(
        &self,
        query: &str,
        keys: &[String],
        _: usize,
    ) -> Result<Vec<Value>, GatewayError> {
        let all = keys
            .iter()
            .flat_map(|key| self.transcript(key).into_iter().map(move |message| (key, message)));
        let hits = all.filter_map(|(key, message)| {
            let text = message.text().filter(|text| text.to_lowercase().contains(&query.to_lowercase()))?;
            Some(json!({"sessionKey": key, "messageId": message.id(), "role": message.role(), "timestamp": message.recorded_at(), "snippet": text}))
        });
        Ok(hits.collect())
    }

    async fn download(&self, _: &str, _: &str, _: usize, _: usize) -> Result<String, GatewayError> {
        Ok(PHOTO.into())
    }

    async fn start_run(&self, run: &Run, question: &str) -> Result<(), GatewayError> {
        let mut world = locked(&self.0);
        let (chat, _) = world
            .find(&run.session_key)
            .ok_or_else(|| unknown("conversation", "See conversations_list."))?;
        let asked =
            shorten(&one_line(question.split_once('\n').map_or(question, |(_, asked)| asked)), 120);
        world.say(
            chat,
            "assistant",
            &format!("(demo) A real agent would answer \"{asked}\" here."),
        );
        Ok(())
    }

    async fn wait_for_run(&self, run: &Run) -> Result<Option<String>, GatewayError> {
        Ok(self.transcript(&run.session_key).last().and_then(Message::text))
    }

    async fn abort_run(&self, _: &Run) -> Result<(), GatewayError> {
        Ok(())
    }

    async fn watch_approvals(&self, key: &str) -> Result<PendingApprovals, GatewayError> {
        let approvals = locked(&self.0)
            .approval
            .iter()
            .filter(|open| open.session_key() == Some(key))
            .cloned()
            .collect();
        Ok(PendingApprovals { approvals, is_complete: true })
    }

    async fn broadcast_approvals(&self) -> Result<Vec<Approval>, GatewayError> {
        Ok(Vec::new())
    }

    async fn approval(&self, id: &str) -> Result<Option<ApprovalUpdate>, GatewayError> {
        Ok(locked(&self.0)
            .approval
            .clone()
            .filter(|open| open.id == id)
            .map(ApprovalUpdate::Requested))
    }

    async fn resolve(
        &self,
        kind: ApprovalKind,
        id: &str,
        decision: Decision,
    ) -> Result<Value, GatewayError> {
        let mut world = locked(&self.0);
        let open = world.approval.take_if(|open| open.id == id && open.kind == kind);
        let open = open.ok_or_else(|| unknown("open approval", "See permissions_list_open."))?;
        let raw = json!({"id": id, "decision": decision});
        world.announce(ApprovalUpdate::Resolved(Resolution {
            kind,
            id: open.id,
            raw: raw.clone(),
        }));
        let answer = if decision == Decision::Deny {
            "(demo) Then I will not look."
        } else {
            "(demo) They take 12 GB."
        };
        world.say(0, "assistant", answer);
        Ok(json!({"applied": true, "approval": raw}))
    }
}
