//! clawmcp's command line, as a library, with the two backends that a team can swap.
//!
//! Implement [`ConfigStore`] or [`CredentialStore`], check it with [`contract`], and pass it to
//! [`run`]. `app/examples/team_stores.rs` does both.

mod cli;
#[cfg(test)]
#[path = "../../tests/simulation/mod.rs"]
mod simulation;
mod usecase;
mod wiring;

use std::{ffi::OsString, process::ExitCode, sync::Arc};

pub use clawmcp_domain::Problem;
pub use clawmcp_ports::{
    contract,
    driven::{
        config_store::{Commit, ConfigStore},
        credential_store::CredentialStore,
    },
};

/// Where settings and logins are kept. The default is what the `clawmcp` binary uses.
#[derive(Default)]
pub struct Backends {
    config: Option<Arc<dyn ConfigStore>>,
    credentials: Option<Arc<dyn CredentialStore>>,
}

impl Backends {
    /// Uses `store` in place of `openclaw.json`.
    #[must_use]
    pub fn config_store(self, store: impl ConfigStore + 'static) -> Self {
        Self { config: Some(Arc::new(store)), ..self }
    }

    /// Uses `store` in place of the keyring, the files and OpenClaw's store.
    #[must_use]
    pub fn credential_store(self, store: impl CredentialStore + 'static) -> Self {
        Self { credentials: Some(Arc::new(store)), ..self }
    }
}

/// Runs the command that `args` names, whose first item is the program's name.
///
/// It starts a tokio runtime of its own, so call it from outside any.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>, backends: Backends) -> ExitCode {
    cli::run(args.into_iter().map(Into::into).collect(), backends)
}
