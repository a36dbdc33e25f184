//! Learns the address of each chat, so that a reply reaches the person who wrote the message.
//!
//! A stored message names its chat but not its address. A session's route has an address, but it is the last
//! writer's, and a message that waited for a busy agent can be announced with a later writer's route. So a
//! chat's address is certain at once only if the route's origin (the Gateway's record of who set it) names
//! the message's sender, or the session is one person's. Timing alone shows nothing, since a chat command sets
//! the route too and is in no transcript.
//!
//! Two kinds of address are presumed, and have a `Doubt`: that of a message with no sender, which must be one of
//! `OwnAddresses`, and that of a sender who may have two rooms. Each becomes certain once the agent has been idle,
//! so that no message can still be waiting, and the transcript shows nothing else that could have set the route.

use super::{
    AccountId, Author, Channel, ChatRef, Message, NativeChatId, OwnAddresses, Person, Route,
    SenderId, Session, SessionKey, SessionKind, Source,
};
use crate::{Millis, common::recent::Recent};

const MAX_CHATS: usize = 10_000;
const MAX_OWNERS_CHATS: usize = 256;
/// On this channel one person can have two direct rooms, so the sender does not tell which room a route is
/// for.
const CHANNEL_WITH_SEVERAL_ROOMS: &str = "matrix";
/// A message that was stored this long after it was written may have waited behind the agent.
const WAITED_MS: Millis = 3_000;
/// How long the agent must be idle before a presumed address becomes certain. It also looks idle for half a
/// second between two queued messages.
const IDLE_NEEDED_MS: Millis = 2_000;
/// The end of an agent run updates the session up to this long after the run's last message.
const RUN_END_LAG_MS: Millis = 5_000;
/// A send changes the session's route first, and its copy is stored in the transcript up to this long after.
const COPY_LAG_MS: Millis = 2_000;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct ChatKey {
    session: SessionKey,
    channel: Channel,
    chat: Option<ChatRef>,
    sender: Option<SenderId>,
}

impl ChatKey {
    fn of(session: &SessionKey, message: &Message) -> Option<Self> {
        let Source { channel, chat, .. } = message.source()?.clone();
        Some(Self { session: session.clone(), channel, chat, sender: message.person()?.id.clone() })
    }

    /// A message with no sender is the owner's to their own number, so its chat is at one of the owners' addresses.
    fn can_be_at(&self, route: &Route, own: Option<&OwnAddresses>) -> bool {
        self.sender.is_some() || own.is_none_or(|own| !own.exclude(route))
    }

    fn is_beside(&self, other: &Self) -> bool {
        self != other && self.session == other.session && self.channel == other.channel
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Chat {
    pub route: Route,
    pub native_chat: Option<NativeChatId>,
    pub name: Option<String>,
    pub is_direct: bool,
    /// The route's origin named this chat's sender, or the session is one person's.
    is_named: bool,
    doubt: Option<Doubt>,
}

impl Chat {
    pub fn is_certain(&self) -> bool {
        self.doubt.is_none()
    }

    /// Whether a message in the chat `other` could have set the route that was recorded for this chat, `own`.
    fn has_rival(&self, own: &ChatKey, other: &ChatKey) -> bool {
        own.is_beside(other) && (!self.is_named || own.sender == other.sender)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Doubt {
    written_at: Millis,
    stored_at: Millis,
    /// The latest time at which the presumed route can have been set.
    seen_at: Millis,
    /// The transcript has been checked up to this time for other messages that could have set the route.
    checked_until: Millis,
    /// The route was read from the session later, and did not come with the message's own event.
    is_from_history: bool,
    idle_since: Option<Millis>,
}

/// When a session's route was seen, relative to a message. The later it was, the weaker it is as evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sighting {
    /// It came with the message's own event.
    OwnEvent,
    /// It was read later, and no person has written, and nothing was sent, since the message.
    Latest,
    /// It was read later, and this is its sender's last message.
    Later,
}

pub(super) struct OwnersMessage<'a> {
    pub session: &'a SessionKey,
    pub channel: &'a Channel,
    pub account: Option<&'a AccountId>,
    pub sender: Option<&'a SenderId>,
    pub chat: Option<&'a Chat>,
    pub time: Millis,
}

#[derive(Debug, Default)]
pub(super) struct Chats {
    known: Recent<ChatKey, Chat, MAX_CHATS>,
    /// For each chat of the owner's, when they last wrote in it and to which of the bot's accounts.
    owners: Recent<ChatKey, (Millis, Option<AccountId>), MAX_OWNERS_CHATS>,
    /// `None` until they have been read.
    own_addresses: Option<OwnAddresses>,
    /// A message has named no sender, so `own_addresses` must be read to check its chat's address.
    pub needs_own_addresses: bool,
    /// An upper bound on the number of presumed chats, so that the search for them can be skipped at zero.
    doubts: usize,
}

impl Chats {
    pub fn of(&self, session: &SessionKey, message: &Message) -> Option<&Chat> {
        self.known.get(&ChatKey::of(session, message)?)
    }

    /// The chat of this session that a route reaches.
    pub fn at(&self, session: &SessionKey, route: &Route) -> Option<&Chat> {
        let mut chats = self.known.iter().filter(|(key, _)| key.session == *session);
        chats
            .find(|(_, chat)| chat.is_certain() && chat.route.is_same_chat(route))
            .map(|found| found.1)
    }

    /// The chats that the owner has written from, latest first. Group sessions are left out.
    pub fn owners_messages(&self) -> Vec<OwnersMessage<'_>> {
        let mut all =
            Vec::from_iter(self.owners.iter().map(|(key, (time, account))| OwnersMessage {
                session: &key.session,
                channel: &key.channel,
                account: account.as_ref(),
                sender: key.sender.as_ref(),
                chat: self.known.get(key),
                time: *time,
            }));
        all.sort_by_key(|wrote| std::cmp::Reverse(wrote.time));
        all
    }

    pub fn set_own_addresses(&mut self, mut own: OwnAddresses) {
        own.linked = own.linked.or(self.own_addresses.take().and_then(|earlier| earlier.linked));
        self.needs_own_addresses = false;
        self.known.retain(|key, chat| key.can_be_at(&chat.route, Some(&own)));
        self.own_addresses = Some(own);
    }

    pub fn has_doubts_in(&self, session: &SessionKey) -> bool {
        self.doubts > 0
            && self.known.iter().any(|(key, chat)| key.session == *session && !chat.is_certain())
    }

    pub fn learn(&mut self, session: &Session, message: &Message, sighting: Sighting) {
        let (Some(key), Some(person)) = (ChatKey::of(&session.key, message), message.person())
        else {
            return;
        };
        if matches!(session.key.kind(), SessionKind::Group { .. }) {
            return;
        }
        if key.sender.is_none() {
            // The last read may have failed, or the account may have been linked to another number since.
            self.needs_own_addresses |= self.own_addresses.as_ref().is_none_or(|own| {
                sighting == Sighting::OwnEvent
                    && session.route.as_ref().is_some_and(|route| !own.include(route))
            });
        }
        if sighting == Sighting::OwnEvent
            && self
                .known
                .get(&key)
                .is_none_or(|chat| !chat.is_named || !chat.is_certain() || self.doubts > 0)
        {
            self.revoke(&key, session);
        }
        if self.known.get(&key).is_none_or(|chat| !chat.is_certain())
            && let Some(chat) = self.chat_from(session, message, &key, sighting)
            && (chat.is_certain() || self.known.get(&key).is_none())
        {
            self.doubts += usize::from(!chat.is_certain());
            if chat.is_certain() && session.key.holds_several_chats() {
                // Two chats cannot share an address. This one is certain, so any other with it is forgotten.
                self.known
                    .retain(|other, known| !other.is_beside(&key) || known.route != chat.route);
            }
            self.known.insert(key.clone(), chat);
        }
        if let Some(chat) = self.known.get_mut(&key)
            && chat.name != person.name
            && person.name.is_some()
        {
            chat.name.clone_from(&person.name);
        }
        let time = message.recorded_at.unwrap_or_default();
        if person.is_owner && self.owners.get(&key).is_none_or(|(last, _)| time > *last) {
            self.owners
                .insert(key, (time, message.source().and_then(|source| source.account.clone())));
        }
    }

    /// Forgets the addresses that a new live message in the chat `key` contradicts or makes ambiguous.
    fn revoke(&mut self, key: &ChatKey, session: &Session) {
        let Some(route) = session.route.as_ref().filter(|route| route.channel == key.channel)
        else {
            return self
                .known
                .retain(|other, chat| chat.is_certain() || !chat.has_rival(other, key));
        };
        let is_taken = self.known.iter().any(|(other, chat)| {
            other.is_beside(key) && chat.is_named && chat.route.is_same_chat(route)
        });
        self.known.retain(|other, chat| {
            let is_at_route = chat.route.is_same_chat(route);
            if other == key {
                return chat.is_named || is_at_route || is_taken;
            }
            let is_claimed = is_at_route && chat.is_direct && !chat.is_named;
            !chat.has_rival(other, key) || (chat.is_certain() && !is_claimed)
        });
    }

    fn chat_from(
        &self,
        session: &Session,
        message: &Message,
        key: &ChatKey,
        sighting: Sighting,
    ) -> Option<Chat> {
        let source = message.source()?;
        let origin = &session.origin;
        let route = session
            .route
            .as_ref()
            .filter(|route| route.is_by(&source.channel, source.account.as_ref()))?;
        let route = Route { thread: source.thread.clone(), ..route.clone() };
        let stored_at = message.recorded_at.unwrap_or_default();
        let written_at = message.written_at.unwrap_or(stored_at);
        let is_named = session.key.is_one_persons()
            || key.sender.as_ref().is_some_and(|id| origin.names(&source.channel, id));
        let has_waited = stored_at > written_at.saturating_add(WAITED_MS);
        let is_believable = if is_named {
            session.key.is_one_persons() || origin.describes(&route)
        } else {
            key.sender.is_none()
                && sighting != Sighting::Later
                && !self.is_anothers(key, &route)
                && key.can_be_at(&route, self.own_addresses.as_ref())
        };
        let may_be_other_room = &*source.channel == CHANNEL_WITH_SEVERAL_ROOMS
            && session.key.holds_several_chats()
            && sighting == Sighting::OwnEvent
            && has_waited;
        is_believable.then(|| Chat {
            native_chat: origin.native_chat.clone().filter(|_| origin.describes(&route)),
            route,
            name: None,
            is_direct: origin.is_direct || session.key.is_one_persons(),
            is_named,
            doubt: (!is_named || may_be_other_room).then(|| Doubt {
                written_at,
                stored_at,
                seen_at: session.updated_at.unwrap_or_default().max(stored_at),
                checked_until: stored_at,
                is_from_history: sighting != Sighting::OwnEvent,
                idle_since: None,
            }),
        })
    }

    /// Whether another known chat has this route.
    fn is_anothers(&self, key: &ChatKey, route: &Route) -> bool {
        self.known.iter().any(|(other, chat)| {
            other.is_beside(key)
                && (chat.is_direct || other.chat != key.chat)
                && chat.route.is_same_chat(route)
                && chat.route.thread == route.thread
        })
    }

    /// Learns addresses from a session and its latest messages, and checks the presumed ones again. `tail`
    /// must have been read after `session`, so that it has any message that set the route.
    pub fn study(&mut self, session: &Session, tail: &[Message], now: Millis) {
        // A chat command changes the route and the session's update time, but is not stored. So an update
        // well after the last message means that someone else may have set the route.
        let last_stored = tail.last().and_then(|last| last.recorded_at).unwrap_or_default();
        let is_untouched = session.updated_at <= Some(last_stored.saturating_add(RUN_END_LAG_MS));
        let mut sighting = if is_untouched { Sighting::Latest } else { Sighting::Later };
        let mut senders = Vec::<&Person>::new();
        for message in tail.iter().rev() {
            if let Some(person) = message.person().filter(|person| person.source.is_some()) {
                if !senders.iter().any(|later| is_same_sender(later, person)) {
                    self.learn(session, message, sighting);
                }
                senders.push(person);
            }
            if message.source().is_some() || message.is_delivery() {
                sighting = Sighting::Later;
            }
        }
        let own = self.own_addresses.as_ref();
        self.known.retain(|key, chat| {
            key.session != session.key || settle(key, chat, session, tail, own, now)
        });
        self.doubts = self.known.iter().filter(|(_, chat)| !chat.is_certain()).count();
    }
}

fn is_same_sender(a: &Person, b: &Person) -> bool {
    let channel = |person: &Person| person.source.as_ref().map(|source| source.channel.clone());
    a.id == b.id && channel(a) == channel(b)
}

/// Checks a presumed address against the latest messages. Returns false if it can no longer be trusted.
/// Otherwise it becomes certain once the agent has been idle for `IDLE_NEEDED_MS`.
fn settle(
    key: &ChatKey,
    chat: &mut Chat,
    session: &Session,
    tail: &[Message],
    own: Option<&OwnAddresses>,
    now: Millis,
) -> bool {
    let Some(mut doubt) = chat.doubt.clone() else { return true };
    let may_have_set_route = |other: &Message| {
        let time = other.recorded_at.unwrap_or(Millis::MAX);
        match other.author {
            Author::Delivery(_) => {
                (doubt.written_at..=doubt.seen_at.saturating_add(COPY_LAG_MS)).contains(&time)
            }
            _ => {
                time >= doubt.stored_at
                    && ChatKey::of(&key.session, other)
                        .is_some_and(|other| chat.has_rival(key, &other))
            }
        }
    };
    let has_moved = session.route.as_ref().is_none_or(|route| !route.is_same_chat(&chat.route));
    let is_out_of_sight =
        tail.first().is_none_or(|oldest| oldest.recorded_at > Some(doubt.checked_until));
    if is_out_of_sight
        || tail.iter().any(may_have_set_route)
        || (doubt.is_from_history && has_moved)
        || (!chat.is_named && own.is_some_and(|own| !own.include(&chat.route)))
    {
        return false;
    }
    doubt.checked_until =
        tail.last().and_then(|last| last.recorded_at).unwrap_or(doubt.checked_until);
    doubt.idle_since = (!session.is_busy).then(|| doubt.idle_since.unwrap_or(now));
    let is_checked = chat.is_named || own.is_some();
    let is_settled =
        is_checked && doubt.idle_since.is_some_and(|since| now >= since + IDLE_NEEDED_MS);
    chat.doubt = (!is_settled).then_some(doubt);
    true
}
