//! When to connect, and how the connection stands.

use super::{Effect, Now, questions::Clocks};
use crate::{Millis, Problem, common::backoff::Backoff, openclaw::gateway::Greeting};

/// Calls can bring an attempt forward, but not closer than this to the last one.
const LEAST_BETWEEN_ATTEMPTS_MS: Millis = 500;
/// A connection that ends sooner counts as a failure for the backoff.
const STEADY_AFTER_MS: Millis = 10_000;

#[derive(Debug)]
enum Phase {
    Waiting { until: Millis },
    Connecting,
    Connected(Greeting),
}

#[derive(Debug)]
pub struct Connection {
    phase: Phase,
    attempted_at: Millis,
    /// The Gateway's clock, and this machine's just after it was read.
    clock: Option<(Millis, Now)>,
    failures_in_a_row: u32,
    pub last_error: Option<Problem>,
    pub failed_attempts: u64,
    /// How many connections there have been, which also numbers the present one.
    pub count: u64,
}

impl Default for Connection {
    fn default() -> Self {
        Self {
            phase: Phase::Waiting { until: 0 },
            attempted_at: 0,
            clock: None,
            failures_in_a_row: 0,
            last_error: None,
            failed_attempts: 0,
            count: 0,
        }
    }
}

impl Connection {
    pub fn greeting(&self) -> Option<&Greeting> {
        match &self.phase {
            Phase::Connected(greeting) => Some(greeting),
            _ => None,
        }
    }

    /// The Gateway was tried, and is not there.
    pub fn is_away(&self) -> bool {
        self.greeting().is_none() && self.last_error.is_some()
    }

    /// An upper bound on the Gateway's current time.
    pub(super) fn gateway_time(&self, now: Millis) -> Millis {
        let at_handshake = self.greeting().map_or(0, |greeting| greeting.clock);
        at_handshake.saturating_add(now.saturating_sub(self.attempted_at))
    }

    /// The local clocks, with a lower bound on the Gateway's current time. Before the first connection, this
    /// machine's wall clock is used for that.
    pub(super) fn clocks(&self, now: Now) -> Clocks {
        let Some((clock, read_at)) = self.clock else { return Clocks { now, gateway: now.wall } };
        // The steady clock stands still while the machine sleeps, and a connection on loopback outlives that.
        let elapsed = (now.steady - read_at.steady).max(now.wall.saturating_sub(read_at.wall));
        Clocks { now, gateway: clock.saturating_add(elapsed) }
    }

    pub(super) fn wanted(&mut self) {
        if let Phase::Waiting { until } = &mut self.phase {
            *until = (self.attempted_at + LEAST_BETWEEN_ATTEMPTS_MS).min(*until);
        }
    }

    pub(super) fn connected(&mut self, greeting: Greeting, now: Now) {
        self.clock = Some((greeting.clock, now));
        self.phase = Phase::Connected(greeting);
        self.count += 1;
    }

    pub(super) fn ended(&mut self, problem: Problem, now: Millis, effects: &mut Vec<Effect>) {
        let was_connected = self.greeting().is_some();
        if was_connected && now - self.attempted_at >= STEADY_AFTER_MS {
            self.failures_in_a_row = 0;
        }
        if was_connected || self.last_error.as_ref() != Some(&problem) {
            effects.push(Effect::Warn(problem.clone()));
        }
        self.phase =
            Phase::Waiting { until: now + Backoff::RECONNECT.millis_after(self.failures_in_a_row) };
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        self.failed_attempts += u64::from(!was_connected);
        self.last_error = Some(problem);
    }

    pub(super) fn advance(&mut self, now: Millis, effects: &mut Vec<Effect>) {
        if self.deadline().is_some_and(|due| due <= now) {
            self.phase = Phase::Connecting;
            self.attempted_at = now;
            effects.push(Effect::Connect);
        }
    }

    pub(super) fn deadline(&self) -> Option<Millis> {
        match self.phase {
            Phase::Waiting { until } => Some(until),
            _ => None,
        }
    }
}
