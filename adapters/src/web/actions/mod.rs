//! What the buttons do. An answer is HTML for the form's place for notices. The rest of the page
//! then catches up through `follow`.

mod editor;
mod screens;
mod servers;
mod tools;

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use clawmcp_domain::{Problem, bridge::Decision, page::Form};
use maud::{Markup, html};

use super::{
    Site,
    html::{success, warnings},
    reply,
};

type Answer = Result<Response, Problem>;

fn shown(markup: Markup) -> Answer {
    Ok(reply::markup(StatusCode::OK, markup))
}

fn done(news: &str, noted: &[String]) -> Answer {
    shown(html! { (success(news)) (warnings(noted)) })
}

impl Site {
    pub(super) async fn act(&self, action: &str, query: &Form, body: &[u8]) -> Response {
        let server = query.text("server");
        let form = &Form::parse(body);
        let id = query.text("id");
        let run = query.text("run");
        let answer = match action {
            "/follow" => self.follow(query, form).await,
            "/add" => self.add(form).await,
            "/switch" => self.switch(server, form.has("enabled")).await,
            "/edit" => self.edit(server, form).await,
            "/rename" => self.rename(server, form.text("name")).await,
            "/remove" => self.remove(server).await,
            "/undo" => self.undo(id).await,
            "/probe" => self.probe(server).await,
            "/tools" => self.choose_tools(server, form).await,
            "/accept" => self.accept_tools(server).await,
            "/login" => self.log_in_to(server).await,
            "/login/wait" => self.login.outcome().await.and_then(servers::logged_in),
            "/login/paste" => self
                .login
                .paste(&*self.admin, server, form.text("url"))
                .await
                .and_then(servers::logged_in),
            "/logout" => {
                self.admin.logout(server).await.and_then(|noted| done("Logged out.", &noted))
            }
            "/review" => self.review(form).await,
            "/save" => self.save(form).await,
            "/arguments" => tools::other_view_of_arguments(form),
            "/run" => self.run(server, query.text("tool"), form).await,
            "/run/start" => self.start_run(server, query.text("tool"), form).await,
            "/run/stop" => self.stop_run(run),
            "/run/result" => self.result(run).await,
            "/server/start" => self
                .tools
                .start_server(server)
                .await
                .and_then(|()| done("Its server is running again.", &[])),
            "/server/stop" => self.stop_server(server).await,
            "/view/open" => self.open_view(query).await,
            "/view/ask" => Ok(self.ask_for_view(run, body).await),
            "/bridge/check" => self.check_bridge().await,
            "/bridge/allow" => self.decide(id, Decision::AllowOnce).await,
            "/bridge/deny" => self.decide(id, Decision::Deny).await,
            "/bridge/test" => self.send_test_message().await,
            "/hub/token" => self.add_token(form).await,
            "/hub/revoke" => {
                self.hub.revoke_token(id).await.and_then(|()| done(&format!("Revoked {id}."), &[]))
            }
            "/hub/stop" => self.stop_hub().await,
            _ => Ok(StatusCode::NOT_FOUND.into_response()),
        };
        answer.unwrap_or_else(|problem| reply::refusal(StatusCode::UNPROCESSABLE_ENTITY, &problem))
    }
}
