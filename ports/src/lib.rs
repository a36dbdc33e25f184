//! The traits between clawmcp's use-cases and the outside. No vendor type appears here.
//!
//! This crate is internal. Programs use what the `clawmcp` crate re-exports.

pub mod bridge_stores;
pub mod client_configs;
pub mod config_store;
pub mod contract;
pub mod conversations;
pub mod credential_store;
pub mod gateway;
pub mod host;
pub mod hub;
pub mod oauth;
pub mod plugin_folder;
pub mod publish;
pub mod screens;
pub mod settings;
pub mod system;
pub mod tool_runner;
pub mod upstream;
