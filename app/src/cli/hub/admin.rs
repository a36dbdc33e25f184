//! `hub status`, `hub stop`, `hub per-client` and `hub openclaw`.

use clawmcp_domain::{
    Problem,
    clients::setup::with_profile,
    common::text::one_line,
    hub::{HubStatus, ServerInUse, agent::Launch},
    oauth::KEYRING_VARIABLES,
};
use serde_json::json;

use crate::{
    cli::output,
    wiring::{Wiring, clients::Program, profile},
};

const NOT_RUNNING: &str = "No shared hub is running.";

pub async fn status(as_json: bool, wiring: &Wiring) -> Result<(), Problem> {
    match wiring.shared_hub().status().await? {
        Some(status) if as_json => output::print_json(&json!(status)),
        Some(status) => output::print(&status_text(&status)),
        None if as_json => output::print_json(&json!({"running": false})),
        None => output::advise(&format!(
            "{NOT_RUNNING} A client starts one with `clawmcp hub --shared`."
        )),
    }
}

fn section(title: &str, rows: &[Vec<String>]) -> String {
    let table = if rows.is_empty() { "  none".to_owned() } else { output::table(rows) };
    format!("\n\n{title}:\n{table}")
}

fn status_text(status: &HubStatus) -> String {
    let mut text = format!(
        "The shared hub, version {}, is process {}.",
        one_line(&status.version),
        status.pid
    );
    if let Some(fault) = &status.config_error {
        text +=
            &format!("\nIt keeps its last good config: {}", one_line(&profile::applied_to(fault)));
    }
    let mut clients = Vec::new();
    for client in &status.clients {
        let folder = client.folder.as_deref().unwrap_or_default();
        clients.push(vec![format!("  {}", one_line(&client.name)), one_line(folder)]);
    }
    let mut servers = Vec::new();
    for ServerInUse { server, clients } in &status.servers {
        let detail = match server.problem() {
            Some(problem) => one_line(&profile::in_remedy(&problem).to_string()),
            None => format!("tools: {}, clients: {clients}", server.tools),
        };
        servers.push(vec![
            format!("  {}", one_line(&server.name)),
            server.state.name().into(),
            detail,
        ]);
    }
    text + &section("Clients", &clients) + &section("Servers", &servers)
}

pub async fn stop(wiring: &Wiring) -> Result<(), Problem> {
    let was_running = wiring.shared_hub().stop().await?;
    output::print(if was_running {
        "Stopped the shared hub. A client's next request starts another."
    } else {
        NOT_RUNNING
    })
}

pub async fn per_client(name: Option<&str>, is_off: bool, wiring: &Wiring) -> Result<(), Problem> {
    let access = wiring.hub_access();
    let Some(name) = name else {
        let marked = access.per_client_servers()?;
        if marked.is_empty() {
            return output::print("Clients share every server.");
        }
        return output::print_data(&marked.join("\n"));
    };
    let name = access.set_per_client(name, !is_off).await?;
    if is_off {
        output::print_data(&format!("Clients share {name}."))
    } else {
        output::print_data(&format!(
            "Each client gets its own {name}, in its own folder and environment."
        ))
    }
}

pub async fn openclaw(is_undo: bool, wiring: &Wiring) -> Result<(), Problem> {
    let attachment = wiring.agent_attachment();
    let environment = &wiring.environment;
    if is_undo {
        let was_attached = attachment.detach().await?;
        return output::print(if was_attached {
            "OpenClaw's agent starts its servers itself again."
        } else {
            "There is nothing to take back."
        });
    }
    let program = Program::find(environment)?;
    if program.needs_copying() {
        program.copy()?;
    }
    let keyring = KEYRING_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), environment.process.get(name)?.to_owned())));
    let launch = Launch {
        program: program.lasting.display().to_string(),
        profile: environment.locations.profile.clone(),
        env: environment.location_variables().into_iter().chain(keyring).collect(),
    };
    let plan = attachment.attach(&launch).await?;
    let command = with_profile("clawmcp", launch.profile.as_deref()) + " hub openclaw";
    let mut text =
        format!("OpenClaw's agent now gets these through the hub: {}.", plan.moved.join(", "));
    text.extend(
        plan.left
            .iter()
            .map(|(name, reason)| format!("\nIt still starts {name} itself: {reason}.")),
    );
    output::print_data(&format!(
        "{text}\nRun `{command}` again after you add a server. `{command} --undo` takes this back."
    ))
}
