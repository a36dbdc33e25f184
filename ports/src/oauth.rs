//! The requests of an OAuth flow. Locking and storing are the caller's job.

use async_trait::async_trait;
use clawmcp_domain::{
    Millis, Problem, Secret,
    oauth::{Challenge, Client, Login, Pending, Provider},
    server::HttpLaunch,
};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GrantError {
    /// The provider said no. Asking again would not help.
    #[error(transparent)]
    Rejected(Problem),
    /// The network or the provider failed. The request may work later.
    #[error(transparent)]
    Failed(#[from] Problem),
}

impl From<GrantError> for Problem {
    fn from(error: GrantError) -> Self {
        let (GrantError::Rejected(problem) | GrantError::Failed(problem)) = error;
        problem
    }
}

#[cfg_attr(feature = "mock", mockall::automock)]
#[async_trait]
pub trait Authorizer: Send + Sync {
    async fn discover(&self, server: &HttpLaunch) -> Result<(Provider, Challenge), Problem>;

    async fn register(
        &self,
        server: &HttpLaunch,
        provider: &Provider,
        request: Value,
    ) -> Result<Client, GrantError>;

    /// The address for the browser, with the PKCE challenge of the pending login's verifier.
    fn authorization_url(&self, server: &HttpLaunch, pending: &Pending) -> Result<String, Problem>;

    /// Gives a token response that holds an access token.
    async fn exchange(
        &self,
        server: &HttpLaunch,
        pending: &Pending,
        code: &Secret,
    ) -> Result<Value, GrantError>;

    async fn refresh(
        &self,
        server: &HttpLaunch,
        login: &Login,
        token: &Secret,
    ) -> Result<Value, GrantError>;

    async fn revoke(&self, server: &HttpLaunch, login: &Login) -> Result<(), GrantError>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuthProfile {
    /// Only a profile of type `oauth` has one.
    pub access_token: Option<Secret>,
    pub expires_at: Option<Millis>,
}

/// What OpenClaw keeps for logins that clawmcp only reads.
#[cfg_attr(feature = "mock", mockall::automock)]
pub trait OpenClawAccounts: Send + Sync {
    fn auth_profile(&self, id: &str) -> Result<Option<AuthProfile>, Problem>;

    /// How many people have logged in to a `per-requester` server.
    fn connected_principals(&self, key: &str) -> Result<u64, Problem>;
}
