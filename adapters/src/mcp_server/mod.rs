//! clawmcp as an MCP server.

mod bridge;
mod outlet;
mod stdio;
mod transport;

pub use bridge::serve_bridge_on_stdio;
pub(crate) use outlet::append_line;
