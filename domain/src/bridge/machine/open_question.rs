//! One question from its asking to its end, and whether a message answers it.
//!
//! A message can be stored long after it was written, so every rule goes by when it was written.

use crate::{
    Millis,
    bridge::{
        Addressing, ApprovalId, Author, ChannelMessageId, ChatMessage, Destination, Form,
        IdempotencyKey, Message, Question, QuestionRecord, ReaderId, RequestId, Response,
        SessionKey, SessionKind, Visible,
        question::{is_tap, without_id},
    },
};

/// Their servers number a chat's messages in order, which is surer than comparing two clocks.
const CHANNELS_WITH_ORDERED_IDS: [&str; 3] = ["discord", "slack", "telegram"];

/// Who gets the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    /// Claude Code, as a pushed verdict.
    Channel,
    /// A call that waits for it, from this client or from the command line.
    Call(Option<ReaderId>),
}

#[derive(Debug)]
pub(super) struct OpenQuestion {
    pub id: RequestId,
    pub question: Question,
    pub asker: Asker,
    /// `started` is by the steady clock. `expires` is by the wall clock, which runs while the machine sleeps.
    pub started: Millis,
    pub expires: Millis,
    /// By the Gateway's clock, as are the other times here.
    pub asked_at: Millis,
    pub answer_by: Millis,
    pub asked: Option<Asked>,
    /// The deadline has passed, but an answer written in time may still be queued behind the busy agent.
    pub is_overdue: bool,
    pub hints: u8,
    /// A prompt that could not be sent. Its id still answers it, for an owner who has seen it elsewhere.
    pub is_undeliverable: bool,
}

#[derive(Debug)]
pub(super) struct Asked {
    pub to: Visible<Destination>,
    pub key: IdempotencyKey,
    pub is_sending: bool,
    /// When the Gateway said that it had sent it.
    pub shown_at: Option<Millis>,
    pub message_id: Option<ChannelMessageId>,
    pub card: Option<ApprovalId>,
    /// When something else was first said in that chat.
    pub interrupted_at: Option<Millis>,
}

/// When a message was written, at the earliest and the latest. Some channels give whole seconds.
pub(super) fn written(message: &Message) -> (Millis, Millis) {
    let time = message.written_at.or(message.recorded_at).unwrap_or(Millis::MAX);
    let latest = if time.is_multiple_of(1_000) { time.saturating_add(999) } else { time };
    (time, latest.min(message.recorded_at.unwrap_or(latest).max(time)))
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Reading {
    /// It names or quotes the question.
    Addressed(Option<Response>),
    /// It would be an answer, if it is clear that it means this question.
    Plain { response: Response, is_next_after_question: bool },
}

impl OpenQuestion {
    pub fn is_unsent(&self) -> bool {
        self.asked.is_none() && !self.is_undeliverable
    }

    pub fn session(&self, known: Addressing<'_>) -> Option<SessionKey> {
        let asked = self.asked.as_ref()?;
        asked.to.session.clone().or_else(|| known.sent.get(&asked.key)?.stored_in.clone())
    }

    pub fn record(&self, closed_at: Option<Millis>) -> Option<QuestionRecord> {
        let channel = self.asked.as_ref()?.to.route.channel.clone();
        Some(QuestionRecord { id: self.id.clone(), channel, asked_at: self.asked_at, closed_at })
    }

    /// Whether a message is in the chat that the question went to. `if_unsure` is the answer where the
    /// two addresses are spelled differently and may be the same.
    fn is_in_chat(&self, chat: &ChatMessage, known: Addressing<'_>, if_unsure: bool) -> bool {
        let (Some(asked), Some(conversation)) = (&self.asked, &chat.conversation) else {
            return false;
        };
        let (own, other) = (&asked.to.route, &conversation.route);
        if !own.is_by(&other.channel, other.account.as_ref())
            || matches!(chat.session.kind(), SessionKind::Group { .. })
        {
            return false;
        }
        let sender = chat.message.person().and_then(|person| person.id.as_ref());
        let is_known = |route| known.chats.at(&chat.session, route).is_some();
        let is_other_chat = is_known(own) && is_known(other);
        own.is_same_chat(other)
            || (!is_other_chat && (sender.is_some_and(|id| own.has_address(id)) || if_unsure))
    }

    /// Whether the question came before this message. It compares the channel's message ids where those are
    /// ordered, and otherwise takes `time` as the question's time.
    fn is_before(&self, chat: &ChatMessage, is_in_chat: bool, time: Millis) -> bool {
        // Slack's ids have a point, with as many digits after it every time.
        let number = |id: &ChannelMessageId| id.replace('.', "").parse::<u128>().ok();
        let by_id = self.asked.as_ref().filter(|asked| {
            is_in_chat && CHANNELS_WITH_ORDERED_IDS.contains(&&*asked.to.route.channel)
        });
        let by_id = by_id.and_then(|asked| {
            Some(number(asked.message_id.as_ref()?)? < number(chat.message.channel_id.as_ref()?)?)
        });
        by_id.unwrap_or_else(|| time <= written(&chat.message).1)
    }

    /// What a message of the owner's means for this question, if anything.
    pub fn read(&self, chat: &ChatMessage, known: Addressing<'_>) -> Option<Reading> {
        let (message, text) = (&chat.message, chat.message.text.as_deref()?);
        let is_in_chat = self.is_in_chat(chat, known, false);
        // A button tap carries the timestamp of the button's message, so its order is not checked.
        let is_in_time = (is_tap(text) || self.is_before(chat, is_in_chat, self.asked_at))
            && written(message).0 <= self.answer_by;
        // The Gateway joins messages that come close together, with a line break between.
        let by_id =
            [without_id(text, &self.id), text.lines().find_map(|line| without_id(line, &self.id))];
        if by_id.iter().any(Option::is_some) {
            let response =
                by_id.into_iter().flatten().find_map(|words| self.question.read(words, true));
            return is_in_time.then_some(Reading::Addressed(response));
        }
        let asked = self.asked.as_ref().filter(|_| is_in_time && !is_tap(text))?;
        let source = message.source();
        // Signal marks each message as quoting itself.
        let quoted = source
            .and_then(|source| source.quoted.as_deref())
            .filter(|id| Some(*id) != message.channel_id.as_deref());
        let thread = source.and_then(|source| Some(&*source.thread.as_ref()?.text));
        let is_next = asked.interrupted_at.is_none_or(|time| time > written(message).1);
        let is_own =
            |id| is_in_chat && asked.message_id.is_some() && id == asked.message_id.as_deref();
        // A message in the question's thread counts as a quote only until something else is said in the chat.
        // After that it might be a reply to the newer message.
        let is_quote = if is_own(thread) { is_next } else { is_own(quoted) };
        if is_quote {
            return Some(Reading::Addressed(self.question.read(text, true)));
        }
        let is_elsewhere =
            quoted.is_some() || thread != asked.to.route.thread.as_ref().map(|own| &*own.text);
        let response =
            self.question.read(text, false).filter(|_| self.is_in_chat(chat, known, true))?;
        // A message written before the question was delivered cannot be an answer to it.
        let was_shown = self.is_before(chat, is_in_chat, asked.shown_at.unwrap_or(Millis::MAX));
        let is_next_after_question = is_next
            && was_shown
            && is_in_chat
            && !is_elsewhere
            && self.question.form != Form::Permission;
        Some(Reading::Plain { response, is_next_after_question })
    }

    /// Notes anything that was said in the question's chat after it.
    pub fn note(&mut self, chat: &ChatMessage, known: Addressing<'_>) {
        let time = match &chat.message.author {
            Author::Delivery(key)
                if key.as_ref() == self.asked.as_ref().map(|asked| &asked.key) =>
            {
                return;
            }
            Author::Person(person) if !person.is_owner && known.gateway_records_senders => return,
            Author::Person(_)
                if self.is_before(chat, self.is_in_chat(chat, known, false), self.asked_at) =>
            {
                written(&chat.message).0
            }
            Author::Agent | Author::Delivery(_)
                if chat.message.recorded_at >= Some(self.asked_at) =>
            {
                chat.message.recorded_at.unwrap_or_default()
            }
            _ => return,
        };
        if self.is_in_chat(chat, known, true) {
            self.interrupt(time);
        }
    }

    pub fn interrupt(&mut self, time: Millis) {
        if let Some(asked) = &mut self.asked {
            asked.interrupted_at =
                Some(asked.interrupted_at.map_or(time, |earlier| earlier.min(time)));
        }
    }
}
