//! MCP on the wire: clawmcp's own servers, the client for saved servers, and the shared hub's socket.

pub mod client;
pub mod server;
pub mod shared_hub;
