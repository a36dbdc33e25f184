//! Gathers the facts that doctor's findings rest on.

use clawmcp_domain::{
    Problem,
    hub::agent,
    mcp::tool::server_prefixes,
    registry::{
        Registry, Server,
        doctor::{self, Finding, Level},
    },
};
use serde_json::Value;

use super::{probe::side_by_side, servers::Servers};

impl Servers {
    /// Findings for the named server, or for all. Only `probe` connects. `done` counts servers.
    pub async fn doctor(
        &self,
        registry: &Registry,
        name: Option<&str>,
        probe: bool,
        done: impl Fn(),
    ) -> Result<Vec<(String, Vec<Finding>)>, Problem> {
        // A fault outside `mcp` blocks nothing.
        let whole_policy = &self.config.load(&agent::POLICY_SECTIONS).await.unwrap_or_default();
        // A server that the agent gets through the hub is denied to it directly, and is not hidden.
        let attachment = self.documents.attachment().load().unwrap_or_default();
        let front = attachment.entry.as_deref().and_then(|name| registry.check_enabled(name).ok());
        let mut users_policy = whole_policy.clone();
        if front.is_some() {
            users_policy["tools"] = attachment.tools_before(&whole_policy["tools"]);
        }
        let prefixes = server_prefixes(registry.enabled_names());
        let mut jobs = Vec::new();
        for (name, saved) in registry.select(name)? {
            let prefix = prefixes.get(name);
            let policy = &users_policy;
            let done = &done;
            let for_agent = prefix
                .and_then(|_| agent::faults_of_entry(registry, saved, [whole_policy, policy]));
            jobs.push(async move {
                let in_entry = doctor::examine_entry(registry, name, saved);
                let launch = prefix.map(|prefix| (prefix, registry.resolve(name)));
                let mut findings = match &launch {
                    Some((prefix, Ok(server))) => self.examine(server, saved, policy, prefix).await,
                    Some((_, Err(problem))) if !doctor::has_error(&in_entry) => {
                        vec![Level::Error.of(problem.clone())]
                    }
                    _ => Vec::new(),
                };
                findings.extend(in_entry);
                if let Some((_, Ok(server))) =
                    launch.filter(|_| probe && !doctor::has_error(&findings))
                {
                    findings.extend(Box::pin(self.examine_live(&server, saved)).await);
                }
                let changes = self
                    .documents
                    .seen_tools(name)
                    .load()
                    .map_or_else(|problem| vec![problem], |seen| seen.changes(name));
                findings.extend(
                    for_agent.into_iter().chain(changes).map(|problem| Level::Warning.of(problem)),
                );
                done();
                (name.to_owned(), findings)
            });
        }
        Ok(side_by_side(jobs).await)
    }

    /// Accepts the server's current tools, so that `doctor` stops reporting them. Gives how many had changed.
    pub async fn accept_tools(&self, name: &str) -> Result<usize, Problem> {
        self.documents.seen_tools(name).change(|seen| Ok(seen.accept())).await
    }

    async fn examine(
        &self,
        server: &Server,
        saved: &Value,
        policy: &Value,
        prefix: &str,
    ) -> Vec<Finding> {
        let faults = self.host.launch_faults(server).into_iter();
        let mut findings: Vec<_> = faults.map(|fault| Level::Error.of(fault)).collect();
        if server.oauth().is_some() {
            let status = self.logins.status(server).await;
            findings.extend(status.problem.map(|problem| Level::Warning.of(problem)));
        }
        findings.extend(doctor::examine_launch(server, saved, policy, prefix));
        findings
    }

    async fn examine_live(&self, server: &Server, saved: &Value) -> Vec<Finding> {
        match self.probe_as_saved(server).await {
            Ok(listing) => doctor::examine_listing(server, saved, &listing),
            Err(problem) => vec![Level::Error.of(problem.context("probe failed"))],
        }
    }
}
