//! Joins a result's text to its reply on HTTP, and keeps it a while for a stream that broke.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{body::Body, response::Response};
use bytes::Bytes;
use futures_util::StreamExt;
use rmcp::model::RequestId;
use serde::Deserialize;
use tokio::time::Instant;

use super::replies::{PendingReply, ResultText, STAND_IN, append_reply};
use crate::locked;

/// How long a client whose connection broke has to fetch the answer that it missed.
pub const ANSWER_KEPT: Duration = Duration::from_secs(60);
const MAX_KEPT_BYTES: usize = 8 << 20;
const MAX_KEPT: usize = 1_024;
/// A frame that holds the stand-in is no longer than this, unless its request's id is very long.
const MAX_STAND_IN_BYTES: usize = 64 << 10;

struct Kept {
    session: String,
    id: RequestId,
    text: Arc<ResultText>,
    until: Instant,
}

/// The latest results of sessions, newest first.
#[derive(Default)]
pub struct KeptResults(Mutex<VecDeque<Kept>>);

impl KeptResults {
    pub fn keep(&self, session: &str, id: RequestId, text: Arc<ResultText>) {
        let mut kept = locked(&self.0);
        let now = Instant::now();
        let mut bytes = 0;
        kept.retain(|other| other.id != id || other.session != session);
        kept.push_front(Kept { session: session.into(), id, text, until: now + ANSWER_KEPT });
        kept.truncate(MAX_KEPT);
        kept.retain(|each| {
            bytes += each.text.size();
            bytes <= MAX_KEPT_BYTES && each.until > now
        });
    }

    fn find(&self, session: &str, id: &RequestId) -> Option<Arc<ResultText>> {
        let kept = locked(&self.0);
        kept.iter()
            .find(|each| each.id == *id && each.session == session)
            .map(|each| each.text.clone())
    }
}

/// Written bytes that hold their room until the socket has taken them.
struct Written(
    Vec<u8>,
    #[expect(dead_code, reason = "held until it is dropped")] Arc<PendingReply>,
);

impl AsRef<[u8]> for Written {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// rmcp writes each event of a stream as one frame, with its JSON on one `data:` line.
pub fn with_result_text(
    response: Response,
    reply: Arc<PendingReply>,
    session: String,
    kept: Arc<KeptResults>,
) -> Response {
    #[derive(Deserialize)]
    struct Answered {
        id: RequestId,
        result: serde_json::Map<String, serde_json::Value>,
    }
    let join = move |frame: &Bytes| {
        let text = str::from_utf8(frame)
            .ok()
            .filter(|text| text.len() < MAX_STAND_IN_BYTES && text.contains(STAND_IN))?;
        let (head, rest) = text.split_once("data: ")?;
        let (json, tail) = rest.split_once('\n')?;
        let Answered { id, result } = serde_json::from_str(json).ok()?;
        let mut bytes = format!("{head}data: ").into_bytes();
        match reply.take_text().or_else(|| kept.find(&session, &id)) {
            Some(text) => append_reply(&mut bytes, &id, &text, result),
            // A tool's stand-in says that the answer is gone. Any other would pass for an empty result.
            None if result.contains_key("content") => return None,
            None => super::append_line(
                &mut bytes,
                &serde_json::json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": STAND_IN}}),
            ),
        }
        bytes.extend(tail.as_bytes());
        Some(Bytes::from_owner(Written(bytes, reply.clone())))
    };
    response.map(|body| {
        Body::from_stream(
            body.into_data_stream()
                .map(move |frame| frame.map(|frame| join(&frame).unwrap_or(frame))),
        )
    })
}
