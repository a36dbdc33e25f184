//! Shows and edits the saved servers.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem, ProblemKind,
    mcp::tool::ToolFilter,
    page::{
        Conflict, Form, FormOutcome, Health, NewServer, Pasted, ServerEdit, ServerForm, Ticks,
        masked_section, renames, revision,
    },
    registry::{Changes, Edit, Registry, Server, doctor},
};
use clawmcp_ports::{
    driven::{
        oauth::{LoggedIn, Visits},
        publish::Publisher,
    },
    driving::settings::{
        Added, LoginStart, Overview, Probed, Published, RegistryAdmin, Review, Row, Undoable,
    },
};
use serde_json::Value;

use super::{probes::Probes, publish, undo::History};
use crate::usecase::{
    locked,
    logins::LoginOptions,
    registry::{
        adding::{CheckedServer, Detected, ProbeOptions},
        servers::Servers,
    },
};

pub struct Settings {
    pub(super) servers: Servers,
    publisher: Arc<dyn Publisher>,
    salt: String,
    /// The section before the first change that the Gateway may not have.
    unpublished_since: Mutex<Option<Value>>,
    pub(super) probes: Probes,
    pub(super) history: History,
}

impl Settings {
    pub fn new(servers: Servers, publisher: Arc<dyn Publisher>) -> Result<Self, Problem> {
        Ok(Self {
            salt: servers.logins.system.random_token()?,
            probes: Probes::new(servers.logins.clone()),
            history: History::default(),
            unpublished_since: Mutex::default(),
            servers,
            publisher,
        })
    }

    /// Saves a change, and gives its outcome and warnings. A server that it renames takes along all that is kept by name.
    pub(super) async fn transact<T>(
        &self,
        change: impl Fn(&mut Registry) -> Result<T, Problem>,
    ) -> Result<(T, Vec<String>), Problem> {
        let before = self.servers.load().await?;
        let mut after = before.clone();
        change(&mut after)?;
        let renamed = renames(&before.section, &after.section);
        // Saving clears the login of the old name, so the new name gets its copy first.
        for (from, to) in &renamed {
            self.copy_login(before.resolve(from).ok().zip(after.resolve(to).ok())).await?;
        }
        let noting = |registry: &mut Registry| {
            let before = registry.section.clone();
            let outcome = change(registry)?;
            locked(&self.unpublished_since).get_or_insert(before);
            Ok(outcome)
        };
        let (outcome, mut warnings) = self.servers.transact(noting).await?;
        for (from, to) in &renamed {
            warnings.extend(self.follow_rename(from, to).await);
        }
        Ok((outcome, warnings))
    }

    async fn update(
        &self,
        change: impl Fn(&mut Registry) -> Result<Vec<String>, Problem>,
    ) -> Result<Vec<String>, Problem> {
        self.transact(change).await.map(|(own, others)| [own, others].concat())
    }

    pub(super) async fn server(&self, name: &str) -> Result<Server, Problem> {
        self.servers.load().await?.resolve(name)
    }

    async fn add_one(&self, new: NewServer, notes: Vec<String>) -> Result<Added, Problem> {
        let name = new.name.trim().to_owned();
        let needs_login = new.entry["auth"] == "oauth";
        let options = ProbeOptions {
            way_out: "Untick the check to save it anyway.",
            is_on_page: true,
            on_start: |_: &Server| (),
        };
        let CheckedServer { edit, detected, listing } =
            self.servers.check_new(new, options).await?;
        let warnings = self.update(|registry| registry.edit(&name, &edit)).await?;
        if let Some((listing, server)) = listing.zip(self.server(&name).await.ok()) {
            self.probes.remember(server, Ok(listing)).await;
        }
        let transport = match detected {
            Detected::NothingToDetect => None,
            Detected::Spoken(transport) => Some(format!("It speaks {transport}.")),
            Detected::Assumed(transport) => Some(format!(
                "Its transport is taken to be {transport}, and a probe will check that."
            )),
        };
        let notes = notes.iter().map(|note| format!("{note}."));
        Ok(Added { name, transport, needs_login, warnings: notes.chain(warnings).collect() })
    }
}

#[async_trait]
impl RegistryAdmin for Settings {
    async fn overview(&self, only: Option<&str>) -> Result<Overview, Problem> {
        let registry = self.servers.load().await?;
        let statuses = self.servers.status(&registry, only).await?;
        let reports = self.servers.doctor(&registry, only, false, || ()).await?;
        self.probes.keep_only_those_of(&registry);
        let mut rows = Vec::new();
        for (status, (name, findings)) in statuses.into_iter().zip(reports) {
            let saved = registry.find(&name)?.1;
            let server = registry.resolve(&name).ok();
            let probed = match &server {
                Some(server) => self.probes.last(server).await,
                None => None,
            };
            let outcome = probed.as_ref().map(|probed| probed.outcome.as_ref().map(drop));
            rows.push(Row {
                health: Health::of(Registry::is_enabled(saved), &findings, outcome),
                form: ServerForm::of(saved),
                may_show_views: server.as_ref().is_some_and(|server| server.may_show_views),
                filter: server.map(|server| server.filter).unwrap_or_default(),
                name,
                status,
                findings,
                probed,
            });
        }
        Ok(Overview {
            rows,
            findings: doctor::examine_section(&registry),
            editor_text: format!("{:#}\n", masked_section(&registry.section)),
            revision: revision(&registry.section, &self.salt),
            undoable: self.history.list(),
            location: registry.location,
        })
    }

    async fn stamp(&self) -> Result<String, Problem> {
        let registry = self.servers.load().await?;
        let mut state =
            format!("{} {} {:?}", self.salt, self.probes.changes(), self.history.list());
        for (name, _) in registry.entries().filter(|(_, entry)| entry["auth"] == "oauth") {
            if let Ok(server) = registry.resolve(name) {
                state += &self.servers.logins.identity(&server).await.unwrap_or_default();
            }
        }
        Ok(revision(&registry.section, &state))
    }

    async fn set_enabled(&self, name: &str, enabled: bool) -> Result<Vec<String>, Problem> {
        let mut changes = Changes::default();
        changes.clear(enabled, &["enabled"]).set("enabled", (!enabled).then_some(false));
        let edit = Edit::Change(changes);
        self.update(|registry| registry.edit(name, &edit)).await
    }

    async fn add(
        &self,
        form: &Form,
        pasted: Pasted,
    ) -> Result<Vec<Result<Added, Problem>>, Problem> {
        let mut outcomes = Vec::new();
        for (new, notes) in NewServer::all_from(form, pasted, self.servers.load().await?.variables)?
        {
            outcomes.push(self.add_one(new, notes).await);
        }
        Ok(outcomes)
    }

    async fn edit(
        &self,
        name: &str,
        edit: &ServerEdit,
        decided: &str,
    ) -> Result<FormOutcome, Problem> {
        let is_decided = |conflicts: &[Conflict]| Conflict::digest(conflicts) == decided;
        let (mut outcome, others) =
            self.transact(|registry| registry.save_form(name, edit, is_decided)).await?;
        if let FormOutcome::Saved { warnings } = &mut outcome {
            warnings.extend(others);
        }
        Ok(outcome)
    }

    async fn rename(&self, name: &str, new_name: &str) -> Result<(), Problem> {
        self.rename_undoably(name, new_name.trim()).await
    }

    async fn remove(&self, name: &str) -> Result<(), Problem> {
        self.remove_undoably(name).await
    }

    async fn undo(&self, id: &str) -> Result<Undoable, Problem> {
        self.take_back(id).await
    }

    async fn choose_tools(&self, name: &str, ticks: &Ticks) -> Result<Vec<String>, Problem> {
        self.update(|registry| {
            let (changes, warnings) = ticks.changes(&registry.resolve(name)?.filter);
            Ok([warnings, registry.edit(name, &Edit::Change(changes))?].concat())
        })
        .await
    }

    async fn accept_tools(&self, name: &str) -> Result<(), Problem> {
        self.servers.accept_tools(name).await?;
        self.probes.note_change();
        Ok(())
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
        let saved = self.update(|registry| {
            if revision(&registry.section, &self.salt) == base {
                registry.replace_section(edited)
            } else {
                Err(stale.clone())
            }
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
        let server = Server { filter: ToolFilter::default(), ..self.servers.enabled(name).await? };
        let outcome = self.servers.probe_as_saved(&server).await;
        Ok(self.probes.remember(server, outcome).await)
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
