//! The checklist that `setup` prints and the settings page shows. It connects, and starts each client's entries.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    clients::{
        Client, Verb,
        setup::{Check, ClientFile, OwnEntry, Reach, Verdict, Wanted},
    },
    openclaw::{config::Variables, gateway::ConnectionFlags},
    registry::Server,
};
use clawmcp_ports::driven::upstream::{Access, Connector};
use serde_json::{Value, json};

use super::{
    entries::{Choice, Entries, EntryBridges, EntryReader},
    files::ClientFiles,
    plugin::PluginSetup,
};
use crate::usecase::{
    bridge::{BridgeHandle, Running, owner},
    side_by_side::side_by_side,
};

pub struct Checklist {
    reader: EntryReader,
    files: ClientFiles,
    plugin: PluginSetup,
    bridges: Arc<dyn EntryBridges>,
    connector: Arc<dyn Connector>,
    variables: Variables,
    starts_hubs: bool,
}

impl Checklist {
    pub fn new(
        reader: EntryReader,
        files: ClientFiles,
        plugin: PluginSetup,
        bridges: Arc<dyn EntryBridges>,
        connector: Arc<dyn Connector>,
        variables: Variables,
    ) -> Self {
        Self { reader, files, plugin, bridges, connector, variables, starts_hubs: true }
    }

    /// A page that is only opened must not start a hub that its user has stopped.
    pub fn without_starting_hubs(self) -> Self {
        Self { starts_hubs: false, ..self }
    }

    /// How the user's clients are set up to reach the Gateway.
    pub async fn connection(&self) -> Result<ConnectionFlags, Problem> {
        self.bridges.connection(&self.reader.read(Choice::default()).await?.flags)
    }

    /// The bridge as the user's clients are set up to run it.
    pub async fn start_bridge(&self) -> Result<Running, Problem> {
        let entries = self.reader.read(Choice::default()).await?;
        self.bridges.start(&entries.flags, true)
    }

    pub async fn of_installed_clients(
        &self,
        bridge: Result<&BridgeHandle, Problem>,
    ) -> Result<Vec<Check>, Problem> {
        let entries = self.reader.read(Choice::default()).await?;
        Ok(self.check(&entries, bridge, Some(&self.files.installed())).await)
    }

    /// With no `clients`, only the Gateway is checked.
    pub async fn of(&self, entries: &Entries, clients: Option<&[Client]>) -> Vec<Check> {
        let running = self.bridges.start(&entries.flags, false);
        let bridge = running.as_ref().map(|running| &*running.bridge).map_err(Problem::clone);
        self.check(entries, bridge, clients).await
    }

    async fn check(
        &self,
        entries: &Entries,
        bridge: Result<&BridgeHandle, Problem>,
        clients: Option<&[Client]>,
    ) -> Vec<Check> {
        let profile = entries.wanted.profile.as_deref();
        let mut checks = match &bridge {
            Ok(bridge) => {
                // The address is known only once a connection has been tried.
                let reach = reach(bridge).await;
                Check::of_gateway(&bridge.address().unwrap_or_default(), &reach, profile)
            }
            Err(problem) => Check::of_gateway("", &Err(problem.clone()), profile),
        };
        let greeting = bridge.ok().and_then(|bridge| bridge.state().connection.greeting().cloned());
        let is_here = self.plugin.is_gateway_here(entries.url.as_deref()).await;
        checks.push(self.plugin.check(greeting.as_ref(), is_here, profile).await);
        if let Some(clients) = clients {
            checks.extend(self.check_clients(clients, &entries.wanted, greeting.is_some()).await);
        }
        checks
    }

    async fn check_clients(
        &self,
        clients: &[Client],
        wanted: &Wanted,
        is_gateway_reached: bool,
    ) -> Vec<Check> {
        if clients.is_empty() {
            let remedy = "Install one, or name one with `clawmcp setup --client NAME`.";
            return vec![Check::new(
                "Client found",
                Verdict::Failed(Problem::new("there is none", remedy)),
            )];
        }
        let mut missing = Vec::new();
        let mut entries = Vec::new();
        for file in clients.iter().flat_map(|client| self.files.lists(*client)) {
            let subject = format!("{} set up", file.client.title);
            let mut found = match self.files.own_entries(&file, wanted) {
                Ok(found) => found,
                Err(problem) => {
                    missing.push(Check::new(subject, Verdict::Failed(problem)));
                    continue;
                }
            };
            let profile = wanted.profile.as_deref();
            found.retain(|own| own.project.is_none() && own.is_for(own.invocation.verb, profile));
            if !found.iter().any(|own| own.invocation.verb == Verb::Serve) {
                missing.push(Check::new(subject, self.without_a_bridge(&file, wanted)));
            }
            entries.extend(found.into_iter().map(|own| (file.client, own)));
        }
        let tries = entries.into_iter().map(async |(client, own)| {
            let verdict = self.try_entry(client, &own, wanted, is_gateway_reached).await;
            Check::new(format!("{} starts {}", client.title, own.name), verdict)
        });
        let mut checks = side_by_side(tries).await;
        for client in clients {
            if let Some(verdict) = self.files.check_hooks(*client, wanted) {
                checks.push(Check::new(format!("{} runs the hooks", client.title), verdict));
            }
        }
        [checks, missing].concat()
    }

    fn without_a_bridge(&self, file: &ClientFile, wanted: &Wanted) -> Verdict {
        if let Err(problem) = self.files.check_editable(file, wanted) {
            return Verdict::Failed(problem);
        }
        let cause = format!("{} has no bridge for all folders", file.path);
        if self.files.is_installed(file.client) {
            return Verdict::to_set_up(&cause, wanted.profile.as_deref());
        }
        Verdict::Failed(Problem::new(
            cause,
            format!("Run `clawmcp setup --client {}`.", file.client.name),
        ))
    }

    async fn try_entry(
        &self,
        client: Client,
        own: &OwnEntry,
        wanted: &Wanted,
        is_gateway_reached: bool,
    ) -> Verdict {
        let profile = wanted.profile.as_deref();
        if own.invocation.is_openclaw {
            return Verdict::to_set_up("it is still OpenClaw's bridge", profile);
        }
        if let Some(problem) = own.left_out() {
            return Verdict::Failed(problem);
        }
        let server = match own.launch(client, wanted, &self.variables) {
            Ok(Some(server)) => server,
            Ok(None) => return Verdict::Skipped("it is turned off there"),
            Err(problem) => return Verdict::Failed(problem),
        };
        if own.invocation.verb == Verb::Hub && !self.starts_hubs {
            return Verdict::Skipped("this page does not start the hub");
        }
        match self.start(&server, own.invocation.verb).await {
            Ok(Some(status)) => Verdict::of_bridge(&status, is_gateway_reached, profile),
            Ok(None) => Verdict::Passed(String::new()),
            Err(problem) => Verdict::of_failed_start(&server.scrub(&problem), own, wanted),
        }
    }

    /// A bridge is also asked for its status.
    async fn start(&self, server: &Server, verb: Verb) -> Result<Option<Value>, Problem> {
        server.check_variables()?;
        let upstream = self.connector.connect(server, Access::default()).await?;
        let call = json!({"name": "gateway_status", "arguments": {}});
        let status = match verb {
            Verb::Serve => upstream.request("tools/call", call, None).await.map(Some),
            Verb::Hub | Verb::Hook => Ok(None),
        };
        upstream.close().await;
        Ok(status?)
    }
}

async fn reach(bridge: &BridgeHandle) -> Result<Reach, Problem> {
    let chat = owner::chat(bridge).await;
    bridge.check_connected()?;
    let state = bridge.state();
    let greeting = state.connection.greeting();
    Ok(Reach {
        gateway_version: greeting.map(|greeting| greeting.version.clone()).unwrap_or_default(),
        unknown_protocol: greeting.and_then(|greeting| greeting.unknown_protocol()),
        has_listed_owner: state.has_listed_owner(),
        owners_chat: chat.map(|chat| (*chat).clone()),
    })
}
