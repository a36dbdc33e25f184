//! A change to one section of the config that is not tried again.

use clawmcp_domain::Problem;
use clawmcp_ports::driven::config_store::{Commit, ConfigStore};
use serde_json::Value;

pub async fn replace_section(
    config: &dyn ConfigStore,
    name: &str,
    old: &Value,
    new: &Value,
) -> Result<(), Problem> {
    if old == new || config.commit(name, old, new).await? == Commit::Saved {
        return Ok(());
    }
    Err(Problem::new(format!("{} changed meanwhile", config.location()), "Run this again."))
}
