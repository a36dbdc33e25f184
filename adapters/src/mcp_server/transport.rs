//! rmcp's stdio transport, with a cap on what a client can leave outstanding.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, OnceLock},
};

use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, GetExtensions, JsonRpcMessage, JsonRpcResponse,
        JsonRpcVersion2_0, RequestId, ServerJsonRpcMessage, ServerResult,
    },
    transport::{Transport, async_rw::AsyncRwTransport},
};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::stdout::{StdoutWriter, append_line};
use crate::platform::Input;

/// Requests that are running, or whose reply is not written yet.
const MAX_OUTSTANDING: usize = 1_024;
/// Those among them that may hold a large reply.
const MAX_LARGE_REPLIES: usize = 16;

/// What a request holds from its arrival until its reply is written.
pub struct PendingReply {
    _outstanding: OwnedSemaphorePermit,
    large_replies: Arc<Semaphore>,
    large: OnceLock<OwnedSemaphorePermit>,
    structured_content: OnceLock<Box<RawValue>>,
}

impl PendingReply {
    /// Joins the result as it is written, since rmcp takes only parsed JSON.
    pub fn set_structured_content(&self, json: Box<RawValue>) {
        let _ = self.structured_content.set(json);
    }

    /// Waits until the client has read enough for one more large reply to be made.
    pub async fn reserve_large_reply(&self) {
        if let Ok(permit) = self.large_replies.clone().acquire_owned().await {
            let _ = self.large.set(permit);
        }
    }
}

pub struct CappedTransport {
    reader: AsyncRwTransport<RoleServer, Input, StdoutWriter>,
    stdout: StdoutWriter,
    outstanding: Arc<Semaphore>,
    large_replies: Arc<Semaphore>,
    pending: HashMap<RequestId, Arc<PendingReply>>,
    input_ended: CancellationToken,
}

impl CappedTransport {
    pub fn new(input: Input, stdout: StdoutWriter, input_ended: CancellationToken) -> Self {
        Self {
            reader: AsyncRwTransport::new(input, stdout.clone()),
            stdout,
            outstanding: Arc::new(Semaphore::new(MAX_OUTSTANDING)),
            large_replies: Arc::new(Semaphore::new(MAX_LARGE_REPLIES)),
            pending: HashMap::new(),
            input_ended,
        }
    }

    /// Reading goes on while requests are refused, or the end of the input would go unseen.
    fn admit(&mut self, message: &mut ClientJsonRpcMessage) -> bool {
        match message {
            JsonRpcMessage::Request(request) => {
                let Ok(permit) = self.outstanding.clone().try_acquire_owned() else {
                    let text = format!(
                        "{MAX_OUTSTANDING} requests are outstanding. Read their replies, then try again."
                    );
                    let refusal = ServerJsonRpcMessage::error(
                        ErrorData::internal_error(text, None),
                        Some(request.id.clone()),
                    );
                    self.stdout.write_error(line(&refusal));
                    return false;
                };
                let large_replies = self.large_replies.clone();
                let reply = Arc::new(PendingReply {
                    _outstanding: permit,
                    large_replies,
                    large: OnceLock::new(),
                    structured_content: OnceLock::new(),
                });
                request.request.extensions_mut().insert(reply.clone());
                self.pending.insert(request.id.clone(), reply);
            }
            JsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification
                {
                    cancelled.params.request_id.as_ref().map(|id| self.pending.remove(id));
                }
            }
            _ => {}
        }
        true
    }
}

fn line(message: &ServerJsonRpcMessage) -> Vec<u8> {
    let mut line = Vec::new();
    append_line(&mut line, message);
    line
}

fn reply_line(message: &ServerJsonRpcMessage, reply: Option<&PendingReply>) -> Vec<u8> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Joined<'a> {
        #[serde(flatten)]
        rest: &'a ServerResult,
        structured_content: &'a RawValue,
    }
    let (JsonRpcMessage::Response(response), Some(structured_content)) =
        (message, reply.and_then(|reply| reply.structured_content.get()))
    else {
        return line(message);
    };
    let result = Joined { rest: &response.result, structured_content };
    let mut line = Vec::with_capacity(structured_content.get().len() * 5 / 2);
    append_line(
        &mut line,
        &JsonRpcResponse { jsonrpc: JsonRpcVersion2_0, id: response.id.clone(), result },
    );
    line
}

impl Transport<RoleServer> for CappedTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let written = match answered {
            Some(id) => {
                let reply = self.pending.remove(id);
                self.stdout.write_then_release(reply_line(&message, reply.as_deref()), reply);
                None
            }
            None => Some(self.stdout.write(line(&message))),
        };
        async {
            futures_util::future::OptionFuture::from(written).await;
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(mut message) = self.reader.receive().await {
            if self.admit(&mut message) {
                return Some(message);
            }
        }
        self.input_ended.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
