//! What clawmcp does, in terms of `domain` and `ports` alone.

pub mod bridge;
pub mod doctor;
pub mod logins;
pub mod probe;
pub mod servers;
