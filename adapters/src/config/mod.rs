//! `openclaw.json`: JSON5, with `$include`, edited in place under OpenClaw's lock.

mod includes;
mod json5_edit;
mod lock;
mod ownership;
mod source;

use std::{fs, path::Path};

use async_trait::async_trait;
use clawmcp_domain::Problem;
use clawmcp_ports::driven::{
    config_store::{Commit, ConfigStore},
    host::Host,
};
pub(crate) use json5_edit::edit as edit_json5;
use serde_json::Value;
pub use source::parse as parse_json5;
pub(crate) use source::parse_without_repeats;

use self::{includes::Reader, lock::ConfigLock};
use crate::{files, system::Environment};

const BACKUPS: [&str; 5] = [".bak", ".bak.1", ".bak.2", ".bak.3", ".bak.4"];

pub struct ConfigFile {
    environment: Environment,
}

impl ConfigFile {
    pub fn new(environment: Environment) -> Self {
        Self { environment }
    }

    fn check_writable(&self) -> Result<(), Problem> {
        let variables = self.environment.variables(&Value::Null);
        match ["OPENCLAW_CONFIG_READONLY", "OPENCLAW_NIX_MODE"]
            .into_iter()
            .find(|name| variables.get(name) == Some("1"))
        {
            Some(name) => Err(Problem::new(
                format!("{} is read-only, since {name}=1", self.location()),
                "Change it where it is generated, or unset that variable.",
            )),
            None => Ok(()),
        }
    }
}

#[async_trait]
impl ConfigStore for ConfigFile {
    fn location(&self) -> String {
        self.environment.locations.config_file.display().to_string()
    }

    async fn load<'a>(&self, sections: &[&'a str]) -> Result<Value, Problem> {
        Reader::new(&self.environment).sections(sections)
    }

    async fn commit(&self, name: &str, expected: &Value, new: &Value) -> Result<Commit, Problem> {
        self.check_writable()?;
        let _lock = ConfigLock::take(&self.environment.locations.config_file).await?;
        let mut reader = Reader::new(&self.environment);
        if reader.sections(&[name])?[name] != *expected {
            return Ok(Commit::Conflict);
        }
        for change in ownership::plan(&mut reader, name, expected, new)? {
            write(&change.path, &change.before, &change.after)?;
        }
        Ok(Commit::Saved)
    }
}

fn write(path: &Path, before: &str, after: &str) -> Result<(), Problem> {
    if path.exists() {
        back_up(path, before).map_err(|error| files::failed("back up", path, &error))?;
    }
    files::replace(&files::behind_link(path), after.as_bytes())
}

fn back_up(path: &Path, text: &str) -> std::io::Result<()> {
    let newest = files::staged_unflushed(path, text.as_bytes())?;
    let names = BACKUPS.map(|suffix| files::beside(path, suffix));
    for (newer, older) in names.iter().zip(&names[1..]).rev().filter(|(newer, _)| newer.exists()) {
        fs::rename(newer, older)?;
    }
    newest.persist(&names[0])?;
    Ok(())
}
