//! The Gateway's WebSocket protocol, versions 3 and 4.

mod actions;
mod backlog;
mod calls;
mod connection;
mod dialer;
mod frame;
mod handshake;
mod identity;
mod media;
mod offers;
mod owner;
mod paging;
mod publisher;
mod socket;
mod transcripts;
pub mod wire;

pub use dialer::WebSocketDialer;
pub use publisher::LocalPublisher;
