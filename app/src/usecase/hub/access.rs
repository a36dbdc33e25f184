//! Who may use the hub's servers, and which of those are shared.

use std::sync::Arc;

use clawmcp_domain::{
    Problem, Secret,
    common::text::utc,
    hub::{Grant, HubSettings, Token},
};
use clawmcp_ports::driven::system::System;

use crate::usecase::registry::servers::Servers;

pub struct HubAccess {
    servers: Servers,
    system: Arc<dyn System>,
}

impl HubAccess {
    pub fn new(servers: Servers, system: Arc<dyn System>) -> Self {
        Self { servers, system }
    }

    pub fn tokens(&self) -> Result<Vec<Token>, Problem> {
        Ok(self.servers.documents.tokens().load()?.tokens)
    }

    /// Gives the token, which is 256 random bits. Only its digest is kept.
    pub async fn add_token(&self, name: &str, grant: Grant) -> Result<Secret, Problem> {
        let servers = self.servers.load().await?.saved_names(&grant.servers)?;
        let grant = Grant { servers, ..grant };
        let secret = Secret::new(self.system.random_token()? + &self.system.random_token()?);
        let now = utc(self.system.now()).unwrap_or_default();
        let tokens = self.servers.documents.tokens();
        tokens.change(|all| all.add(name, grant.clone(), &secret, now.clone())).await?;
        Ok(secret)
    }

    pub async fn revoke_token(&self, name: &str) -> Result<(), Problem> {
        self.servers.documents.tokens().change(|all| all.revoke(name)).await
    }

    /// The servers of which each client gets its own copy.
    pub fn per_client_servers(&self) -> Result<Vec<String>, Problem> {
        Ok(Vec::from_iter(self.servers.documents.settings().load()?.per_client))
    }

    /// Gives the server's name as it is saved.
    pub async fn set_per_client(&self, name: &str, is_per_client: bool) -> Result<String, Problem> {
        let settings = self.servers.documents.settings();
        // The mark of a server that has been removed can still be taken off.
        let name = if !is_per_client && settings.load()?.per_client.contains(name) {
            name.to_owned()
        } else {
            self.servers.load().await?.find(name)?.0.to_owned()
        };
        let mark = |settings: &mut HubSettings| {
            if is_per_client {
                settings.per_client.insert(name.clone());
            } else {
                settings.per_client.remove(&name);
            }
            Ok(())
        };
        settings.change(mark).await?;
        Ok(name)
    }
}
