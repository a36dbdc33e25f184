//! `doctor` and `probe`.

use std::time::SystemTime;

use clap::Args;
use clawmcp_domain::{
    Problem,
    common::text::{for_terminal, one_line},
    mcp::tool::{ToolNamer, server_prefixes},
    registry::{
        Modernized, ProbeSummary, Registry, Server, Transport,
        doctor::{self, Finding, Level},
    },
};
use futures_util::FutureExt;
use serde_json::{Map, Value, json};

use super::{
    Failure,
    inspect::none_saved,
    output::{self, BAD, DIM, GOOD, WARY, paint},
    progress::{Progress, SlowStart},
};
use crate::{
    usecase::registry::{probe::side_by_side, servers::Servers},
    wiring::profile,
};

#[derive(Args)]
pub struct ProbeArgs {
    /// The server; without it, all of them
    name: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    pub target: ProbeArgs,
    /// Also connect to each server
    #[arg(long)]
    probe: bool,
    /// First rewrite keys that are in an older spelling
    #[arg(long)]
    fix: bool,
    /// First accept the changes to this server's tools that doctor has reported
    #[arg(long, requires = "name")]
    accept: bool,
}

pub async fn doctor(args: DoctorArgs, servers: &Servers) -> Result<(), Failure> {
    let name = args.target.name.as_deref();
    if args.fix {
        for Modernized { name, outcome } in
            servers.transact(|registry| registry.modernize(name)).await?.0
        {
            output::note(&match outcome {
                Ok(notes) => format!("Fixed {name}: {}.", notes.join("; ")),
                Err(problem) => format!("Left {name} as it is: {}.", problem.cause()),
            });
        }
    }
    let registry = servers.load().await?;
    if let Some(name) = name.filter(|_| args.accept) {
        let count = servers.accept_tools(registry.find(name)?.0).await?;
        output::note(&format!(
            "Accepted {count} changed tool{}.",
            if count == 1 { "" } else { "s" }
        ));
    }
    let progress = Progress::new(if args.probe { registry.select(name)?.len() } else { 0 });
    let mut reports = servers.doctor(&registry, name, args.probe, || progress.step()).await?;
    drop(progress);
    let mut section = doctor::examine_section(&registry);
    for finding in reports.iter_mut().flat_map(|(_, findings)| findings).chain(&mut section) {
        finding.problem = profile::in_remedy(&finding.problem);
    }
    let is_ok = !doctor::has_error(&section)
        && !reports.iter().any(|(_, findings)| doctor::has_error(findings));
    if args.target.json {
        let issues =
            |findings: &[Finding]| findings.iter().map(Finding::to_json).collect::<Value>();
        let mut rows = Vec::new();
        for (name, findings) in &reports {
            let is_ok = !doctor::has_error(findings);
            rows.push(json!({"name": name, "ok": is_ok, "issues": issues(findings)}));
        }
        output::print_json(&json!({
            "path": registry.location,
            "ok": is_ok,
            "servers": rows,
            "issues": issues(&section),
        }))?;
    } else if reports.is_empty() && section.is_empty() {
        none_saved(&registry)?;
    } else {
        let mut text = format!("MCP servers in {}:{}", registry.location, findings_text(&section));
        for (name, findings) in &reports {
            let verdict =
                if doctor::has_error(findings) { paint(BAD, "issues") } else { paint(GOOD, "ok") };
            text.push_str(&format!("\n- {}: {verdict}{}", one_line(name), findings_text(findings)));
        }
        output::print(&text)?;
    }
    is_ok.then_some(()).ok_or(Failure::AfterOutput(Problem::new(
        "doctor found errors",
        "Each one says what to do.",
    )))
}

fn indented(text: &str) -> String {
    for_terminal(text).replace('\n', "\n      ")
}

fn findings_text(findings: &[Finding]) -> String {
    let line = |finding: &Finding| {
        let mark = match finding.level {
            Level::Error => paint(BAD, "! error:"),
            Level::Warning => paint(WARY, "- warning:"),
            Level::Info => paint(DIM, "i info:"),
        };
        format!(
            "\n  {mark} {}\n    {}",
            indented(finding.problem.cause()),
            paint(DIM, finding.problem.remedy())
        )
    };
    findings.iter().map(line).collect()
}

pub fn warn_of_blocked_env(server: &Server) {
    if let Transport::Stdio(launch) = &server.transport {
        for key in &launch.blocked_env {
            output::warn(&doctor::blocked_variable(key).context(&server.name).to_string())
        }
    }
}

pub async fn probe(args: ProbeArgs, servers: &Servers) -> Result<(), Failure> {
    let registry = servers.load().await?;
    let mut selected = registry.select(args.name.as_deref())?;
    args.name.iter().try_for_each(|name| registry.check_enabled(name))?;
    selected.retain(|(_, entry)| Registry::is_enabled(entry));
    let prefixes = server_prefixes(registry.enabled_names());
    let resolved: Vec<_> = selected.iter().map(|(name, _)| registry.resolve(name)).collect();
    for item in resolved.iter().flatten() {
        warn_of_blocked_env(item);
    }
    let progress = Progress::new(selected.len());
    let probe_one = async |server: &Result<Server, Problem>| {
        let server = server.clone()?;
        let _notices = SlowStart::watch(&server);
        let listing = servers.probe(&server).await?;
        Ok::<_, Problem>((server, listing))
    };
    let outcomes =
        side_by_side(resolved.iter().map(|server| probe_one(server).inspect(|_| progress.step())))
            .await;
    drop(progress);

    let mut summaries = Map::new();
    let mut rows = Vec::new();
    let mut tools = Vec::new();
    let mut diagnostics = Vec::new();
    let mut failures = Vec::new();
    let mut namer = ToolNamer::default();
    for (((name, saved), outcome), resolved) in selected.iter().zip(outcomes).zip(&resolved) {
        let prefix = prefixes.get(name).cloned().unwrap_or_default();
        match outcome {
            Ok((server, listing)) => {
                for problem in &listing.malformed {
                    output::warn_of(&problem.clone().context(name));
                }
                tools.extend(listing.named(&prefix, &mut namer).into_iter().map(|(name, _)| name));
                let summary = listing.summary(&server, saved);
                rows.push(probe_row(name, saved, &summary));
                summaries.insert((*name).to_owned(), json!(summary));
            }
            Err(problem) => {
                let problem = profile::in_remedy(&problem);
                let launch = resolved.as_ref().map_or("", |server| &server.summary);
                diagnostics.push(json!({
                    "serverName": name,
                    "safeServerName": prefix,
                    "launchSummary": launch,
                    "code": problem.kind(),
                    "message": problem.to_string(),
                }));
                failures.push((*name, problem));
            }
        }
    }
    tools.sort();
    if args.json {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        output::print_json(
            &json!({"generatedAt": time, "servers": summaries, "tools": tools, "diagnostics": diagnostics}),
        )?;
    } else if selected.is_empty() {
        output::print(&format!("No enabled MCP servers are in {}.", registry.location))?;
    } else {
        let failed = failures.iter().map(|(name, problem)| {
            format!("{} {}", paint(BAD, &format!("! {name}:")), indented(&problem.to_string()))
        });
        let lines: Vec<_> = output::table(&rows).lines().map(str::to_owned).chain(failed).collect();
        output::print(&format!("MCP servers in {}:\n{}", registry.location, lines.join("\n")))?;
    }
    failures.into_iter().next().map_or(Ok(()), |(name, problem)| {
        Err(Failure::AfterOutput(problem.context(format!("the probe of {name:?} failed"))))
    })
}

fn probe_row(name: &str, saved: &Value, summary: &ProbeSummary) -> Vec<String> {
    let mut offer = format!("{} tools", summary.tools);
    if summary.resources {
        offer += ", resources";
    }
    if summary.prompts {
        offer += ", prompts";
    }
    if saved.get("codex").is_some() {
        offer += &format!(", Codex approval {}", summary.codex_approval_mode);
    }
    let hidden = match summary.filtered_tools {
        0 => String::new(),
        count => paint(DIM, &format!("{count} hidden")),
    };
    vec![format!("- {}:", one_line(name)), paint(GOOD, &offer), hidden]
}
