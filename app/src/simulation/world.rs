//! The simulated Gateway's state, which is also the truth that the checks compare with.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use clawmcp_domain::{
    Millis,
    bridge::{
        Approval, ApprovalKind, ApprovalUpdate, Message, MessageEvent, Outgoing, Route, Session,
    },
};
use clawmcp_ports::gateway::GatewayEvent;
use serde_json::json;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, timeout},
};

use super::schedule::Happening;

const EPOCH: Millis = 1_000_000_000;
const TICK: Millis = 30_000;
const KEY_MEMORY: Millis = 300_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    Owner,
    Guest,
    Agent,
}

pub struct Chat {
    pub key: &'static str,
    pub to: &'static str,
    pub speakers: &'static [Speaker],
}

pub const CHATS: [Chat; 3] = [
    Chat { key: "agent:a:t:direct:1", to: "t:1", speakers: &[Speaker::Owner, Speaker::Agent] },
    Chat { key: "agent:a:t:direct:2", to: "t:2", speakers: &[Speaker::Guest, Speaker::Agent] },
    Chat { key: "agent:a:t:group:9", to: "t:9", speakers: &[Speaker::Guest, Speaker::Owner] },
];

/// A broken promise of the Gateway's, against which the bridge is helpless.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lie {
    SkipsSilently,
    ForgetsKeys,
    CallsGuestsOwners,
}

/// A stored message. Its id is its place among all of them.
pub struct Said {
    pub chat: usize,
    pub speaker: Speaker,
    pub text: String,
    pub at: Millis,
}

#[derive(Default)]
pub struct Transcript {
    pub messages: Vec<Message>,
    pub updated_at: Millis,
    last_due: Millis,
}

pub struct Connection {
    pub number: usize,
    pub frames: mpsc::UnboundedSender<GatewayEvent>,
    pub watched: HashSet<String>,
    pub sent: Vec<GatewayEvent>,
    pub to_skip: usize,
    pub has_skipped: bool,
}

#[derive(Default)]
pub struct World {
    seed: u64,
    lie: Option<Lie>,
    pub now: Millis,
    pub said: Vec<Said>,
    pub transcripts: [Transcript; CHATS.len()],
    /// Frames by their time and order.
    due: BTreeMap<(Millis, usize), GatewayEvent>,
    pub connection: Option<Connection>,
    pub connected_at: Vec<Millis>,
    pub down_until: Millis,
    pub refuses_history_until: Millis,
    pub may_have_lost_messages: bool,
    pub boot: u64,
    keys: HashMap<String, Millis>,
    pub delivered: Vec<Outgoing>,
    pub approvals: Vec<(Approval, bool)>,
    pub permission_requests: Vec<(String, Millis)>,
}

#[derive(Clone)]
pub struct Shared {
    world: Arc<Mutex<World>>,
    started: Instant,
    pub stirred: Arc<Notify>,
}

impl Shared {
    pub fn new(seed: u64, lie: Option<Lie>) -> Self {
        let mut world = World { seed, lie, now: EPOCH - 1, ..World::default() };
        world.say(0, Speaker::Owner, "from before the bridge".into(), 0);
        world.down_until = EPOCH + world.delay("start", 3) * 400;
        Self {
            world: Arc::new(Mutex::new(world)),
            started: Instant::now(),
            stirred: Arc::default(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock().unwrap();
        world.now = world.now.max(EPOCH + self.started.elapsed().as_millis() as Millis);
        world
    }

    pub async fn keep_time(self) {
        loop {
            let wait = self.lock().announce();
            let _ = timeout(Duration::from_millis(wait), self.stirred.notified()).await;
        }
    }
}

impl World {
    /// Drawn from the time and the subject, so that it does not depend on which task asks first.
    pub fn delay(&self, subject: &str, below: Millis) -> Millis {
        let mut hasher = DefaultHasher::new();
        (self.seed, self.now, subject).hash(&mut hasher);
        hasher.finish() % below
    }

    pub fn session(&self, chat: usize) -> Session {
        let Chat { key, to, .. } = CHATS[chat];
        Session {
            key: key.into(),
            route: Some(Route { channel: "t".into(), to: to.into(), account: None, thread: None }),
            is_direct: key.contains("direct"),
            updated_at: Some(self.transcripts[chat].updated_at),
            ..Session::default()
        }
    }

    pub fn pending_approvals(&self) -> impl Iterator<Item = &Approval> {
        let open = self.approvals.iter().filter(|(_, has_ended)| !has_ended);
        open.map(|(approval, _)| approval)
            .filter(|approval| approval.expires_at_ms > Some(self.now))
    }

    pub fn new_permission_request(&mut self) -> String {
        let digits = format!("{:05}", self.permission_requests.len());
        let id: String = digits.bytes().map(|digit| char::from(digit - b'0' + b'a')).collect();
        self.permission_requests.push((id.clone(), self.now));
        id
    }

    pub fn deliver(&mut self, outgoing: &Outgoing) {
        let before = self.keys.insert(outgoing.idempotency_key.clone(), self.now);
        if before.is_none_or(|at| self.now - at > KEY_MEMORY) || self.lie == Some(Lie::ForgetsKeys)
        {
            self.delivered.push(outgoing.clone());
        }
    }

    pub fn apply(&mut self, happening: Happening) {
        match happening {
            Happening::Say { chat, speaker, count, lag } => {
                self.may_have_lost_messages |= count > 1_000;
                (0..count).for_each(|_| self.say(chat, speaker, "hello".into(), lag));
            }
            // Only the owner says no, so a verdict shows whose it was.
            Happening::Answer { chat, speaker, lag } => {
                let id = self.permission_requests.last().map_or("zzzzz", |(id, _)| id);
                let word = if speaker == Speaker::Owner { "no" } else { "yes" };
                self.say(chat, speaker, format!("{word} {id}"), lag);
            }
            Happening::Repeat(back) => {
                if let Some(Connection { frames, sent, .. }) = &self.connection
                    && let Some(frame) = sent.iter().nth_back(back)
                {
                    let _ = frames.send(frame.clone());
                }
            }
            Happening::Skip(count) => {
                self.connection.iter_mut().for_each(|open| open.to_skip = count)
            }
            Happening::Cut(length) => {
                self.connection = None;
                self.down_until = self.now + length;
            }
            Happening::Restart(length) => {
                self.apply(Happening::Cut(length));
                self.boot += 1;
                self.keys.clear();
                self.due.clear();
                self.approvals.iter_mut().for_each(|(_, has_ended)| *has_ended = true);
            }
            Happening::Reset(chat) => {
                let marker = json!({"role": "system", "timestamp": self.now, "__openclaw": {"kind": "reset"}});
                self.transcripts[chat].messages = vec![Message(marker)];
                self.transcripts[chat].updated_at = self.now;
                self.may_have_lost_messages = true;
            }
            Happening::RefuseHistory(length) => {
                self.refuses_history_until = self.now + length;
                self.may_have_lost_messages = true;
            }
            Happening::RequestApproval { chat, lifetime } => {
                let approval = Approval {
                    kind: ApprovalKind::Exec,
                    id: format!("approval-{}", self.approvals.len()),
                    request: json!({"sessionKey": CHATS[chat].key}),
                    created_at_ms: Some(self.now),
                    expires_at_ms: Some(self.now + lifetime),
                };
                self.approvals.push((approval.clone(), false));
                self.emit_approval(chat, ApprovalUpdate::Requested(approval));
            }
            Happening::ResolveApproval => {
                if let Some((approval, has_ended)) = self.approvals.iter_mut().find(|open| !open.1)
                {
                    *has_ended = true;
                    let chat = chat_of(approval.session_key().unwrap());
                    let ended = ApprovalUpdate::Resolved(approval.ended("denied"));
                    self.emit_approval(chat, ended);
                }
            }
        }
    }

    fn say(&mut self, chat: usize, speaker: Speaker, text: String, lag: Millis) {
        let id = self.said.len();
        let is_owner = speaker == Speaker::Owner || self.lie == Some(Lie::CallsGuestsOwners);
        let message = Message(json!({
            "role": if speaker == Speaker::Agent { "assistant" } else { "user" },
            "content": text,
            "__openclaw": {
                "id": id.to_string(),
                "recordTimestampMs": self.now,
                // A reply carries the mark of the turn that it answers.
                "senderIsOwner": is_owner || speaker == Speaker::Agent,
                "senderId": if speaker == Speaker::Owner { "1" } else { "2" },
                "transport": {"channel": "t"},
            },
        }));
        let event = MessageEvent::from_history(&self.session(chat), &message).unwrap();
        let transcript = &mut self.transcripts[chat];
        transcript.messages.push(message);
        transcript.updated_at = self.now;
        // However late, one session's messages are announced in order.
        transcript.last_due = transcript.last_due.max(self.now + lag);
        self.due.insert((transcript.last_due, id), GatewayEvent::Message(Box::new(event)));
        self.said.push(Said { chat, speaker, text, at: self.now });
    }

    fn emit_approval(&mut self, chat: usize, update: ApprovalUpdate) {
        if self.connection.as_ref().is_some_and(|open| open.watched.contains(CHATS[chat].key)) {
            self.emit(GatewayEvent::Approval(update));
        }
    }

    fn emit(&mut self, frame: GatewayEvent) {
        let Some(open) = &mut self.connection else { return };
        if open.to_skip > 0 {
            open.to_skip -= 1;
            open.has_skipped = self.lie != Some(Lie::SkipsSilently);
            return;
        }
        if std::mem::take(&mut open.has_skipped) {
            let _ = open.frames.send(GatewayEvent::Skipped);
        }
        let _ = open.frames.send(frame.clone());
        open.sent.push(frame);
    }

    /// Sends what is due, and gives the wait until more is.
    fn announce(&mut self) -> Millis {
        while let Some(first) = self.due.first_entry().filter(|first| first.key().0 <= self.now) {
            let frame = first.remove();
            self.emit(frame);
        }
        if self.now.is_multiple_of(TICK) {
            self.emit(GatewayEvent::Tick { gateway_time: self.now });
        }
        let next_frame = self.due.keys().next().map_or(TICK, |(due, _)| due - self.now);
        next_frame.min(TICK - self.now % TICK)
    }
}

pub fn chat_of(key: &str) -> usize {
    CHATS.iter().position(|chat| chat.key == key).unwrap()
}
