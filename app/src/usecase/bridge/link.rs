//! How the connection stands, and the waits that calls make on it.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{Problem, gateway::Greeting};
use clawmcp_ports::gateway::{Dialer, Gateway};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

/// The longest that a call waits for a connection, or for what follows one.
pub const CALL_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Live {
    pub gateway: Arc<dyn Gateway>,
    pub greeting: Arc<Greeting>,
}

#[derive(Default)]
pub struct LinkStatus {
    pub live: Option<Live>,
    pub is_caught_up: bool,
    pub knows_approvals: bool,
    pub knows_prompt_target: bool,
    pub last_error: Option<Problem>,
    pub failed_dials: u64,
    pub connections: u64,
}

pub struct LinkWatch {
    pub dialer: Arc<dyn Dialer>,
    pub status: watch::Sender<LinkStatus>,
    /// A call asks for an attempt now, whatever the backoff.
    pub wanted: Notify,
}

impl LinkWatch {
    pub fn new(dialer: Arc<dyn Dialer>) -> Self {
        Self { dialer, status: watch::Sender::default(), wanted: Notify::new() }
    }

    /// Whether `holds` came true within `limit`.
    pub async fn reaches(&self, limit: Duration, holds: impl Fn(&LinkStatus) -> bool) -> bool {
        holds(&self.status.borrow())
            || timeout(limit, self.status.subscribe().wait_for(holds)).await.is_ok()
    }

    /// The connection, after at most one more attempt.
    pub async fn live(&self) -> Result<Live, Problem> {
        let failed_before = self.status.borrow().failed_dials;
        self.ask_for_attempt();
        self.reaches(CALL_WAIT, |status| {
            status.live.is_some() || status.failed_dials > failed_before
        })
        .await;
        self.current()
    }

    /// The connection that replaces a lost one.
    pub async fn successor(&self, lost: &Live, limit: Duration) -> Option<Live> {
        let is_new = |live: &Live| !Arc::ptr_eq(&live.greeting, &lost.greeting);
        self.reaches(limit, |status| status.live.as_ref().is_some_and(is_new)).await;
        self.current().ok().filter(is_new)
    }

    /// Waits for a step that follows connecting, but not while the Gateway is known to be away.
    pub async fn settled(&self, is_done: impl Fn(&LinkStatus) -> bool) -> bool {
        self.ask_for_attempt();
        let is_away = |status: &LinkStatus| status.live.is_none() && status.last_error.is_some();
        self.reaches(CALL_WAIT, |status| is_done(status) || is_away(status)).await;
        is_done(&self.status.borrow())
    }

    fn ask_for_attempt(&self) {
        if self.status.borrow().live.is_none() {
            self.wanted.notify_waiters();
        }
    }

    pub fn current(&self) -> Result<Live, Problem> {
        let status = self.status.borrow();
        status
            .live
            .clone()
            .ok_or_else(|| status.last_error.clone().unwrap_or_else(|| self.still_connecting()))
    }

    fn still_connecting(&self) -> Problem {
        let address = self.dialer.address().unwrap_or_else(|| "its configured address".into());
        Problem::new(
            format!("the Gateway at {address} has not answered in {} s", CALL_WAIT.as_secs()),
            "Try again, or check the address and `openclaw gateway status`.",
        )
    }

    pub fn describe(&self) -> Value {
        let failure = self.current().err();
        let status = self.status.borrow();
        let greeting = status.live.as_ref().map(|live| &live.greeting);
        json!({
            "connected": greeting.is_some(),
            "url": self.dialer.address(),
            "clawmcp_version": env!("CARGO_PKG_VERSION"),
            "gateway_version": greeting.map(|greeting| &greeting.version),
            "protocol": greeting.map(|greeting| greeting.protocol),
            "scopes": greeting.map_or(&[][..], |greeting| &greeting.scopes),
            "reconnects": status.connections.saturating_sub(1),
            "last_error": failure.as_ref().or(status.last_error.as_ref()).map(Problem::to_string),
        })
    }
}
