//! `openclaw.json`: JSON5, with `$include`.

mod includes;
mod source;

use async_trait::async_trait;
use clawmcp_domain::Problem;
use clawmcp_ports::config_store::ConfigStore;
use serde_json::Value;

use crate::system::Environment;

pub struct ConfigFile {
    environment: Environment,
}

impl ConfigFile {
    pub fn new(environment: Environment) -> Self {
        Self { environment }
    }
}

#[async_trait]
impl ConfigStore for ConfigFile {
    async fn load(&self, sections: &[&str]) -> Result<Value, Problem> {
        includes::Reader::new(&self.environment).sections(sections)
    }
}
