//! Reads and edits the saved servers.

use std::sync::Arc;

use clawmcp_domain::{
    Problem, ProblemKind,
    clients::{Imported, Merged},
    hub::Tokens,
    page::renames,
    registry::{Edit, Registry, RegistryError, Server, ServerStatus},
};
use clawmcp_ports::driven::{
    config_store::{Commit, ConfigStore},
    host::Host,
    upstream::Connector,
};
use serde_json::Value;

use crate::usecase::{documents::Documents, logins::Logins};

/// Each conflict means that another writer saved, so this is how many may go first.
const MAX_ATTEMPTS: usize = 200;

#[derive(Clone)]
pub struct Servers {
    pub config: Arc<dyn ConfigStore>,
    pub host: Arc<dyn Host>,
    pub connector: Arc<dyn Connector>,
    pub logins: Arc<Logins>,
    pub documents: Documents,
}

impl Servers {
    pub async fn load(&self) -> Result<Registry, Problem> {
        let mut config = match self.config.load(&["mcp", "env"]).await {
            Ok(config) => config,
            Err(_) => self
                .config
                .load(&["mcp"])
                .await
                .map_err(|problem| problem.or_kind(ProblemKind::ConfigUnreadable))?,
        };
        let section = config.get_mut("mcp").map(Value::take).unwrap_or_default();
        Ok(Registry {
            location: self.config.location(),
            section,
            variables: self.host.variables(&config["env"]),
        })
    }

    /// Makes one edit, and gives the warnings about it.
    pub async fn edit(&self, name: &str, edit: &Edit) -> Result<Vec<String>, Problem> {
        self.update(|registry| registry.edit(name, edit)).await
    }

    /// Saves what `change` does, doing it again on a fresh copy whenever another writer got in first.
    pub async fn update(
        &self,
        change: impl Fn(&mut Registry) -> Result<Vec<String>, Problem>,
    ) -> Result<Vec<String>, Problem> {
        let (own, about_logins) = self.transact(change).await?;
        Ok([own, about_logins].concat())
    }

    /// As `update`, for a change with an outcome of its own. The warnings come beside it.
    pub async fn transact<T>(
        &self,
        change: impl Fn(&mut Registry) -> Result<T, Problem>,
    ) -> Result<(T, Vec<String>), Problem> {
        for _ in 0..MAX_ATTEMPTS {
            let before = self.load().await?;
            let mut after = before.clone();
            let outcome = change(&mut after)?;
            let not_saved = |problem: Problem| problem.or_kind(ProblemKind::ConfigNotSaved);
            if after.section == before.section
                || self
                    .config
                    .commit("mcp", &before.section, &after.section)
                    .await
                    .map_err(not_saved)?
                    == Commit::Saved
            {
                let mut warnings = self.clear_orphaned_logins(&before, &after).await;
                warnings.extend(self.move_grants(&before, &after).await);
                return Ok((outcome, warnings));
            }
        }
        Err(RegistryError::KeptChanging { location: self.config.location() }.into())
    }

    /// Saves imported servers in one write, or with `is_dry`, only works out what that would do.
    pub async fn import(
        &self,
        found: &[Imported],
        force: bool,
        is_dry: bool,
    ) -> Result<(Vec<Merged>, Vec<String>), Problem> {
        let merge = |registry: &mut Registry| {
            Ok(found.iter().map(|server| registry.merge(server, force)).collect())
        };
        if is_dry {
            return Ok((merge(&mut self.load().await?)?, Vec::new()));
        }
        let (outcomes, mut warnings): (Vec<Merged>, _) = self.transact(merge).await?;
        // What `force` has replaced was another server of the same name.
        let saved = found.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        let names = Vec::from_iter(saved.map(|(server, _)| server.name.trim()));
        warnings.extend(self.update_grants(&names, &[]).await);
        Ok((outcomes, warnings))
    }

    /// Gives a warning if it fails.
    async fn update_grants(
        &self,
        vacated: &[&str],
        renames: &[(String, String)],
    ) -> Option<String> {
        if vacated.is_empty() {
            return None;
        }
        let follow = |tokens: &mut Tokens| {
            tokens.follow(vacated, renames);
            Ok(())
        };
        let problem = self.documents.tokens().change(follow).await.err()?;
        Some(problem.context("the hub's tokens were not brought up to date").to_string())
    }

    /// A new name counts too, since its earlier server may have been removed by hand.
    async fn move_grants(&self, before: &Registry, after: &Registry) -> Option<String> {
        let mut vacated = Vec::new();
        for (one, other) in [(before, after), (after, before)] {
            let names = one.entries().map(|(name, _)| name);
            vacated.extend(names.filter(|name| other.section["servers"].get(name).is_none()));
        }
        // With other variables or headers, the same program may be another account.
        let mut renames = renames(&before.section, &after.section);
        renames
            .retain(|(from, to)| before.section["servers"][from] == after.section["servers"][to]);
        self.update_grants(&vacated, &renames).await
    }

    /// A login goes with its entry, and with its URL.
    async fn clear_orphaned_logins(&self, before: &Registry, after: &Registry) -> Vec<String> {
        let mut warnings = Vec::new();
        let url = |server: &Server| server.http().map(|http| http.url.clone());
        for (name, _) in before
            .entries()
            .filter(|(name, entry)| after.section["servers"].get(name) != Some(entry))
        {
            if let Ok(old) = before.resolve(name)
                && old.http().is_some()
                && after.resolve(name).ok().and_then(|new| url(&new)) != url(&old)
                && let Err(problem) = self.logins.forget(&old).await
            {
                warnings.push(
                    problem.context(format!("the login of {name} was not cleared")).to_string(),
                );
            }
        }
        warnings
    }

    /// The server as it is saved now, if it is enabled.
    pub async fn enabled(&self, name: &str) -> Result<Server, Problem> {
        let registry = self.load().await?;
        registry.check_enabled(name)?;
        registry.resolve(name)
    }

    /// The rows of `status`, for the named server or for all. It makes no request.
    pub async fn status(
        &self,
        registry: &Registry,
        only: Option<&str>,
    ) -> Result<Vec<ServerStatus>, Problem> {
        let mut rows = Vec::new();
        for (name, entry) in registry.select(only)? {
            let server = registry.resolve(name).ok();
            let mut row = ServerStatus::of(name, entry, server.as_ref());
            if let Some(server) = server.filter(|server| server.oauth().is_some()) {
                row.login = Some(self.logins.status(&server).await.summary);
            }
            rows.push(row);
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use clawmcp_ports::driven::{
        config_store::MockConfigStore, host::MockHost, upstream::MockConnector,
    };
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn after_a_conflict_the_edit_is_made_again_on_what_the_rival_saved() {
        let mut config = MockConfigStore::new();
        let mut host = MockHost::new();
        let mut loads = [json!({}), json!({"mcp": {"servers": {"rival": {}}}})].into_iter();
        config.expect_location().return_const("here");
        config.expect_load().returning(move |_| Ok(loads.next().unwrap()));
        config
            .expect_commit()
            .withf(|_, old, _| old.is_null())
            .once()
            .returning(|_, _, _| Ok(Commit::Conflict));
        let both = json!({"servers": {"rival": {}, "mine": {}}});
        config
            .expect_commit()
            .withf(move |_, _, new| *new == both)
            .once()
            .returning(|_, _, _| Ok(Commit::Saved));
        host.expect_variables().returning(|_| Default::default());
        let logins = crate::usecase::logins::tests::unused();
        let servers = Servers {
            config: Arc::new(config),
            host: Arc::new(host),
            connector: Arc::new(MockConnector::new()),
            logins,
            documents: crate::usecase::documents::tests::in_memory(),
        };
        assert_eq!(servers.edit("mine", &Edit::Add(json!({}))).await, Ok(vec![]));
    }
}
