//! Reads the Gateway's JSON into the domain's types. Nothing past this module looks into that JSON.
//!
//! Reading is lenient: a field of an odd type counts as absent, so that it cannot cost a message.
//! That holds for whatever JavaScript can write. A repeated key or a number such as `1e999` is not of that kind.

mod approval;
mod lenient;
mod message;
mod session;

pub use approval::{broadcast_approval, broadcast_resolution, decision_receipt, session_approval};
pub use message::{attachment_json, message, message_event, owned_message, receipt, search_hit};
use serde_json::value::RawValue;
pub use session::session;

/// For JSON that is made here, such as the demo's.
pub fn raw(value: &serde_json::Value) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}
