//! Carries out the state machine's effects, and gives it their outcomes, the events and the time.

use std::{pin::pin, sync::Arc};

use clawmcp_domain::{
    Problem,
    bridge::{Effect, Input, OwnAddresses, Reply, Request, SessionScan},
};
use clawmcp_ports::driven::gateway::{Gateway, GatewayError, GatewayEvents, Link, SessionQuery};
use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::FuturesUnordered,
};
use tokio::time::{Instant, sleep_until};

use super::BridgeHandle;
use crate::usecase::locked;

const FIRST_SEARCH_WINDOW: usize = 20;

struct Driver {
    bridge: Arc<BridgeHandle>,
    dialing: Option<BoxFuture<'static, Result<Link, Problem>>>,
    events: Option<Box<dyn GatewayEvents>>,
    /// They go with their connection.
    requests: FuturesUnordered<BoxFuture<'static, Reply>>,
    /// They outlast it, since an answer may have come just before its end.
    sends: FuturesUnordered<BoxFuture<'static, Input>>,
}

pub async fn drive(bridge: Arc<BridgeHandle>) {
    let (requests, sends) = Default::default();
    let mut driver =
        Driver { bridge: bridge.clone(), dialing: None, events: None, requests, sends };
    let mut timer = pin!(sleep_until(Instant::now()));
    let mut input = Some(Input::Tick);
    loop {
        if matches!(input, Some(Input::Disconnected(_))) {
            driver.disconnect();
        }
        let mut effects = std::mem::take(&mut *locked(&bridge.effects));
        effects.extend(input.into_iter().flat_map(|input| bridge.handle(input)));
        for effect in effects {
            driver.carry_out(effect);
        }
        let (deadline, wants_events) = {
            let state = bridge.state();
            (state.next_deadline().map(|due| bridge.instant_of(due)), state.wants_events())
        };
        if let Some(due) = deadline.filter(|due| *due != timer.deadline()) {
            timer.as_mut().reset(due);
        }
        // A long catch-up keeps a deadline due from step to step, and clients must get to read between them.
        if deadline.is_some_and(|due| due <= Instant::now()) {
            tokio::task::yield_now().await;
        }
        let events = OptionFuture::from(
            driver.events.as_mut().filter(|_| wants_events).map(|events| events.next()),
        );
        input = tokio::select! {
            biased;
            () = bridge.has_effects.notified() => None,
            Some(dialed) = OptionFuture::from(driver.dialing.as_mut()) => Some(driver.dialed(dialed)),
            Some(sent) = driver.sends.next() => Some(sent),
            Some(reply) = driver.requests.next() => Some(Input::Reply(reply)),
            () = &mut timer, if deadline.is_some() => Some(Input::Tick),
            Some(event) = events => Some(event.map_or_else(Input::Disconnected, Input::Event)),
        };
    }
}

impl Driver {
    fn dialed(&mut self, outcome: Result<Link, Problem>) -> Input {
        self.dialing = None;
        outcome.map_or_else(Input::Disconnected, |Link { greeting, gateway, events }| {
            tracing::debug!(
                "connected to OpenClaw {} on protocol {}",
                greeting.version,
                greeting.protocol
            );
            *locked(&self.bridge.gateway) = Some(gateway);
            self.events = Some(events);
            Input::Connected(greeting)
        })
    }

    fn disconnect(&mut self) {
        *locked(&self.bridge.gateway) = None;
        self.events = None;
        self.requests.clear();
    }

    fn carry_out(&mut self, effect: Effect) {
        let gateway = locked(&self.bridge.gateway).clone();
        match effect {
            Effect::Connect => {
                let dialer = self.bridge.dialer.clone();
                self.dialing = Some(async move { dialer.dial().await }.boxed());
            }
            Effect::Disconnect => self.disconnect(),
            Effect::Request(request) => {
                if let Some(gateway) = gateway {
                    self.requests
                        .push(ask(gateway, request, self.bridge.options.takes_commands).boxed());
                }
            }
            Effect::Send(outgoing) => self.sends.push(Box::pin(async move {
                let outcome = match gateway {
                    Some(gateway) => gateway.send(&outgoing).await,
                    None => {
                        Err(GatewayError::Lost(Problem::new("the Gateway was lost", "Try again.")))
                    }
                };
                Input::Sent(outgoing.key.clone(), outcome)
            })),
            Effect::ShareQuestions(records) => {
                if let Some(board) = &self.bridge.stores.questions
                    && let Err(problem) = board.share(&records)
                {
                    tracing::warn!("{problem}");
                }
            }
            Effect::ReadOthersQuestions => {
                let board = self.bridge.stores.questions.as_ref();
                self.bridge.give(Input::OthersQuestions(
                    board.map_or(Ok(Vec::new()), |board| board.others()),
                ));
            }
            Effect::SaveBookmark(bookmark) => {
                self.bridge.unsaved_bookmark.send_replace(Some(bookmark));
            }
            Effect::Warn(problem) => tracing::warn!("{problem}"),
        }
    }
}

async fn ask(gateway: Arc<dyn Gateway>, request: Request, takes_commands: bool) -> Reply {
    match request {
        Request::Sessions(listing, from) => Reply::Sessions(
            listing,
            gateway.sessions(&SessionQuery::default(), from, SessionScan::PAGE).await,
        ),
        Request::Session(key) => Reply::Session(gateway.session(&key).await),
        Request::History(key, from, limit) => {
            Reply::History(gateway.history(&key, from, limit).await)
        }
        Request::WholeMessage(key, id) => {
            let whole = gateway.message(&key, &id, FIRST_SEARCH_WINDOW).await;
            Reply::WholeMessage(id, whole)
        }
        Request::Inspection(key, limit) => {
            let inspect = async {
                let Some(session) = gateway.session(&key).await? else { return Ok(None) };
                Ok(Some((session, gateway.latest_messages(&key, limit).await?)))
            };
            let found = inspect.await;
            Reply::Inspection(key, found)
        }
        Request::Subscription(key) => {
            let pending = gateway.watch_approvals(&key).await;
            Reply::Subscription(key, pending)
        }
        Request::BroadcastApprovals => {
            Reply::BroadcastApprovals(gateway.broadcast_approvals().await)
        }
        Request::Owners => Reply::Owners(gateway.owners().await),
        Request::OwnAddresses => {
            let (listed, linked) = tokio::join!(gateway.owners(), gateway.linked_number());
            let listed = listed.unwrap_or_default();
            Reply::OwnAddresses(OwnAddresses { listed, linked: linked.unwrap_or_default() })
        }
        Request::Offers(serial, open) => {
            Reply::Offers(serial, gateway.offers(&open, takes_commands).await)
        }
        Request::Decide(offer, kept_for) => {
            // If the decision is lost, the message goes to the agent as it would with no plugin.
            let _ = gateway.decide(&offer, kept_for).await;
            Reply::Done
        }
        Request::AnswerCommand(offer, text) => {
            let _ = gateway.answer_command(&offer, &text).await;
            Reply::Done
        }
        Request::Edit(action, instead) => match gateway.act(&action).await {
            Err(GatewayError::Refused(_) | GatewayError::Unsupported(_)) => {
                Reply::EditFailed(instead)
            }
            // An edit with no answer may have worked.
            _ => Reply::Done,
        },
        Request::Approval(id) => {
            let update = gateway.approval(&id).await;
            Reply::Approval(id, update)
        }
    }
}
