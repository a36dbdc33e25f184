//! What clawmcp decides, as pure functions: no I/O, async, clock or randomness.
//!
//! This crate is internal. Programs use what the `clawmcp` crate re-exports.

pub mod apps;
pub mod backoff;
pub mod bridge;
pub mod config;
pub mod errors;
pub mod exchange;
pub mod gateway;
pub mod hub;
pub mod oauth;
pub mod owner;
mod problem;
pub mod recent;
mod secret;
pub mod server;
pub mod settings;
pub mod setup;
pub mod stored;
pub mod text;
pub mod tool;

pub use problem::{Problem, ProblemKind};
pub use secret::Secret;

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

/// Removes an object's null fields, which OpenClaw's JSON leaves out.
pub fn drop_nulls(object: &mut serde_json::Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
}

/// Every property runs the same cases each time, so a failure repeats.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
