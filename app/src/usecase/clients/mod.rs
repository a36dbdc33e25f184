//! Adds clawmcp to the clients on this machine, and takes that back.

mod checks;
mod plugin;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use checks::check_gateway;
use clawmcp_domain::{
    Problem,
    clients::{
        Client, Verb,
        setup::{self, Change, ClientFile, Document, FileRecord, Holds, OwnEntry, Undoing, Wanted},
    },
};
use clawmcp_ports::driven::client_configs::ClientConfigs;
pub use plugin::PluginSetup;

pub struct Setup {
    pub configs: Arc<dyn ClientConfigs>,
}

/// What would be done to one file, in words, or why it must be left alone.
pub struct Preview<T> {
    pub file: T,
    pub lines: Result<Vec<String>, Problem>,
}

struct Edit {
    found: Document,
    changes: Vec<Change>,
    text: String,
}

impl Setup {
    pub fn installed(&self) -> Vec<Client> {
        Client::all_set_up()
            .into_iter()
            .filter(|client| self.configs.is_installed(*client))
            .collect()
    }

    fn lists(&self, client: Client) -> impl Iterator<Item = ClientFile> {
        self.configs.files(client).into_iter().filter(|file| file.holds == Holds::Servers)
    }

    fn own_entries(&self, file: &ClientFile, wanted: &Wanted) -> Result<Vec<OwnEntry>, Problem> {
        Ok(setup::own_entries(file.client, &self.configs.read(&file.path)?.value, &wanted.program))
    }

    /// A bridge that some client has for this profile. Its flags say where the Gateway is.
    pub fn existing_bridge(&self, wanted: &Wanted) -> Option<OwnEntry> {
        let files = Client::all_set_up().into_iter().flat_map(|client| self.lists(client));
        let mut entries = files.filter_map(|file| self.own_entries(&file, wanted).ok()).flatten();
        entries.find(|own| {
            own.invocation.verb == Verb::Serve && own.invocation.profile() == wanted.profile
        })
    }

    fn edit_of(&self, file: &ClientFile, wanted: &Wanted) -> Result<Option<Edit>, Problem> {
        let found = self.configs.read(&file.path)?;
        let changes = setup::changes(file, &found.value, wanted)?;
        if changes.is_empty() {
            return Ok(None);
        }
        let mut value = found.value.clone();
        for change in &changes {
            change.apply(&mut value);
        }
        Ok(Some(Edit { text: self.configs.edited(&file.path, &found, &value)?, found, changes }))
    }

    /// Files that need nothing are left out.
    pub fn preview(&self, clients: &[Client], wanted: &Wanted) -> Vec<Preview<ClientFile>> {
        let files = clients.iter().flat_map(|client| self.configs.files(*client));
        let each = files.filter_map(|file| {
            let edit = self.edit_of(&file, wanted).transpose()?;
            let lines = edit.map(|edit| edit.changes.iter().filter_map(Change::describe).collect());
            let is_needed = file.holds == Holds::Servers || wanted.has_hooks;
            (is_needed || lines.is_ok()).then_some(Preview { file, lines })
        });
        each.collect()
    }

    /// Reads the file again, since its client may have written to it while the user was deciding.
    pub fn apply(&self, file: &ClientFile, wanted: &Wanted) -> Result<(), Problem> {
        let mut record = self.configs.load_record()?;
        let Some(edit) = self.edit_of(file, wanted)? else { return Ok(()) };
        // The record is saved first, so that no change is ever without one.
        record.add(file, &edit.found, &edit.changes, &edit.text);
        self.configs.save_record(&record)?;
        self.configs.write(&file.path, &edit.text)
    }

    pub fn preview_undo(&self, clients: &[Client]) -> Result<Vec<Preview<FileRecord>>, Problem> {
        let files = self.configs.load_record()?.files.into_iter();
        let chosen = files.filter(|file| clients.iter().any(|client| client.name == file.client));
        let each = chosen.map(|file| Preview {
            lines: self
                .configs
                .read(&file.path)
                .map(|found| file.undo(&found).1.into_iter().map(|step| step.words).collect()),
            file,
        });
        Ok(each.collect())
    }

    /// The file is forgotten only once it has been restored, so that a failure can be tried again.
    pub fn undo(&self, file: &FileRecord) -> Result<(), Problem> {
        let path = &file.path;
        let found = self.configs.read(&file.path)?;
        let (undoing, steps) = file.undo(&found);
        match undoing {
            None => {}
            Some(Undoing::Delete) => self.configs.delete(path)?,
            Some(Undoing::Restore(text)) => self.configs.write(path, &text)?,
            Some(Undoing::Edit(value)) => {
                self.configs.write(path, &self.configs.edited(path, &found, &value)?)?
            }
        }
        if steps.iter().any(|step| step.is_left) {
            return Err(Problem::new(
                format!("an entry in {path} has been edited, and is left"),
                "Remove it, or take back your edit.",
            ));
        }
        let mut record = self.configs.load_record()?;
        record.files.retain(|known| known.path != *path);
        self.configs.save_record(&record)
    }
}
