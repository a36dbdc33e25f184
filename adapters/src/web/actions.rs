//! What the buttons do. An answer is HTML: each element with an id replaces its namesake, and the
//! rest goes to the form's place for notices.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use clawmcp_domain::{
    Problem,
    settings::{Form, Merge, NewServer, Ticks, merge},
};
use clawmcp_ports::oauth::LoggedIn;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{
    Site,
    html::{self as parts, editor, overview},
    links, reply,
};
use crate::config::{parse_json5, parse_without_repeats};

fn edited_section(form: &Form) -> Result<Value, Problem> {
    match form.text("text") {
        text if text.trim().is_empty() => {
            Err(Problem::new("the text is empty", "To remove every server, write {}."))
        }
        text => parse_without_repeats(text),
    }
}

impl Site {
    pub(super) async fn act(&self, path: &str, query: &Form, body: &[u8]) -> Response {
        let (server, form) = (query.text("server"), &Form::parse(body));
        let outcome = match path.strip_prefix(links::PAGE).unwrap_or_default() {
            "/switch" => self.switch(server, form.has("enabled")).await,
            "/add" => self.add(form).await,
            "/review" => self.review(form).await,
            "/save" => return self.save(form).await,
            "/probe" => {
                self.admin.probe(server).await.map(|probed| parts::tools::list(server, &probed))
            }
            "/tools" => self.choose_tools(server, form).await,
            "/run" => self.run(server, query.text("tool"), form).await,
            "/login" => self
                .login
                .begin(&self.admin, server)
                .await
                .map(|start| parts::login::steps(server, &start)),
            "/login/wait" => self.logged_in(server, self.login.outcome().await).await,
            "/login/paste" => {
                self.logged_in(
                    server,
                    self.login.paste(&*self.admin, server, form.text("url")).await,
                )
                .await
            }
            "/logout" => self.log_out(server).await,
            "/view/open" => self.open_view(query).await,
            "/view/ask" => return self.ask_for_view(query.text("run"), body).await,
            _ => return StatusCode::NOT_FOUND.into_response(),
        };
        match outcome {
            Ok(answer) => reply::markup(StatusCode::OK, answer),
            Err(problem) => reply::refusal(StatusCode::UNPROCESSABLE_ENTITY, &problem),
        }
    }

    /// The news of a change, with the parts of the page that it outdates.
    async fn changed(&self, only: Option<&str>, news: &str, warnings: &[String]) -> Markup {
        let parts = self.admin.overview().await.map(|now| overview::refreshed(&now, only));
        html! {
            (parts::success(news))
            (parts::warnings(warnings))
            (parts.unwrap_or_else(|problem| parts::failure(&problem)))
        }
    }

    async fn switch(&self, server: &str, enabled: bool) -> Result<Markup, Problem> {
        let warnings = self.admin.set_enabled(server, enabled).await?;
        Ok(self
            .changed(Some(server), if enabled { "Enabled." } else { "Disabled." }, &warnings)
            .await)
    }

    async fn add(&self, form: &Form) -> Result<Markup, Problem> {
        let new = NewServer::from_form(form)?;
        let news = format!("Added {}.", new.name);
        let warnings = self.admin.add(new).await?;
        Ok(self.changed(None, &news, &warnings).await)
    }

    async fn choose_tools(&self, server: &str, form: &Form) -> Result<Markup, Problem> {
        let [all, ticked, shown] = ["known", "tool", "shown"]
            .map(|name| form.all(name).map(str::to_owned).collect::<Vec<_>>());
        let ticks = Ticks { all, ticked, shown: Some(shown).filter(|shown| !shown.is_empty()) };
        let warnings = self.admin.choose_tools(server, &ticks).await?;
        Ok(html! {
            (self.changed(Some(server), "Saved the ticks that you changed.", &warnings).await)
            (parts::tools::shown_ticks(server, ticks.ticked.iter()))
        })
    }

    /// The editor's text joined with what has been saved since it was loaded, and the revision that
    /// this may be saved over. There is none while a conflict is undecided.
    async fn merged(&self, form: &Form) -> Result<(Value, Option<String>), Problem> {
        let (edited, now) = (edited_section(form)?, self.admin.overview().await?);
        let Merge { section, has_conflict } = match form.text("base") {
            _ if now.revision == form.text("revision") => {
                Merge { section: edited, has_conflict: false }
            }
            "" => Merge { section: edited, has_conflict: true },
            base => merge(&parse_json5(base)?, &edited, &parse_json5(&now.editor_text)?),
        };
        // The button under a conflict names the revision that it showed.
        let is_decided = [editor::OVER, editor::OVER_AND_PUBLISH]
            .iter()
            .any(|button| form.text(button) == now.revision);
        Ok((section, (!has_conflict || is_decided).then_some(now.revision)))
    }

    async fn review(&self, form: &Form) -> Result<Markup, Problem> {
        let (section, revision) = self.merged(form).await?;
        let review = self.admin.review(&section).await?;
        Ok(if revision.is_some() {
            editor::review(&review)
        } else {
            editor::conflict(&Ok(review), false)
        })
    }

    async fn save(&self, form: &Form) -> Response {
        let publishes = form.has("publish") || form.has(editor::OVER_AND_PUBLISH);
        let saved = async {
            let (section, revision) = self.merged(form).await?;
            let saving = revision.as_ref().map(|revision| self.admin.save(&section, revision));
            let warnings =
                futures_util::future::OptionFuture::from(saving).await.transpose()?.flatten();
            Ok((section, warnings))
        };
        match saved.await {
            Ok((_, Some(warnings))) => {
                let published = if publishes {
                    editor::published(&self.admin.publish().await)
                } else {
                    Markup::default()
                };
                reply::markup(
                    StatusCode::OK,
                    html! { (self.changed(None, "Saved.", &warnings).await) (published) },
                )
            }
            Ok((section, None)) => reply::markup(
                StatusCode::CONFLICT,
                editor::conflict(&self.admin.review(&section).await, publishes),
            ),
            Err(problem) => reply::refusal(StatusCode::UNPROCESSABLE_ENTITY, &problem),
        }
    }

    async fn logged_in(
        &self,
        server: &str,
        login: Result<LoggedIn, Problem>,
    ) -> Result<Markup, Problem> {
        let LoggedIn { store, warning } = login?;
        let news = format!("Logged in. The login is in the {store} store.");
        Ok(self
            .changed(Some(server), &news, warning.map(|problem| problem.to_string()).as_slice())
            .await)
    }

    async fn log_out(&self, server: &str) -> Result<Markup, Problem> {
        let warnings = self.admin.logout(server).await?;
        Ok(self.changed(Some(server), "Logged out.", &warnings).await)
    }

    async fn run(&self, server: &str, tool: &str, form: &Form) -> Result<Markup, Problem> {
        let ran = self.tools.run(server, tool, form).await?;
        Ok(html! {
            @match &ran.view {
                Some(Ok((address, id))) => a data-go href=(links::view(links::VIEW, address, id)) { "Open the view" },
                Some(Err(problem)) => (parts::failure(problem)),
                None => {}
            }
            (parts::tools::result(&ran.result))
        })
    }

    async fn open_view(&self, query: &Form) -> Result<Markup, Problem> {
        let (origin, address) = (self.sandbox_origin().await?, links::view_address(query));
        let view = self.tools.open_view(&address, query.text("run")).await?;
        Ok(parts::view::opened(&address, &view, &origin))
    }

    async fn ask_for_view(&self, id: &str, body: &[u8]) -> Response {
        let request: Value = serde_json::from_slice(body).unwrap_or_default();
        let method = request["method"].as_str().unwrap_or_default();
        Json(match self.tools.ask_for_view(id, method, request["params"].clone()).await {
            Ok(result) => json!({"result": result}),
            Err(error) => json!({"error": {"code": error.code, "message": error.message}}),
        })
        .into_response()
    }
}
