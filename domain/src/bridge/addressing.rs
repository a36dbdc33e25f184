//! Decides which chat a reply, a send, a reaction or an edit goes to.
//!
//! Several people's chats can share one session, but the Gateway stores only one route (channel, account and
//! address) for it: that of the chat that was active last. A reply sent by that route could reach the wrong
//! person. So a message's own chat is looked up in `Chats`, for incoming messages, or in `SentMessages`, for
//! the bridge's own. If that chat is uncertain or outside the scope, the action is refused with the reason.

use super::{
    Address, AnyMessageId, Author, ChannelMessageId, Conversation, Destination, IdempotencyKey,
    Message, Route, Scope, Session, SessionKey, SessionKind, Target, TargetAuthor, Visible,
    chats::Chats, conversation_not_found, sent::SentMessages,
};
use crate::Problem;

const OWN_SESSIONS: &str =
    "give each person their own session with session.dmScope in openclaw.json.";

fn refusal(cause: impl std::fmt::Display, remedy: impl Into<String>) -> Problem {
    Problem::new(format!("nothing was sent: {cause}"), remedy)
}

fn moved(cause: String) -> Problem {
    refusal(
        cause,
        format!("Someone else has written since. Answer with messages_reply, or {OWN_SESSIONS}"),
    )
}

pub fn no_such_message(id: &str) -> Problem {
    Problem::new(
        format!("message not found: {id}"),
        "Use an event's messageId, or __openclaw.id from messages_read.",
    )
}

/// The result of looking up a message id that a client gave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Named {
    Stored(Visible<Message>),
    /// The id is treated as the channel's own message id, such as Telegram's, with no stored message for it.
    OnChannel(ChannelMessageId),
}

/// Borrows the parts of the bridge's state that are needed to choose a destination.
#[derive(Debug, Clone, Copy)]
pub struct Addressing<'a> {
    pub(super) scope: &'a Scope,
    pub(super) chats: &'a Chats,
    pub(super) sent: &'a SentMessages,
    pub(super) gateway_records_senders: bool,
}

impl Addressing<'_> {
    pub(super) fn admit(&self, to: Destination) -> Result<Visible<Destination>, Problem> {
        let key = to.session.clone().unwrap_or_else(|| SessionKey::new(&*to.route.to));
        self.scope.admit_destination(to).ok_or_else(|| conversation_not_found(&key))
    }

    fn destination(
        &self,
        session: &Session,
        route: Route,
    ) -> Result<Visible<Destination>, Problem> {
        let chat = self.chats.at(&session.key, &route);
        let is_stored = session.route.as_ref().is_some_and(|stored| stored.is_same_chat(&route));
        let stored_name = session.titles.display_name.clone();
        self.admit(Destination {
            session: Some(session.key.clone()),
            native_chat: chat.and_then(|chat| chat.native_chat.clone()).or(session
                .origin
                .native_chat
                .clone()
                .filter(|_| is_stored)),
            name: match session.key.kind() {
                SessionKind::Shared => chat.and_then(|chat| chat.name.clone()),
                _ => stored_name,
            },
            route,
        })
    }

    /// The session's stored route. A send can make the Gateway rewrite the address in another form. If one of
    /// ours did, and the new form matches no known chat, this returns the route that the send used.
    fn stored_chat<'s>(&'s self, session: &'s Session) -> Option<&'s Route> {
        let stored = session.route.as_ref()?;
        let is_known = self.chats.at(&session.key, stored).is_some();
        Some(
            self.sent
                .before_respelling(&session.key, stored)
                .filter(|_| !is_known)
                .unwrap_or(stored),
        )
    }

    /// The session as a conversation, if it has a route and is inside the scope.
    pub fn conversation(&self, session: Session) -> Option<Visible<Conversation>> {
        let key = session.key.clone();
        let route = session.route.clone()?;
        let is_shared = key.kind() == SessionKind::Shared;
        let chat = is_shared.then(|| self.chats.at(&key, self.stored_chat(&session)?)).flatten();
        let name = chat.and_then(|chat| chat.name.clone());
        let channel = route.channel.clone();
        self.scope.admit(&key, Some(&channel), Conversation::new(session, route, name))
    }

    /// Whether the session's route matches no known chat yet. Always false on a Gateway that records no
    /// senders, since the chat cannot be learned there.
    pub fn lacks_chat(&self, session: &Session) -> bool {
        self.gateway_records_senders
            && self
                .stored_chat(session)
                .is_some_and(|route| self.chats.at(&session.key, route).is_none())
    }

    /// Like `conversation`, but with an error that says why the session is not one.
    pub fn routed(&self, session: &Session) -> Result<Visible<Conversation>, Problem> {
        let key = self.session(session)?;
        self.conversation(session.clone()).ok_or_else(|| {
            let remedy =
                "No one has written to it from a chat. Take a sessionKey from conversations_list.";
            Problem::new(format!("the session {} has no route", *key), remedy)
        })
    }

    /// The session's key, if the session and its current route are inside the scope.
    pub fn session(&self, session: &Session) -> Result<Visible<SessionKey>, Problem> {
        let key = &session.key;
        let channel = session.route.as_ref().map(|route| &*route.channel);
        self.scope.admit(key, channel, key.clone()).ok_or_else(|| conversation_not_found(key))
    }

    /// Whether this message's chat is still uncertain, and reading the session and its latest messages from
    /// the Gateway (an inspection) might identify it.
    pub fn needs_inspection(&self, session: &SessionKey, named: &Named) -> bool {
        let Named::Stored(message) = named else { return false };
        session.holds_several_chats()
            && message.source().is_some()
            && self.chats.of(session, message).is_none_or(|chat| !chat.is_certain())
    }

    /// Looks up `id` as a channel's own message id, in `recent` and in the bridge's sends. Two chats of one
    /// session can use the same id, so an ambiguous one is refused.
    pub fn by_channel_id(
        &self,
        session: &Session,
        id: &AnyMessageId,
        recent: Vec<Visible<Message>>,
    ) -> Result<Named, Problem> {
        let id = ChannelMessageId::new(&**id);
        let mut found: Vec<_> =
            recent.into_iter().filter(|message| message.channel_id.as_ref() == Some(&id)).collect();
        found.dedup_by(|a, b| a.source() == b.source());
        let mut ours: Vec<_> = self
            .sent
            .in_session(&session.key)
            .filter(|sent| sent.channel_id.as_ref() == Some(&id))
            .map(|sent| &sent.to.route)
            .collect();
        ours.dedup_by(|a, b| a.is_same_chat(b));
        if found.len() + ours.len() > 1 && session.key.holds_several_chats() {
            let cause = format!("more than one chat of this session has a message {id}");
            return Err(refusal(cause, "Use its __openclaw.id from messages_read."));
        }
        Ok(found.pop().filter(|_| ours.is_empty()).map_or(Named::OnChannel(id), Named::Stored))
    }

    /// The chat that a message belongs to, even if the session's route has since moved to another chat.
    pub fn chat_of(
        &self,
        session: &Session,
        named: &Named,
    ) -> Result<Visible<Destination>, Problem> {
        let message = match named {
            Named::Stored(message) => message,
            Named::OnChannel(id) => {
                let mut ours = self.sent.in_session(&session.key);
                let sent = ours.find(|sent| sent.channel_id.as_ref() == Some(id));
                return self.admit(sent.ok_or_else(|| no_such_message(id))?.to.clone());
            }
        };
        if let Some(sent) = self.sent.copied_as(message) {
            return self.admit(sent.to.clone());
        }
        if let Some(chat) = self.chats.of(&session.key, message).filter(|chat| chat.is_certain()) {
            return self.destination(session, chat.route.clone());
        }
        let unknown = |why: &str, remedy: &str| {
            refusal(format!("that message's chat is not known for certain, because {why}"), remedy)
        };
        let use_send =
            "Use messages_send with expect_to, or answer a person's message from a chat.";
        let stored = session.route.clone().filter(|_| !session.key.holds_several_chats());
        match (message.person(), message.source(), stored) {
            (Some(_), None, _) if self.gateway_records_senders => Err(refusal(
                "that message was not written in a chat, but in a place such as the Control UI",
                "It cannot be answered from here.",
            )),
            (_, None, Some(route)) => self.destination(session, route),
            (_, Some(source), Some(route))
                if route.is_by(&source.channel, source.account.as_ref()) =>
            {
                self.destination(session, Route { thread: source.thread.clone(), ..route })
            }
            (None, ..) => Err(unknown("the Gateway records none for the bot's lines", use_send)),
            (_, None, _) => Err(unknown("this Gateway records no senders", use_send)),
            _ if self.chats.of(&session.key, message).is_some() => Err(unknown(
                "the agent is busy, and another writer may be waiting behind it",
                "Try again when OpenClaw's agent has answered.",
            )),
            _ => Err(unknown(
                "nothing shows that its writer set the session's route",
                &format!("Wait for that person to write again, or {OWN_SESSIONS}"),
            )),
        }
    }

    /// The channel's own id for a message.
    pub fn channel_id(&self, named: &Named) -> Result<ChannelMessageId, Problem> {
        let message = match named {
            Named::OnChannel(id) => return Ok(id.clone()),
            Named::Stored(message) => message,
        };
        let sent = self.sent.copied_as(message).and_then(|sent| sent.channel_id.clone());
        sent.or(message.channel_id.clone()).ok_or_else(|| {
            Problem::new(
                "the Gateway does not record the channel's id for that message",
                "Use result.messageId from messages_send, or send without reply_to or quote.",
            )
        })
    }

    /// Locates a message to react to, to edit or to quote. An unknown channel id is assumed to be in the chat
    /// that the session's route now points to.
    pub fn target(&self, session: &Session, named: &Named) -> Result<Target, Problem> {
        let id = self.channel_id(named)?;
        let (chat, author) = match (named, self.chat_of(session, named)) {
            (Named::OnChannel(_), Ok(chat)) => (chat, TargetAuthor::Bot),
            (Named::OnChannel(_), Err(_)) => {
                (self.send_to(session, None, None)?, TargetAuthor::Unknown)
            }
            (Named::Stored(message), chat) => (
                chat?,
                match &message.author {
                    Author::Person(person) => {
                        person.id.clone().map_or(TargetAuthor::Unknown, TargetAuthor::Person)
                    }
                    _ => TargetAuthor::Bot,
                },
            ),
        };
        Ok(Target { chat, id, author })
    }

    /// The destination of a plain send, which is the session's stored route. It is refused if that is not the
    /// `expected` address, or not the chat of the `quoted` message.
    pub fn send_to(
        &self,
        session: &Session,
        expected: Option<&Address>,
        quoted: Option<&Target>,
    ) -> Result<Visible<Destination>, Problem> {
        let stored = self.routed(session)?.route.clone();
        let is_meant = |route: &Route| {
            expected.is_none_or(|address| route.has_address(address))
                && quoted.is_none_or(|target| target.chat.route.is_same_chat(route))
        };
        if is_meant(&stored) {
            return self.destination(session, stored);
        }
        match (self.stored_chat(session).filter(|route| is_meant(route)), expected) {
            // An earlier send of ours made the Gateway rewrite the address. Using that send's address again
            // reaches the intended chat even if the rewritten one is another chat's.
            (Some(route), _) => {
                self.destination(session, Route { thread: stored.thread, ..route.clone() })
            }
            (None, Some(address)) if !stored.has_address(address) => {
                Err(moved(format!("the conversation now goes to {}, not {address}", stored.to)))
            }
            (None, _) => Err(moved(format!(
                "that message is not from {}, to whom the conversation now goes",
                stored.to
            ))),
        }
    }

    /// Refuses a send that names no chat, unless only one person can be meant. In a session that people share, that
    /// is so if the route leads to the owner, and nobody else has written any of the `recent` messages.
    pub fn check_unnamed_send(
        &self,
        session: &Session,
        recent: &[Visible<Message>],
    ) -> Result<(), Problem> {
        let stored = self.routed(session)?.route.clone();
        let route = self.stored_chat(session).unwrap_or(&stored);
        let mut leads_to_owner = false;
        let mut has_another_writer = false;
        for message in recent.iter().filter(|message| message.source().is_some()) {
            if !message.person().is_some_and(|person| person.is_owner) {
                has_another_writer = true;
            } else if let Some(chat) = self.chats.of(&session.key, message) {
                leads_to_owner |= chat.is_certain() && chat.route.is_same_chat(route);
            }
        }
        if leads_to_owner && !has_another_writer {
            return Ok(());
        }
        Err(refusal(
            format!("people share this session, and it now goes to {}", stored.to),
            "If that is who you mean, pass it as expect_to. To answer a message use messages_reply, and to \
             reach the owner use owner_notify.",
        ))
    }

    /// The direct chat of a message's sender, addressed as `channel:sender_id`, which the Gateway accepts.
    pub fn sender_of(&self, session: &Session, named: &Named) -> Option<Visible<Destination>> {
        let Named::Stored(message) = named else { return None };
        let source = message.source()?;
        let sender = message.person()?.id.as_ref()?;
        let route = Route::new(source.channel.clone(), &*format!("{}:{sender}", source.channel));
        self.destination(session, Route { account: source.account.clone(), ..route }).ok()
    }

    /// The Gateway copies each send into a transcript. This is the queue cursor of that copy's event.
    pub fn cursor_of_copy(&self, send: &IdempotencyKey) -> Option<u64> {
        self.sent.get(send)?.cursor
    }

    /// Whether the event for the transcript's copy of this send has arrived.
    pub fn is_stored(&self, send: &IdempotencyKey) -> bool {
        self.sent.get(send).is_some_and(|sent| sent.stored_in.is_some())
    }

    /// The session of the thread that a send opened. It is `None` if the send is not known to have opened
    /// one, and `Some(None)` if the thread is outside the scope.
    pub fn thread_opened_by(&self, send: &IdempotencyKey) -> Option<Option<Visible<SessionKey>>> {
        let sent = self.sent.get(send)?;
        let key = sent
            .stored_in
            .as_ref()
            .filter(|key| sent.to.session.as_ref().is_some_and(|own| own != *key))?;
        Some(self.scope.admit(key, Some(&sent.to.route.channel), key.clone()))
    }
}
