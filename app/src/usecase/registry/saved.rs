//! Reads and edits the saved servers.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Problem, ProblemKind,
    clients::{Imported, Merged},
    hub::{HubSettings, Tokens},
    openclaw::{Release, config::Variables},
    registry::{Edit, Registry, RegistryError, Renamed, Server, renames},
};
use clawmcp_ports::driven::{
    config_store::{Commit, ConfigStore},
    host::Host,
};
use serde_json::Value;

use super::{RegistryPorts, secret_store::SecretStore};
use crate::usecase::{documents::Documents, logins::Logins};

/// Each conflict means that another writer saved, so this is how many may go first.
const MAX_ATTEMPTS: usize = 200;
/// A locked keyring must not keep a hub from its clients. It starts the server once the secret comes.
const HUB_SECRET_WAIT: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct SavedServers {
    config: Arc<dyn ConfigStore>,
    host: Arc<dyn Host>,
    logins: Arc<Logins>,
    secrets: Arc<SecretStore>,
    documents: Documents,
}

/// What a change gave, and the warnings of saving it.
pub struct Transacted<T> {
    pub outcome: T,
    pub warnings: Vec<String>,
}

fn secrets_needed(registry: &Registry, only: Option<&str>) -> Vec<String> {
    let mut names = Vec::new();
    for (_, entry) in registry.select(only).unwrap_or_default() {
        if only.is_some() || Registry::is_enabled(entry) {
            names.extend(registry.stored_secrets_of(entry));
        }
    }
    names
}

impl SavedServers {
    pub fn new(ports: &RegistryPorts) -> Self {
        Self {
            config: ports.config.clone(),
            host: ports.host.clone(),
            logins: ports.logins.clone(),
            secrets: ports.secrets.clone(),
            documents: ports.documents.clone(),
        }
    }

    pub fn location(&self) -> String {
        self.config.location()
    }

    /// It reads no stored secret, so it never opens the keyring.
    pub async fn load(&self) -> Result<Registry, Problem> {
        let mut loaded = self.config.load(&["mcp", "env", "meta"]).await;
        // A fault in `env` must not hide the servers.
        if loaded.is_err() {
            loaded = self.config.load(&["mcp"]).await;
        }
        let mut config =
            loaded.map_err(|problem| problem.or_kind(ProblemKind::ConfigUnreadable))?;
        let section = config.get_mut("mcp").map(Value::take).unwrap_or_default();
        let mut registry = Registry {
            location: self.location(),
            section,
            variables: self.host.variables(&config["env"]),
            written_by: config["meta"]["lastTouchedVersion"].as_str().and_then(Release::parse),
        };
        self.find_secrets(&mut registry).await;
        Ok(registry)
    }

    async fn find_secrets(&self, registry: &mut Registry) {
        let names =
            Vec::from_iter(registry.entries().flat_map(|(_, entry)| Registry::variables_of(entry)));
        self.secrets.add_to(&mut registry.variables, &names).await;
    }

    /// The same with the stored secrets of the named server, or of all that are enabled.
    pub async fn load_to_connect(&self, only: Option<&str>) -> Result<Registry, Problem> {
        let mut registry = self.load().await?;
        self.read_secrets(&mut registry, only).await;
        Ok(registry)
    }

    pub async fn read_secrets(&self, registry: &mut Registry, only: Option<&str>) {
        self.secrets.forget_failures();
        self.secrets.read(&secrets_needed(registry, only), None).await;
        self.find_secrets(registry).await;
    }

    pub async fn load_for_hub(&self) -> Result<Registry, Problem> {
        let mut registry = self.load().await?;
        let names = secrets_needed(&registry, None);
        if !names.is_empty() {
            let reading = self.secrets.read(&names, Some(HUB_SECRET_WAIT));
            let _ = tokio::time::timeout(HUB_SECRET_WAIT, reading).await;
            self.find_secrets(&mut registry).await;
        }
        Ok(registry)
    }

    /// The `tools` section. One that cannot be read denies nothing.
    pub async fn agent_policy(&self) -> Value {
        self.config.load(&["tools"]).await.unwrap_or_default()
    }

    /// The variables that there are when the config cannot be read.
    pub fn variables_without_config(&self) -> Variables {
        self.host.variables(&Value::Null)
    }

    /// The server as it is saved now.
    pub async fn server(&self, name: &str) -> Result<Server, Problem> {
        self.load_to_connect(Some(name)).await?.resolve(name)
    }

    /// The same, if it is enabled.
    pub async fn enabled(&self, name: &str) -> Result<Server, Problem> {
        let mut registry = self.load().await?;
        registry.check_enabled(name)?;
        self.read_secrets(&mut registry, Some(name)).await;
        registry.resolve(name)
    }

    /// Makes one edit, and gives the warnings about it.
    pub async fn edit(&self, name: &str, edit: &Edit) -> Result<Vec<String>, Problem> {
        let saved = self.transact(|registry| registry.edit(name, edit)).await?;
        Ok([saved.outcome, saved.warnings].concat())
    }

    /// Saves what `change` does, doing it again on a fresh copy whenever another writer got in first.
    pub async fn transact<T>(
        &self,
        change: impl Fn(&mut Registry) -> Result<T, Problem>,
    ) -> Result<Transacted<T>, Problem> {
        for _ in 0..MAX_ATTEMPTS {
            let before = self.load().await?;
            let (after, outcome) = self.changed(&before, &change).await?;
            if after.section != before.section {
                let commit = self.config.commit("mcp", &before.section, &after.section).await;
                let commit =
                    commit.map_err(|problem| problem.or_kind(ProblemKind::ConfigNotSaved))?;
                if commit == Commit::Conflict {
                    continue;
                }
            }
            let mut warnings = self.clear_orphaned_logins(&before, &after).await;
            warnings.extend(self.new_placeholders(&before, &after).await);
            warnings.extend(self.follow_names(&before, &after).await);
            return Ok(Transacted { outcome, warnings });
        }
        Err(RegistryError::KeptChanging { location: self.location() }.into())
    }

    /// Gives the registry after `change`, and what that gave.
    pub async fn changed<T>(
        &self,
        before: &Registry,
        change: impl Fn(&mut Registry) -> Result<T, Problem>,
    ) -> Result<(Registry, T), Problem> {
        let mut after = before.clone();
        let outcome = change(&mut after)?;
        let known = after.variables.clone();
        self.find_secrets(&mut after).await;
        if after.variables == known {
            return Ok((after, outcome));
        }
        // It refers to a stored secret that no entry did, which it took for an unset variable.
        after.section = before.section.clone();
        let outcome = change(&mut after)?;
        Ok((after, outcome))
    }

    async fn new_placeholders(&self, before: &Registry, after: &Registry) -> Vec<String> {
        let mut warnings = Vec::new();
        for (name, entry) in after.entries() {
            if before.entry(name) != Some(entry) && !after.stored_secrets_of(entry).is_empty() {
                let problem = after.placeholder_for_agent(name, &self.agent_policy().await);
                warnings.extend(problem.map(|problem| problem.to_string()));
            }
        }
        warnings
    }

    /// A login is found by its URL, which may hold a stored secret.
    pub async fn resolve_for_login(
        &self,
        registry: &Registry,
        name: &str,
    ) -> Result<Server, Problem> {
        let server = registry.resolve(name)?;
        if server.oauth().is_none() || server.check_url_variables().is_ok() {
            return Ok(server);
        }
        let mut registry = registry.clone();
        self.read_secrets(&mut registry, Some(name)).await;
        registry.resolve(name)
    }

    /// Saves imported servers in one write, or with `is_dry`, only works out what that would do.
    pub async fn import(
        &self,
        found: &[Imported],
        force: bool,
        is_dry: bool,
    ) -> Result<Transacted<Vec<Merged>>, Problem> {
        let merge = |registry: &mut Registry| {
            Ok(Vec::from_iter(found.iter().map(|server| registry.merge(server, force))))
        };
        if is_dry {
            return Ok(Transacted {
                outcome: self.changed(&self.load().await?, merge).await?.1,
                warnings: Vec::new(),
            });
        }
        let mut saved = self.transact(merge).await?;
        if force {
            // What it has replaced was another server of the same name.
            let mut names = Vec::new();
            for (server, outcome) in found.iter().zip(&saved.outcome) {
                if outcome.is_ok() {
                    names.push(server.name.trim());
                }
            }
            saved.warnings.extend(self.tell_hub(&names, &[], &[]).await);
        }
        Ok(saved)
    }

    /// Keeps the hub's grants and marks with their own servers, and gives a warning for each that fails.
    async fn tell_hub(
        &self,
        vacated: &[&str],
        renames: &[Renamed],
        of_same_account: &[Renamed],
    ) -> Vec<String> {
        if vacated.is_empty() {
            return Vec::new();
        }
        let move_grants = |tokens: &mut Tokens| {
            tokens.follow(vacated, of_same_account);
            Ok(())
        };
        let move_marks = |settings: &mut HubSettings| {
            settings.follow(vacated, renames);
            Ok(())
        };
        let mut warnings = Vec::new();
        for (what, outcome) in [
            ("tokens", self.documents.tokens().change(move_grants).await),
            ("marks", self.documents.settings().change(move_marks).await),
        ] {
            if let Err(problem) = outcome {
                let context = format!("the hub's {what} were not brought up to date");
                warnings.push(problem.context(context).to_string());
            }
        }
        warnings
    }

    /// A new name counts too, since its earlier server may have been removed by hand.
    async fn follow_names(&self, before: &Registry, after: &Registry) -> Vec<String> {
        let mut vacated = Vec::new();
        for (one, other) in [(before, after), (after, before)] {
            for (name, _) in one.entries() {
                if other.entry(name).is_none() {
                    vacated.push(name);
                }
            }
        }
        let renames = renames(&before.section, &after.section);
        let mut of_same_account = renames.clone();
        of_same_account.retain(|renamed| renamed.keeps_account(before, after));
        self.tell_hub(&vacated, &renames, &of_same_account).await
    }

    /// A login is for one entry and one URL, so it is cleared when either goes.
    async fn clear_orphaned_logins(&self, before: &Registry, after: &Registry) -> Vec<String> {
        let url_of = |server: &Server| server.http().map(|http| http.url.clone());
        let mut warnings = Vec::new();
        for (name, entry) in before.entries() {
            if after.entry(name) == Some(entry) {
                continue;
            }
            let Ok(old) = self.resolve_for_login(before, name).await else { continue };
            let new_url =
                self.resolve_for_login(after, name).await.ok().and_then(|new| url_of(&new));
            if old.http().is_none() || new_url == url_of(&old) {
                continue;
            }
            if let Err(problem) = self.logins.forget(&old).await {
                let problem = problem.context(format!("the login of {name} was not cleared"));
                warnings.push(problem.to_string());
            }
        }
        warnings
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
        let servers =
            SavedServers::new(&RegistryPorts::for_a_test(config, host, MockConnector::new()));
        assert_eq!(servers.edit("mine", &Edit::Add(json!({}))).await, Ok(vec![]));
    }
}
