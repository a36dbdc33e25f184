//! The page of one MCP App.

use clawmcp_domain::apps::ViewAddress;
use clawmcp_ports::settings::OpenView;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{layout, links, tools};
use crate::web::sandbox;

/// It holds nothing of the run: that needs the key, which only a form sends.
pub fn page(address: &ViewAddress, id: &str) -> Markup {
    let open = links::view(&links::action("view/open"), address, id);
    let body = html! {
        h1 { (address.tool) }
        p.quiet { "A view from " strong { (address.server) } ", " code { (address.resource) } }
        form method="post" action=(open) data-answers="opened" data-busy="Opening" data-at-once {}
        div.answers #opened {}
    };
    layout(&address.tool, body)
}

pub fn opened(address: &ViewAddress, view: &OpenView, sandbox_origin: &str) -> Markup {
    let (document, origins) = (&view.document, view.document.policy.origins());
    let (arguments, result) = view.run.clone().unzip();
    let setup = json!({
        "sandbox": sandbox::address(sandbox_origin, &document.policy),
        "ask": links::with_query(&links::action("view/ask"), &[("run", &view.id)]),
        "html": document.html,
        "csp": document.policy.to_json(),
        "permissions": if document.may_write_clipboard { json!({"clipboardWrite": {}}) } else { json!({}) },
        "tool": view.tool,
        "arguments": arguments,
        "result": result,
        "version": env!("CARGO_PKG_VERSION"),
    });
    html! {
        @if view.run.is_none() {
            p.notice.warning { "This view was rebuilt without its input and result. It is read-only until you run the tool again." }
        }
        div.view data-view=(setup) {}
        p.quiet {
            @if origins.is_empty() { "This view may load nothing from the web." } @else { "This view may reach " (origins.join(", ")) "." }
        }
        div.box {
            h2 { "Input" }
            (tools::form(&address.server, &view.tool, arguments.as_ref().unwrap_or(&Value::Null)))
        }
        @if let Some(result) = &result { div.box.answers { h2 { "Result" } (tools::result(result)) } }
    }
}
