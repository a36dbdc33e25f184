//! A bridge wired to a small Gateway in memory, for this module's tests. The Gateway has one shared
//! session, and moves its route as a real one does.

use std::collections::VecDeque;

use serde_json::{json, value::to_raw_value};

use super::*;
use crate::{
    Millis, Problem,
    bridge::{GatewayError, GatewayEvent, Page},
    openclaw::gateway::Greeting,
};

pub const SHARED: &str = "agent:main:main";

pub fn only(channel: &str) -> BridgeOptions {
    let scope = Scope { channels: vec![channel.into()], ..Scope::default() };
    BridgeOptions { scope, ..BridgeOptions::default() }
}

pub fn approval(id: &str, session: &str) -> Approval {
    Approval {
        kind: ApprovalKind::Exec,
        id: id.into(),
        session: Some(session.into()),
        channel: None,
        subject: "ls".into(),
        created_at: None,
        expires_at: None,
        request: Raw::default(),
    }
}

/// A direct chat, as its channel spells it.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub channel: &'static str,
    pub to: &'static str,
    sender: Option<&'static str>,
    from: &'static str,
    /// `to` and `from` after a send, and whether the session still counts as direct.
    after_send: (&'static str, &'static str, bool),
    pub is_owner: bool,
}

const fn peer(
    channel: &'static str,
    [to, sender, from]: [&'static str; 3],
    after_send: (&'static str, &'static str, bool),
    is_owner: bool,
) -> Peer {
    Peer {
        channel,
        to,
        sender: if sender.is_empty() { None } else { Some(sender) },
        from,
        after_send,
        is_owner,
    }
}

/// The owner and a guest on each of five channels. The last is made up, and respells its addresses.
pub const PEERS: [Peer; 10] = [
    peer("telegram", ["telegram:1", "1", "telegram:1"], ("telegram:1", "telegram:1", true), true),
    peer("telegram", ["telegram:2", "2", "telegram:2"], ("telegram:2", "telegram:2", true), false),
    peer(
        "imessage",
        ["chat_id:42", "+1", "imessage:+1"],
        ("chat_id:42", "imessage:group:42", false),
        true,
    ),
    peer(
        "imessage",
        ["chat_id:43", "+2", "imessage:+2"],
        ("chat_id:43", "imessage:group:43", false),
        false,
    ),
    peer("signal", ["a-1", "uuid:a-1", "signal:a-1"], ("signal:a-1", "signal:a-1", true), true),
    peer("signal", ["+4", "+4", "signal:+4"], ("signal:+4", "signal:+4", true), false),
    peer("whatsapp", ["+5", "", "+5"], ("+5", "+5", true), true),
    peer("whatsapp", ["+6", "+6", "+6"], ("+6", "+6", true), false),
    peer("pager", ["desk/7", "a", "pager:user:a"], ("DESK/7", "?", false), true),
    peer("pager", ["desk/8", "b", "pager:user:b"], ("DESK/8", "?", false), false),
];

pub struct World {
    pub bridge: Bridge,
    pub now: Millis,
    pub session: Session,
    pub transcript: Vec<Visible<Message>>,
    /// Written, but held back by the busy agent.
    waiting: VecDeque<(usize, Millis, String)>,
    pub approvals: Vec<Approval>,
    /// Each send's peer and text.
    pub sent: Vec<(usize, String)>,
    pub warnings: Vec<Problem>,
    pub owners: Vec<ListedOwner>,
    pub linked_number: Option<Route>,
    pub others_questions: Vec<QuestionRecord>,
    /// The new text of each edit.
    pub edits: Vec<String>,
    shared: Vec<QuestionRecord>,
    pub bookmark: Option<Bookmark>,
    pub agent_is_silent: bool,
    /// What the next message quotes.
    pub quote: Option<ChannelMessageId>,
    /// Requests for which this holds are refused.
    pub refuses: fn(&Request) -> bool,
    /// What the bridge decided on the last offer.
    kept_for: Option<RequestId>,
    /// Sends for which this holds are refused. The others are in `outgoing`.
    pub refuses_send: fn(&Outgoing) -> bool,
    pub outgoing: Vec<Outgoing>,
    /// How long the machine has slept, which its steady clock does not count.
    slept: Millis,
    pub reader: ReaderId,
    is_connected: bool,
}

impl World {
    pub fn new(options: BridgeOptions) -> Self {
        let mut bridge =
            Bridge::new(BridgeOptions { claude_channel: true, ..options }, "key".into());
        Self {
            reader: bridge.feed.pushes.add_reader(),
            bridge,
            now: 1_000_000,
            session: Session::new(SHARED, None),
            transcript: Vec::new(),
            waiting: VecDeque::new(),
            approvals: Vec::new(),
            sent: Vec::new(),
            warnings: Vec::new(),
            owners: Vec::new(),
            linked_number: Some(Route::new("whatsapp", "+5")),
            others_questions: Vec::new(),
            edits: Vec::new(),
            shared: Vec::new(),
            bookmark: None,
            agent_is_silent: false,
            quote: None,
            refuses: |_| false,
            kept_for: None,
            refuses_send: |_| false,
            outgoing: Vec::new(),
            slept: 0,
            is_connected: false,
        }
    }

    pub fn connected(options: BridgeOptions) -> Self {
        let mut world = Self::new(options);
        world.pass(1);
        world
    }

    /// The process is killed, and another starts with what was saved.
    pub fn kill(&mut self, options: BridgeOptions) {
        self.is_connected = false;
        let closed = |left: QuestionRecord| QuestionRecord {
            closed_at: left.closed_at.or(Some(left.asked_at)),
            ..left
        };
        self.others_questions.extend(self.shared.drain(..).map(closed));
        self.bridge = Bridge::new(options.clone(), format!("key{}", self.now));
        if options.has_inbox {
            self.give(Input::InboxOpened(self.bookmark.clone()));
        }
    }

    pub fn time(&self) -> Now {
        Now { wall: self.now, steady: self.now - self.slept }
    }

    pub fn give(&mut self, input: Input) {
        let mut inputs = VecDeque::from([input]);
        while let Some(input) = inputs.pop_front() {
            for effect in self.bridge.handle(input, self.time()) {
                match effect {
                    Effect::Connect => {
                        self.is_connected = true;
                        inputs.push_back(Input::Connected(Greeting {
                            protocol: 4,
                            clock: self.now,
                            ..Greeting::default()
                        }));
                    }
                    Effect::Disconnect => self.is_connected = false,
                    Effect::Request(request) => {
                        inputs.extend(self.answer(request).map(Input::Reply))
                    }
                    Effect::Send(outgoing) if (self.refuses_send)(&outgoing) => {
                        let refusal = GatewayError::Refused(Problem::new("refused", "Wait."));
                        inputs.push_back(Input::Sent(outgoing.key.clone(), Err(refusal)));
                    }
                    Effect::Send(outgoing) => {
                        self.outgoing.push(Outgoing::clone(&outgoing));
                        inputs.extend(self.deliver(
                            &outgoing.to.route,
                            &outgoing.text,
                            &outgoing.key,
                        ));
                        let message_id =
                            Some(ChannelMessageId::new(format!("out{}", self.sent.len())));
                        inputs.push_back(Input::Sent(
                            outgoing.key.clone(),
                            Ok(Receipt { message_id, ..Receipt::default() }),
                        ));
                    }
                    Effect::ShareQuestions(records) => self.shared = records,
                    Effect::ReadOthersQuestions => {
                        inputs.push_back(Input::OthersQuestions(Ok(self.others_questions.clone())))
                    }
                    Effect::SaveBookmark(bookmark) => self.bookmark = Some(bookmark),
                    Effect::Warn(problem) => self.warnings.push(problem),
                }
            }
        }
    }

    /// Lets time pass, with a tick at each deadline.
    pub fn pass(&mut self, length: Millis) {
        let end = self.now + length;
        while let Some(due) = self.bridge.next_deadline().filter(|due| due + self.slept <= end) {
            self.now = self.now.max(due + self.slept);
            self.give(Input::Tick);
        }
        self.now = end;
    }

    pub fn sleep(&mut self, length: Millis) {
        self.now += length;
        self.slept += length;
    }

    /// What the plugin would offer of a message that comes straight after this question.
    pub fn offer_after(&mut self, id: &RequestId, peer: usize, text: &str) -> Offer {
        self.now += 2;
        Offer {
            id: "offer".into(),
            channel: PEERS[peer].channel.into(),
            sender: PEERS[peer].sender.unwrap().into(),
            owners: vec![ListedOwner("telegram:1".into())],
            open: vec![id.clone()],
            follows: Some(id.clone()),
            text: text.into(),
            message_id: Some(self.next_inbound_id()),
            quoted: None,
            is_in_thread: false,
            notices: Vec::new(),
            is_command: false,
            written_at: self.now,
            received_at: self.now,
        }
    }

    /// Gives whether the bridge kept the message from the agent.
    pub fn offer(&mut self, offer: Offer) -> bool {
        self.give(Input::Reply(Reply::Offers(0, Ok(vec![offer]))));
        self.kept_for.take().is_some()
    }

    /// The bridge connects again when time next passes for half a second or more.
    pub fn cut(&mut self) {
        if std::mem::take(&mut self.is_connected) {
            self.give(Input::Disconnected(Problem::new("cut", "Wait.")));
        }
    }

    /// The request for offers stays waiting, until `offer` answers it.
    fn answer(&mut self, request: Request) -> Option<Reply> {
        fn unless<T>(is_refused: bool, value: T) -> Outcome<T> {
            if is_refused {
                Err(GatewayError::Refused(Problem::new("busy", "Wait.")))
            } else {
                Ok(value)
            }
        }
        let no = (self.refuses)(&request);
        let session = self.session.clone();
        let messages = self.messages();
        let pending = |approvals| PendingApprovals { approvals, is_complete: true };
        Some(match request {
            Request::Sessions(listing, _) => {
                Reply::Sessions(listing, unless(no, Page { items: vec![session], next: None }))
            }
            Request::Session(_) => Reply::Session(unless(no, Some(session))),
            Request::History(_, from, limit) => {
                let end = messages.len().saturating_sub(from.skip);
                let start = end.saturating_sub(limit);
                let next = (start > 0).then_some(Position { skip: from.skip + limit, ..from });
                Reply::History(unless(no, Page { items: messages[start..end].to_vec(), next }))
            }
            Request::WholeMessage(_, id) => Reply::WholeMessage(id, Ok(None)),
            Request::Inspection(key, _) => {
                Reply::Inspection(key, unless(no, Some((session, messages))))
            }
            Request::Subscription(key) => {
                Reply::Subscription(key, unless(no, pending(self.approvals.clone())))
            }
            Request::BroadcastApprovals => {
                Reply::BroadcastApprovals(unless(no, pending(Vec::new())))
            }
            Request::Approval(id) => Reply::Approval(id, unless(no, None)),
            Request::Owners => Reply::Owners(unless(no, self.owners.clone())),
            Request::OwnAddresses => Reply::OwnAddresses(OwnAddresses {
                listed: self.owners.clone(),
                linked: self.linked_number.clone(),
            }),
            Request::Offers(..) => return None,
            Request::AnswerCommand(..) => Reply::Done,
            Request::Decide(_, kept_for) => {
                self.kept_for = kept_for;
                Reply::Done
            }
            Request::Edit(_, instead) if no => Reply::EditFailed(instead),
            Request::Edit(Action { change: Change::Edit { text }, .. }, _) => {
                self.edits.push(text);
                Reply::Done
            }
            other => panic!("{other:?} was not expected"),
        })
    }

    pub fn messages(&self) -> Vec<Message> {
        self.transcript.iter().map(|message| Message::clone(message)).collect()
    }

    fn set_route(&mut self, channel: &str, (to, from, is_direct): (&str, &str, bool)) {
        self.session.route = Some(Route::new(channel, to));
        self.session.origin = RouteOrigin {
            channel: Some(channel.into()),
            from: Some(from.into()),
            to: Some(to.into()),
            is_direct,
            native_chat: None,
        };
        self.session.updated_at = Some(self.now);
    }

    fn next_inbound_id(&self) -> ChannelMessageId {
        let earlier = self.transcript.iter().filter(|message| message.person().is_some());
        ChannelMessageId::new(format!("in{}", earlier.count() + 1))
    }

    fn store(&mut self, author: Author, text: &str, written_at: Millis) -> Option<Input> {
        let seq = self.transcript.len() as u64 + 1;
        let message = Message {
            id: Some(MessageId::new(format!("m{seq}"))),
            seq: Some(seq),
            channel_id: matches!(author, Author::Person(_)).then(|| self.next_inbound_id()),
            author,
            text: Some(text.into()),
            written_at: Some(written_at),
            recorded_at: Some(self.now),
            raw: to_raw_value(&json!({"content": text})).unwrap().into(),
            ..Message::default()
        };
        self.transcript.extend(Scope::default().admit_unplaced(message.clone()));
        // As in a real payload, the session's titles tell of its other messages.
        let all: String = self.transcript.iter().filter_map(|each| each.text.clone()).collect();
        self.session.titles.derived_title = Some(all.clone());
        self.session.titles.last_message_preview = Some(all.clone());
        self.session.titles.display_name = Some("an earlier writer".into());
        let payload = Some(json!({"session": {"derivedTitle": all}}).to_string().into());
        let event = MessageEvent { session: self.session.clone(), message, payload };
        self.is_connected.then(|| Input::Event(GatewayEvent::Message(Box::new(event))))
    }

    /// A person writes. It moves the route at once, and is stored when the agent gets to it.
    pub fn write(&mut self, peer: usize, text: &str) {
        self.now += 1;
        self.write_at(peer, self.now, text);
    }

    /// `time` is the channel's own for the message.
    pub fn write_at(&mut self, peer: usize, time: Millis, text: &str) {
        let Peer { channel, to, from, .. } = PEERS[peer];
        self.set_route(channel, (to, from, true));
        self.waiting.push_back((peer, time, text.into()));
        self.session.is_busy = true;
    }

    /// A person types a chat command, which moves the route and is never stored.
    pub fn command(&mut self, peer: usize) {
        let Peer { channel, to, from, .. } = PEERS[peer];
        self.set_route(channel, (to, from, true));
    }

    /// The agent takes the next waiting message and answers it. Gives its peer and its place.
    pub fn take_turn(&mut self) -> Option<(usize, usize)> {
        let (peer, written_at, text) = self.waiting.pop_front()?;
        let Peer { channel, sender, is_owner, .. } = PEERS[peer];
        let chat = Some(ChatRef::new(format!("conv_{peer}")));
        let source = Some(Source {
            channel: channel.into(),
            account: None,
            chat,
            thread: None,
            quoted: self.quote.take(),
        });
        let person = Person {
            id: sender.map(Into::into),
            name: Some(format!("peer {peer}")),
            is_owner,
            source,
        };
        let place = self.transcript.len();
        let mut lines = vec![(Author::Person(Box::new(person)), text.clone())];
        if !self.agent_is_silent {
            lines.push((Author::Agent, format!("re: {text}")));
        }
        for (author, text) in lines {
            self.now += 1;
            self.session.updated_at = Some(self.now);
            let event = self.store(author, &text, written_at);
            if let Some(event) = event {
                self.give(event);
            }
        }
        self.session.is_busy = !self.waiting.is_empty();
        Some((peer, place))
    }

    /// The agent adds to its last answer. Gives the event, if the bridge is connected.
    pub fn go_on(&mut self, text: &str) -> Option<Input> {
        self.now += 1;
        self.session.updated_at = Some(self.now);
        self.store(Author::Agent, text, self.now)
    }

    /// A person writes and is answered. Gives the message's place.
    pub fn say(&mut self, peer: usize, text: &str) -> usize {
        self.write(peer, text);
        self.take_turn().unwrap().1
    }

    fn deliver(&mut self, route: &Route, text: &str, key: &IdempotencyKey) -> Option<Input> {
        let reaches = |peer: &Peer| {
            peer.channel == &*route.channel
                && [peer.to, peer.from, peer.after_send.0].contains(&&*route.to)
        };
        let peer =
            PEERS.iter().position(reaches).unwrap_or_else(|| panic!("{route:?} is nobody's"));
        self.now += 1;
        self.sent.push((peer, text.into()));
        self.set_route(&route.channel, PEERS[peer].after_send);
        self.store(Author::Delivery(Some(key.clone())), text, self.now)
    }

    /// Another program sends as the bot.
    pub fn send_from_elsewhere(&mut self, peer: usize, text: &str) {
        let key = IdempotencyKey::new(format!("other-{}", self.now));
        let event = self.deliver(&Route::new(PEERS[peer].channel, PEERS[peer].to), text, &key);
        if let Some(event) = event {
            self.give(event);
        }
    }

    pub fn send(&mut self, to: Visible<Destination>, text: &str) {
        let key = self.bridge.new_key();
        self.give(Input::Send(Outgoing::new(to, text.into(), key)));
    }

    /// The message at this place, after the wait that a tool would make.
    pub fn named(&mut self, place: usize) -> Named {
        let named = Named::Stored(self.transcript[place].clone());
        if self.bridge.addressing().needs_inspection(&self.session.key, &named) {
            self.give(Input::Inspect(SHARED.into()));
            self.pass(5_000);
        }
        named
    }

    pub fn reply(&mut self, place: usize, text: &str) -> Result<(), Problem> {
        let named = self.named(place);
        let to = self.bridge.addressing().chat_of(&self.session, &named)?;
        self.send(to, text);
        Ok(())
    }

    pub fn ask_permission(&mut self, id: &str) {
        self.give(Input::PermissionRequested(PermissionRequest::new(id, "Bash", "", "").unwrap()));
    }

    pub fn events(&mut self) -> Vec<serde_json::Value> {
        let polled = self.bridge.feed.queue.poll(0, &EventFilter::default(), 1_000);
        polled.events.into_iter().map(|event| json!(ShownEvent(event, EventForm::Full))).collect()
    }

    pub fn pushes(&mut self) -> Vec<Push> {
        let batches = std::iter::from_fn(|| {
            Some(self.bridge.feed.pushes.take_batch(self.reader)).filter(|b| !b.is_empty())
        });
        batches.flatten().map(|(_, push)| Push::clone(&push)).collect()
    }
}
