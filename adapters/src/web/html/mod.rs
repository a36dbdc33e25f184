//! The markup. maud escapes every value that is put into it.

mod add;
pub mod editor;
pub mod login;
pub mod overview;
pub mod tools;
pub mod view;

use clawmcp_domain::Problem;
use maud::{DOCTYPE, Markup, html};

use super::links;

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Cpath d='M4 13 7 3M8 13l3-10M12 13l2-7' stroke='%23c8402a' stroke-width='2' stroke-linecap='round'/%3E%3C/svg%3E";

fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        meta name="color-scheme" content="light dark";
        link rel="icon" href=(ICON);
        title { (title) " · clawmcp" }
    }
}

fn layout(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(title))
                link rel="stylesheet" href="/assets/page.css";
                script type="module" src="/assets/page.js" {}
            }
            body {
                nav aria-label="Page" {
                    a.brand href=(links::PAGE) { img src=(ICON) alt=""; "clawmcp" }
                    a href={ (links::PAGE) "#servers" } { "Servers" }
                    a href={ (links::PAGE) "#add" } { "Add" }
                    a href={ (links::PAGE) "#editor" } { "Editor" }
                }
                main {
                    noscript { p.notice.warning { "The buttons of this page need JavaScript." } }
                    (body)
                }
            }
        }
    }
}

/// For someone who is not logged in, and so gets no stylesheet.
pub fn bare_page(problem: &Problem) -> Markup {
    html! { (DOCTYPE) html lang="en" { (head("Not allowed")) h1 { "clawmcp" } (failure(problem)) } }
}

pub fn problem_page(problem: &Problem) -> Markup {
    let body = html! {
        h1 { "This page cannot be shown" }
        (failure(problem))
        p { a.button href=(links::PAGE) { "Load the servers" } }
    };
    layout("A problem", body)
}

/// Our messages put commands between backticks.
fn with_code(text: &str) -> Markup {
    html! {
        @for (index, part) in crate::profile::applied_to(text).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn explained(problem: &Problem) -> Markup {
    html! { span.cause { (with_code(problem.cause())) "." } " " span.remedy { (with_code(problem.remedy())) } }
}

pub fn failure(problem: &Problem) -> Markup {
    html! { p.notice.error role="alert" { (explained(problem)) } }
}

pub fn success(news: &str) -> Markup {
    html! { p.notice.success { (news) } }
}

pub fn warnings(warnings: &[String]) -> Markup {
    html! { @for warning in warnings { p.notice.warning { (with_code(warning)) } } }
}

/// An id that is valid whatever the names hold.
fn id(kind: &str, names: &[&str]) -> String {
    names.iter().fold(kind.to_owned(), |id, name| format!("{id}-{}", hex::encode(name)))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
