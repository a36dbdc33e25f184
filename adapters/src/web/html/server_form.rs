//! The forms that add and edit a server. Their controls come from the table of fields.

use clawmcp_domain::{
    Problem,
    common::remedy::Adviser,
    page::{Conflict, ServerForm},
    registry::fields::{Control, Field, Kind, Transports},
};
use clawmcp_ports::driving::settings::{Added, Row};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{answers, explained, failure, id, links, state, warnings, while_true};

/// The name of the button that decides a conflict.
pub const OVER: &str = "over";

fn select(name: &str, text: &str, unset: &str, choices: &[&str]) -> Markup {
    // The choice of a command stands for stdio. A saved value is always offered, so that it can stay.
    let offered = choices.iter().filter(|choice| **choice != "stdio" && **choice != text);
    html! {
        select name=(name) {
            option value="" { (unset) }
            @if !text.is_empty() { option value=(text) selected { (text) } }
            @for choice in offered { option { (choice) } }
        }
    }
}

fn control(field: &Field, Control { label, hint, .. }: Control, entry: &ServerForm) -> Markup {
    let name = field.path;
    let text = entry.text(field);
    let unset = match (name, entry.0 == json!({})) {
        ("transport", true) => "Find out",
        ("transport", false) => "Not set, which means sse",
        _ => "Not set",
    };
    // A tick could not keep any other saved value, such as one from a newer OpenClaw.
    let tick = match field.kind {
        Kind::Choice([only]) if text.is_empty() || text == *only => Some(only),
        _ => None,
    };
    html! {
        @if let Some(only) = tick {
            label.tick { input type="checkbox" name=(name) value=(only) checked[text == *only]; (label) }
        } @else {
            label {
                span { (label) }
                @if !hint.is_empty() { small { (hint) } }
                @match field.kind {
                    Kind::Switch => (select(name, &text, unset, &["true", "false"])),
                    Kind::Choice(choices) => (select(name, &text, unset, choices)),
                    Kind::Arguments | Kind::Pairs(_) | Kind::ToolNames | Kind::AgentIds => textarea name=(name) rows=(text.lines().count().clamp(2, 12)) { (text) },
                    kind => input name=(name) value=(text) inputmode=[(kind == Kind::Url).then_some("url")];,
                }
            }
        }
    }
}

fn controls(entry: &ServerForm, are_rare: bool) -> Markup {
    let groups =
        [(Transports::Stdio, "for-command"), (Transports::Http, "for-url"), (Transports::Any, "")];
    html! {
        @for (transports, class) in groups {
            div.fields.(class) {
                @for field in ServerForm::fields().filter(|field| field.transports == transports) {
                    @if let Some(shown) = field.control.filter(|shown| shown.is_rare == are_rare) { (control(field, shown, entry)) }
                }
            }
        }
    }
}

fn kind_and_controls(entry: &ServerForm) -> Markup {
    let is_url = entry.transports() == Transports::Http;
    html! {
        fieldset.choices {
            legend { "It is" }
            label.tick { input type="radio" name=(ServerForm::KIND) value="command" checked[!is_url]; "a command on this machine" }
            label.tick { input type="radio" name=(ServerForm::KIND) value="url" checked[is_url]; "a web address" }
        }
        (controls(entry, false))
    }
}

fn more_settings(entry: &ServerForm) -> Markup {
    let is_set = |field: &Field| {
        field.control.is_some_and(|shown| shown.is_rare) && !entry.text(field).is_empty()
    };
    html! { details #more-settings open[ServerForm::fields().any(is_set)] { summary { "More settings" } (controls(entry, true)) } }
}

pub fn for_adding(is_open: bool) -> Markup {
    let blank = ServerForm(json!({}));
    html! {
        details.box #add open[is_open] data-parts {
            summary #add-heading { h2 { "Add a server" } }
            form.fields #add-form method="post" action=(links::action("add")) data-answers="add-answers" data-busy="Checking it. A first start may take some minutes" data-draft data-has-paste autocomplete="off" spellcheck="false" {
                label {
                    span { "Paste it here" }
                    small { "A command line, a URL, or the JSON from its README. Lines such as export KEY=\"value\" may come with it." }
                    textarea name="paste" rows="3" data-code autocapitalize="off" {}
                }
                label { span { "Name" } small { "If you leave it empty, it is taken from what you pasted." } input name="name"; }
                details #add-fields { summary { "Or fill in its fields" } div.fields { (kind_and_controls(&blank)) } }
                (more_settings(&blank))
                label.tick { input type="checkbox" name="probe" checked; "Check that it works before saving" }
                div.buttons {
                    button.primary #add-server { "Add server" }
                    button.plain #clear type="button" data-discard { "Clear" }
                }
            }
            (answers("add-answers"))
        }
    }
}

pub fn added(adviser: &Adviser, outcomes: &[Result<Added, Problem>]) -> Markup {
    html! {
        @for outcome in outcomes {
            @match outcome {
                Ok(added) => {
                    (while_true(&state::of(&added.name), html! { p.notice.success {
                        "Added " a href=(links::server(&added.name)) { (added.name) } "."
                        @if let Some(transport) = &added.transport { " " (transport) }
                        @if added.needs_login { " Now press its Log in." }
                    } }))
                    (warnings(adviser, &added.warnings))
                    @if added.holds_secret {
                        @let place = id("moved", &[&added.name]);
                        div.answers id=(place) { p.quiet { "Its secret is in the config file." } (state::move_secrets(&added.name, &place)) }
                    }
                }
                Err(problem) => (failure(adviser, problem)),
            }
        }
    }
}

pub fn for_editing(Row { name, form: entry, seals, .. }: &Row) -> Markup {
    html! {
        form.box.fields id=(id("settings", &[name])) method="post" action=(links::server_action("edit", name)) data-answers="edit-answers" data-busy="Saving" data-draft autocomplete="off" spellcheck="false" {
            input type="hidden" name="base" value=(entry.0);
            input type="hidden" name="seals" value=(seals.0);
            p.quiet { "A secret shows as " code { "***" } " and keeps its value, unless you change the host that it goes to." }
            (kind_and_controls(entry))
            (more_settings(entry))
            @for key in entry.unknown_keys() {
                label.tick { input type="checkbox" name=(ServerForm::REMOVE) value=(key); span { "Remove the unknown key " code { (key) } } }
            }
            label.tick { input type="checkbox" name="probe"; "Probe it after saving" }
            div.buttons {
                button.primary #save { "Save" }
                button.plain #discard type="button" data-discard { "Discard my edits" }
            }
            (answers("edit-answers"))
        }
    }
}

pub fn conflicts(adviser: &Adviser, conflicts: &[Conflict]) -> Markup {
    let changed = Problem::new(
        "this server has changed since the form was loaded, in a place that you changed too",
        "Nothing was saved, and your input is kept.",
    );
    let side = |value: &Option<Value>| value.as_ref().map_or("not set".into(), Value::to_string);
    html! {
        p.notice.warning role="alert" { (explained(adviser, "Conflict", &changed)) }
        div.changes {
            @for conflict in conflicts {
                code { (conflict.path.join(".")) }
                del { "In the file: " (side(&conflict.theirs)) }
                ins { "Yours: " (side(&conflict.mine)) }
            }
        }
        p { button name=(OVER) value=(Conflict::digest(conflicts)) { "Save mine all the same" } }
    }
}
