//! The checklist that `setup` prints and the settings page shows.

use async_trait::async_trait;
use clap::Parser;
use clawmcp_domain::{
    Problem,
    clients::{
        Client,
        setup::{self, Check, Wanted},
    },
};

use super::{bridge_args::ToolArgs, owner::ReachArgs};
use crate::{
    usecase::{
        bridge::{BridgeHandle, Running},
        clients::check_gateway,
        page::BridgeSetup,
    },
    wiring::{OS, Wiring, clients::Program},
};

/// Reads the flags of a client's entry as the command itself would.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct EntryFlags {
    #[command(flatten)]
    reach: ReachArgs,
}

/// What the clients' entries should be, and the flags by which they reach the Gateway.
pub struct Entries {
    pub wanted: Wanted,
    flags: Vec<String>,
}

impl Entries {
    /// `choose` adds what the user asked for. An entry that exists supplies the rest.
    pub async fn new(
        program: &Program,
        wiring: &Wiring,
        choose: impl FnOnce(Wanted) -> Wanted,
    ) -> Self {
        // The checklist reports a config that cannot be read.
        let config = wiring.servers().config.load(&["gateway"]).await.unwrap_or_default();
        let mut wanted = choose(Wanted {
            profile: wiring.environment.locations.profile.clone(),
            locations: wiring.environment.location_variables(),
            gateway_variables: setup::gateway_variables(
                &config["gateway"],
                &wiring.environment.process,
            ),
            ..Wanted::new(OS, program.lasting.display().to_string())
        });
        let flags =
            wanted.join_existing(wiring.setup().existing_bridge(&wanted).map(|own| own.invocation));
        Self { wanted, flags }
    }

    async fn as_they_are(wiring: &Wiring) -> Result<Self, Problem> {
        Ok(Self::new(&Program::find(&wiring.environment)?, wiring, |wanted| wanted).await)
    }

    pub fn reach_args(&self, wiring: &Wiring) -> Result<ReachArgs, Problem> {
        let flags = self
            .flags
            .iter()
            .map(|word| wiring.environment.process.expand(&word.replace("${env:", "${")).text);
        // Clap's own message may quote a secret.
        let refused = |error: clap::Error| {
            Problem::new(
                format!("a client's entry has a wrong flag: {}", error.kind()),
                "`clawmcp serve --help` lists the flags.",
            )
        };
        Ok(EntryFlags::try_parse_from(flags).map_err(refused)?.reach)
    }

    pub async fn is_gateway_here(&self, wiring: &Wiring) -> bool {
        let flag =
            self.flags.chunks(2).find(|pair| pair[0] == "--url").and_then(|pair| pair.get(1));
        let url =
            flag.map(String::as_str).or(wiring.environment.process.get("OPENCLAW_GATEWAY_URL"));
        wiring.plugin().is_gateway_here(url).await
    }

    pub async fn gateway_checks(
        &self,
        bridge: Result<&BridgeHandle, Problem>,
        wiring: &Wiring,
    ) -> Vec<Check> {
        let profile = self.wanted.profile.as_deref();
        let mut checks = check_gateway(bridge.clone(), profile).await;
        let greeting = bridge.ok().and_then(|bridge| bridge.state().connection.greeting().cloned());
        let is_here = self.is_gateway_here(wiring).await;
        checks.push(wiring.plugin().check(greeting.as_ref(), is_here, profile).await);
        checks
    }

    pub async fn checklist(
        &self,
        bridge: Result<&BridgeHandle, Problem>,
        clients: &[Client],
        wiring: &Wiring,
    ) -> Vec<Check> {
        let of_gateway = self.gateway_checks(bridge.clone(), wiring).await;
        let is_reached = bridge.is_ok_and(|bridge| bridge.away().is_none());
        let setup = wiring.setup();
        let connector = wiring.servers().connector;
        let of_clients = setup.check_clients(
            clients,
            (&self.wanted, &wiring.environment.process),
            &*connector,
            is_reached,
        );
        [of_gateway, of_clients.await].concat()
    }
}

#[async_trait]
impl BridgeSetup for Wiring {
    async fn start(&self) -> Result<Running, Problem> {
        let ReachArgs { connection, owner } = Entries::as_they_are(self).await?.reach_args(self)?;
        connection.start(ToolArgs::from(owner).with_approvals(), None, self)
    }

    async fn checklist(
        &self,
        bridge: Result<&BridgeHandle, Problem>,
    ) -> Result<Vec<Check>, Problem> {
        Ok(Entries::as_they_are(self)
            .await?
            .checklist(bridge, &self.setup().installed(), self)
            .await)
    }
}
