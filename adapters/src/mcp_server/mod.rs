//! clawmcp as an MCP server.

mod bridge;
mod hub;
mod hub_client;
mod listener;
mod outlet;
mod stdio;
mod transport;

pub use bridge::serve_bridge_on_stdio;
pub use hub::serve_hub;
pub use listener::HttpListener;
pub(crate) use outlet::append_line;
