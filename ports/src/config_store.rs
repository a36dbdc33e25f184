use async_trait::async_trait;
use clawmcp_domain::Problem;
use serde_json::Value;

/// Where OpenClaw's configuration is kept.
#[async_trait]
pub trait ConfigStore: Send + Sync {
    /// An object that holds these top-level sections, with `${VAR}` references unexpanded.
    ///
    /// A store with nothing in it gives an empty object. A fault in another section is no error.
    async fn load(&self, sections: &[&str]) -> Result<Value, Problem>;
}
