//! What clawmcp decides, as pure functions: no I/O, async, clock or randomness.
//!
//! This crate is internal. Programs use what the `clawmcp` crate re-exports.

pub mod bridge;
pub mod clients;
pub mod common;
pub mod hub;
pub mod mcp;
pub mod oauth;
pub mod openclaw;
pub mod owner;
pub mod page;
pub mod registry;

pub use common::{
    problem::{Problem, ProblemKind},
    secret::Secret,
};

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
