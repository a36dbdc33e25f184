//! Connects to saved servers, to see that they work.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    common::text::command_for,
    hub::{ProbedTools, SeenTools},
    mcp::tool::{Listing, ToolNamer, server_prefixes},
    registry::{HttpKind, ProbeSummary, Registry, Server},
};
use clawmcp_ports::driven::{
    system::System,
    upstream::{Access, Connector, Upstream, UpstreamError},
};
use serde_json::json;

use super::{RegistryPorts, listing::list_tools};
use crate::usecase::{documents::Documents, logins::Logins, side_by_side::side_by_side};

#[derive(Clone)]
pub struct Prober {
    connector: Arc<dyn Connector>,
    logins: Arc<Logins>,
    documents: Documents,
    system: Arc<dyn System>,
}

/// What one server's probe found.
pub struct ProbeReport {
    pub name: String,
    /// The start of its tools' full names.
    pub prefix: String,
    /// How it is started or reached, with no secret.
    pub launch: String,
    pub has_codex_settings: bool,
    pub outcome: Result<ProbeSummary, Problem>,
    /// The full names of its tools.
    pub tools: Vec<String>,
    /// Its tools that cannot be offered.
    pub malformed: Vec<Problem>,
}

/// The tools of a server, which may have answered only over the other HTTP transport.
pub struct Reached {
    pub listing: Listing,
    pub other_transport: Option<HttpKind>,
}

impl Prober {
    pub fn new(ports: &RegistryPorts) -> Self {
        Self {
            connector: ports.connector.clone(),
            logins: ports.logins.clone(),
            documents: ports.documents.clone(),
            system: ports.system.clone(),
        }
    }

    pub async fn open(
        &self,
        server: &Server,
        mut access: Access,
    ) -> Result<Arc<dyn Upstream>, UpstreamError> {
        server.check_variables()?;
        if server.oauth().is_some() {
            access.tokens = Some(self.logins.tokens_for(server));
        }
        if server.may_show_views && access.capabilities.is_null() {
            access.capabilities = json!({"extensions": clawmcp_domain::mcp::apps::extensions()});
        }
        self.connector.connect(server, access).await
    }

    pub async fn probe(&self, server: &Server) -> Result<Listing, UpstreamError> {
        let upstream = self.open(server, Access::default()).await?;
        let listing = list_tools(server, &*upstream).await;
        upstream.close().await;
        let listing = listing?;
        let probed = ProbedTools::of(&listing, self.system.now());
        let noted = self.documents.note_probed_tools(&server.name, &probed);
        if let Err(problem) = noted.and(self.observe_tools(server, &listing).await) {
            tracing::warn!("{problem}");
        }
        Ok(listing)
    }

    /// Probes the named server, or all that are enabled. What `on_start` gives is kept while that server's probe runs.
    pub async fn probe_saved<Shown>(
        &self,
        registry: &Registry,
        only: Option<&str>,
        on_start: impl Fn(&Server) -> Shown,
        on_done: impl Fn(),
    ) -> Result<Vec<ProbeReport>, Problem> {
        let selected = registry.select_enabled(only)?;
        let probe_one = async |name: &str| {
            let server = registry.resolve(name)?;
            let _shown = on_start(&server);
            let listing = self.probe(&server).await?;
            Ok::<_, Problem>((server, listing))
        };
        let jobs = selected.iter().map(async |(name, _)| {
            let outcome = probe_one(name).await;
            on_done();
            outcome
        });
        let outcomes = side_by_side(jobs).await;

        let prefixes = server_prefixes(registry.enabled_names());
        let mut namer = ToolNamer::default();
        let mut reports = Vec::new();
        for ((name, entry), outcome) in selected.into_iter().zip(outcomes) {
            let prefix = prefixes.get(name).cloned().unwrap_or_default();
            let mut tools = Vec::new();
            let mut malformed = Vec::new();
            if let Ok((_, listing)) = &outcome {
                tools.extend(listing.named(&prefix, &mut namer).into_iter().map(|(name, _)| name));
                malformed.clone_from(&listing.malformed);
            }
            reports.push(ProbeReport {
                name: name.to_owned(),
                prefix,
                launch: registry.resolve(name).map(|server| server.summary).unwrap_or_default(),
                has_codex_settings: entry.get("codex").is_some(),
                outcome: outcome.map(|(server, listing)| listing.summary(&server, entry)),
                tools,
                malformed,
            });
        }
        Ok(reports)
    }

    /// Compares a server's tools with how they were first seen, and gives those that differ.
    pub async fn observe_tools(
        &self,
        server: &Server,
        listing: &Listing,
    ) -> Result<Vec<Problem>, Problem> {
        let observe = |seen: &mut SeenTools| {
            seen.observe(listing, server);
            Ok(seen.changes(&server.name))
        };
        self.documents.seen_tools(&server.name).change(observe).await
    }

    /// Probes, and says so if the server works only over the other HTTP transport.
    pub async fn probe_as_saved(&self, server: &Server) -> Result<Listing, Problem> {
        let Reached { listing, other_transport } = self.probe_either_transport(server).await?;
        let Some(working) = other_transport.map(HttpKind::name) else { return Ok(listing) };
        let mend = command_for("configure", &server.name, &format!("--transport {working}"));
        let cause = format!("it does not speak {}, but {working} works", server.transport_name());
        Err(Problem::new(cause, format!("Run `{mend}`."))
            .on_page("Choose that transport in its settings."))
    }

    /// Probes, and after a failure that points to the other HTTP transport, tries that. A success
    /// there gives that transport. If both fail, the first failure is given.
    pub async fn probe_either_transport(&self, server: &Server) -> Result<Reached, Problem> {
        let failure = match self.probe(server).await {
            Ok(listing) => return Ok(Reached { listing, other_transport: None }),
            Err(failure) => failure,
        };
        if let (UpstreamError::NotThisTransport(_), Some(other)) =
            (&failure, server.over_other_transport())
            && let Ok(listing) = self.probe(&other).await
        {
            return Ok(Reached { listing, other_transport: other.http().map(|http| http.kind) });
        }
        Err(failure.into())
    }
}
