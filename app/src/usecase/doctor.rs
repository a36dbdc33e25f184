//! Gathers the facts that doctor's findings rest on.

use clawmcp_domain::{
    Problem,
    server::{
        Registry, Server,
        doctor::{self, Finding, Level},
    },
    text::command_for,
    tool::server_prefixes,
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
        let policy = self.config.load(&["tools", "agents"]).await.unwrap_or_default();
        let prefixes = server_prefixes(registry.enabled_names());
        let examine = async |(name, saved): (&str, &Value)| {
            let (mut findings, in_entry) =
                (Vec::new(), doctor::examine_entry(registry, name, saved));
            let launch = prefixes.get(name).map(|prefix| (prefix, registry.resolve(name)));
            match &launch {
                Some((prefix, Ok(server))) => {
                    findings.extend(
                        self.host
                            .launch_faults(server)
                            .into_iter()
                            .map(|fault| Level::Error.of(fault)),
                    );
                    if server.oauth().is_some() {
                        findings.extend(
                            self.logins
                                .status(server)
                                .await
                                .problem
                                .map(|problem| Level::Warning.of(problem)),
                        );
                    }
                    findings.extend(doctor::examine_launch(server, saved, &policy, prefix));
                }
                Some((_, Err(problem))) if !doctor::has_error(&in_entry) => {
                    findings.push(Level::Error.of(problem.clone()))
                }
                _ => {}
            }
            findings.extend(in_entry);
            if let Some((_, Ok(server))) = launch.filter(|_| probe && !doctor::has_error(&findings))
            {
                findings.extend(self.examine_live(&server, saved).await);
            }
            done();
            (name.to_owned(), findings)
        };
        Ok(side_by_side(registry.select(name)?, examine).await)
    }

    async fn examine_live(&self, server: &Server, saved: &Value) -> Vec<Finding> {
        match self.probe_either_transport(server).await {
            Ok((listing, None)) => doctor::examine_listing(server, saved, &listing),
            Ok((_, Some(working))) => {
                let mend = command_for(
                    "configure",
                    &server.name,
                    &format!("--transport {}", working.name()),
                );
                let cause = format!(
                    "probe failed: it does not speak {}, but {} works",
                    server.transport_name(),
                    working.name()
                );
                vec![Level::Error.says(cause, format!("Run `{mend}`."))]
            }
            Err(problem) => vec![Level::Error.of(problem.context("probe failed"))],
        }
    }
}
