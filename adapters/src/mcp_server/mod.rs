//! clawmcp as an MCP server.

mod bridge;
mod bridge_resources;
mod bridge_results;
mod http_replies;
mod hub;
mod hub_client;
mod listener;
mod progress;
mod push_streams;
mod replies;
mod stdio;
mod stdout;
mod transport;

pub use bridge::serve_bridge;
pub use hub::serve_hub;
pub use listener::HttpListener;
pub(crate) use stdout::append_line;
