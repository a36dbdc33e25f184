use clawmcp_domain::{Millis, Problem};

/// Wall time and randomness. Timers use tokio's clock, which tests can pause.
pub trait System: Send + Sync {
    fn now(&self) -> Millis;

    /// An unguessable token of letters and digits.
    fn random_token(&self) -> Result<String, Problem>;
}
