//! This machine's clock, randomness and environment.

use std::time::{SystemTime, UNIX_EPOCH};

use clawmcp_domain::{
    Millis, Problem,
    config::{Locations, Profile, Variables},
};
use clawmcp_ports::system::System;

use crate::files;

const MAX_DOTENV_BYTES: u64 = 1 << 20;

pub struct LocalSystem;

impl System for LocalSystem {
    fn now(&self) -> Millis {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as Millis)
    }

    fn random_token(&self) -> Result<String, Problem> {
        random_bytes::<16>().map(hex::encode)
    }
}

/// From the operating system: the TLS library's generator takes 50 ms to start.
pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N], Problem> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Problem::new(
            format!("the system gave no random bytes: {error}"),
            "Check that /dev/urandom can be read.",
        )
    })?;
    Ok(bytes)
}

/// The process's variables, and the OpenClaw folders that they lead to.
#[derive(Debug, Clone)]
pub struct Environment {
    pub process: Variables,
    pub locations: Locations,
}

impl Environment {
    pub fn of_this_process(profile: Option<&Profile>) -> Result<Self, Problem> {
        let process = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let locations =
            Locations::find(&process, profile, std::env::home_dir(), |path| path.exists())?;
        Ok(Self { process, locations })
    }

    /// Every layer of variables, with the `.env` files as they are now.
    pub fn variables(&self, config_env: &serde_json::Value) -> Variables {
        let read = |path: &std::path::Path| {
            // A folder named .env is usually a Python environment.
            let text = path.is_file().then(|| files::read_text(path, MAX_DOTENV_BYTES))?;
            text.inspect_err(|problem| tracing::warn!("{problem}")).ok()
        };
        let mut variables = self.process.clone();
        if let Some(text) = read(".env".as_ref()) {
            variables.add_workspace_dotenv(&text);
        }
        for text in self.locations.trusted_dotenv_files().iter().filter_map(|path| read(path)) {
            variables.add_trusted_dotenv(&text);
        }
        variables.add_config_section(config_env);
        variables
    }
}
