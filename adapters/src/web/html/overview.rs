//! The cards, and a row for each server.

use clawmcp_domain::{
    server::doctor::{Finding, Level},
    text::command_for,
    tool::ToolFilter,
};
use clawmcp_ports::settings::{Overview, Row};
use maud::{Markup, html};
use serde_json::Value;

use super::{add, editor, explained, id, layout, links};

pub fn page(overview: &Overview) -> Markup {
    let body = html! {
        h1 { "MCP servers" }
        p.quiet { "Saved in " code { (overview.location) } }
        (cards(overview))
        (servers(overview))
        (add::form(overview.rows.is_empty()))
        (editor::form(overview))
    };
    layout("MCP servers", body)
}

/// Replacing one row alone keeps the lists of tools that are open.
pub fn refreshed(overview: &Overview, only: Option<&str>) -> Markup {
    html! {
        (cards(overview))
        @match overview.rows.iter().find(|row| Some(row.name.as_str()) == only) {
            Some(row) => (summary(row)),
            None => (servers(overview)),
        }
        (editor::text(overview))
    }
}

fn cards(overview: &Overview) -> Markup {
    let count =
        |has: fn(&Value) -> bool| overview.rows.iter().filter(|row| has(&row.status)).count();
    let cards = [
        ("Servers", overview.rows.len()),
        ("Enabled", count(|status| status["enabled"] == true)),
        ("With OAuth", count(|status| status["auth"] == "oauth")),
        (
            "Filtered",
            count(|status| ToolFilter::from_json(&status["toolFilter"]) != ToolFilter::default()),
        ),
    ];
    html! {
        dl #cards { @for (label, number) in cards { div { dt { (label) } dd { (number) } } } }
    }
}

fn servers(overview: &Overview) -> Markup {
    html! {
        section #servers {
            header {
                h2 { "Servers" }
                @if !overview.rows.is_empty() {
                    progress #probes hidden aria-label="Servers probed" {}
                    button #probe-all type="button" { "Probe all" }
                }
            }
            (findings(&overview.findings))
            @if overview.rows.is_empty() {
                div.box.empty {
                    h3 { "No servers yet" }
                    p { "Add one below, or bring over those of another client with " code { "clawmcp import" } "." }
                }
            }
            @for row in &overview.rows {
                article.box aria-label=(row.name) {
                    (summary(row))
                    div.answers id=(id("panel", &[&row.name])) aria-live="polite" {}
                }
            }
        }
    }
}

fn findings(findings: &[Finding]) -> Markup {
    html! {
        @for finding in findings {
            @let level = match finding.level {
                Level::Error => "error",
                Level::Warning => "warning",
                Level::Info => "info",
            };
            p.notice.(level) { (explained(&finding.problem)) }
        }
    }
}

fn auth_state(status: &Value) -> String {
    let (auth, store) =
        (&status["authStatus"], status["authStatus"]["store"].as_str().unwrap_or_default());
    match (auth["state"].as_str(), status["connectedPrincipals"].as_u64()) {
        (_, Some(people)) => format!("OAuth for each person, {people} connected"),
        (Some("authorized"), _) => format!("OAuth, logged in ({store})"),
        (Some("requires-authorization"), _) => "OAuth, needs a new login".into(),
        _ if status["auth"] == "oauth" => "OAuth, not logged in".into(),
        _ => "No login".into(),
    }
}

fn filter_text(status: &Value) -> String {
    let filter = ToolFilter::from_json(&status["toolFilter"]);
    match [filter.include, filter.exclude].map(|names| names.join(", ")) {
        [only, but] if only.is_empty() && but.is_empty() => "All".into(),
        [only, but] if but.is_empty() => format!("Only {only}"),
        [only, but] if only.is_empty() => format!("All but {but}"),
        [only, but] => format!("Only {only}, but not {but}"),
    }
}

fn summary(row: &Row) -> Markup {
    let (name, status) = (row.name.as_str(), &row.status);
    let (is_enabled, panel) = (status["enabled"] == true, id("panel", &[name]));
    let uses_login =
        status["authStatus"].is_object() && status["authStatus"]["store"] != "auth-profile";
    let seconds = |key: &str| status[key].as_f64().map(|ms| ms / 1000.0);
    let button = |action: &str, label: &str, busy: &str| {
        html! {
            form method="post" action=(links::server_action(action, name)) data-answers=(panel) data-busy=(busy) data-probe[action == "probe"] {
                button id=(id(action, &[name])) { (label) }
            }
        }
    };
    html! {
        div.row.off[!is_enabled] id=(id("row", &[name])) {
            header {
                h3 { (name) }
                @if let Some(transport) = status["transport"].as_str() { span.tag { (transport) } }
                form method="post" action=(links::server_action("switch", name)) data-answers=(panel) data-on-change {
                    label.switch {
                        span { @if is_enabled { "Enabled" } @else { "Disabled" } }
                        input id=(id("switch", &[name])) type="checkbox" role="switch" name="enabled" checked[is_enabled] aria-label={ "Enable " (name) };
                    }
                }
            }
            @if let Some(launch) = status["launch"].as_str() { code.launch { (launch) } }
            dl.facts {
                div { dt { "Auth" } dd { (auth_state(status)) } }
                div { dt { "Tools" } dd { (filter_text(status)) } }
                @if let Some((connect, request)) = seconds("connectionTimeoutMs").zip(seconds("requestTimeoutMs")) {
                    div { dt { "Timeouts" } dd { (connect) " s to connect, " (request) " s a request" } }
                }
            }
            (findings(&row.findings))
            div.buttons {
                @if is_enabled { (button("probe", "Probe", "Probing")) }
                @if uses_login && status["authStatus"]["state"] != "authorized" { (button("login", "Log in", "Asking the provider")) }
                @if uses_login && status["authStatus"]["hasTokens"] == true { (button("logout", "Log out", "Logging out")) }
                (commands(name, uses_login))
            }
        }
    }
}

fn commands(name: &str, uses_login: bool) -> Markup {
    let all = [("show", ""), ("doctor", "--probe"), ("call", "")].into_iter();
    let all = all.chain(uses_login.then_some(("login", ""))).chain([("unset", "")]);
    html! {
        details.commands {
            summary { "Commands" }
            @for (verb, rest) in all {
                div {
                    code { (command_for(verb, name, rest)) }
                    button.small type="button" data-copy aria-label={ "Copy the " (verb) " command" } { "Copy" }
                }
            }
        }
    }
}
