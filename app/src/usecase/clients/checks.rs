//! Gathers the facts for the checklist, by connecting and by starting each client's entries.

use clawmcp_domain::{
    Problem,
    clients::{
        Client, Verb,
        setup::{Check, OwnEntry, Reach, Verdict, Wanted},
    },
    openclaw::config::Variables,
    registry::Server,
};
use clawmcp_ports::driven::upstream::{Access, Connector};
use serde_json::{Value, json};

use super::Setup;
use crate::usecase::{
    bridge::{BridgeHandle, owner},
    registry::probe::side_by_side,
};

pub async fn check_gateway(
    bridge: Result<&BridgeHandle, Problem>,
    profile: Option<&str>,
) -> Vec<Check> {
    let bridge = match bridge {
        Ok(bridge) => bridge,
        Err(problem) => return Check::of_gateway("", &Err(problem), profile),
    };
    let chat = owner::chat(bridge).await;
    let reach = bridge.away().map_or(Ok(()), Err).map(|()| {
        let state = bridge.state();
        Reach {
            gateway_version: state
                .connection
                .greeting()
                .map(|it| it.version.clone())
                .unwrap_or_default(),
            has_listed_owner: state.has_listed_owner(),
            owners_chat: chat.map(|chat| (*chat).clone()),
        }
    });
    Check::of_gateway(&bridge.address().unwrap_or_default(), &reach, profile)
}

/// A bridge is also asked for its status.
async fn start(
    connector: &dyn Connector,
    server: &Server,
    verb: Verb,
) -> Result<Option<Value>, Problem> {
    server.check_variables()?;
    let upstream = connector.connect(server, Access::default()).await?;
    let call = json!({"name": "gateway_status", "arguments": {}});
    let status = match verb {
        Verb::Serve => upstream.request("tools/call", call, None).await.map(Some),
        Verb::Hub | Verb::Hook => Ok(None),
    };
    upstream.close().await;
    Ok(status?)
}

impl Setup {
    pub async fn check_clients(
        &self,
        clients: &[Client],
        (wanted, process): (&Wanted, &Variables),
        connector: &dyn Connector,
        is_gateway_reached: bool,
    ) -> Vec<Check> {
        let profile = wanted.profile.as_deref();
        if clients.is_empty() {
            let remedy = "Install one, or name one with `clawmcp setup --client NAME`.";
            return vec![Check::new(
                "Client found",
                Verdict::Failed(Problem::new("there is none", remedy)),
            )];
        }
        let try_entry =
            async |client: Client, own: OwnEntry| match own.launch(client, wanted, process) {
                _ if own.invocation.is_openclaw => {
                    Verdict::to_set_up("it is still OpenClaw's bridge", profile)
                }
                Ok(None) => Verdict::Skipped("it is turned off there"),
                Err(problem) => Verdict::Failed(problem),
                Ok(Some(server)) => match start(connector, &server, own.invocation.verb).await {
                    Ok(Some(status)) => Verdict::of_bridge(&status, is_gateway_reached, profile),
                    Ok(None) => Verdict::Passed(String::new()),
                    Err(problem) => Verdict::of_failed_start(&server.scrub(&problem), &own, wanted),
                },
            };
        let mut checks = Vec::new();
        let mut entries = Vec::new();
        for file in clients.iter().flat_map(|client| self.lists(*client)) {
            let subject = format!("{} set up", file.client.title);
            match self.own_entries(&file, wanted) {
                Err(problem) => checks.push(Check::new(subject, Verdict::Failed(problem))),
                Ok(mut found) => {
                    found.retain(|own| {
                        own.project.is_none() && own.is_for(own.invocation.verb, profile)
                    });
                    if !found.iter().any(|own| own.invocation.verb == Verb::Serve) {
                        let cause = format!("{} has no bridge for all folders", file.path);
                        let verdict = match self.edit_of(&file, wanted) {
                            Err(problem) => Verdict::Failed(problem),
                            Ok(_) if self.configs.is_installed(file.client) => {
                                Verdict::to_set_up(&cause, profile)
                            }
                            Ok(_) => Verdict::Failed(Problem::new(
                                cause,
                                format!("Run `clawmcp setup --client {}`.", file.client.name),
                            )),
                        };
                        checks.push(Check::new(subject, verdict));
                    }
                    entries.extend(found.into_iter().map(|own| (file.client, own)));
                }
            }
        }
        let each = entries.into_iter().map(async |(client, own)| {
            Check::new(
                format!("{} starts {}", client.title, own.name),
                try_entry(client, own).await,
            )
        });
        [side_by_side(each).await, checks].concat()
    }
}
