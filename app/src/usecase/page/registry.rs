//! Shows the saved servers, and takes each change from the page to where it is made.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem, Secret,
    mcp::tool::ToolFilter,
    page::{Form, Health, NewServer, PageRecord, Pasted, ServerForm, masked_section},
    registry::{Edit, Registry, Renamed, Server, doctor},
};
use clawmcp_ports::{
    driven::publish::Publisher,
    driving::settings::{
        Added, Change, ChangeKind, Changed, EditedSection, Overview, Probed, Published,
        RegistryAdmin, Review, Row,
    },
};

use super::{
    Tools, editor::Editor, probes::Probes, publish::Publishing, undo::History, writer::Writer,
};
use crate::usecase::{
    clients::Checklist,
    logins::Logins,
    registry::{
        CheckedServer, Detected, Doctor, ProbeOptions, Prober, RegistryPorts, SaveCheck,
        SavedServers, Secrets, ServerFindings,
    },
};

pub struct Settings {
    saved: SavedServers,
    doctor: Doctor,
    prober: Prober,
    check: SaveCheck,
    logins: Arc<Logins>,
    tools: Arc<Tools>,
    probes: Arc<Probes>,
    secrets: Secrets,
    publishing: Arc<Publishing>,
    editor: Editor,
    history: Arc<History>,
    /// Only its seed is used, which never changes.
    record: PageRecord,
}

/// Where the record cannot be kept, the page still works, and its drafts end with it.
async fn seeded_record(ports: &RegistryPorts) -> Result<PageRecord, Problem> {
    let seed = ports.system.random_token()?;
    let sow = |record: &mut PageRecord| {
        if record.seed.is_empty() {
            record.seed.clone_from(&seed);
        }
        Ok(record.clone())
    };
    ports.documents.page().change(sow).await.or_else(|problem| {
        tracing::warn!("unsaved text will not outlive a restart: {problem}");
        sow(&mut PageRecord::default())
    })
}

fn holds_secret(registry: &Registry, name: &str) -> bool {
    registry.entry(name).is_some_and(|entry| {
        !registry.plan_move(name, entry, &mut BTreeSet::new()).secrets.is_empty()
    })
}

impl Settings {
    pub async fn open(
        ports: &RegistryPorts,
        publisher: Arc<dyn Publisher>,
        clients: Arc<Checklist>,
        tools: Arc<Tools>,
    ) -> Result<Self, Problem> {
        let record = seeded_record(ports).await?;
        let probes = Arc::new(Probes::new(ports));
        let publishing = Arc::new(Publishing::new(ports, publisher, clients));
        let writer = Writer::new(ports, publishing.clone(), probes.clone(), tools.clone());
        let history = Arc::new(History::new(ports, writer));
        Ok(Self {
            saved: SavedServers::new(ports),
            doctor: Doctor::new(ports),
            prober: Prober::new(ports),
            check: SaveCheck::new(ports),
            logins: ports.logins.clone(),
            tools,
            probes,
            secrets: Secrets::new(ports),
            publishing,
            editor: Editor::new(ports, history.clone(), record.seed.clone()),
            history,
            record,
        })
    }

    async fn rename(&self, from: &str, to: &str) -> Result<Changed, Problem> {
        if from == to {
            return Err(Problem::new("that is its name already", "Type another."));
        }
        let kind = ChangeKind::Renaming { to: to.into() };
        self.history.transact(Some(from), kind, |registry| registry.rename(from, to)).await?;
        Ok(Changed::Renamed(Renamed { from: from.into(), to: to.into() }))
    }

    async fn move_secrets(&self, name: &str) -> Result<Changed, Problem> {
        let plan = self.secrets.plan_move(Some(name)).await?;
        let Some(moved) = plan.moves.first() else {
            let none = Problem::new(format!("{name} holds no secret"), "Nothing was moved.");
            return Err(plan.obstacles.into_iter().next_back().unwrap_or(none));
        };
        let scrubbed = self.secrets.carry_out(&plan.moves, None).await?;
        self.history.note_move(moved)?;
        let mut warnings = Vec::from_iter(plan.obstacles.iter().map(Problem::to_string));
        warnings.extend(scrubbed.warnings());
        Ok(Changed::Saved { warnings })
    }

    async fn add_one(&self, new: NewServer, notes: Vec<String>) -> Result<Added, Problem> {
        let name = new.name.trim().to_owned();
        let needs_login = new.entry["auth"] == "oauth";
        let options = ProbeOptions {
            way_out: "Untick the check to save it anyway.",
            is_on_page: true,
            on_start: |_: &Server| (),
        };
        let CheckedServer { edit, detected, listing } = self.check.check_new(new, options).await?;
        let mut warnings = Vec::from_iter(notes.iter().map(|note| format!("{note}.")));
        warnings.extend(
            self.history
                .update(Some(&name), ChangeKind::Addition, |registry| registry.edit(&name, &edit))
                .await?,
        );
        if let Some(listing) = listing
            && let Ok(server) = self.saved.server(&name).await
        {
            self.probes.remember(server, Ok(listing)).await;
        }
        let transport = match detected {
            Detected::NothingToDetect => None,
            Detected::Spoken(transport) => Some(format!("It speaks {transport}.")),
            Detected::Assumed(transport) => Some(format!(
                "Its transport is taken to be {transport}, and a probe will check that."
            )),
        };
        let holds_secret =
            self.saved.load().await.is_ok_and(|registry| holds_secret(&registry, &name));
        Ok(Added { name, transport, needs_login, holds_secret, warnings })
    }
}

#[async_trait]
impl RegistryAdmin for Settings {
    async fn overview(&self, only: Option<&str>) -> Result<Overview, Problem> {
        let registry = self.saved.load().await?;
        let statuses = self.doctor.status(&registry, only).await?;
        let reports = self.doctor.examine(&registry, only, false, || ()).await?;
        self.probes.keep_only_those_of(&registry);
        let mut rows = Vec::new();
        for (status, ServerFindings { name, findings }) in statuses.into_iter().zip(reports) {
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
                seals: ServerForm::seals(saved, &self.record.seed),
                holds_secret: holds_secret(&registry, &name),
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
            revision: self.editor.revision(&registry),
            seals: self.editor.seals(&registry),
            undoable: self.history.list(),
            location: registry.location,
        })
    }

    async fn stamp(&self) -> Result<String, Problem> {
        let registry = self.saved.load().await?;
        let mut state = format!("{} {:?}", self.probes.changes(), self.history.list());
        for (name, entry) in registry.entries() {
            state += &registry.variables.missing_from(entry).join(" ");
            if entry["auth"] == "oauth"
                && let Ok(server) = registry.resolve(name)
            {
                state += &self.logins.identity(&server).await.unwrap_or_default();
            }
        }
        Ok(self.editor.revision_with(&registry, &state))
    }

    fn draft_key(&self) -> Secret {
        self.record.draft_key()
    }

    async fn add(
        &self,
        form: &Form,
        pasted: Pasted,
    ) -> Result<Vec<Result<Added, Problem>>, Problem> {
        let variables = self.saved.load().await?.variables;
        let mut outcomes = Vec::new();
        for (new, notes) in NewServer::all_from(form, pasted, variables)? {
            outcomes.push(self.add_one(new, notes).await);
        }
        Ok(outcomes)
    }

    async fn change(&self, change: Change<'_>) -> Result<Changed, Problem> {
        match change {
            Change::Switch { name, is_enabled } => self.editor.switch(name, is_enabled).await,
            Change::Form { name, edit, decided } => {
                self.editor.save_form(name, edit, decided).await
            }
            Change::Tools { name, ticks } => self.editor.choose_tools(name, ticks).await,
            Change::Section(section) => self.editor.save_section(section).await,
            Change::Rename { from, to } => self.rename(from, to.trim()).await,
            Change::MoveSecrets { name } => self.move_secrets(name).await,
            Change::Undo { id } => self.history.undo(id).await,
            Change::Remove { name } => {
                self.history
                    .update(Some(name), ChangeKind::Removal, |registry| {
                        registry.edit(name, &Edit::Remove)
                    })
                    .await?;
                self.tools.close_server(name).await;
                Ok(Changed::Removed)
            }
            Change::AcceptTools { name } => {
                self.doctor.accept_tools(name).await?;
                self.probes.note_change();
                Ok(Changed::Saved { warnings: Vec::new() })
            }
        }
    }

    async fn review(&self, section: &EditedSection) -> Result<Review, Problem> {
        self.editor.review(section).await
    }

    async fn publish(&self) -> Published {
        self.publishing.publish().await
    }

    async fn probe(&self, name: &str) -> Result<Probed, Problem> {
        let server = Server { filter: ToolFilter::default(), ..self.saved.enabled(name).await? };
        let outcome = self.prober.probe_as_saved(&server).await;
        Ok(self.probes.remember(server, outcome).await)
    }
}
