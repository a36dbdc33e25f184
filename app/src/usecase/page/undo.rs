//! Renames and removes servers, in a way that can be taken back.

use std::sync::{Arc, Mutex};

use clawmcp_domain::{
    Problem,
    common::recent::Recent,
    hub::{HubSettings, SeenTools, Token, Tokens},
    registry::{Edit, Registry, Server},
};
use clawmcp_ports::driving::settings::Undoable;
use serde_json::Value;

use super::Settings;
use crate::usecase::{locked, logins::LoginCopy};

const MAX_UNDOABLE: usize = 20;

/// It is in memory alone, since it holds the secrets of removed servers.
#[derive(Default)]
pub struct History(Mutex<Recent<String, Arc<Change>, MAX_UNDOABLE>>);

struct Change {
    shown: Undoable,
    removal: Option<Removal>,
}

struct Removal {
    /// The section before and after.
    sections: [Value; 2],
    login: Option<LoginCopy>,
    granted_to: Vec<Token>,
}

impl History {
    pub fn list(&self) -> Vec<Undoable> {
        locked(&self.0).iter().map(|(_, change)| change.shown.clone()).collect()
    }

    fn add(&self, shown: Undoable, removal: Option<Removal>) {
        locked(&self.0).insert(shown.id.clone(), Arc::new(Change { shown, removal }));
    }
}

impl Settings {
    pub(super) async fn rename_undoably(&self, from: &str, to: &str) -> Result<(), Problem> {
        if from == to {
            return Err(Problem::new("that is its name already", "Type another."));
        }
        let id = self.servers.logins.system.random_token()?;
        let ((), warnings) = self.transact(|registry| registry.rename(from, to)).await?;
        self.history
            .add(Undoable { id, old_name: from.into(), new_name: Some(to.into()), warnings }, None);
        Ok(())
    }

    pub(super) async fn remove_undoably(&self, name: &str) -> Result<(), Problem> {
        let id = self.servers.logins.system.random_token()?;
        // A login that cannot be read must not keep a broken server from being removed.
        let login = async { self.servers.logins.copy(&self.server(name).await?).await }
            .await
            .unwrap_or_default();
        // Nor must tokens that cannot be read. None of them works.
        let granted_to = self.servers.documents.tokens().load().unwrap_or_default().granted(name);
        let remove = |registry: &mut Registry| {
            let before = registry.section.clone();
            registry.edit(name, &Edit::Remove)?;
            Ok([before, registry.section.clone()])
        };
        let (sections, warnings) = self.transact(remove).await?;
        self.history.add(
            Undoable { id, old_name: name.into(), new_name: None, warnings },
            Some(Removal { sections, login, granted_to }),
        );
        Ok(())
    }

    pub(super) async fn take_back(&self, id: &str) -> Result<Undoable, Problem> {
        let change = locked(&self.history.0).get(&id.to_owned()).cloned().ok_or_else(|| {
            let remedy = format!("The last {MAX_UNDOABLE} changes can be undone, once each, until the page is stopped.");
            Problem::new("that change can no longer be undone", remedy)
        })?;
        let Undoable { old_name, new_name, .. } = &change.shown;
        let mut later = self.history.list().into_iter().take_while(|other| other.id != id);
        // The name that it was given may by now be another server's.
        if let Some(other) = later.find(|other| Some(&other.old_name) == new_name.as_ref()) {
            let cause = format!("{} has been renamed or removed since", other.old_name);
            return Err(Problem::new(cause, "Undo that first."));
        }
        let undo = |registry: &mut Registry| match &change.removal {
            Some(Removal { sections: [before, after], .. }) => registry.undo(before, after),
            None => registry.rename(new_name.as_deref().unwrap_or_default(), old_name),
        };
        let ((), mut warnings) = self.transact(undo).await?;
        locked(&self.history.0).retain(|kept, _| kept != id);
        if let Some(login) = change.removal.as_ref().and_then(|removal| removal.login.as_ref())
            && let Err(problem) = self.put_login_back(old_name, login).await
        {
            warnings.push(problem.context("its login was not put back").to_string());
        }
        if let Some(removal) = &change.removal {
            let restore = |tokens: &mut Tokens| {
                tokens.restore(old_name, &removal.granted_to);
                Ok(())
            };
            if let Err(problem) = self.servers.documents.tokens().change(restore).await {
                warnings.push(problem.context("the hub's tokens did not get it back").to_string());
            }
        }
        Ok(Undoable { warnings, ..change.shown.clone() })
    }

    /// A login that was made since stays.
    async fn put_login_back(&self, name: &str, login: &LoginCopy) -> Result<(), Problem> {
        let logins = &self.servers.logins;
        let server = self.server(name).await?;
        match logins.copy(&server).await? {
            Some(_) => Ok(()),
            None => logins.restore(&server, login).await,
        }
    }

    pub(super) async fn copy_login(
        &self,
        old_and_new: Option<(Server, Server)>,
    ) -> Result<(), Problem> {
        let Some((old, new)) = old_and_new.filter(|(old, _)| old.check_url_variables().is_ok())
        else {
            return Ok(());
        };
        let logins = &self.servers.logins;
        let copying = async {
            let Some(login) = logins.copy(&old).await? else { return Ok(()) };
            logins.restore(&new, &login).await
        };
        copying.await.map_err(|problem: Problem| {
            problem.context("its login cannot be moved, so nothing was saved")
        })
    }

    /// Moves what the hub keeps under a server's name, and gives warnings.
    pub(super) async fn follow_rename(&self, from: &str, to: &str) -> Vec<String> {
        self.probes.rename(from, to);
        let documents = &self.servers.documents;
        let mark = |settings: &mut HubSettings| {
            Ok(settings.per_client.remove(from) && settings.per_client.insert(to.into()))
        };
        let seen_tools = async {
            let seen = documents.seen_tools(from).load()?;
            documents
                .seen_tools(to)
                .change(|own: &mut SeenTools| Ok(std::mem::replace(own, seen.clone())))
                .await
        };
        let outcomes = [documents.settings().change(mark).await.err(), seen_tools.await.err()];
        let failures = outcomes.into_iter().flatten().map(|problem| {
            problem.context(format!("the hub still knows it as {from}")).to_string()
        });
        let prefix = format!(
            "A tool's full name starts with its server's name. Any rule in OpenClaw, a client or a token that names the tools of {from} needs the new name."
        );
        failures.chain([prefix]).collect()
    }
}
