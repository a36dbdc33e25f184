//! The bridge's page: its checklist, its open approvals, and a test message.

use clawmcp_domain::{
    Problem,
    bridge::{Approval, Visible},
    clients::setup::{Check, Verdict},
    owner::escaped,
};
use clawmcp_ports::driving::screens::WaitingApprovals;
use maud::{Markup, html};
use serde_json::json;

use super::{
    Button, answers, counted, id, json_block, links, success, text_block, time, warnings, with_code,
};

pub fn parts(waiting: &Result<WaitingApprovals, Problem>) -> Markup {
    html! {
        p.quiet #purpose { "The bridge lets Claude Code, Codex and other clients read and answer OpenClaw's conversations." }
        section #checks {
            header {
                h2 { "Checklist" }
                form method="post" action=(links::action("bridge/check")) data-answers="checked" data-busy="Checking" data-at-once { button { "Check again" } }
            }
            div.box { (answers("checked")) }
        }
        section #approvals data-parts {
            header #approvals-heading { h2 { "Open approvals" } }
            div.answers #approval-notes aria-live="polite" {
                @match waiting {
                    Ok(waiting) => {
                        @if waiting.approvals.is_empty() { p.box.empty { "OpenClaw's agent is waiting for nothing." } }
                        (warnings(&waiting.warnings))
                    }
                    Err(problem) => p.box.empty { "They cannot be listed: " (problem.cause()) "." },
                }
            }
            (answers("decided"))
            @for open in waiting.iter().flat_map(|waiting| &waiting.approvals) { (approval(open)) }
        }
        section #test {
            header { h2 { "Test message" } }
            div.box.answers {
                p { "It goes to the owner's direct chat, where clawmcp also asks its questions." }
                (Button { action: links::action("bridge/test"), answers: "tested", label: "Send a test message", busy: "Sending" })
                (answers("tested"))
            }
        }
    }
}

fn approval(open: &Visible<Approval>) -> Markup {
    let button = |action, label| Button {
        action: links::action_with(action, &[("id", &open.id)]),
        answers: "decided",
        label,
        busy: "Answering",
    };
    html! {
        article.box.answers id=(id("approval", &[&open.id])) {
            p.brief {
                span.tag { (open.kind.name()) }
                @if let Some(session) = &open.session { code { (&**session) } }
                @if let Some(expiry) = open.expires_at { span { "Expires " (time(expiry)) } }
            }
            // Hidden characters could make a command look like another.
            (text_block(&escaped(&open.subject)))
            details { summary { "The whole request" } (json_block(&json!(open)["request"])) }
            div.buttons { (button("bridge/allow", "Allow once")) (button("bridge/deny", "Deny")) }
        }
    }
}

pub fn checklist(checks: &[Check]) -> Markup {
    html! {
        @match checks.iter().filter(|check| check.has_failed()).count() {
            0 => (success("The bridge is healthy.")),
            failed => p.notice.error { (counted(failed, "check")) " failed." },
        }
        ul.checks {
            @for Check { subject, verdict } in checks {
                li {
                    @match verdict {
                        Verdict::Passed(detail) => { span.tag.working { "ok" } span { (subject) @if !detail.is_empty() { ": " (detail) } } }
                        Verdict::Skipped(reason) => { span.tag { "skipped" } span { (subject) ": " (reason) } }
                        Verdict::Failed(problem) => {
                            span.tag.broken { "failed" }
                            span { (subject) ": " (super::cause_with_code(problem.cause())) ". " span.remedy { (with_code(problem.page_remedy())) } }
                        }
                    }
                }
            }
        }
    }
}
