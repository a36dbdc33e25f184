//! How the hub asks the owner about a call.

use async_trait::async_trait;
use clawmcp_domain::{Millis, Problem, owner::Preview};

/// A call that waits for the owner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeldCall {
    pub asker: String,
    pub tool: String,
    pub arguments: Preview,
    pub timeout: Millis,
}

#[cfg_attr(feature = "mock", mockall::automock)]
#[async_trait]
pub trait Confirmer: Send + Sync {
    /// Succeeds only on the owner's yes to this very call. Dropping the future withdraws the question.
    async fn confirm(&self, call: HeldCall) -> Result<(), Problem>;
}
