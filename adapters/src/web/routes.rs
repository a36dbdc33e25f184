//! What a GET gives: the pages and their assets. Nothing here starts a server or changes anything.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use clawmcp_domain::{Problem, page::Form};

use super::{Site, html, links, pages::Page, reply};

const ASSETS: [(&str, &str); 11] = [
    ("page.css", include_str!("assets/page.css")),
    ("page.js", include_str!("assets/page.js")),
    ("arguments.js", include_str!("assets/arguments.js")),
    ("drafts.js", include_str!("assets/drafts.js")),
    ("editor.js", include_str!("assets/editor.js")),
    ("forms.js", include_str!("assets/forms.js")),
    ("lists.js", include_str!("assets/lists.js")),
    ("parts.js", include_str!("assets/parts.js")),
    ("request.js", include_str!("assets/request.js")),
    ("servers.js", include_str!("assets/servers.js")),
    ("view.js", include_str!("assets/view.js")),
];

impl Site {
    pub(super) async fn show(&self, path: &str, query: &Form) -> Response {
        if let Some((name, text)) =
            ASSETS.iter().find(|(name, _)| path.strip_prefix("/assets/") == Some(name))
        {
            let kind = if name.ends_with(".css") { "text/css" } else { "text/javascript" };
            return ([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], *text)
                .into_response();
        }
        match Page::at(path, query) {
            Some(page) => self.whole_page(&page).await,
            None if path == "/" => Redirect::to(links::PAGE).into_response(),
            None => reply::markup(StatusCode::NOT_FOUND, html::problem_page(&Page::missing())),
        }
    }

    pub(super) async fn sandbox_origin(&self) -> Result<String, Problem> {
        let origin = self.sandbox.follow(self.tools.sandbox().await?).await?;
        origin.ok_or_else(clawmcp_domain::mcp::apps::switched_off)
    }
}
