//! The path by which a client is to start clawmcp.

use std::{fs, io, path::PathBuf};

use clawmcp_domain::{Problem, clients::setup::is_temporary};

use crate::{files, system::Environment};

pub struct Program {
    running: PathBuf,
    /// The running binary, or a copy of it where that is in a cache.
    pub lasting: PathBuf,
}

impl Program {
    pub fn find(environment: &Environment) -> Result<Self, Problem> {
        let running = std::env::current_exe().map_err(|error| {
            Problem::new(
                format!("cannot find this program's own file: {error}"),
                "Install it again.",
            )
        })?;
        let lasting = match running.file_name().filter(|_| is_temporary(&running.to_string_lossy()))
        {
            Some(name) => environment.state().programs().join(name),
            None => running.clone(),
        };
        Ok(Self { lasting: std::path::absolute(&lasting).unwrap_or(lasting), running })
    }

    pub fn needs_copying(&self) -> bool {
        self.running != self.lasting && fs::read(&self.running).ok() != fs::read(&self.lasting).ok()
    }

    pub fn copy(&self) -> Result<(), Problem> {
        let copy = || -> io::Result<()> {
            let new = files::staged_unflushed(&self.lasting, &fs::read(&self.running)?)?;
            new.as_file().set_permissions(self.running.metadata()?.permissions())?;
            new.as_file().sync_all()?;
            // Windows lets a running program be renamed, but not replaced or deleted.
            let old = files::beside(&self.lasting, ".old");
            let _ = fs::rename(&self.lasting, &old);
            new.persist(&self.lasting)?;
            let _ = fs::remove_file(old);
            Ok(())
        };
        copy().map_err(|error| files::failed("write", &self.lasting, &error))
    }
}
