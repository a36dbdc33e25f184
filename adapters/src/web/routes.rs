//! The pages and their assets. Nothing here starts a server or changes anything.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use clawmcp_domain::{Problem, settings::Form};

use super::{Site, html, links, reply};

const ASSETS: [(&str, &str, &str); 5] = [
    ("/assets/page.css", "text/css", include_str!("assets/page.css")),
    ("/assets/page.js", "text/javascript", include_str!("assets/page.js")),
    ("/assets/forms.js", "text/javascript", include_str!("assets/forms.js")),
    ("/assets/editor.js", "text/javascript", include_str!("assets/editor.js")),
    ("/assets/view.js", "text/javascript", include_str!("assets/view.js")),
];

impl Site {
    pub(super) async fn show(&self, path: &str, query: &Form) -> Response {
        if let Some((_, kind, text)) = ASSETS.iter().find(|(known, ..)| *known == path) {
            return ([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], *text)
                .into_response();
        }
        let shown = match path.trim_end_matches('/') {
            "" => return Redirect::to(links::PAGE).into_response(),
            links::PAGE | "/mcp" => {
                let page =
                    self.admin.overview().await.map(|overview| html::overview::page(&overview));
                page.map(|page| reply::markup(StatusCode::OK, page))
            }
            links::VIEW => self.sandbox_origin().await.map(|origin| {
                let page = html::view::page(&links::view_address(query), query.text("run"));
                reply::confined(reply::markup(StatusCode::OK, page), &reply::page_policy(&origin))
            }),
            _ => {
                let problem = Problem::new("there is no such page", "Go back to the servers.");
                return reply::markup(StatusCode::NOT_FOUND, html::problem_page(&problem));
            }
        };
        shown.unwrap_or_else(|problem| {
            reply::markup(StatusCode::CONFLICT, html::problem_page(&problem))
        })
    }

    pub(super) async fn sandbox_origin(&self) -> Result<String, Problem> {
        let origin = self.sandbox.follow(self.tools.sandbox().await?).await?;
        origin.ok_or_else(clawmcp_domain::apps::switched_off)
    }
}
