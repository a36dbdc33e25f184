//! Conversations, events and approvals: everything that the bridge decides.

mod approval;
mod event;
mod ledger;
mod message;
mod outbox;
mod outgoing;
mod push;
mod queue;
mod relay;
mod session;
mod state;
#[cfg(test)]
mod testing;
pub mod tools;

pub use approval::{Approval, ApprovalKind, ApprovalUpdate, Decision, Resolution};
pub use event::{ANY_CONVERSATION, without_message_payloads};
pub use ledger::Missed;
pub use message::{Message, MessageEvent};
pub use outgoing::{Outgoing, check_is_plain_text};
pub use push::{CLAUDE_CAPABILITIES, CLAUDE_INSTRUCTIONS, PERMISSION_REQUEST_METHOD, Push};
pub use queue::{Gap, Polled};
pub use relay::{PermissionRequest, PromptTarget};
pub use session::{Route, Session};
pub use state::{BridgeOptions, BridgeState};
