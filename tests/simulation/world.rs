//! The simulated Gateway's state, which is also the truth that the checks compare with.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use clawmcp_adapters::gateway::wire;
use clawmcp_domain::{
    Millis,
    bridge::{
        Approval, ApprovalKind, ApprovalUpdate, IdempotencyKey, Message, Outgoing, Scope, Session,
    },
};
use clawmcp_ports::driven::gateway::GatewayEvent;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, timeout},
};

use super::{
    chats::{CHATS, Chat, FIRST_SHARED, SESSIONS, chat_at},
    phone::{OWNERS_CHAT, Phone},
    schedule::Happening,
};

const EPOCH: Millis = 1_000_000_000;
const TICK: Millis = 30_000;
const KEY_MEMORY: Millis = 300_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    Owner,
    Guest,
    Agent,
    /// The copy of a send.
    Bridge,
}

/// A broken promise of the Gateway's, against which the bridge is helpless.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lie {
    SkipsSilently,
    ForgetsKeys,
    CallsGuestsOwners,
}

/// A stored message. Its id is its place among all of them.
#[derive(Debug)]
pub struct Said {
    /// For the agent's line, the chat whose message it follows, if there is one.
    pub chat: Option<usize>,
    pub session: usize,
    pub speaker: Speaker,
    pub text: String,
    pub at: Millis,
}

#[derive(Default)]
pub struct Transcript {
    pub messages: Vec<Message>,
    updated_at: Millis,
    last_due: Millis,
    /// The chat that the route reaches, and whether a send set it.
    route: Option<(usize, bool)>,
    last_writer: Option<usize>,
    /// Written, but not stored until the busy agent gets to it: when, and by whom, what and since when.
    waiting: VecDeque<(Millis, usize, Speaker, String, Millis)>,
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
    pub scope: Scope,
    pub now: Millis,
    /// How long the bridge's machine has been suspended, during which its steady clock stood still.
    pub slept: Millis,
    pub phone: Phone,
    pub said: Vec<Said>,
    pub transcripts: [Transcript; SESSIONS.len()],
    /// Stored entries by when they are announced, and their id.
    due: BTreeMap<(Millis, usize), Value>,
    pub connection: Option<Connection>,
    pub connected_at: Vec<Millis>,
    pub down_until: Millis,
    pub refuses_history_until: Millis,
    pub may_have_lost_messages: bool,
    pub boot: u64,
    keys: HashMap<IdempotencyKey, Millis>,
    /// Each send's chat and text.
    pub delivered: Vec<(usize, String)>,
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
        for (index, chat) in CHATS.iter().enumerate().take(FIRST_SHARED + 1).skip(1) {
            world.transcripts[chat.session].route = Some((index, false));
        }
        world.down_until = EPOCH + world.delay("start", 3) * 400;
        Self {
            world: Arc::new(Mutex::new(world)),
            started: Instant::now(),
            stirred: Arc::default(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock().unwrap();
        world.now =
            world.now.max(EPOCH + world.slept + self.started.elapsed().as_millis() as Millis);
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

    fn row(&self, session: usize) -> Value {
        let transcript = &self.transcripts[session];
        let is_busy = !transcript.waiting.is_empty();
        let mut row = json!({"sessionKey": SESSIONS[session], "updatedAt": transcript.updated_at, "hasActiveRun": is_busy});
        if let Some((chat, was_sent_to)) = transcript.route {
            let Chat { channel, inbound: [to, _, from], after_send, .. } = CHATS[chat];
            let kind = if SESSIONS[session].contains("group") { "group" } else { "direct" };
            let [to, from, kind] = if was_sent_to { after_send } else { [to, from, kind] };
            row["deliveryContext"] = json!({"channel": channel, "to": to});
            row["origin"] = json!({"provider": channel, "from": from, "to": to, "chatType": kind});
            // Left over from another writer, as in a real shared session.
            let other =
                transcript.messages.iter().rev().nth(1).and_then(|message| message.text.clone());
            row["derivedTitle"] = json!(other);
        }
        row
    }

    pub fn session(&self, session: usize) -> Session {
        wire::session(&wire::raw(&self.row(session))).unwrap()
    }

    pub fn pending_approvals(&self) -> impl Iterator<Item = &Approval> {
        let open = self.approvals.iter().filter(|(_, has_ended)| !has_ended);
        open.map(|(approval, _)| approval).filter(|approval| approval.expires_at > Some(self.now))
    }

    pub fn new_permission_request(&mut self) -> String {
        let digits = format!("{:05}", self.permission_requests.len());
        let id: String = digits.bytes().map(|digit| char::from(digit - b'0' + b'a')).collect();
        self.permission_requests.push((id.clone(), self.now));
        id
    }

    pub fn deliver(&mut self, outgoing: &Outgoing) {
        let before = self.keys.insert(outgoing.key.clone(), self.now);
        if before.is_none_or(|at| self.now - at > KEY_MEMORY) || self.lie == Some(Lie::ForgetsKeys)
        {
            let chat = chat_at(&outgoing.to.route.channel, &outgoing.to.route.to);
            if chat == OWNERS_CHAT {
                self.phone.show(outgoing);
            }
            self.delivered.push((chat, outgoing.text.clone()));
            self.transcripts[CHATS[chat].session].route = Some((chat, true));
            let entry = json!({"role": "assistant", "model": "delivery-mirror", "idempotencyKey": outgoing.key});
            let said = Said {
                chat: Some(chat),
                session: CHATS[chat].session,
                speaker: Speaker::Bridge,
                text: outgoing.text.clone(),
                at: self.now,
            };
            self.store(said, entry, 0);
        }
    }

    pub fn apply(&mut self, happening: Happening) {
        match happening {
            Happening::Say { chat, speaker, count, lag } => {
                self.may_have_lost_messages |= count > 1_000;
                for _ in 0..count {
                    self.say(chat, speaker, String::new(), lag);
                }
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
                if let Some(open) = &mut self.connection {
                    open.to_skip = count;
                }
            }
            Happening::Cut(length) => {
                self.connection = None;
                self.phone.open.clear();
                self.phone.offers.clear();
                self.down_until = self.now + length;
            }
            Happening::Restart(length) => {
                self.apply(Happening::Cut(length));
                self.boot += 1;
                self.keys.clear();
                self.due.clear();
                for (_, has_ended) in &mut self.approvals {
                    *has_ended = true;
                }
            }
            Happening::Reset(chat) => {
                let marker = json!({"role": "system", "timestamp": self.now, "__openclaw": {"kind": "reset"}});
                let transcript = &mut self.transcripts[CHATS[chat].session];
                transcript.messages = vec![wire::message(&wire::raw(&marker))];
                transcript.updated_at = self.now;
                self.may_have_lost_messages = true;
            }
            Happening::WriteToBusyAgent { chat, length } => {
                let now = self.now;
                let transcript = &mut self.transcripts[CHATS[chat].session];
                let due = transcript.waiting.back().map_or(now, |last| last.0) + length;
                transcript.route = Some((chat, false));
                transcript.updated_at = now;
                transcript.waiting.push_back((
                    due,
                    chat,
                    CHATS[chat].speakers[0],
                    String::new(),
                    now,
                ));
            }
            Happening::RefuseHistory(length) => {
                self.refuses_history_until = self.now + length;
                self.may_have_lost_messages = true;
            }
            Happening::RequestApproval { chat, lifetime } => {
                let approval = json!({
                    "id": format!("approval-{}", self.approvals.len()),
                    "request": {"sessionKey": CHATS[chat].key(), "turnSourceChannel": CHATS[chat].channel},
                    "createdAtMs": self.now,
                    "expiresAtMs": self.now + lifetime,
                });
                let approval = wire::broadcast_approval(ApprovalKind::Exec, &approval).unwrap();
                self.approvals.push((approval.clone(), false));
                self.emit_approval(CHATS[chat].key(), ApprovalUpdate::Requested(approval));
            }
            Happening::ResolveApproval => {
                if let Some((approval, has_ended)) = self.approvals.iter_mut().find(|open| !open.1)
                {
                    *has_ended = true;
                    let key = approval.session.clone().unwrap();
                    let ended = ApprovalUpdate::Resolved(approval.ended(None));
                    self.emit_approval(&key, ended);
                }
            }
        }
    }

    pub fn call_tool(&mut self, chat: usize) {
        let session = CHATS[chat].session;
        let said = Said {
            chat: Some(chat),
            session,
            speaker: Speaker::Agent,
            text: String::new(),
            at: self.now,
        };
        self.store(said, json!({"role": "assistant", "content": [{"type": "toolCall"}]}), 0);
    }

    fn say(&mut self, chat: usize, speaker: Speaker, text: String, lag: Millis) {
        self.say_as_of(chat, speaker, text, self.now, lag);
    }

    /// A person's message moves the route at once, however long it then waits to be stored.
    pub fn say_as_of(
        &mut self,
        chat: usize,
        speaker: Speaker,
        text: String,
        written_at: Millis,
        lag: Millis,
    ) {
        let now = self.now;
        let transcript = &mut self.transcripts[CHATS[chat].session];
        if speaker != Speaker::Agent {
            transcript.route = Some((chat, false));
            transcript.updated_at = now;
        }
        match transcript.waiting.back() {
            Some(&(due, ..)) => {
                transcript.waiting.push_back((due + 1, chat, speaker, text, written_at))
            }
            None => self.store_said(chat, speaker, text, written_at, lag),
        }
    }

    fn store_said(
        &mut self,
        chat: usize,
        speaker: Speaker,
        text: String,
        written_at: Millis,
        lag: Millis,
    ) {
        let Chat { session, channel, inbound: [_, sender, _], .. } = CHATS[chat];
        let is_owner = speaker == Speaker::Owner || self.lie == Some(Lie::CallsGuestsOwners);
        let entry = if speaker == Speaker::Agent {
            // A reply carries the mark of the turn that it answers.
            json!({"role": "assistant", "__openclaw": {"senderIsOwner": true}})
        } else {
            self.transcripts[session].last_writer = Some(chat);
            let transport = json!({"channel": channel, "conversationRef": format!("conv_{chat}")});
            json!({"role": "user", "timestamp": written_at, "__openclaw": {"senderIsOwner": is_owner, "senderId": sender, "transport": transport}})
        };
        let chat =
            if chat < FIRST_SHARED { Some(chat) } else { self.transcripts[session].last_writer };
        let text = if text.is_empty() {
            format!("<{}>", chat.map_or("", |chat| CHATS[chat].channel))
        } else {
            text
        };
        self.store(Said { chat, session, speaker, text, at: self.now }, entry, lag);
    }

    fn store(&mut self, said: Said, mut entry: Value, lag: Millis) {
        let id = self.said.len();
        let meta = json!({"id": id.to_string(), "recordTimestampMs": self.now});
        if entry["content"].is_null() {
            entry["content"] = json!(said.text);
        }
        clawmcp_domain::openclaw::config::merge(&mut entry, json!({"__openclaw": meta}));
        let transcript = &mut self.transcripts[said.session];
        transcript.messages.push(wire::message(&wire::raw(&entry)));
        transcript.updated_at = self.now;
        // However late, one session's messages are announced in order.
        transcript.last_due = transcript.last_due.max(self.now + lag);
        self.due.insert((transcript.last_due, id), entry);
        self.said.push(said);
    }

    fn emit_approval(&mut self, key: &str, update: ApprovalUpdate) {
        if self.connection.as_ref().is_some_and(|open| open.watched.contains(key)) {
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
    pub fn announce(&mut self) -> Millis {
        self.release_overdue_offers();
        for session in 0..SESSIONS.len() {
            let now = self.now;
            while let Some((_, chat, speaker, text, at)) =
                self.transcripts[session].waiting.pop_front_if(|next| next.0 <= now)
            {
                self.store_said(chat, speaker, text, at, 0);
            }
        }
        while let Some(first) = self.due.first_entry().filter(|first| first.key().0 <= self.now) {
            let ((_, id), entry) = first.remove_entry();
            // The session is described as it is now, whoever has written since.
            let mut payload = self.row(self.said[id].session);
            payload["message"] = entry;
            self.emit(GatewayEvent::Message(Box::new(
                wire::message_event(&payload.to_string()).unwrap(),
            )));
        }
        if self.now.is_multiple_of(TICK) {
            self.emit(GatewayEvent::Tick { gateway_time: self.now });
        }
        let waiting =
            self.transcripts.iter().filter_map(|transcript| Some(transcript.waiting.front()?.0));
        let next = waiting
            .chain(self.due.keys().next().map(|(due, _)| *due))
            .chain(self.phone.next_due())
            .min();
        next.map_or(TICK, |due| due - self.now).min(TICK - self.now % TICK)
    }
}
