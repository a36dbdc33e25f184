//! Answers a client's requests from the catalog, or passes them to one server.

use std::sync::{Arc, atomic::Ordering};

use clawmcp_domain::{Problem, hub::STATUS_TOOL};
use clawmcp_ports::upstream::{Listener, Progress, RpcError, UpstreamError};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{Hub, START_WAIT, roster::View, slot::Slot};
use crate::usecase::{locked, probe::call_offer};

const RESOURCE_NOT_FOUND: i32 = -32002;

fn unknown(kind: &str, name: &Value) -> RpcError {
    RpcError::new(
        RpcError::INVALID_PARAMS,
        format!(
            "The hub offers no {kind} {name}. {STATUS_TOOL} shows whether its server is running."
        ),
    )
}

fn rpc_error(slot: &Slot, error: UpstreamError) -> RpcError {
    match error {
        UpstreamError::Rpc(error) => error,
        other => RpcError::new(RpcError::INTERNAL, Problem::from(other).context(&slot.name)),
    }
}

async fn forward(
    slot: &Slot,
    method: &str,
    params: Value,
    progress: Option<Progress>,
) -> Result<Value, RpcError> {
    let outcome = slot
        .using(false, |upstream| async move { upstream.request(method, params, progress).await });
    outcome.await.map_err(|error| rpc_error(slot, error))
}

impl Hub {
    fn view(&self) -> Arc<View> {
        self.roster.view(&self.clients)
    }

    /// The catalog, once every server has started or the wait for them is over.
    async fn settled_view(&self) -> Arc<View> {
        let deadline = self.started_at.get().map_or_else(Instant::now, |start| *start + START_WAIT);
        if Instant::now() < deadline {
            let slots = self.roster.slots();
            let _ =
                timeout_at(deadline, join_all(slots.iter().map(|slot| slot.first_start_is_over())))
                    .await;
        }
        self.clients.has_listed.store(true, Ordering::Relaxed);
        self.view()
    }

    pub(super) async fn answer(
        &self,
        client: &Arc<dyn Listener>,
        method: &str,
        mut params: Value,
        progress: Option<Progress>,
    ) -> Result<Value, RpcError> {
        if method == "tools/call" {
            return self.call_tool(client, params, progress).await;
        }
        let view = self.settled_view().await;
        let catalog = &view.catalog;
        let about_prompt = match method {
            "tools/list" if client.hosts_views() && view.may_show_views() => {
                return Ok(json!({"tools": catalog.tools_for_a_host()}));
            }
            "tools/list" => return Ok(json!({"tools": catalog.tools})),
            "prompts/list" => return Ok(json!({"prompts": catalog.prompts})),
            "resources/list" => return Ok(json!({"resources": catalog.resources})),
            "resources/templates/list" => {
                return Ok(json!({"resourceTemplates": catalog.templates}));
            }
            "logging/setLevel" => return Ok(self.set_log_level(params)),
            "prompts/get" => "/name",
            _ => "/ref/name",
        };
        let Some(name) = params.pointer_mut(about_prompt) else {
            return about_resource(&view, client, method, params, progress).await;
        };
        let (index, own_name) = name
            .as_str()
            .and_then(|name| catalog.prompt(name))
            .ok_or_else(|| unknown("prompt", name))?;
        *name = own_name.as_str().into();
        ask(&view.slots[*index], method, params, progress).await
    }

    async fn call_tool(
        &self,
        client: &Arc<dyn Listener>,
        params: Value,
        progress: Option<Progress>,
    ) -> Result<Value, RpcError> {
        let name = params["name"].as_str().unwrap_or_default();
        let view = match self.view() {
            view if view.catalog.tool(name).is_some() => view,
            _ => self.settled_view().await,
        };
        if name == STATUS_TOOL {
            let config_problem =
                locked(&self.roster.config_problem).as_ref().map(Problem::to_string);
            let status = json!({"servers": view.slots.iter().map(|slot| slot.status()).collect::<Value>(), "config_error": config_problem});
            return Ok(
                json!({"content": [{"type": "text", "text": status.to_string()}], "structuredContent": status}),
            );
        }
        let for_a_view = || view.catalog.view_tool(name).filter(|_| client.hosts_views());
        let (index, offer) = view
            .catalog
            .tool(name)
            .or_else(for_a_view)
            .ok_or_else(|| unknown("tool", &params["name"]))?;
        let slot = &view.slots[*index];
        // A slot that restarts keeps the old lists, and its filter may be new.
        if slot.server.as_ref().is_ok_and(|server| !server.filter.allows(&offer.name)) {
            return Err(unknown("tool", &params["name"]));
        }
        match slot
            .using(
                true,
                |upstream| async move { call_offer(&*upstream, offer, params, progress).await },
            )
            .await
        {
            Ok(result) => Ok(result),
            Err(UpstreamError::Rpc(error)) => Err(error),
            Err(failure) => {
                let text = format!(
                    "{} The hub does not repeat a call, as it may have run.",
                    Problem::from(failure).context(&slot.name)
                );
                Ok(json!({"content": [{"type": "text", "text": text}], "isError": true}))
            }
        }
    }

    /// It answers at once, so that a slow server does not hold up a client's start.
    fn set_log_level(&self, params: Value) -> Value {
        *locked(&self.clients.log_level) = Some(params.clone());
        for upstream in self
            .roster
            .slots()
            .iter()
            .filter_map(|slot| slot.running())
            .filter(|upstream| upstream.info().has("logging"))
        {
            let params = params.clone();
            tokio::spawn(async move { upstream.request("logging/setLevel", params, None).await });
        }
        json!({})
    }
}

/// The hub declares completions for all of its servers, so one without them completes to nothing.
async fn ask(
    slot: &Slot,
    method: &str,
    params: Value,
    progress: Option<Progress>,
) -> Result<Value, RpcError> {
    match forward(slot, method, params, progress).await {
        Err(error)
            if method == "completion/complete" && error.code == RpcError::METHOD_NOT_FOUND =>
        {
            Ok(json!({"completion": {"values": []}}))
        }
        outcome => outcome,
    }
}

async fn about_resource(
    view: &View,
    client: &Arc<dyn Listener>,
    method: &str,
    mut params: Value,
    progress: Option<Progress>,
) -> Result<Value, RpcError> {
    let field =
        params.pointer_mut(if method == "completion/complete" { "/ref/uri" } else { "/uri" });
    let field = field.ok_or_else(|| {
        RpcError::new(RpcError::INVALID_PARAMS, "The request names no prompt or resource.")
    })?;
    let known_as = field.as_str().unwrap_or_default().to_owned();
    let (candidates, uri) = view.catalog.resource(&known_as);
    *field = uri.into();
    let mut outcome =
        Err(RpcError::new(RESOURCE_NOT_FOUND, format!("No server of the hub has {known_as}.")));
    for slot in candidates.into_iter().map(|index| &view.slots[index]) {
        let follow = |known_as| {
            slot.follow(uri, client, known_as).map_err(|problem| rpc_error(slot, problem.into()))
        };
        match method {
            "resources/subscribe" => drop(follow(Some(&known_as))?),
            "resources/unsubscribe" if follow(None)? => return Ok(json!({})),
            _ => {}
        }
        outcome = ask(slot, method, params.clone(), progress.clone()).await;
        match &mut outcome {
            Ok(result) => {
                let contents =
                    result.get_mut("contents").and_then(Value::as_array_mut).into_iter().flatten();
                contents
                    .filter(|content| content["uri"] == uri)
                    .for_each(|content| content["uri"] = known_as.as_str().into());
                break;
            }
            Err(_) if method == "resources/subscribe" => drop(follow(None)),
            Err(_) => {}
        }
    }
    outcome
}
