//! `list`, `show` and `status`. None of them connects or starts anything.

use clap::Args;
use clawmcp_domain::{
    Problem,
    common::text::one_line,
    registry::{Registry, mask::masked},
};
use serde_json::{Value, json};

use super::output::{self, BAD, DIM, GOOD, paint};
use crate::usecase::registry::servers::Servers;

#[derive(Args)]
pub struct ListArgs {
    /// Print the definitions as JSON
    #[arg(long)]
    pub json: bool,
    /// Show secrets that are written in the file
    #[arg(long)]
    reveal: bool,
}

#[derive(Args)]
pub struct ShowArgs {
    /// The server; without it, all of them
    name: Option<String>,
    #[command(flatten)]
    pub form: ListArgs,
}

#[derive(Args)]
pub struct StatusArgs {
    /// Add each server's launch, timeouts, login and filter
    #[arg(short, long)]
    verbose: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl ListArgs {
    fn shown(&self, entry: &Value) -> Value {
        if self.reveal { entry.clone() } else { masked(entry) }
    }

    fn all(&self, registry: &Registry) -> Value {
        registry.entries().map(|(name, entry)| (name, self.shown(entry))).collect()
    }
}

pub fn none_saved(registry: &Registry) -> Result<(), Problem> {
    output::print(&format!(
        "No MCP servers are saved in {}. Add one with `clawmcp add NAME URL` or `clawmcp add NAME -- COMMAND`.",
        registry.location
    ))
}

pub async fn list(args: ListArgs, servers: &Servers) -> Result<(), Problem> {
    let registry = servers.load().await?;
    if args.json {
        return output::print_json(&args.all(&registry));
    }
    let row = |(name, entry): (&str, &Value)| {
        let launch = registry.resolve(name).map_or("(invalid)".into(), |server| server.summary);
        let state = if Registry::is_enabled(entry) { "" } else { "(disabled) " };
        vec![format!("- {}", one_line(name)), paint(DIM, &format!("{state}{launch}"))]
    };
    let rows: Vec<_> = registry.select(None)?.into_iter().map(row).collect();
    if rows.is_empty() {
        none_saved(&registry)
    } else {
        output::print(&format!("MCP servers in {}:\n{}", registry.location, output::table(&rows)))
    }
}

pub async fn show(args: ShowArgs, servers: &Servers) -> Result<(), Problem> {
    let registry = servers.load().await?;
    let value = match &args.name {
        Some(name) => args.form.shown(registry.find(name)?.1),
        None => args.form.all(&registry),
    };
    if !args.form.json {
        output::print(&format!(
            "{} in {}:",
            args.name.map_or("MCP servers".into(), |name| format!("{name:?}")),
            registry.location
        ))?;
    }
    output::print_json(&value)
}

pub async fn status(args: StatusArgs, servers: &Servers) -> Result<(), Problem> {
    let registry = servers.load().await?;
    let rows = servers.status(&registry, None).await?;
    if args.json {
        return output::print_json(&json!({"path": registry.location, "servers": rows}));
    }
    if rows.is_empty() {
        return none_saved(&registry);
    }
    let table = output::table(&rows.iter().map(status_row).collect::<Vec<_>>());
    let lines = table.lines().zip(&rows).map(|(line, row)| {
        if args.verbose { format!("{line}{}", details(row)) } else { line.to_owned() }
    });
    output::print(&format!(
        "MCP servers in {}:\n{}",
        registry.location,
        lines.collect::<Vec<_>>().join("\n")
    ))
}

fn status_row(row: &Value) -> Vec<String> {
    let kind = match (row["enabled"] == true, row["transport"].as_str()) {
        (false, _) => paint(DIM, "disabled"),
        (true, None) => paint(BAD, "invalid"),
        (true, Some(transport)) => paint(GOOD, transport),
    };
    let state = &row["authStatus"]["state"];
    let tags = [
        row["auth"].as_str().map(str::to_owned),
        (state == "authorized").then(|| "authorized".into()),
        (state == "requires-authorization").then(|| "authorization-required".into()),
        row["authStatus"]["store"].as_str().map(|store| format!("({store})")),
        row.get("connectedPrincipals").map(|count| {
            format!("{count}-principal{}-connected", if count == 1 { "" } else { "s" })
        }),
        row.get("toolFilter").map(|_| "tool-filtered".into()),
        (row["supportsParallelToolCalls"] == true).then(|| "parallel".into()),
    ];
    vec![
        format!("- {}:", one_line(row["name"].as_str().unwrap_or_default())),
        kind,
        tags.into_iter().flatten().collect::<Vec<_>>().join(" "),
    ]
}

fn details(row: &Value) -> String {
    let auth = &row["authStatus"];
    let lines = [
        row["launch"].as_str().map(|launch| format!("launch: {launch}")),
        row.get("requestTimeoutMs").map(|request| {
            format!("timeouts: connect {} ms, request {request} ms", row["connectionTimeoutMs"])
        }),
        auth["error"].as_str().or(auth["state"].as_str()).map(|state| format!("oauth: {state}")),
        row.get("toolFilter").map(|filter| format!("tools: {filter}")),
    ];
    lines.into_iter().flatten().map(|line| format!("\n    {}", one_line(&line))).collect()
}
