//! What the settings page does with the registry.

mod publish;
mod views;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem, ProblemKind,
    server::{Changes, Edit, Registry, Server, doctor},
    settings::{NewServer, Ticks, masked_section, revision},
};
use clawmcp_ports::{
    oauth::{LoggedIn, Visits},
    publish::Publisher,
    settings::{LoginStart, Overview, Probed, Published, RegistryAdmin, Review, Row},
};
use serde_json::Value;
pub use views::Views;

use super::{adding::Trial, locked, logins::LoginOptions, servers::Servers};

pub struct Settings {
    servers: Servers,
    publisher: Arc<dyn Publisher>,
    salt: String,
    /// The section before the first change that the Gateway may not have.
    unpublished_since: Mutex<Option<Value>>,
}

impl Settings {
    pub fn new(servers: Servers, publisher: Arc<dyn Publisher>) -> Result<Self, Problem> {
        let salt = servers.logins.system.random_token()?;
        Ok(Self { servers, publisher, salt, unpublished_since: Mutex::default() })
    }

    async fn update(
        &self,
        change: impl Fn(&mut Registry) -> Result<Vec<String>, Problem>,
    ) -> Result<Vec<String>, Problem> {
        let noting = |registry: &mut Registry| {
            let before = registry.section.clone();
            let warnings = change(registry)?;
            locked(&self.unpublished_since).get_or_insert(before);
            Ok(warnings)
        };
        self.servers.update(noting).await
    }

    async fn server(&self, name: &str) -> Result<Server, Problem> {
        self.servers.load().await?.resolve(name)
    }
}

#[async_trait]
impl RegistryAdmin for Settings {
    async fn overview(&self) -> Result<Overview, Problem> {
        let registry = self.servers.load().await?;
        let statuses = self.servers.status(&registry).await?;
        let reports = self.servers.doctor(&registry, None, false, || ()).await?;
        let rows = statuses.into_iter().zip(reports);
        Ok(Overview {
            rows: rows.map(|(status, (name, findings))| Row { name, status, findings }).collect(),
            findings: doctor::examine_section(&registry),
            editor_text: format!("{:#}\n", masked_section(&registry.section)),
            revision: revision(&registry.section, &self.salt),
            location: registry.location,
        })
    }

    async fn set_enabled(&self, name: &str, enabled: bool) -> Result<Vec<String>, Problem> {
        let mut changes = Changes::default();
        changes.clear(enabled, &["enabled"]).set("enabled", (!enabled).then_some(false));
        let edit = Edit::Change(changes);
        self.update(|registry| registry.edit(name, &edit)).await
    }

    async fn add(&self, server: NewServer) -> Result<Vec<String>, Problem> {
        let name = server.name.clone();
        let trial =
            Trial { way_out: "Untick the check to save it anyway.", on_start: |_: &Server| () };
        let (edit, _) = self.servers.vet_new(server, trial).await?;
        self.update(|registry| registry.edit(&name, &edit)).await
    }

    async fn choose_tools(&self, name: &str, ticks: &Ticks) -> Result<Vec<String>, Problem> {
        self.update(|registry| {
            let (changes, warnings) = ticks.changes(&registry.resolve(name)?.filter);
            Ok([warnings, registry.edit(name, &Edit::Change(changes))?].concat())
        })
        .await
    }

    async fn review(&self, edited: &Value) -> Result<Review, Problem> {
        let mut registry = self.servers.load().await?;
        let saved = registry.section.clone();
        let warnings = registry.replace_section(edited)?;
        let changes = registry.changes_since(&saved);
        Ok(Review { changes, warnings, revision: revision(&saved, &self.salt) })
    }

    async fn save(&self, edited: &Value, base: &str) -> Result<Option<Vec<String>>, Problem> {
        let stale = Problem::new("the section has changed", "Review it again.")
            .of_kind(ProblemKind::Outdated);
        let saved = self.update(|registry| match revision(&registry.section, &self.salt) == base {
            true => registry.replace_section(edited),
            false => Err(stale.clone()),
        });
        match saved.await {
            Err(problem) if problem.kind() == ProblemKind::Outdated => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn publish(&self) -> Published {
        let to_gateway = async {
            let now = self.servers.load().await?.section;
            let since = locked(&self.unpublished_since).clone().unwrap_or_else(|| now.clone());
            let said =
                publish::to_gateway(&*self.publisher, &*self.servers.config, &since, &now).await?;
            *locked(&self.unpublished_since) = Some(now);
            Ok(said)
        };
        let (gateway, hubs) = tokio::join!(to_gateway, self.publisher.reload_hubs());
        Published { gateway, hubs }
    }

    async fn probe(&self, name: &str) -> Result<Probed, Problem> {
        let registry = self.servers.load().await?;
        registry.check_enabled(name)?;
        let mut server = registry.resolve(name)?;
        let filter = std::mem::take(&mut server.filter);
        let listing = self.servers.probe(&server).await?;
        Ok(Probed { listing, filter, may_show_views: server.may_show_views })
    }

    async fn begin_login(&self, name: &str) -> Result<LoginStart, Problem> {
        let server = self.server(name).await?;
        let begun = self.servers.logins.begin(&server, LoginOptions::default()).await;
        let begun = begun.map_err(|problem| server.scrub(&problem))?;
        Ok(LoginStart {
            url: begun.url,
            redirect_url: begun.redirect_url,
            state: begun.state,
            notice: begun.notice,
        })
    }

    async fn await_login(
        &self,
        name: &str,
        state: &str,
        visits: &mut dyn Visits,
    ) -> Result<LoggedIn, Problem> {
        self.servers.logins.wait(&self.server(name).await?, state, visits).await
    }

    async fn finish_login(&self, name: &str, redirect: &str) -> Result<LoggedIn, Problem> {
        self.servers.logins.finish(&self.server(name).await?, redirect).await
    }

    async fn logout(&self, name: &str) -> Result<Vec<String>, Problem> {
        self.servers.logins.logout(&self.server(name).await?).await
    }
}
