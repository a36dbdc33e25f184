//! OAuth over HTTP, and the listener for its redirect.
//!
//! rmcp's manager is not used: it clears a login when metadata is missing, forgets client secrets,
//! and hides the raw metadata that a record shared with OpenClaw needs.

mod authorizer;
mod callback;

pub use authorizer::HttpAuthorizer;
pub use callback::Callback;
