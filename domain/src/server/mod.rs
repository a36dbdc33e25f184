//! Saved MCP servers: their spellings, their schema, their secrets and their launch.

mod changes;
mod child_env;
pub mod doctor;
mod launch;
pub mod mask;
mod registry;
pub mod schema;
mod spelling;
mod status;
pub mod tool_policy;

pub use changes::Changes;
pub use child_env::is_blocked as is_blocked_variable;
pub use launch::{
    HttpKind, HttpLaunch, OAuthSettings, Server, StdioLaunch, TlsSettings, Transport,
};
pub use mask::{masked as masked_json, masked_text};
pub use registry::{Edit, Registry};
pub use spelling::modernize;
pub use status::status_entry;
