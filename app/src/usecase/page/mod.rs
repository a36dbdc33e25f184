//! What the settings page does.

mod bridge_screen;
mod connections;
mod hub_screen;
mod probes;
mod publish;
mod registry;
mod runs;
#[cfg(test)]
mod tests;
mod tools;
mod undo;
mod views;

pub use bridge_screen::{BridgeSetup, BridgeStatus};
pub use hub_screen::HubAdmin;
pub use registry::Settings;
pub use tools::Tools;
