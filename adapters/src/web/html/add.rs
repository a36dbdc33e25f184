//! The form for a new server.

use clawmcp_domain::server::fields::{Control, FIELDS, Field, Kind, Transports};
use maud::{Markup, html};

use super::links;

fn control(field: &Field, Control { label, hint }: Control) -> Markup {
    let name = field.path;
    match field.kind {
        Kind::Switch => {
            html! { label.tick { input type="checkbox" name=(name) value="true"; (label) } }
        }
        Kind::Choice([only]) => {
            html! { label.tick { input type="checkbox" name=(name) value=(only); (label) } }
        }
        Kind::Choice(choices) => html! {
            label {
                (label)
                select name=(name) {
                    option value="" { (hint) }
                    // The choice of a command above stands for stdio.
                    @for choice in choices.iter().filter(|choice| **choice != "stdio") { option { (choice) } }
                }
            }
        },
        Kind::Arguments | Kind::Pairs(_) | Kind::ToolNames | Kind::AgentIds => html! {
            label { (label) small { (hint) } textarea name=(name) rows="2" {} }
        },
        kind => html! {
            label { (label) @if !hint.is_empty() { small { (hint) } } input name=(name) inputmode=[(kind == Kind::Url).then_some("url")]; }
        },
    }
}

fn controls(transports: Transports) -> Markup {
    let fields = FIELDS.iter().filter(|field| field.transports == transports);
    html! { @for field in fields { @if let Some(shown) = field.control { (control(field, shown)) } } }
}

pub fn form(is_open: bool) -> Markup {
    html! {
        section #add {
            details.box open[is_open] {
                summary { h2 { "Add a server" } }
                form.fields method="post" action=(links::action("add")) data-answers="add-answers" data-busy="Checking" data-reset autocomplete="off" spellcheck="false" {
                    label { "Name" input name="name" required; }
                    fieldset {
                        legend { "It is" }
                        label.tick { input type="radio" name="kind" value="command" checked; "a command on this machine" }
                        label.tick { input type="radio" name="kind" value="url"; "a web address" }
                    }
                    div.fields.for-command { (controls(Transports::Stdio)) }
                    div.fields.for-url { (controls(Transports::Http)) }
                    (controls(Transports::Any))
                    label.tick { input type="checkbox" name="probe" checked; "Check that it works before saving" }
                    div.buttons { button.primary { "Add server" } }
                }
                div.answers #add-answers aria-live="polite" {}
            }
        }
    }
}
