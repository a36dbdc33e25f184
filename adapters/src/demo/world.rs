//! The demo's sample conversations, and how its people answer.

use clawmcp_domain::{
    Millis,
    bridge::{Approval, ApprovalKind, ApprovalUpdate, Message, MessageEvent, Route, Session},
};
use clawmcp_ports::{gateway::GatewayEvent, system::System};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::system::LocalSystem;

const MAX_MESSAGES_PER_CHAT: usize = 1_000;
const MINUTE: Millis = 60_000;
const OWNER: &str = "1001";

pub struct Chat {
    pub session: Session,
    pub messages: Vec<Message>,
    /// The id and name of whoever answers here.
    person: (&'static str, &'static str),
}

pub struct World {
    pub chats: Vec<Chat>,
    pub approval: Option<Approval>,
    events: mpsc::Sender<GatewayEvent>,
    serial: u64,
}

impl Chat {
    fn new(key: &str, to: &str, title: &str, person: (&'static str, &'static str)) -> Self {
        let channel = key.split(':').nth(2).unwrap_or_default().to_owned();
        let session = Session {
            key: key.into(),
            route: Some(Route {
                channel,
                to: to.into(),
                account: Some("default".into()),
                thread: None,
            }),
            is_direct: key.contains(":direct:"),
            titles: vec![("displayName", title.into())],
            ..Session::default()
        };
        Self { session, messages: Vec::new(), person }
    }

    pub fn row(&self) -> Session {
        let mut session = self.session.clone();
        session.titles.extend(
            self.messages.last().and_then(Message::text).map(|text| ("lastMessagePreview", text)),
        );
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
        let approval = Approval {
            kind: ApprovalKind::Exec,
            id: "demo-approval".into(),
            request: json!({
                "command": "du -sh ~/backups",
                "allowedDecisions": ["allow-once", "allow-always", "deny"],
                "sessionKey": "agent:main:telegram:direct:1001",
            }),
            created_at_ms: Some(now),
            expires_at_ms: Some(now + 30 * MINUTE),
        };
        let mut world = Self { chats, approval: Some(approval), events, serial: 0 };
        let photo = json!([{"contentType": "image/png", "kind": "image"}]);
        for (chat, role, text, media, minutes_ago) in [
            (2, "user", "Is this the right cable?", photo, 95),
            (2, "assistant", "Yes, that one is USB-C at both ends.", Value::Null, 94),
            (1, "user", "Did last night's build pass?", Value::Null, 41),
            (1, "assistant", "It did. The release notes still need a read.", Value::Null, 40),
            (0, "user", "How big are my backups?", Value::Null, 2),
            (0, "assistant", "I need your approval to run du.", Value::Null, 1),
        ] {
            world.append(chat, role, text, media, now.saturating_sub(minutes_ago * MINUTE));
        }
        world
    }

    pub fn find(&self, key: &str) -> Option<(usize, &Chat)> {
        self.chats.iter().enumerate().find(|(_, chat)| chat.session.key == key)
    }

    fn append(
        &mut self,
        chat: usize,
        role: &str,
        text: &str,
        media: Value,
        time: Millis,
    ) -> Option<MessageEvent> {
        self.serial += 1;
        let chat = self.chats.get_mut(chat)?;
        let channel = chat.session.route.as_ref().map(|route| &route.channel);
        let mut meta = json!({
            "id": format!("demo-{}", self.serial),
            "seq": self.serial,
            "recordTimestampMs": time,
            "transport": {"channel": channel, "messageId": self.serial.to_string()},
        });
        if role == "user" {
            let (id, name) = chat.person;
            let sender = json!({"senderId": id, "senderName": name, "senderIsOwner": id == OWNER});
            clawmcp_domain::config::merge(&mut meta, sender);
        }
        if !media.is_null() {
            meta["media"] = media;
        }
        if chat.messages.len() == MAX_MESSAGES_PER_CHAT {
            chat.messages.remove(0);
        }
        chat.messages.push(Message(
            json!({"role": role, "content": text, "timestamp": time, "__openclaw": meta}),
        ));
        chat.session.updated_at = Some(time);
        MessageEvent::from_history(&chat.session, chat.messages.last()?)
    }

    /// Adds a message and announces it. Gives the id that its channel would.
    pub fn say(&mut self, chat: usize, role: &str, text: &str) -> String {
        if let Some(event) = self.append(chat, role, text, Value::Null, LocalSystem.now()) {
            let _ = self.events.try_send(GatewayEvent::Message(Box::new(event)));
        }
        self.serial.to_string()
    }

    pub fn announce(&self, update: ApprovalUpdate) {
        let _ = self.events.try_send(GatewayEvent::Approval(update));
    }
}
