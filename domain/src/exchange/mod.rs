//! Other clients' lists of servers: reading them, and writing ours in their form.

mod convert;
mod export;
mod import;
mod merge;
mod references;
mod snippet;
pub mod table;
#[cfg(test)]
mod tests;

pub use export::{Exporter, Launcher};
pub use import::{Imported, Importer, Role, Source, only_one};
pub use merge::{Merged, Skip};
pub use snippet::{Snippet, snippets_in};
pub use table::Client;
