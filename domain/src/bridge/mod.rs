//! Conversations, events and approvals: everything that the bridge decides.

mod addressing;
mod answer;
mod approval;
mod attribution;
mod event;
mod ledger;
mod message;
mod outbox;
mod outgoing;
mod packed;
mod push;
mod queue;
mod relay;
mod resources;
mod scope;
mod session;
mod state;
#[cfg(test)]
mod testing;
pub mod tools;

pub use addressing::{SentMessages, check_recipient, question_for_agent};
pub use answer::Answer;
pub use approval::{Approval, ApprovalKind, ApprovalUpdate, Decision, Resolution};
pub use attribution::caught_up;
pub use event::{ANY_CONVERSATION, answer_as_text};
pub use ledger::Missed;
pub use message::{Message, MessageEvent, attachment_content};
pub use outgoing::{Action, Outgoing, OutgoingFile, check_is_plain_text};
pub use push::{CLAUDE_CAPABILITIES, CLAUDE_INSTRUCTIONS, PERMISSION_REQUEST_METHOD, Push};
pub use queue::{Gap, Polled};
pub use relay::{PermissionRequest, PromptTarget};
pub use resources::{
    APPROVALS_URI, CONVERSATION_TEMPLATE, Changes, conversation_uri, session_key_in,
};
pub use scope::Scope;
pub use session::{Route, Session};
pub use state::{BridgeOptions, BridgeState};
