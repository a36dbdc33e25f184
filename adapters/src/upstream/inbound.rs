//! What a server sends, on its way to rmcp.
//!
//! rmcp would drop the fields of a result that it does not know, and would deliver notifications
//! out of order. So results are passed through it sealed, and notifications go round it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use clawmcp_domain::Problem;
use clawmcp_ports::upstream::{Listener, Progress};
use rmcp::model::{CustomResult, ServerJsonRpcMessage, ServerResult};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::locked;

const SEAL: &str = "clawmcp/sealed";

#[derive(Default)]
pub struct Inbound {
    pub listener: Option<Arc<dyn Listener>>,
    /// By the JSON of the progress token.
    pub progress: Mutex<HashMap<String, Progress>>,
    ended: watch::Sender<Option<Problem>>,
}

impl Inbound {
    pub fn new(listener: Option<Arc<dyn Listener>>) -> Arc<Self> {
        Arc::new(Self { listener, ..Self::default() })
    }

    /// The frame for rmcp, unless it was a notification or no JSON-RPC at all, as a banner is.
    pub fn frame(&self, text: &[u8]) -> Option<Value> {
        let text = String::from_utf8_lossy(text);
        let text = crate::gateway::mend_surrogates(clawmcp_domain::text::without_bom(&text));
        let mut frame: Map<_, _> = serde_json::from_str(&text)
            .ok()
            .filter(|frame: &Map<_, _>| frame.contains_key("jsonrpc"))?;
        let method = frame.get("method").and_then(Value::as_str).map(str::to_owned);
        match method {
            Some(method) if !frame.contains_key("id") && method != "notifications/cancelled" => {
                self.notified(&method, frame.remove("params").unwrap_or_default());
                return None;
            }
            Some(_) => {}
            None => {
                let is_handshake = |result: &Value| {
                    result.get("protocolVersion").or(result.get("supportedVersions")).is_some()
                };
                if let Some(result) = frame.get_mut("result").filter(|result| !is_handshake(result))
                {
                    *result = Value::from_iter([(SEAL, result.take())]);
                }
            }
        }
        Some(frame.into())
    }

    pub fn message(&self, text: &[u8]) -> Option<ServerJsonRpcMessage> {
        let mut frame = self.frame(text)?;
        if frame["result"].get(SEAL).is_none() {
            return serde_json::from_value(frame).ok();
        }
        let id = Deserialize::deserialize(&frame["id"]).ok()?;
        Some(ServerJsonRpcMessage::response(
            ServerResult::CustomResult(CustomResult(frame["result"].take())),
            id,
        ))
    }

    fn notified(&self, method: &str, mut params: Value) {
        if method == "notifications/progress" {
            let token =
                params.as_object_mut().and_then(|params| params.shift_remove("progressToken"));
            let report =
                token.and_then(|token| locked(&self.progress).get(&token.to_string()).cloned());
            report.inspect(|report| report(params));
        } else if let Some(listener) = &self.listener {
            listener.notified(method, params);
        }
    }

    /// The first reason stands.
    pub fn end(&self, reason: Problem) {
        self.ended.send_modify(|known| _ = known.get_or_insert(reason));
    }

    pub fn end_reason(&self) -> Option<Problem> {
        self.ended.borrow().clone()
    }

    pub async fn ended(&self) -> Problem {
        let _ = self.ended.subscribe().wait_for(Option::is_some).await;
        self.end_reason().unwrap_or_else(closed)
    }
}

pub fn closed() -> Problem {
    Problem::new("it closed the connection", "See the server's own log.")
}

pub fn unseal(result: ServerResult) -> Value {
    match result {
        ServerResult::CustomResult(CustomResult(mut value)) => {
            value.get_mut(SEAL).map(Value::take).unwrap_or(value)
        }
        typed => serde_json::to_value(typed).unwrap_or_default(),
    }
}
