use clawmcp_domain::{Problem, openclaw::config::Variables, registry::Server};
use serde_json::Value;

/// Facts about this machine.
#[cfg_attr(feature = "mock", mockall::automock)]
pub trait Host: Send + Sync {
    /// The programs, folders and files that a launch needs and this machine lacks. It starts nothing.
    fn launch_faults(&self, server: &Server) -> Vec<Problem>;

    /// Makes a launch mean the same in any process: one that depends on this client's folder, or
    /// `needs_folder`, gets that as its `cwd`. Gives what else of this environment it depends on.
    fn anchor(&self, server: &mut Server, needs_folder: bool) -> String;

    /// Every layer of variables as it is now, given the config's `env` section.
    fn variables(&self, config_env: &Value) -> Variables;
}

/// The files that may be sent to a chat.
#[cfg_attr(feature = "mock", mockall::automock)]
pub trait SendableFiles: Send + Sync {
    /// Refuses a file that is not under an allowed folder once its links are resolved.
    fn read(&self, path: &str) -> Result<clawmcp_domain::bridge::OutgoingFile, Problem>;
}
