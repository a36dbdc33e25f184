//! Saves the page's changes.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    hub::SeenTools,
    registry::{Registry, Renamed, Server, renames},
};

use super::{Tools, probes::Probes, publish::Publishing};
use crate::usecase::{
    documents::Documents,
    logins::Logins,
    registry::{RegistryPorts, SavedServers, Transacted},
};

pub struct Writer {
    saved: SavedServers,
    logins: Arc<Logins>,
    documents: Documents,
    publishing: Arc<Publishing>,
    probes: Arc<Probes>,
    tools: Arc<Tools>,
}

impl Writer {
    pub fn new(
        ports: &RegistryPorts,
        publishing: Arc<Publishing>,
        probes: Arc<Probes>,
        tools: Arc<Tools>,
    ) -> Self {
        Self {
            saved: SavedServers::new(ports),
            logins: ports.logins.clone(),
            documents: ports.documents.clone(),
            publishing,
            probes,
            tools,
        }
    }

    /// Saves a change. A server that it renames takes along all that is kept under its name.
    pub async fn transact<T>(
        &self,
        change: impl Fn(&mut Registry) -> Result<T, Problem>,
    ) -> Result<Transacted<T>, Problem> {
        let before = self.saved.load().await?;
        let (after, _) = self.saved.changed(&before, &change).await?;
        let renames = renames(&before.section, &after.section);
        // Saving clears the login of the old name, so the new name gets its copy first.
        for Renamed { from, to } in &renames {
            if let Ok(old) = self.saved.resolve_for_login(&before, from).await
                && let Ok(new) = self.saved.resolve_for_login(&after, to).await
            {
                let copied = self.copy_login(&old, &new).await;
                copied.map_err(|problem| {
                    problem.context("its login cannot be moved, so nothing was saved")
                })?;
            }
        }
        self.publishing.note_saved(&before.section, &after.section).await;
        let mut saved = self.saved.transact(change).await?;
        for Renamed { from, to } in &renames {
            saved.warnings.extend(self.follow_rename(from, to).await);
        }
        Ok(saved)
    }

    async fn copy_login(&self, old: &Server, new: &Server) -> Result<(), Problem> {
        // A login is found by its URL, so none can have been made while a variable in that is unset.
        if old.check_url_variables().is_err() {
            return Ok(());
        }
        match self.logins.copy(old).await? {
            Some(login) => self.logins.restore(new, &login).await,
            None => Ok(()),
        }
    }

    /// Moves what the page and the hub keep under a server's name, and gives warnings.
    async fn follow_rename(&self, from: &str, to: &str) -> Vec<String> {
        self.probes.rename(from, to);
        self.tools.rename(from, to);
        let mut warnings = Vec::new();
        if let Err(problem) = self.copy_seen_tools(from, to).await {
            warnings.push(problem.context(format!("the hub still knows it as {from}")).to_string());
        }
        warnings.push(format!(
            "A tool's full name starts with its server's name. Any rule in OpenClaw, a client or a token that names the tools of {from} needs the new name."
        ));
        warnings
    }

    async fn copy_seen_tools(&self, from: &str, to: &str) -> Result<(), Problem> {
        let seen = self.documents.seen_tools(from).load()?;
        let replace = |own: &mut SeenTools| {
            own.clone_from(&seen);
            Ok(())
        };
        self.documents.seen_tools(to).change(replace).await
    }
}
