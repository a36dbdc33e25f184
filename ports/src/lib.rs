//! The traits between clawmcp's use-cases and the outside. No vendor type appears here.
//!
//! This crate is internal. Programs use what the `clawmcp` crate re-exports.

pub mod contract;
pub mod driven;
pub mod driving;
