//! Checks a server before it is saved.

use std::time::Duration;

use clawmcp_domain::{
    Problem, ProblemKind,
    server::{Edit, HttpKind, Registry, Server},
    settings::NewServer,
};

use super::servers::Servers;

/// OpenClaw's limit for the probe before a save, where the entry sets none.
const QUICK_CONNECT: Duration = Duration::from_secs(5);

/// How the caller takes part in a probe.
pub struct Trial<'a, F> {
    /// Says how to save the server all the same.
    pub way_out: &'a str,
    /// What it returns is kept for as long as the probe runs.
    pub on_start: F,
}

pub enum Detected {
    NothingToDetect,
    Spoken(String),
    Assumed(String),
}

impl Servers {
    /// The entry to add, with its transport if that was left open.
    pub async fn vet_new<G>(
        &self,
        new: NewServer,
        trial: Trial<'_, impl FnOnce(&Server) -> G>,
    ) -> Result<(Edit, Detected), Problem> {
        let NewServer { name, mut entry, probe, guesses_transport } = new;
        let uses_oauth = entry["auth"] == "oauth";
        let is_undecided = entry.get("url").is_some() && entry.get("transport").is_none();
        let probes = probe && !uses_oauth && Registry::is_enabled(&entry);
        if is_undecided && (probes || uses_oauth || guesses_transport) {
            entry["transport"] =
                HttpKind::likely_for(entry["url"].as_str().unwrap_or_default()).name().into();
        }
        let registry = self.preview(&name, &Edit::Add(entry.clone())).await?;
        if probes && let Some(other) = self.try_out(&registry, &name, is_undecided, trial).await? {
            entry["transport"] = other.name().into();
        }
        let transport = entry["transport"].as_str().unwrap_or("sse").to_owned();
        let detected = match (is_undecided, probes) {
            (false, _) => Detected::NothingToDetect,
            (true, true) => Detected::Spoken(transport),
            (true, false) => Detected::Assumed(transport),
        };
        Ok((Edit::Add(entry), detected))
    }

    /// Probes the server as it would be after `edit`, unless it would be disabled.
    pub async fn vet_change<G>(
        &self,
        name: &str,
        edit: &Edit,
        trial: Trial<'_, impl FnOnce(&Server) -> G>,
    ) -> Result<(), Problem> {
        let registry = self.preview(name, edit).await?;
        if registry.check_enabled(name).is_ok() {
            self.try_out(&registry, name, false, trial).await?;
        }
        Ok(())
    }

    async fn preview(&self, name: &str, edit: &Edit) -> Result<Registry, Problem> {
        let mut registry = self.load().await?;
        registry.edit(name, edit)?;
        Ok(registry)
    }

    async fn try_out<G>(
        &self,
        registry: &Registry,
        name: &str,
        either_transport: bool,
        trial: Trial<'_, impl FnOnce(&Server) -> G>,
    ) -> Result<Option<HttpKind>, Problem> {
        let failed = |problem: Problem| not_saved(name, &problem, trial.way_out);
        let mut server = registry.resolve(name).map_err(failed)?;
        if registry.find(name)?.1.get("connectionTimeoutMs").is_none() && !server.may_download {
            server.connect_timeout = server.connect_timeout.min(QUICK_CONNECT);
        }
        let _shown = (trial.on_start)(&server);
        match either_transport {
            true => Ok(self.probe_either_transport(&server).await.map_err(failed)?.1),
            false => self.probe(&server).await.map(|_| None).map_err(|error| failed(error.into())),
        }
    }
}

fn not_saved(name: &str, problem: &Problem, way_out: &str) -> Problem {
    // Advice to run `configure` or `doctor` on it is no use while it is not saved.
    let advice = match problem.kind() {
        ProblemKind::TimedOut => "",
        ProblemKind::WrongEndpoint => "Check the url's path.",
        _ => problem.remedy(),
    };
    problem
        .with_remedy(format!("{advice} {way_out}").trim())
        .context(format!("the probe of {name:?} failed, so nothing was saved"))
}
