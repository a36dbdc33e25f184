//! A probed server's tools, their forms and their results.

use clawmcp_domain::{
    settings::{Field, FieldKind, tool_fields},
    text::shorten,
    tool::ListedTool,
};
use clawmcp_ports::settings::Probed;
use maud::{Markup, html};
use serde_json::Value;

use super::{counted, failure, id, links, success};

const MAX_SHOWN_CHARS: usize = 200_000;

pub fn list(server: &str, probed: &Probed) -> Markup {
    let (listing, ticks) = (&probed.listing, id("ticks", &[server]));
    let saved = id("ticked", &[server]);
    html! {
        (success(&format!("It works, and has {}.", counted(listing.own_tools().count(), "tool"))))
        @for problem in listing.malformed.iter().chain(&listing.repaired) { (failure(problem)) }
        @if !listing.tools.is_empty() {
            div.tools {
                @for tool in &listing.tools {
                    div.tool {
                        input type="hidden" form=(ticks) name="known" value=(tool.name);
                        input type="checkbox" form=(ticks) name="tool" value=(tool.name) checked[probed.filter.allows(&tool.name)] aria-label={ "Include " (tool.name) };
                        (details(server, tool, probed.may_show_views))
                    }
                }
                form.buttons id=(ticks) method="post" action=(links::server_action("tools", server)) data-answers=(saved) {
                    (shown_ticks(server, listing.tools.iter().map(|tool| &tool.name).filter(|name| probed.filter.allows(name))))
                    button { "Save the ticked tools" }
                }
                div.answers id=(saved) {}
            }
        }
    }
}

/// What the ticks are based on. The empty value says that there is a base, even with nothing ticked.
pub fn shown_ticks<'a>(server: &str, ticked: impl Iterator<Item = &'a String>) -> Markup {
    html! {
        div id=(id("shown", &[server])) hidden {
            input type="hidden" name="shown" value="";
            @for name in ticked { input type="hidden" name="shown" value=(name); }
        }
    }
}

fn details(server: &str, tool: &ListedTool, may_show_views: bool) -> Markup {
    let description = tool.definition["description"].as_str().unwrap_or_default();
    html! {
        details {
            summary {
                code { (tool.name) }
                @if tool.view_uri().is_some() { span.tag { @if may_show_views { "view" } @else { "view, off" } } }
                @if !tool.is_for_models() { span.tag { "for its view only" } }
                @if tool.definition["annotations"]["destructiveHint"] == true { span.tag { "destructive" } }
                span.quiet { (shorten(description, 2_000)) }
            }
            @if tool.is_for_models() { (form(server, &tool.definition, &Value::Null)) }
        }
    }
}

/// `arguments` fills it in, where they are known.
pub fn form(server: &str, tool: &Value, arguments: &Value) -> Markup {
    let name = tool["name"].as_str().unwrap_or_default();
    let action = links::with_query(&links::action("run"), &[("server", server), ("tool", name)]);
    let answers = id("result", &[server, name]);
    html! {
        form.fields method="post" action=(action) data-answers=(answers) data-busy="Running" autocomplete="off" {
            @for field in tool_fields(&tool["inputSchema"], arguments) { (input(&field)) }
            div.buttons { button.primary aria-label={ "Run " (name) } { "Run" } }
        }
        div.answers id=(answers) {}
    }
}

fn input(field: &Field) -> Markup {
    let Field { name, description, is_required, kind, value } = field;
    html! {
        label {
            span { (name) @if !is_required { span.quiet { " optional" } } }
            @if !description.is_empty() { small { (description) } }
            @match kind {
                FieldKind::Text => textarea name=(name) rows="1" { (value) },
                FieldKind::Integer => input type="number" name=(name) value=(value) required[*is_required];,
                FieldKind::Number => input type="number" step="any" name=(name) value=(value) required[*is_required];,
                FieldKind::Json(kind) => textarea name=(name) rows="2" placeholder={ "JSON: " (kind) } required[*is_required] { (value) },
                FieldKind::Choice(choices) => select name=(name) {
                    @if !is_required { option value="" {} }
                    @for choice in choices { option value=(choice) selected[choice == value] { (choice) } }
                },
            }
        }
    }
}

pub fn json(value: &Value) -> Markup {
    html! { pre tabindex="0" { (shorten(&format!("{value:#}"), MAX_SHOWN_CHARS)) } }
}

pub fn result(result: &Value) -> Markup {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    html! {
        @if result["isError"] == true { p.notice.error role="alert" { "The tool reported an error." } }
        @for item in blocks { (block(item)) }
        details open[blocks.is_empty()] { summary { "The whole result" } (json(result)) }
    }
}

fn block(block: &Value) -> Markup {
    let text = |key: &str| block[key].as_str().unwrap_or_default();
    let data = || format!("data:{};base64,{}", text("mimeType"), text("data"));
    match (text("type"), block["text"].as_str().or(block["resource"]["text"].as_str())) {
        (_, Some(text)) => html! { pre tabindex="0" { (shorten(text, MAX_SHOWN_CHARS)) } },
        ("image", _) => html! { img src=(data()) alt="An image from the tool"; },
        ("audio", _) => html! { audio controls src=(data()) {} },
        _ => json(block),
    }
}
