//! Connects, follows the Gateway's events, and connects again.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Millis, Problem,
    backoff::Backoff,
    bridge::{ApprovalUpdate, MessageEvent},
};
use clawmcp_ports::gateway::{GatewayError, GatewayEvent, GatewayEvents, Link};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::{
    Bridge,
    approvals::Watcher,
    confined::{Confined, shows_approval},
    link::{LinkStatus, Live},
};

/// Calls can bring an attempt forward, but not closer than this to the last one.
const LEAST_BETWEEN_DIALS: Duration = Duration::from_millis(500);
/// A connection that ends sooner counts as a failure for the backoff.
const STEADY_AFTER: Duration = Duration::from_secs(10);
const FIRST_SEARCH_WINDOW: usize = 20;

impl Bridge {
    pub(super) async fn stay_connected(self: Arc<Self>) {
        let mut failures = 0u32;
        loop {
            let started = Instant::now();
            let (problem, was_connected) = match self.link.dialer.dial().await {
                Ok(link) => (self.follow(link, started).await, true),
                Err(problem) => (problem, false),
            };
            if was_connected && started.elapsed() >= STEADY_AFTER {
                failures = 0;
            }
            let wanted = self.link.wanted.notified();
            self.link.status.send_modify(|status| {
                if status.last_error.as_ref() != Some(&problem) || was_connected {
                    tracing::warn!("{problem}");
                }
                *status = LinkStatus {
                    last_error: Some(problem),
                    failed_dials: status.failed_dials + u64::from(!was_connected),
                    connections: status.connections,
                    ..LinkStatus::default()
                };
            });
            let _ = timeout_at(Instant::now() + Backoff::RECONNECT.after(failures), wanted).await;
            sleep_until(started + LEAST_BETWEEN_DIALS).await;
            failures = failures.saturating_add(1);
        }
    }

    /// Uses a connection until it ends, and gives the reason.
    async fn follow(&self, link: Link, dialled_at: Instant) -> Problem {
        let Link { greeting, gateway, mut events } = link;
        tracing::debug!(
            "connected to OpenClaw {} on protocol {}",
            greeting.version,
            greeting.protocol
        );
        self.state().connected(&greeting);
        let scope = self.options.scope.clone();
        // Only the pump sees past the scope, which it applies to each message.
        let whole = Live { gateway: gateway.clone(), greeting: Arc::new(greeting) };
        let gateway =
            if scope.is_confined() { Arc::new(Confined { gateway, scope }) } else { gateway };
        let live = Live { gateway, ..whole.clone() };
        self.link.status.send_modify(|status| {
            status.live = Some(live.clone());
            status.connections += 1;
        });
        let (mut watcher, requests) = Watcher::new();
        tokio::select! {
            biased;
            Err(problem) = self.pump(&live, &whole, events.as_mut(), &mut watcher, dialled_at) => problem,
            never = self.survey(&live, requests) => match never {},
        }
    }

    /// Newer events wait in the connection while catch-up runs, which keeps the order. If it fails
    /// they are dropped with the connection, and the next catch-up finds them.
    async fn pump(
        &self,
        live: &Live,
        whole: &Live,
        events: &mut dyn GatewayEvents,
        watcher: &mut Watcher,
        dialled_at: Instant,
    ) -> Result<std::convert::Infallible, Problem> {
        self.catch_up(whole).await?;
        self.state().heard_until(live.greeting.clock);
        self.link.status.send_modify(|status| status.is_caught_up = true);
        // One wild timestamp must not move the starting point of every later catch-up.
        let heard_until = |time: Millis| {
            let latest_possible =
                live.greeting.clock.saturating_add(dialled_at.elapsed().as_millis() as Millis);
            self.state().heard_until(time.min(latest_possible));
        };
        loop {
            match events.next().await? {
                GatewayEvent::Message(event) => {
                    watcher.watch(&event.session.key);
                    let time = event.message.recorded_at();
                    self.deliver(whole, *event).await?;
                    heard_until(time.unwrap_or(0));
                }
                GatewayEvent::Approval(ApprovalUpdate::Requested(approval))
                    if self.options.scope.is_confined()
                        && !shows_approval(&*live.gateway, &approval).await => {}
                GatewayEvent::Approval(update) => {
                    self.update(|state, now| state.receive_approval(update, now))
                }
                GatewayEvent::SessionChanged { key } => watcher.watch(&key),
                GatewayEvent::Tick { gateway_time } => heard_until(gateway_time),
                GatewayEvent::Skipped => {
                    watcher.start_over();
                    self.catch_up(whole).await?;
                    // A Gateway that skips all the time is not asked for history all the time.
                    sleep(LEAST_BETWEEN_DIALS / 10).await;
                }
            }
        }
    }

    /// Adds a message to the state, whole if its text can be had. Only a lost connection fails.
    pub(super) async fn deliver(
        &self,
        live: &Live,
        mut event: MessageEvent,
    ) -> Result<(), GatewayError> {
        let needs_text = event.message.is_cut() && self.options.scope.admits(&event.session);
        if let Some(id) = event.id.as_deref().filter(|_| needs_text) {
            match live.gateway.message(&event.session.key, id, FIRST_SEARCH_WINDOW).await {
                Ok(Some(whole)) => event.message.take_content_of(whole),
                Err(lost @ GatewayError::Lost(_)) => return Err(lost),
                Ok(None) | Err(_) => tracing::debug!("message {id} stays cut"),
            }
        }
        self.update(|state, now| state.receive_message(event, now));
        Ok(())
    }
}
