//! How OpenClaw finds and interprets `openclaw.json`.

mod dotenv;
mod locations;
mod merge;
mod secret_input;
mod variables;

pub use locations::{Locations, Profile};
pub use merge::merge;
pub use secret_input::{ExecProvider, SecretSource};
pub(crate) use variables::unset;
pub use variables::{Expanded, Variables};
