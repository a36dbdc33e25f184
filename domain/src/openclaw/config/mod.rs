//! How OpenClaw finds and interprets `openclaw.json`.

mod child_env;
mod dotenv;
mod locations;
mod merge;
mod network;
mod reference;
mod secret_input;
mod variables;

pub use child_env::is_blocked_variable;
pub use locations::{LOCATION_VARIABLES, Locations, Profile};
pub use merge::merge;
pub use network::{Proxies, is_network_variable, network_variables};
pub use reference::{Piece, Reference, is_variable_name, pieces};
pub use secret_input::{ExecProvider, SecretSource};
pub use variables::{Expanded, StoredValue, Variables};

/// The family of the operating system. Any other Unix counts as Linux.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Os {
    Linux,
    Mac,
    Windows,
}
