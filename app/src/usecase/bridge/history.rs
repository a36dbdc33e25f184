//! Reading back through a transcript, searching, and attachments.

use std::{borrow::Borrow, collections::BTreeMap};

use clawmcp_domain::{
    Problem,
    bridge::{Answer, Message, attachment_content},
};
use serde_json::{Value, json};

use super::{
    Bridge,
    catch_up::sessions_back_to,
    link::Live,
    reads::{known, routed},
    warn,
};

const MAX_WINDOW: usize = 100_000;
const KEYS_PER_SEARCH: usize = 200;
const MAX_DATA_BYTES: usize = 5 << 20;

fn no_such_message(id: &str) -> Problem {
    Problem::new(
        format!("message not found: {id}"),
        "Use an event's messageId, or __openclaw.id from messages_read.",
    )
}

/// An id holds its place while new messages come, which an offset would not.
async fn messages_before(
    live: &Live,
    key: &str,
    id: &str,
    limit: usize,
) -> Result<Vec<Message>, Problem> {
    let (mut window, mut last_count) = (limit * 2, None);
    loop {
        let mut messages = live.gateway.latest_messages(key, window).await?;
        let is_all =
            last_count.replace(messages.len()) == Some(messages.len()) || window >= MAX_WINDOW;
        match messages.iter().position(|message| message.id() == Some(id)) {
            Some(at) if at >= limit || is_all => {
                return Ok(messages.drain(at.saturating_sub(limit)..at).collect());
            }
            None if is_all => return Err(no_such_message(id)),
            _ => window = (window * 4).min(MAX_WINDOW),
        }
    }
}

fn first_id(mut messages: impl Iterator<Item = impl Borrow<Message>>) -> Option<String> {
    messages.find_map(|message| message.borrow().id().map(str::to_owned))
}

impl Bridge {
    pub(super) async fn read_messages(
        &self,
        key: &str,
        limit: usize,
        before: Option<&str>,
        compact: bool,
    ) -> Result<Answer, Problem> {
        let live = self.link.live().await?;
        let messages = match before {
            Some(id) => messages_before(&live, &known(&live, key).await?.key, id, limit).await?,
            None if compact => live.gateway.latest_messages(key, limit).await?,
            None => match live.gateway.latest_messages_verbatim(key, limit).await? {
                none if none.is_empty() => Vec::new(),
                texts => {
                    let next = first_id(
                        texts.iter().filter_map(|text| text.get().parse().ok().map(Message)),
                    );
                    return Answer::transcript(&texts, next.filter(|_| texts.len() >= limit));
                }
            },
        };
        if messages.is_empty() {
            known(&live, key).await?;
        }
        let next = first_id(messages.iter()).filter(|_| messages.len() >= limit);
        let messages: Vec<_> = messages
            .into_iter()
            .map(|message| if compact { message.compact() } else { message.0 })
            .collect();
        Answer::transcript(&messages, next)
    }

    pub(super) async fn search_messages(
        &self,
        query: &str,
        key: Option<&str>,
        limit: usize,
    ) -> Result<Value, Problem> {
        let live = self.link.live().await?;
        let (sessions, is_complete) = match key {
            Some(key) => (vec![routed(&live, key).await?.0], true),
            None => sessions_back_to(&live, 0)
                .await
                .map(|roster| (roster.sessions, roster.is_complete))?,
        };
        // The Gateway searches one agent's sessions at a time.
        let mut by_agent = BTreeMap::<_, Vec<_>>::new();
        for session in sessions.iter().filter(|session| session.route.is_some()) {
            by_agent.entry(session.key.split(':').nth(1)).or_default().push(session.key.clone());
        }
        let mut results = Vec::new();
        for keys in by_agent.values().flat_map(|keys| keys.chunks(KEYS_PER_SEARCH)) {
            let hits = live.gateway.search(query, keys, limit).await?;
            results.extend(
                hits.into_iter().filter(|hit| keys.iter().any(|key| hit["sessionKey"] == **key)),
            );
        }
        results.sort_by_key(|hit| std::cmp::Reverse(hit["timestamp"].as_u64()));
        results.truncate(limit);
        let mut answer = json!({"results": results});
        if !is_complete {
            warn(
                &mut answer,
                "The oldest conversations were not searched. Name one with session_key.",
            );
        }
        Ok(answer)
    }

    pub(super) async fn fetch_attachments(
        &self,
        key: &str,
        id: &str,
        window: usize,
        include_data: bool,
    ) -> Result<Value, Problem> {
        let live = self.link.live().await?;
        let Some(message) = live.gateway.message(key, id, window).await? else {
            return Err(known(&live, key).await.err().unwrap_or_else(|| no_such_message(id)));
        };
        let attachments = message.attachments();
        let mut answer = json!({"attachments": attachments, "message": message.0});
        let (mut content, mut room) = (Vec::new(), MAX_DATA_BYTES);
        for (index, attachment) in attachments.iter().enumerate().filter(|_| include_data) {
            match live.gateway.download(key, id, index, room).await {
                Ok(data) => {
                    room = room.saturating_sub(data.len() / 4 * 3);
                    content.push(attachment_content(
                        attachment,
                        &format!("openclaw://attachments/{id}/{index}"),
                        data,
                    ));
                }
                Err(error) => warn(
                    &mut answer,
                    Problem::from(error).context(format!("attachment {index} has no data")),
                ),
            }
        }
        if include_data {
            answer["content"] = content.into();
        }
        Ok(answer)
    }
}
