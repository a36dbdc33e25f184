//! The settings files of the MCP clients on this machine, and the record of what `setup` did to them.

use clawmcp_domain::{
    Problem,
    clients::{
        Client,
        setup::{ClientFile, Document, Record},
    },
};
use serde_json::Value;

#[cfg_attr(feature = "mock", mockall::automock)]
pub trait ClientConfigs: Send + Sync {
    fn is_installed(&self, client: Client) -> bool;

    /// The files that apply to all of the user's folders, or where they would be.
    fn files(&self, client: Client) -> Vec<ClientFile>;

    fn read(&self, path: &str) -> Result<Document, Problem>;

    /// The document's text, changed no more than it must be to mean `new`.
    fn edited(&self, path: &str, document: &Document, new: &Value) -> Result<String, Problem>;

    /// Replaces the file whole or not at all.
    fn write(&self, path: &str, text: &str) -> Result<(), Problem>;

    fn delete(&self, path: &str) -> Result<(), Problem>;

    fn load_record(&self) -> Result<Record, Problem>;

    fn save_record(&self, record: &Record) -> Result<(), Problem>;
}
