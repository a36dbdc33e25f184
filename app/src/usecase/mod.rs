//! What clawmcp does, in terms of `domain` and `ports` alone.

pub mod bridge;
