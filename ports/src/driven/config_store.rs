use async_trait::async_trait;
use clawmcp_domain::Problem;
use serde_json::Value;

/// Where OpenClaw's configuration is kept.
#[cfg_attr(feature = "mock", mockall::automock)]
#[async_trait]
pub trait ConfigStore: Send + Sync {
    /// A path or a name, for messages and for the `path` key of JSON output.
    fn location(&self) -> String;

    /// An object that holds these top-level sections, with `${VAR}` references unexpanded.
    ///
    /// A section that is absent is left out. A fault in a section not asked for is no error.
    async fn load<'a>(&self, sections: &[&'a str]) -> Result<Value, Problem>;

    /// Replaces a top-level section with `new` if it still equals `expected`, where null means absent.
    ///
    /// The comparison and the write are one atomic step, and nothing else changes. An emptied
    /// `servers`, and then an emptied `mcp`, may be dropped. clawmcp changes `mcp`, `tools` and `plugins`.
    async fn commit(&self, section: &str, expected: &Value, new: &Value)
    -> Result<Commit, Problem>;
}

/// The outcome of [`ConfigStore::commit`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Commit {
    Saved,
    /// Someone else changed the section first. Nothing was written.
    Conflict,
}
