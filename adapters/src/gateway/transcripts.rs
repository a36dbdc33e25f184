//! Finds a place in a transcript: directly where the Gateway can, else by reading ever more of its end.

use clawmcp_domain::{
    Problem,
    bridge::{Earlier, Message, MessageId, Outcome, SessionKey, TranscriptPage},
};
use clawmcp_ports::driven::gateway::GatewayError;
use serde_json::{json, value::RawValue};

use super::{calls::Calls, paging::Listing, wire};

/// The most that `chat.history` gives at once, and the longest text that it leaves whole.
pub const MAX_HISTORY_WINDOW: usize = 1_000;
const MAX_HISTORY_CHARS: usize = 500_000;
const MAX_SEARCH_WINDOW: usize = 100_000;

/// The end of a transcript that holds a wanted message.
pub struct Found {
    pub entries: Vec<Box<RawValue>>,
    pub messages: Vec<Message>,
    pub place: usize,
    earlier: Earlier,
}

impl Calls {
    pub(super) async fn transcript_end(
        &self,
        key: &SessionKey,
        limit: usize,
    ) -> Outcome<Vec<Box<RawValue>>> {
        let listing: Listing<_> =
            self.read("sessions.get", json!({"key": key, "limit": limit})).await?;
        Ok(listing.messages)
    }

    /// Reads back until `id` has `before` messages before it, or the Gateway gives no more.
    pub(super) async fn search_transcript(
        &self,
        key: &SessionKey,
        id: &MessageId,
        before: usize,
        mut window: usize,
    ) -> Outcome<Option<Found>> {
        loop {
            let entries = self.transcript_end(key, window).await?;
            let page = TranscriptPage::latest(
                entries.iter().map(|entry| wire::message(entry)).collect(),
                window,
            );
            let is_all_it_gives = entries.len() < window || window >= MAX_SEARCH_WINDOW;
            let earlier = match page.earlier {
                Earlier::Readable if is_all_it_gives => Earlier::OutOfReach,
                earlier => earlier,
            };
            match page.messages.iter().position(|message| message.id.as_ref() == Some(id)) {
                Some(place) if place >= before || is_all_it_gives => {
                    return Ok(Some(Found { entries, messages: page.messages, place, earlier }));
                }
                None if earlier == Earlier::OutOfReach => {
                    let cause = format!(
                        "message not found: {id} is not in the part of the transcript that this Gateway gives"
                    );
                    return Err(GatewayError::Refused(Problem::new(
                        cause,
                        "Check the id. A Gateway gives the last 8 MiB at most.",
                    )));
                }
                None if is_all_it_gives => return Ok(None),
                _ => window = (window * 4).min(MAX_SEARCH_WINDOW),
            }
        }
    }

    /// The Gateway centres a page on the id, so this costs the same however far back that is.
    async fn page_around(
        &self,
        key: &SessionKey,
        id: &MessageId,
        limit: usize,
    ) -> Outcome<Option<TranscriptPage>> {
        // Entries that are hidden from display count too, so a page can hold none before the id.
        for size in [limit * 2 + 1, MAX_HISTORY_WINDOW] {
            let params = json!({"sessionKey": key, "messageId": id, "limit": size.min(MAX_HISTORY_WINDOW), "maxChars": MAX_HISTORY_CHARS});
            let listing: Listing<Box<RawValue>> = match self.read("chat.history", params).await {
                Err(GatewayError::Unsupported(_)) => break,
                listing => listing?,
            };
            let mut messages: Vec<_> =
                listing.messages.iter().map(|entry| wire::message(entry)).collect();
            let Some(place) = messages.iter().position(|message| message.id.as_ref() == Some(id))
            else {
                break;
            };
            let start = place.saturating_sub(limit);
            let reaches_start =
                messages.get(start).is_some_and(|first| start == 0 && first.seq == Some(1));
            if place > 0 || reaches_start {
                let earlier = if reaches_start { Earlier::Nothing } else { Earlier::Readable };
                return Ok(Some(TranscriptPage {
                    messages: messages.drain(start..place).collect(),
                    earlier,
                }));
            }
        }
        Ok(None)
    }

    pub(super) async fn page_before(
        &self,
        key: &SessionKey,
        id: &MessageId,
        limit: usize,
    ) -> Outcome<Option<TranscriptPage>> {
        if self.finds_messages()
            && let Some(mut page) = self.page_around(key, id, limit).await?
        {
            for message in page.messages.iter_mut().filter(|message| message.is_cut) {
                if let Some(id) = message.id.clone()
                    && let Ok(Some(whole)) = self.whole_message(key, &id, limit).await
                {
                    *message = whole;
                }
            }
            return Ok(Some(page));
        }
        Ok(self.search_transcript(key, id, limit, limit * 2).await?.map(|mut found| {
            let start = found.place.saturating_sub(limit);
            let earlier = if start > 0 { Earlier::Readable } else { found.earlier };
            TranscriptPage { messages: found.messages.drain(start..found.place).collect(), earlier }
        }))
    }

    pub(super) async fn whole_message(
        &self,
        key: &SessionKey,
        id: &MessageId,
        window: usize,
    ) -> Outcome<Option<Message>> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            message: Option<Box<RawValue>>,
            unavailable_reason: Option<String>,
        }
        match self.read("chat.message.get", json!({"sessionKey": key, "messageId": id})).await {
            Ok(Answer { message: Some(message), .. }) => Ok(Some(wire::message(&message))),
            Ok(answer) if answer.unavailable_reason.as_deref() != Some("oversized") => Ok(None),
            Ok(_) | Err(GatewayError::Unsupported(_)) => {
                let found = self.search_transcript(key, id, 0, window).await?;
                Ok(found.and_then(|found| found.messages.into_iter().nth(found.place)))
            }
            Err(error) => Err(error),
        }
    }
}
