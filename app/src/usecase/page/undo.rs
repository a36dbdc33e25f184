//! Makes the page's changes in a way that can be taken back.

use std::sync::{Arc, Mutex};

use clawmcp_domain::{
    Problem,
    common::recent::Recent,
    hub::{HubSettings, Mark, Token, Tokens},
    registry::{Registry, Renamed, secrets::Move},
};
use clawmcp_ports::{
    driven::system::System,
    driving::settings::{ChangeKind, Changed, Undoable},
};
use serde_json::{Value, json};

use super::writer::Writer;
use crate::usecase::{
    documents::Documents,
    locked,
    logins::{LoginCopy, Logins},
    registry::{RegistryPorts, SavedServers, Transacted},
};

const MAX_UNDOABLE: usize = 20;

pub struct History {
    saved: SavedServers,
    logins: Arc<Logins>,
    documents: Documents,
    system: Arc<dyn System>,
    writer: Writer,
    /// They are in memory alone, since they hold the secrets of removed servers.
    steps: Mutex<Recent<String, Arc<Step>, MAX_UNDOABLE>>,
}

struct Step {
    shown: Undoable,
    section_before: Value,
    section_after: Value,
    lost: Vec<Belongings>,
}

/// What is kept outside the config for a server, and goes when the server does, or its address.
struct Belongings {
    server: String,
    login: Option<LoginCopy>,
    granted_to: Vec<Token>,
    /// Nothing, if the server has stayed.
    mark: Option<Mark>,
}

impl History {
    pub fn new(ports: &RegistryPorts, writer: Writer) -> Self {
        Self {
            saved: SavedServers::new(ports),
            logins: ports.logins.clone(),
            documents: ports.documents.clone(),
            system: ports.system.clone(),
            writer,
            steps: Mutex::default(),
        }
    }

    /// Newest first.
    pub fn list(&self) -> Vec<Undoable> {
        locked(&self.steps).iter().map(|(_, step)| step.shown.clone()).collect()
    }

    /// Saves a change of this `kind` to the named server, or to the whole section.
    pub async fn transact<T>(
        &self,
        server: Option<&str>,
        kind: ChangeKind,
        change: impl Fn(&mut Registry) -> Result<T, Problem>,
    ) -> Result<Transacted<T>, Problem> {
        let id = self.system.random_token()?;
        let before = self.saved.load().await?;
        let lost = self.lost_by(&before, &self.saved.changed(&before, &change).await?.0).await;
        let noting = |registry: &mut Registry| {
            let before = registry.section.clone();
            Ok((change(registry)?, before, registry.section.clone()))
        };
        let Transacted { outcome: (outcome, section_before, section_after), warnings } =
            self.writer.transact(noting).await?;
        let shown =
            Undoable { id, server: server.map(str::to_owned), kind, warnings: warnings.clone() };
        self.add(Step { shown, section_before, section_after, lost });
        Ok(Transacted { outcome, warnings })
    }

    /// The same for a change that gives only warnings.
    pub async fn update(
        &self,
        server: Option<&str>,
        kind: ChangeKind,
        change: impl Fn(&mut Registry) -> Result<Vec<String>, Problem>,
    ) -> Result<Vec<String>, Problem> {
        let saved = self.transact(server, kind, change).await?;
        Ok([saved.outcome, saved.warnings].concat())
    }

    /// For secrets that were moved, which is saved by another way.
    pub fn note_move(&self, moved: &Move) -> Result<(), Problem> {
        let id = self.system.random_token()?;
        let shown = Undoable {
            id,
            server: Some(moved.server.clone()),
            kind: ChangeKind::Secrets,
            warnings: Vec::new(),
        };
        let [section_before, section_after] =
            [&moved.before, &moved.after].map(|entry| json!({"servers": {&moved.server: entry}}));
        self.add(Step { shown, section_before, section_after, lost: Vec::new() });
        Ok(())
    }

    fn add(&self, step: Step) {
        if step.section_before != step.section_after {
            locked(&self.steps).insert(step.shown.id.clone(), Arc::new(step));
        }
    }

    async fn lost_by(&self, before: &Registry, after: &Registry) -> Vec<Belongings> {
        let mut lost = Vec::new();
        for (name, entry) in before.entries() {
            let is_kept = after.entry(name).is_some_and(|new| {
                ["url", "auth", "command"].iter().all(|key| new[key] == entry[key])
            });
            if is_kept {
                continue;
            }
            let mark = self.documents.settings().load().unwrap_or_default().mark_of(name);
            // A login or tokens that cannot be read must not keep a broken server from being removed.
            lost.push(Belongings {
                server: name.to_owned(),
                login: self.login_of(name).await.unwrap_or_default(),
                granted_to: self.documents.tokens().load().unwrap_or_default().granted(name),
                mark: after.entry(name).is_none().then_some(mark),
            });
        }
        lost
    }

    pub async fn undo(&self, id: &str) -> Result<Changed, Problem> {
        let Some(step) = locked(&self.steps).get(&id.to_owned()).cloned() else {
            let remedy = format!(
                "The last {MAX_UNDOABLE} changes can be undone, once each, until the page is stopped."
            );
            return Err(Problem::new("that change can no longer be undone", remedy));
        };
        let changed = match (&step.shown.kind, &step.shown.server) {
            (ChangeKind::Renaming { to }, Some(from)) => self.rename_back(id, from, to).await?,
            _ => self.take_back(&step).await?,
        };
        locked(&self.steps).retain(|kept, _| kept != id);
        Ok(changed)
    }

    async fn rename_back(
        &self,
        id: &str,
        old_name: &str,
        new_name: &str,
    ) -> Result<Changed, Problem> {
        // The name that it was given may by now be another server's.
        for later in self.list().into_iter().take_while(|other| other.id != id) {
            let has_left = matches!(later.kind, ChangeKind::Removal | ChangeKind::Renaming { .. });
            if has_left && later.server.as_deref() == Some(new_name) {
                let cause = format!("{new_name} has been renamed or removed since");
                return Err(Problem::new(cause, "Undo that first."));
            }
        }
        self.writer.transact(|registry| registry.rename(new_name, old_name)).await?;
        Ok(Changed::Renamed(Renamed { from: new_name.into(), to: old_name.into() }))
    }

    async fn take_back(&self, step: &Step) -> Result<Changed, Problem> {
        let undo =
            |registry: &mut Registry| registry.undo(&step.section_before, &step.section_after);
        let mut warnings = self.writer.transact(undo).await?.warnings;
        for lost in &step.lost {
            for (what, outcome) in [
                ("login", self.put_login_back(lost).await),
                ("grants", self.put_grants_back(lost).await),
                ("mark", self.put_mark_back(lost).await),
            ] {
                if let Err(problem) = outcome {
                    let context = format!("{} did not get its {what} back", lost.server);
                    warnings.push(problem.context(context).to_string());
                }
            }
        }
        Ok(Changed::Undone(Undoable { warnings, ..step.shown.clone() }))
    }

    async fn login_of(&self, name: &str) -> Result<Option<LoginCopy>, Problem> {
        self.logins.copy(&self.saved.server(name).await?).await
    }

    /// A login that was made since stays.
    async fn put_login_back(&self, lost: &Belongings) -> Result<(), Problem> {
        let Some(login) = &lost.login else { return Ok(()) };
        if self.login_of(&lost.server).await?.is_some() {
            return Ok(());
        }
        self.logins.restore(&self.saved.server(&lost.server).await?, login).await
    }

    async fn put_grants_back(&self, lost: &Belongings) -> Result<(), Problem> {
        let restore = |tokens: &mut Tokens| {
            tokens.restore(&lost.server, &lost.granted_to);
            Ok(())
        };
        self.documents.tokens().change(restore).await
    }

    async fn put_mark_back(&self, lost: &Belongings) -> Result<(), Problem> {
        let Some(mark) = lost.mark else { return Ok(()) };
        let restore = |settings: &mut HubSettings| {
            settings.set_mark(&lost.server, mark);
            Ok(())
        };
        self.documents.settings().change(restore).await
    }
}
