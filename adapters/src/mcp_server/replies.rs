//! Large results. rmcp takes only parsed JSON, which is ten times the size of its text, so a result's
//! text is joined to the reply as that is written. The bytes that wait to be written are bounded.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use clawmcp_domain::{Problem, bridge::MAX_ANSWER_BYTES};
use rmcp::model::{JsonRpcVersion2_0, RequestId};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::locked;

/// A result holds its answer twice, as text and as structure.
const COPIES: usize = 2;
const BYTES_PER_CLIENT: usize = 8 * COPIES * MAX_ANSWER_BYTES;
const BYTES_IN_ALL: usize = 2 * BYTES_PER_CLIENT;
/// Smaller answers are bounded by their number alone, so that they get past large ones.
const SMALL_BYTES: usize = 16 << 10;
const ROOM_WAIT: Duration = Duration::from_secs(60);

/// Room for replies that are being made or have not been read. One client can fill only a part of it.
#[derive(Clone)]
pub struct ReplyBudget {
    own: Arc<Semaphore>,
    shared: Arc<Semaphore>,
}

impl Default for ReplyBudget {
    fn default() -> Self {
        Self {
            own: Arc::new(Semaphore::new(BYTES_PER_CLIENT)),
            shared: Arc::new(Semaphore::new(BYTES_IN_ALL)),
        }
    }
}

impl ReplyBudget {
    pub fn for_another_client(&self) -> Self {
        Self { shared: self.shared.clone(), ..Self::default() }
    }
}

/// The part of a tool's result that is kept as text.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultText {
    pub content: Box<RawValue>,
    pub structured_content: Box<RawValue>,
}

impl ResultText {
    pub fn size(&self) -> usize {
        self.content.get().len() + self.structured_content.get().len()
    }

    /// Appends the reply. `rest` is the result that rmcp was given, less these two fields.
    pub fn append_reply(&self, bytes: &mut Vec<u8>, id: &RequestId, mut rest: serde_json::Value) {
        #[derive(Serialize)]
        struct Joined<'a> {
            #[serde(flatten)]
            text: &'a ResultText,
            #[serde(flatten)]
            rest: serde_json::Value,
        }
        #[derive(Serialize)]
        struct Response<'a> {
            jsonrpc: JsonRpcVersion2_0,
            id: &'a RequestId,
            result: Joined<'a>,
        }
        if let Some(fields) = rest.as_object_mut() {
            fields.shift_remove("content");
            fields.insert("isError".into(), false.into());
        }
        bytes.reserve(self.size() + 256);
        super::append_line(
            bytes,
            &Response { jsonrpc: JsonRpcVersion2_0, id, result: Joined { text: self, rest } },
        );
    }
}

/// What a request holds from its arrival until its reply is written. Its transport makes it.
#[derive(Default)]
pub struct PendingReply {
    room: Mutex<Vec<OwnedSemaphorePermit>>,
    text: Mutex<Option<Arc<ResultText>>>,
}

impl PendingReply {
    /// Waits until clients have read enough for an answer of this size to be made. Room that was
    /// reserved for a larger one is given back.
    pub async fn reserve(&self, budget: &ReplyBudget, answer_bytes: usize) -> Result<(), Problem> {
        let bytes = (answer_bytes * COPIES).min(BYTES_PER_CLIENT);
        {
            let mut room = locked(&self.room);
            room.iter_mut()
                .for_each(|held| drop(held.split(held.num_permits().saturating_sub(bytes))));
            if !room.is_empty() || answer_bytes <= SMALL_BYTES {
                return Ok(());
            }
        }
        let acquire = async {
            let own = budget.own.clone().acquire_many_owned(bytes as u32).await.ok()?;
            Some(vec![own, budget.shared.clone().acquire_many_owned(bytes as u32).await.ok()?])
        };
        let room =
            tokio::time::timeout(ROOM_WAIT, acquire).await.ok().flatten().ok_or_else(|| {
                Problem::new(
                    "too many large replies are waiting to be read",
                    "Read the earlier ones, then call again.",
                )
            })?;
        *locked(&self.room) = room;
        Ok(())
    }

    pub fn set_text(&self, text: Arc<ResultText>) {
        *locked(&self.text) = Some(text);
    }

    pub fn take_text(&self) -> Option<Arc<ResultText>> {
        locked(&self.text).take()
    }
}
