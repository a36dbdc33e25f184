//! Reads a transcript backwards through the scope.

use super::{
    Addressing, Attachment, Author, MAX_ANSWER_BYTES, Message, MessageId, SearchHit, SessionKey,
    Visible, conversation_not_found,
};
use crate::Problem;

/// How far one call reads back, to find one channel's messages among the others'.
const MAX_SCANNED: usize = 10_000;
const SCAN_PAGE: usize = 200;
/// A Gateway cuts a transcript's end at 8 MiB, so a list of half that may have been cut.
const MAY_BE_CUT_BYTES: usize = 4 << 20;

/// Messages that follow each other, oldest first, and what lies before them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TranscriptPage {
    pub messages: Vec<Message>,
    pub earlier: Earlier,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Earlier {
    Nothing,
    Readable,
    /// There is more, but this Gateway gives no way to it.
    OutOfReach,
}

impl TranscriptPage {
    /// The Gateway's answer when it was asked for the last `limit` messages.
    pub fn latest(messages: Vec<Message>, limit: usize) -> Self {
        let has_more = messages.len() >= limit
            || messages.first().is_some_and(|first| !first.is_first())
            || messages.iter().map(|message| message.raw.size()).sum::<usize>() >= MAY_BE_CUT_BYTES;
        Self { messages, earlier: if has_more { Earlier::Readable } else { Earlier::Nothing } }
    }
}

/// Collects the last `limit` visible messages from pages that go back in time.
#[derive(Debug)]
pub struct TranscriptReader {
    key: SessionKey,
    limit: usize,
    /// Newest first.
    found: Vec<Visible<Message>>,
    /// The agent's lines, newest first, until the message that they answer is reached.
    undecided: Vec<Message>,
    bytes: usize,
    scanned: usize,
    is_full: bool,
    /// Where the next page ends, and where a later call would go on if nothing more is found.
    oldest_read: Option<MessageId>,
    oldest_decided: Option<MessageId>,
    earlier: Earlier,
}

#[derive(Debug)]
pub struct Transcript {
    pub messages: Vec<Visible<Message>>,
    pub next_before: Option<MessageId>,
    pub warning: Option<String>,
}

impl TranscriptReader {
    pub fn new(scope: &super::Scope, key: &SessionKey, limit: usize) -> Result<Self, Problem> {
        if !scope.may_hold(key) {
            return Err(conversation_not_found(key));
        }
        Ok(Self {
            key: key.clone(),
            limit,
            found: Vec::new(),
            undecided: Vec::new(),
            bytes: 0,
            scanned: 0,
            is_full: false,
            oldest_read: None,
            oldest_decided: None,
            earlier: Earlier::Readable,
        })
    }

    pub fn add(&mut self, page: TranscriptPage, known: Addressing<'_>) {
        let is_divided = known.scope.divides(&self.key);
        self.scanned += page.messages.len().max(1);
        self.earlier = page.earlier;
        self.oldest_read = page.messages.iter().find_map(|message| message.id.clone());
        for message in page.messages.into_iter().rev() {
            if is_divided && message.person().is_none() {
                self.undecided.push(message);
                continue;
            }
            let turn = message.source().map(|source| source.channel.clone());
            for line in std::mem::take(&mut self.undecided).into_iter().chain([message]) {
                self.decide(line, turn.as_deref().filter(|_| is_divided), known);
            }
        }
        if self.earlier != Earlier::Readable {
            for line in std::mem::take(&mut self.undecided) {
                self.decide(line, None, known);
            }
        }
    }

    /// The agent's lines belong to the channel whose message they follow. A send can go anywhere.
    fn decide(&mut self, message: Message, turn: Option<&str>, known: Addressing<'_>) {
        if self.is_full {
            return;
        }
        let channel = match message.author {
            Author::Delivery(_) => {
                known.sent.copied_as(&message).map(|sent| &*sent.to.route.channel)
            }
            _ => turn,
        };
        let id = message.id.clone();
        if let Some(visible) = known.scope.admit(&self.key, channel, message) {
            self.bytes += visible.raw.size();
            // The first message is returned whatever its size, or a large one could never be read.
            if self.found.len() == self.limit
                || (self.bytes > MAX_ANSWER_BYTES && !self.found.is_empty())
            {
                self.is_full = true;
                return;
            }
            self.found.push(visible);
        }
        self.oldest_decided = id.or(self.oldest_decided.take());
    }

    /// The id before which to read next and how many, if more is needed.
    pub fn wanted(&self, scope: &super::Scope) -> Option<(MessageId, usize)> {
        let needs_more = scope.divides(&self.key)
            && !self.is_full
            && self.found.len() < self.limit
            && self.earlier == Earlier::Readable
            && self.scanned < MAX_SCANNED;
        self.oldest_read.clone().filter(|_| needs_more).map(|id| (id, SCAN_PAGE))
    }

    /// Whether the newest message that was added is known to be inside or outside.
    pub fn has_decided(&self) -> bool {
        self.oldest_decided.is_some() || !self.found.is_empty()
    }

    pub fn finish(mut self) -> Transcript {
        let has_more = self.is_full || self.earlier == Earlier::Readable;
        let warning = if self.earlier == Earlier::OutOfReach && !self.is_full {
            Some(
                "This is not the conversation's start, but the Gateway gives nothing older.".into(),
            )
        } else if self.scanned >= MAX_SCANNED && has_more && self.found.len() < self.limit {
            Some(format!("{MAX_SCANNED} messages were looked through. Pass next_before to go on."))
        } else {
            None
        };
        self.found.reverse();
        let next_before = self.oldest_decided.or(self.oldest_read).filter(|_| has_more);
        Transcript { messages: self.found, next_before, warning }
    }
}

impl Visible<Message> {
    pub fn visible_attachments(&self) -> Vec<Visible<Attachment>> {
        self.attachments.iter().map(|part| self.derive(|_| part.clone())).collect()
    }

    /// A search hit is as visible as its message.
    pub fn admit_hit(&self, hit: SearchHit) -> Option<Visible<SearchHit>> {
        (hit.message_id == self.id).then(|| self.derive(|_| hit))
    }
}

impl super::Scope {
    /// Lets a hit through where its session alone tells. Otherwise see [`Visible::admit_hit`].
    pub fn admit_hit(&self, hit: SearchHit) -> Option<Visible<SearchHit>> {
        self.admit(&hit.session.clone(), None, hit)
    }
}
