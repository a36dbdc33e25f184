//! Runs tools, and serves their views.

use std::time::Duration;

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use clawmcp_domain::{
    Problem,
    page::{Form, ToolForm},
};
use maud::Markup;
use serde_json::{Value, json};

use super::{Answer, Site, done, reply, shown};
use crate::{
    config::parse_without_repeats,
    web::{
        html::{
            arguments::{self, IS_JSON_NEWER, JSON, PREFIX, SCHEMA},
            runs, view,
        },
        links,
    },
};

/// A tool that is this quick is shown as finished at once.
const QUICK_RUN: Duration = Duration::from_millis(300);

/// The form as it was shown, and what was typed into its controls.
fn typed(form: &Form) -> (ToolForm, Form) {
    let controls = form
        .0
        .iter()
        .filter_map(|(name, text)| Some((name.strip_prefix(PREFIX)?.to_owned(), text.clone())));
    (
        ToolForm::new(&serde_json::from_str(form.text(SCHEMA)).unwrap_or_default()),
        Form(controls.collect()),
    )
}

fn typed_json(form: &Form) -> Result<Value, Problem> {
    match form.text(JSON) {
        text if text.trim().is_empty() => Ok(json!({})),
        text => Some(parse_without_repeats(text)?).filter(Value::is_object).ok_or_else(|| {
            Problem::new("the arguments are not an object", "Put them between { and }.")
        }),
    }
}

/// The controls for what was typed as JSON, or the JSON for what was typed into the controls.
pub fn other_view_of_arguments(form: &Form) -> Answer {
    let (tool, controls) = typed(form);
    shown(if form.has(IS_JSON_NEWER) {
        arguments::controls_for_json(&tool, &typed_json(form)?)
    } else {
        arguments::json_for_controls(&tool.partial_arguments(&controls)?)
    })
}

impl Site {
    /// For a script: the fields are named as the arguments are, and the answer is the result.
    pub(super) async fn run(&self, server: &str, tool: &str, form: &Form) -> Answer {
        let id = self.tools.start(server, tool, self.tools.arguments(server, tool, form).await?)?;
        self.result(&id).await
    }

    pub(super) async fn start_run(&self, server: &str, tool: &str, form: &Form) -> Answer {
        let (shape, controls) = typed(form);
        let arguments =
            if form.has(IS_JSON_NEWER) { typed_json(form)? } else { shape.arguments(&controls)? };
        let id = self.tools.start(server, tool, arguments)?;
        let _ = tokio::time::timeout(QUICK_RUN, self.tools.outcome(&id)).await;
        shown(runs::started(&id))
    }

    pub(super) fn stop_run(&self, id: &str) -> Answer {
        self.tools.stop(id);
        shown(Markup::default())
    }

    pub(super) async fn result(&self, id: &str) -> Answer {
        let ran = self.tools.outcome(id).await?;
        let status =
            if ran.result.is_ok() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
        Ok(reply::markup(status, runs::outcome(id, &ran)))
    }

    pub(super) async fn stop_server(&self, server: &str) -> Answer {
        self.tools.stop_server(server).await;
        done("Stopped the server. The next run starts it again.", &[])
    }

    pub(super) async fn open_view(&self, query: &Form) -> Answer {
        let origin = self.sandbox_origin().await?;
        let address = links::view_address(query);
        shown(view::opened(
            &address,
            &self.tools.open_view(&address, query.text("run")).await?,
            &origin,
        ))
    }

    pub(super) async fn ask_for_view(&self, id: &str, body: &[u8]) -> Response {
        let request: Value = serde_json::from_slice(body).unwrap_or_default();
        let method = request["method"].as_str().unwrap_or_default();
        Json(match self.tools.ask_for_view(id, method, request["params"].clone()).await {
            Ok(result) => json!({"result": result}),
            Err(error) => json!({"error": {"code": error.code, "message": error.message}}),
        })
        .into_response()
    }
}
