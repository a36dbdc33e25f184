//! Makes and ends the tokens of a listening hub's clients.

use clawmcp_domain::{Problem, Secret, common::text::utc, hub::Grant};

use crate::usecase::registry::servers::Servers;

impl Servers {
    /// Gives the token, which is 256 random bits. Only its digest is kept.
    pub async fn add_token(&self, name: &str, grant: Grant) -> Result<Secret, Problem> {
        let grant = Grant { servers: self.load().await?.saved_names(&grant.servers)?, ..grant };
        let system = &self.logins.system;
        let secret = Secret::new(system.random_token()? + &system.random_token()?);
        let now = utc(system.now()).unwrap_or_default();
        self.documents
            .tokens()
            .change(|all| all.add(name, grant.clone(), &secret, now.clone()))
            .await?;
        Ok(secret)
    }

    pub async fn revoke_token(&self, name: &str) -> Result<(), Problem> {
        self.documents.tokens().change(|all| all.revoke(name)).await
    }
}
