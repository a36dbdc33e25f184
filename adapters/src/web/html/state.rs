//! What the list and a server's own page both say of a server.

use clawmcp_domain::{
    page::{Health, ToolCount},
    registry::doctor::{Finding, Level},
};
use clawmcp_ports::driving::settings::{Probed, Row};
use maud::{Markup, html};
use serde_json::Value;

use super::{Button, answers, counted, explained, failure, id, links, success, time};

pub fn label(health: Health) -> &'static str {
    match health {
        Health::Broken => "Broken",
        Health::NeedsLogin => "Needs a login",
        Health::Working => "Working",
        Health::NotProbed => "Not probed",
        Health::Disabled => "Disabled",
    }
}

pub fn tags(row: &Row) -> Markup {
    html! {
        span.tag.(row.health.name()) { (label(row.health)) }
        @if let Some(transport) = row.status["transport"].as_str() { span.tag { (transport) } }
    }
}

/// The failure of its last probe, and those of its findings that say something else.
pub fn all_findings(row: &Row) -> Vec<Finding> {
    let failed = row.probed.as_ref().and_then(|probed| probed.outcome.as_ref().err());
    let is_repeated =
        |finding: &&Finding| failed.is_some_and(|failed| failed.cause() == finding.problem.cause());
    let others = row.findings.iter().filter(|finding| !is_repeated(finding)).cloned();
    failed.map(|problem| Level::Error.of(problem.clone())).into_iter().chain(others).collect()
}

pub fn finding(finding: &Finding) -> Markup {
    let (class, label) = match finding.level {
        Level::Error => ("error", "Error"),
        Level::Warning => ("warning", "Warning"),
        Level::Info => ("info", "Note"),
    };
    html! { p.notice.(class) { (explained(label, &finding.problem)) } }
}

pub fn outcome(probed: &Probed) -> Markup {
    match &probed.outcome {
        Ok(listing) => {
            success(&format!("It works, and has {}.", counted(listing.own_tools().count(), "tool")))
        }
        Err(problem) => failure(problem),
    }
}

/// As in "3 of 5 tools, probed 2 minutes ago".
pub fn last_probe(row: &Row) -> Markup {
    html! {
        @if let Some(probed) = &row.probed {
            span.probed {
                @match probed.outcome.as_ref().map(|listing| ToolCount::of(listing, &row.filter)) {
                    Ok(ToolCount { offered, all }) => {
                        @if offered < all { (offered) " of " }
                        (counted(all, "tool")) ", probed "
                    }
                    Err(_) => "Its probe failed ",
                }
                (time(probed.at))
            }
        }
    }
}

pub fn login_state(status: &Value) -> Option<String> {
    let (auth, store) =
        (&status["authStatus"], status["authStatus"]["store"].as_str().unwrap_or_default());
    Some(match (auth["state"].as_str(), status["connectedPrincipals"].as_u64()) {
        (_, Some(people)) => format!("OAuth for each person, {people} connected"),
        (Some("authorized"), _) => format!("OAuth, logged in ({store})"),
        (Some("requires-authorization"), _) => "OAuth, needs a new login".into(),
        _ if status["auth"] == "oauth" => "OAuth, not logged in".into(),
        _ => return None,
    })
}

pub fn uses_login(status: &Value) -> bool {
    status["authStatus"].is_object() && status["authStatus"]["store"] != "auth-profile"
}

pub fn buttons(row: &Row) -> Markup {
    let (name, status) = (row.name.as_str(), &row.status);
    let (is_enabled, panel, login) =
        (status["enabled"] == true, id("panel", &[name]), id("login", &[name]));
    let needs_login =
        status["authStatus"]["state"] != "authorized" || row.health == Health::NeedsLogin;
    let action = |action: &str| links::server_action(action, name);
    html! {
        div.buttons {
            @if uses_login(status) && needs_login { (Button { action: action("login"), answers: &login, label: "Log in", busy: "Asking the provider" }) }
            @if uses_login(status) && status["authStatus"]["hasTokens"] == true { (Button { action: action("logout"), answers: &login, label: "Log out", busy: "Logging out" }) }
            @if is_enabled { div data-probe { (Button { action: action("probe"), answers: &panel, label: "Probe", busy: "Probing" }) } }
            form method="post" action=(action("switch")) data-answers=(panel) data-on-change {
                label.switch { input id=(id("switch", &[name])) type="checkbox" role="switch" name="enabled" checked[is_enabled] aria-label={ "Enable " (name) }; }
            }
        }
    }
}

/// A login has a place of its own, so that a probe does not wipe out its steps.
pub fn places_for_answers(name: &str) -> Markup {
    html! { (answers(&id("login", &[name]))) (answers(&id("panel", &[name]))) }
}
