//! What rmcp sends, on its way to a server.

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use serde::{Serialize, Serializer, ser::Error};
use serde_json::{Value, json};

/// Serializes a message, and removes the progress token from requests that are not in `WITH_PROGRESS`. rmcp
/// adds one to every request, and some servers refuse parameters that they do not expect.
pub struct Outbound<'a>(pub &'a ClientJsonRpcMessage);

const WITH_PROGRESS: [&str; 3] = ["tools/call", "resources/read", "prompts/get"];

fn remove_if_empty(object: &mut Value, key: &str) {
    if object[key] == json!({}) {
        object.as_object_mut().map(|fields| fields.shift_remove(key));
    }
}

impl Serialize for Outbound<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !matches!(self.0, JsonRpcMessage::Request(sent) if !WITH_PROGRESS.contains(&sent.request.method()))
        {
            return self.0.serialize(serializer);
        }
        let mut frame = serde_json::to_value(self.0).map_err(S::Error::custom)?;
        if let Some(meta) = frame.pointer_mut("/params/_meta").and_then(Value::as_object_mut) {
            meta.shift_remove("progressToken");
            remove_if_empty(&mut frame["params"], "_meta");
            remove_if_empty(&mut frame, "params");
        }
        frame.serialize(serializer)
    }
}
