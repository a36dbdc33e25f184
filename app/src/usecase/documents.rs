//! The files of the hub and of the settings page, as the types that they hold.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    common::stored::{self, Stored, digest},
    hub::{
        CallRecord, HubSettings, Prefixes, ProbedTools, RawLists, ReportedLogins, SeenTools,
        Tokens, agent::Attachment,
    },
    page::PageRecord,
};
use clawmcp_ports::driven::document_store::DocumentStore;

#[derive(Clone)]
pub struct Documents(Arc<dyn DocumentStore>);

/// A document that need not exist yet, and then has its default.
pub struct Document<'a, T> {
    store: &'a dyn DocumentStore,
    name: String,
    holds: std::marker::PhantomData<fn() -> T>,
}

/// A document as it was last read.
#[derive(Default)]
pub struct Parsed<T> {
    text: Option<String>,
    pub content: T,
}

impl Documents {
    pub fn new(store: Arc<dyn DocumentStore>) -> Self {
        Self(store)
    }

    fn named<T>(&self, name: impl Into<String>) -> Document<'_, T> {
        Document { store: &*self.0, name: name.into(), holds: std::marker::PhantomData }
    }

    pub fn settings(&self) -> Document<'_, HubSettings> {
        self.named("settings.json")
    }

    pub fn tokens(&self) -> Document<'_, Tokens> {
        self.named("tokens.json")
    }

    pub fn prefixes(&self) -> Document<'_, Prefixes> {
        self.named("prefixes.json")
    }

    pub fn attachment(&self) -> Document<'_, Attachment> {
        self.named("openclaw-agent.json")
    }

    pub fn reported_logins(&self) -> Document<'_, ReportedLogins> {
        self.named("reported-logins.json")
    }

    pub fn page(&self) -> Document<'_, PageRecord> {
        self.named("page.json")
    }

    pub fn seen_tools(&self, server: &str) -> Document<'_, SeenTools> {
        self.named(format!("seen/{}.json", digest(server)))
    }

    /// Lists that are damaged, or from a later version, count as none.
    pub fn remembered_lists(&self, key: &str) -> Option<RawLists> {
        stored::parse(&self.0.read(&format!("lists/{key}.json")).ok()??).ok()
    }

    pub fn probed_tools(&self, server: &str) -> Option<ProbedTools> {
        stored::parse(&self.0.read(&format!("probed/{}.json", digest(server))).ok()??).ok()
    }

    pub fn note_probed_tools(&self, server: &str, tools: &ProbedTools) -> Result<(), Problem> {
        self.0.cache(&format!("probed/{}.json", digest(server)), &stored::to_text(tools))
    }

    pub fn append_call(&self, call: &CallRecord) -> Result<(), Problem> {
        self.0.append_call(&stored::to_text(call))
    }

    pub fn remember_lists(&self, key: &str, lists: &RawLists) -> Result<(), Problem> {
        self.0.cache(&format!("lists/{key}.json"), &stored::to_text(lists))
    }
}

impl<T: Stored + Default + Clone + PartialEq> Document<'_, T> {
    pub fn load(&self) -> Result<T, Problem> {
        self.parse(self.store.read(&self.name)?.as_deref())
    }

    /// Reads it again, but parses it only if its text has changed.
    pub fn refresh(&self, known: &mut Parsed<T>) -> Result<(), Problem> {
        let text = self.store.read(&self.name)?;
        if text != known.text {
            *known = Parsed { content: self.parse(text.as_deref())?, text };
        }
        Ok(())
    }

    fn parse(&self, text: Option<&str>) -> Result<T, Problem> {
        let Some(text) = text else { return Ok(T::default()) };
        stored::parse(text)
            .map_err(|error| Problem::from(error).context(self.store.location(&self.name)))
    }

    /// Tries `change` first without the lock, since most calls change nothing.
    pub async fn change<R>(
        &self,
        change: impl Fn(&mut T) -> Result<R, Problem>,
    ) -> Result<R, Problem> {
        let before = self.load()?;
        let mut after = before.clone();
        let outcome = change(&mut after)?;
        if after == before {
            return Ok(outcome);
        }
        let lock = self.store.lock().await?;
        let mut current = self.load()?;
        let outcome = change(&mut current)?;
        self.store.write(&self.name, stored::to_text(&current), lock).await?;
        Ok(outcome)
    }
}

#[cfg(test)]
pub mod tests {
    use std::{collections::HashMap, sync::Mutex};

    use clawmcp_ports::driven::document_store::DocumentLock;

    use super::*;

    #[derive(Default)]
    pub struct MemoryDocuments(pub Mutex<HashMap<String, String>>);

    pub fn in_memory() -> Documents {
        Documents(Arc::new(MemoryDocuments::default()))
    }

    impl Documents {
        pub fn text_of(&self, name: &str) -> Option<String> {
            self.0.read(name).unwrap()
        }
    }

    #[async_trait::async_trait]
    impl DocumentStore for MemoryDocuments {
        fn location(&self, name: &str) -> String {
            name.into()
        }

        fn read(&self, name: &str) -> Result<Option<String>, Problem> {
            Ok(self.0.lock().unwrap().get(name).cloned())
        }

        async fn write(&self, name: &str, text: String, _: DocumentLock) -> Result<(), Problem> {
            self.cache(name, &text)
        }

        fn cache(&self, name: &str, text: &str) -> Result<(), Problem> {
            self.0.lock().unwrap().insert(name.into(), text.into());
            Ok(())
        }

        async fn lock(&self) -> Result<DocumentLock, Problem> {
            Ok(DocumentLock { held: Box::new(()) })
        }

        fn append_call(&self, line: &str) -> Result<(), Problem> {
            self.0.lock().unwrap().entry("calls".into()).or_default().push_str(line);
            Ok(())
        }
    }
}
