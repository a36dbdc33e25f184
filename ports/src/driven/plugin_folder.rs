use clawmcp_domain::{Problem, clients::setup::PluginFiles};

/// The folder from which a Gateway on this machine loads clawmcp's plugin.
#[cfg_attr(feature = "mock", mockall::automock)]
pub trait PluginFolder: Send + Sync {
    fn location(&self) -> String;

    fn files(&self) -> PluginFiles;

    /// Leaves the files `Current`.
    fn install(&self) -> Result<(), Problem>;

    /// Removes the plugin's own files, and the folder if that empties it.
    fn remove(&self) -> Result<(), Problem>;
}
