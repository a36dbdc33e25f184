//! Saved MCP servers: their spellings, their schema, their secrets and their launch.

mod changes;
mod child_env;
mod command_line;
pub mod doctor;
pub mod fields;
mod launch;
pub mod mask;
mod registry;
mod runner;
pub mod schema;
mod spelling;
mod status;
pub mod tool_policy;

pub use changes::Changes;
pub use child_env::is_blocked as is_blocked_variable;
pub use command_line::CommandLine;
pub use launch::{
    HttpKind, HttpLaunch, OAuthSettings, Server, StdioLaunch, TlsSettings, Transport,
};
pub use mask::{masked as masked_json, masked_text};
pub(crate) use registry::unknown_keys;
pub use registry::{Edit, Modernized, Registry};
pub(crate) use spelling::current_name;
pub use spelling::{modernize, transport_name};
pub use status::status_entry;
