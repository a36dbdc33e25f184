//! Removals and renamings, each with its Undo.

use clawmcp_ports::driving::settings::Undoable;
use maud::{Markup, html};

use super::{answers, id, links, warnings};

/// The id of the newest Undo, which gets the focus when a change has led to another page.
const NEWEST: &str = "undo";

fn change(change: &Undoable, is_newest: bool) -> Markup {
    let Undoable { id: number, old_name, new_name, .. } = change;
    html! {
        form.notice.success.buttons method="post" action=(links::action_with("undo", &[("id", number)])) data-answers="undone" {
            span id=(id("change", &[number])) {
                @match new_name {
                    Some(new_name) => { "Renamed " (old_name) " to " (new_name) "." }
                    None => { "Removed " (old_name) "." }
                }
            }
            button.small id=[is_newest.then_some(NEWEST)] aria-describedby=(id("change", &[number])) { "Undo" }
        }
        @if is_newest { (warnings(&change.warnings)) }
    }
}

/// `changes` has the newest first.
pub fn parts<'a>(changes: impl Iterator<Item = &'a Undoable>) -> Markup {
    let changes = Vec::from_iter(changes);
    html! {
        div.answers #history {
            @if let Some((newest, earlier)) = changes.split_first() {
                (change(newest, true))
                @if !earlier.is_empty() {
                    details #earlier-changes { summary.quiet { "Earlier changes" } div.answers { @for each in earlier { (change(each, false)) } } }
                }
            }
        }
        (answers("undone"))
    }
}

/// The ids of a server's forms hold its name, and the script moves their unsaved text along.
pub fn go_to_renamed(from: &str, to: &str) -> Markup {
    html! { a data-go data-from=(id("", &[from])) data-to=(id("", &[to])) href={ (links::server(to)) "#" (NEWEST) } { "Go to " (to) } }
}

pub fn go_to_list() -> Markup {
    html! { a data-go href={ (links::PAGE) "#" (NEWEST) } { "Go to the servers" } }
}
