use std::time::Duration;

/// A wait that doubles with each failure, up to a ceiling.
#[derive(Debug, Clone, Copy)]
pub struct Backoff {
    first: Duration,
    most: Duration,
}

impl Backoff {
    pub const RECONNECT: Self =
        Self { first: Duration::from_millis(500), most: Duration::from_secs(15) };

    pub const RESTART: Self =
        Self { first: Duration::from_millis(250), most: Duration::from_secs(30) };

    pub const FAILED_COMMAND: Self =
        Self { first: Duration::from_secs(1), most: Duration::from_secs(60) };

    /// For something that has not failed, but is not over yet.
    pub const LOOK_AGAIN: Self =
        Self { first: Duration::from_millis(250), most: Duration::from_secs(2) };

    /// The Gateway locks out an address that keeps presenting a wrong secret.
    pub const REFUSED_SECRET: Self =
        Self { first: Duration::from_secs(30), most: Duration::from_secs(300) };

    pub fn after(self, earlier_failures: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(earlier_failures)).min(self.most)
    }

    pub fn millis_after(self, earlier_failures: u32) -> crate::Millis {
        self.after(earlier_failures).as_millis() as crate::Millis
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_wait_doubles_until_its_ceiling(failures in prop_oneof![0..12u32, 0..u32::MAX]) {
            for backoff in [Backoff::RECONNECT, Backoff::RESTART, Backoff::REFUSED_SECRET] {
                let wait = backoff.after(failures);
                prop_assert!(wait >= backoff.first);
                prop_assert_eq!(backoff.after(failures + 1), (wait * 2).min(backoff.most));
            }
        }
    }
}
