//! The Gateway's WebSocket protocol, versions 3 and 4.

mod calls;
mod connection;
mod dialer;
mod frame;
mod handshake;
mod identity;
mod inbox;
mod media;
mod paging;
mod publisher;
mod socket;

pub use dialer::WebSocketDialer;
pub(crate) use frame::mend_surrogates;
pub use publisher::LocalPublisher;
