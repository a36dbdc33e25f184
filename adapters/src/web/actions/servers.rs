//! Adds, changes, probes and logs in to servers.

use axum::http::StatusCode;
use clawmcp_domain::{
    Problem,
    clients::{Client, table::CLAUDE},
    openclaw::config::Variables,
    page::{
        Form, FormOutcome, Pasted, ServerEdit, ServerForm, Ticks, is_for_shell, pasted_command,
    },
};
use clawmcp_ports::{driven::oauth::LoggedIn, driving::settings::Undoable};
use maud::html;

use super::{Answer, Site, done, reply, shown};
use crate::{
    clients,
    platform::OS,
    web::html::{echo, failure, history, login, saved, server_form, state, warnings},
};

fn pasted(text: &str) -> Result<Pasted, Problem> {
    match clients::parse_pasted(text) {
        _ if text.trim().is_empty() => Ok(Pasted::Nothing),
        Ok(sources) if !sources.is_empty() => {
            let client = sources.last().map_or(CLAUDE, |first| Client::guess("", &first.document));
            let importer = clients::importer(client, Variables::default());
            Ok(Pasted::Snippets(importer, sources))
        }
        _ if is_for_shell(text) => {
            pasted_command(text, OS).map(|(name, entry)| Pasted::Command(name, entry))
        }
        Ok(_) => {
            Err(Problem::new("the pasted text holds no server", "A server has a command or a url."))
        }
        Err(problem) => Err(problem.context("the pasted text")),
    }
}

pub fn logged_in(LoggedIn { store, warning }: LoggedIn) -> Answer {
    done(
        &format!("Logged in. The login is in the {store} store."),
        warning.map(|problem| problem.to_string()).as_slice(),
    )
}

impl Site {
    pub(super) async fn add(&self, form: &Form) -> Answer {
        let outcomes = self.admin.add(form, pasted(form.text("paste"))?).await?;
        let status = if outcomes.iter().all(Result::is_ok) {
            StatusCode::OK
        } else {
            StatusCode::UNPROCESSABLE_ENTITY
        };
        Ok(reply::markup(status, server_form::added(&outcomes)))
    }

    pub(super) async fn switch(&self, server: &str, enabled: bool) -> Answer {
        done(
            if enabled { "Enabled." } else { "Disabled." },
            &self.admin.set_enabled(server, enabled).await?,
        )
    }

    pub(super) async fn edit(&self, server: &str, form: &Form) -> Answer {
        let base = serde_json::from_str(form.text("base")).map(ServerForm).map_err(|_| {
            Problem::new("the form does not say what it was based on", "Load the page again.")
        })?;
        let edit = ServerEdit { edited: base.edited(form)?, base: base.0 };
        let noted = match self.admin.edit(server, &edit, form.text(server_form::OVER)).await? {
            FormOutcome::Saved { warnings } => warnings,
            FormOutcome::Conflicts(conflicts) => {
                return Ok(reply::markup(StatusCode::CONFLICT, server_form::conflicts(&conflicts)));
            }
        };
        let probed = if form.has("probe") { Some(self.admin.probe(server).await) } else { None };
        shown(html! {
            (saved(&ServerForm::of(&edit.edited).0))
            (warnings(&noted))
            @match probed {
                Some(Ok(probed)) => (state::outcome(&probed)),
                Some(Err(problem)) => (failure(&problem.context("it was not probed"))),
                None => {}
            }
        })
    }

    pub(super) async fn rename(&self, server: &str, new_name: &str) -> Answer {
        self.admin.rename(server, new_name).await?;
        self.tools.rename(server, new_name.trim());
        shown(history::go_to_renamed(server, new_name.trim()))
    }

    pub(super) async fn remove(&self, server: &str) -> Answer {
        self.admin.remove(server).await?;
        self.tools.stop_server(server).await;
        shown(history::go_to_list())
    }

    pub(super) async fn undo(&self, id: &str) -> Answer {
        let Undoable { old_name, new_name, warnings: noted, .. } = self.admin.undo(id).await?;
        match new_name {
            Some(new_name) => {
                self.tools.rename(&new_name, &old_name);
                shown(history::go_to_renamed(&new_name, &old_name))
            }
            None => done(&format!("Put {old_name} back."), &noted),
        }
    }

    pub(super) async fn probe(&self, server: &str) -> Answer {
        let probed = self.admin.probe(server).await?;
        let status =
            if probed.outcome.is_ok() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
        Ok(reply::markup(status, echo(state::outcome(&probed))))
    }

    pub(super) async fn choose_tools(&self, server: &str, form: &Form) -> Answer {
        let [all, ticked, shown] = ["known", "tool", "shown"]
            .map(|name| form.all(name).map(str::to_owned).collect::<Vec<_>>());
        let ticks = Ticks { all, ticked, shown: Some(shown).filter(|shown| !shown.is_empty()) };
        done("Saved the ticks that you changed.", &self.admin.choose_tools(server, &ticks).await?)
    }

    pub(super) async fn accept_tools(&self, server: &str) -> Answer {
        self.admin.accept_tools(server).await?;
        done("Accepted its tools as they are now.", &[])
    }

    pub(super) async fn log_in_to(&self, server: &str) -> Answer {
        shown(login::steps(server, &self.login.begin(&self.admin, server).await?))
    }
}
