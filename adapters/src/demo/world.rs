//! The demo's sample conversations, and how its people answer.

use clawmcp_domain::{
    Millis,
    bridge::{
        Approval, ApprovalKind, ApprovalUpdate, Message, MessageEvent, Route, Session, SessionKey,
    },
    openclaw::config::merge,
};
use clawmcp_ports::driven::{gateway::GatewayEvent, system::System};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{gateway::wire, system::LocalSystem};

const MAX_MESSAGES_PER_CHAT: usize = 1_000;
const MINUTE: Millis = 60_000;
const OWNER: &str = "1001";

pub struct Chat {
    pub session: Session,
    /// As a Gateway would store them.
    pub entries: Vec<Value>,
    /// The id and name of whoever answers here.
    person: (&'static str, &'static str),
}

pub struct World {
    pub chats: Vec<Chat>,
    pub approval: Option<Approval>,
    events: mpsc::Sender<GatewayEvent>,
    serial: u64,
}

pub fn read(entry: &Value) -> Message {
    wire::owned_message(wire::raw(entry))
}

impl Chat {
    fn new(key: &str, to: &str, title: &str, person: (&'static str, &'static str)) -> Self {
        let key = SessionKey::new(key);
        let route = Route::new(key.only_channel().unwrap_or_default(), to);
        let mut session =
            Session::new(key, Some(Route { account: Some("default".into()), ..route }));
        session.titles.display_name = Some(title.into());
        Self { session, entries: Vec::new(), person }
    }

    pub fn row(&self) -> Session {
        let mut session = self.session.clone();
        session.titles.last_message_preview =
            self.entries.last().and_then(|entry| read(entry).text);
        session
    }
}

impl World {
    pub fn with_samples(events: mpsc::Sender<GatewayEvent>) -> Self {
        let chats = vec![
            Chat::new(
                "agent:main:telegram:direct:1001",
                "telegram:1001",
                "Demo owner",
                (OWNER, "Demo owner"),
            ),
            Chat::new(
                "agent:main:slack:channel:releases",
                "channel:releases",
                "Demo #releases",
                ("U2", "Demo colleague"),
            ),
            Chat::new(
                "agent:main:discord:direct:3003",
                "user:3003",
                "Demo guest",
                ("3003", "Demo guest"),
            ),
        ];
        let now = LocalSystem.now();
        let approval = json!({
            "id": "demo-approval",
            "request": {
                "command": "du -sh ~/backups",
                "allowedDecisions": ["allow-once", "allow-always", "deny"],
                "sessionKey": "agent:main:telegram:direct:1001",
            },
            "createdAtMs": now,
            "expiresAtMs": now + 30 * MINUTE,
        });
        let approval = wire::broadcast_approval(ApprovalKind::Exec, &approval);
        let mut world = Self { chats, approval, events, serial: 0 };
        let photo =
            json!({"__openclaw": {"media": [{"contentType": "image/png", "kind": "image"}]}});
        for (chat, role, text, extra, minutes_ago) in [
            (2, "user", "Is this the right cable?", photo, 95),
            (2, "assistant", "Yes, that one is USB-C at both ends.", json!({}), 94),
            (1, "user", "Did last night's build pass?", json!({}), 41),
            (1, "assistant", "It did. The release notes still need a read.", json!({}), 40),
            (0, "user", "How big are my backups?", json!({}), 2),
            (0, "assistant", "I need your approval to run du.", json!({}), 1),
        ] {
            world.append(chat, role, text, extra, now.saturating_sub(minutes_ago * MINUTE));
        }
        world
    }

    pub fn find(&self, key: &SessionKey) -> Option<(usize, &Chat)> {
        self.chats.iter().enumerate().find(|(_, chat)| chat.session.key == *key)
    }

    /// `extra` is merged into the entry.
    fn append(
        &mut self,
        chat: usize,
        role: &str,
        text: &str,
        extra: Value,
        time: Millis,
    ) -> Option<MessageEvent> {
        self.serial += 1;
        let chat = self.chats.get_mut(chat)?;
        let mut meta = json!({
            "id": format!("demo-{}", self.serial),
            "seq": chat.entries.last().and_then(|last| read(last).seq).unwrap_or(0) + 1,
            "recordTimestampMs": time,
            "transport": {"channel": chat.session.key.only_channel(), "messageId": self.serial.to_string()},
        });
        if role == "user" {
            let (id, name) = chat.person;
            merge(
                &mut meta,
                json!({"senderId": id, "senderName": name, "senderIsOwner": id == OWNER}),
            );
        }
        let mut entry =
            json!({"role": role, "content": text, "timestamp": time, "__openclaw": meta});
        merge(&mut entry, extra);
        if chat.entries.len() == MAX_MESSAGES_PER_CHAT {
            chat.entries.remove(0);
        }
        let message = read(&entry);
        chat.entries.push(entry);
        chat.session.updated_at = Some(time);
        Some(MessageEvent { session: chat.session.clone(), message, payload: None })
    }

    /// Adds a message and announces it. Gives the id that its channel would.
    pub fn say(&mut self, chat: usize, role: &str, text: &str, extra: Value) -> String {
        if let Some(event) = self.append(chat, role, text, extra, LocalSystem.now()) {
            let _ = self.events.try_send(GatewayEvent::Message(Box::new(event)));
        }
        self.serial.to_string()
    }

    pub fn announce(&self, update: ApprovalUpdate) {
        let _ = self.events.try_send(GatewayEvent::Approval(update));
    }
}
