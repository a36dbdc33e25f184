//! Each page's content. An open page asks for it again and again, and so follows every change.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use clawmcp_domain::{Problem, common::stored::digest, mcp::apps::ViewAddress, page::Form};
use maud::Markup;

use super::{Site, html, links, reply};

pub enum Page {
    Servers,
    Server(String),
    /// With the id of the run that made it.
    View(ViewAddress, String),
    Bridge,
    Hub,
}

impl Page {
    pub fn at(path: &str, query: &Form) -> Option<Self> {
        Some(match path.trim_end_matches('/') {
            links::PAGE | "/mcp" => Self::Servers,
            links::SERVER => Self::Server(query.text("server").into()),
            links::VIEW => Self::View(links::view_address(query), query.text("run").into()),
            links::BRIDGE => Self::Bridge,
            links::HUB => Self::Hub,
            _ => return None,
        })
    }

    pub fn missing() -> Problem {
        Problem::new("there is no such page", "Go back to the servers.")
    }

    /// The title, and the link in the navigation that it comes under.
    fn heading(&self) -> (&str, &'static str) {
        match self {
            Self::Servers => ("MCP servers", links::PAGE),
            Self::Server(name) => (name, links::PAGE),
            Self::View(address, _) => (&address.tool, links::PAGE),
            Self::Bridge => ("The bridge", links::BRIDGE),
            Self::Hub => ("The hub", links::HUB),
        }
    }
}

impl Site {
    /// Text that changes with the content. A page that is cheap to make has none.
    async fn stamp(&self, page: &Page) -> Result<String, Problem> {
        Ok(match page {
            Page::Servers => self.admin.stamp().await?,
            Page::Server(name) => {
                digest(&format!("{} {:?}", self.admin.stamp().await?, self.tools.activity(name)))
            }
            Page::View(..) | Page::Bridge | Page::Hub => String::new(),
        })
    }

    async fn parts(&self, page: &Page) -> Result<Markup, Problem> {
        Ok(match page {
            Page::Servers => html::overview::parts(&self.admin.overview(None).await?),
            Page::Server(name) => html::server::parts(
                &self.admin.overview(Some(name)).await?,
                &self.tools.activity(name),
            ),
            Page::View(address, id) => {
                html::view::parts(address, id, &self.tools.activity(&address.server))
            }
            Page::Bridge => html::bridge::parts(&self.bridge.approvals().await),
            Page::Hub => html::hub::parts(&self.hub.overview().await),
        })
    }

    /// Any program on this host may learn the cookie. So approvals, calls and results come only
    /// through `follow` and other actions, which need the key too.
    pub(super) async fn whole_page(&self, page: &Page) -> Response {
        let mut frames = "'none'".to_owned();
        let content = async {
            match page {
                Page::Bridge | Page::Hub => return Ok(None),
                Page::View(..) => frames = self.sandbox_origin().await?,
                Page::Servers | Page::Server(_) => {}
            }
            let stamp = self.stamp(page).await?;
            Ok(Some(html::content(&stamp, self.parts(page).await?)))
        };
        let content = content.await;
        let status = if content.is_ok() { StatusCode::OK } else { StatusCode::CONFLICT };
        let body = html::live_page(page.heading(), &self.config_id, content);
        reply::confined(reply::markup(status, body), &reply::page_policy(&frames))
    }

    /// The page's content, unless the browser has it already.
    pub(super) async fn follow(&self, query: &Form, known: &Form) -> Result<Response, Problem> {
        let page = Page::at(known.text("page"), query).ok_or_else(Page::missing)?;
        if matches!(page, Page::View(..)) {
            self.sandbox_origin().await?;
        }
        let stamp = self.stamp(&page).await?;
        if !stamp.is_empty() && stamp == known.text("stamp") {
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        Ok(reply::markup(StatusCode::OK, html::content(&stamp, self.parts(&page).await?)))
    }
}
