//! The last step of a request: its wait for a turn, and its way to the server.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use clawmcp_domain::{
    Problem, ProblemKind,
    common::text::command_for,
    hub::{ClientProfile, ListKind},
    mcp::tool::{ListedTool, RawResult},
    registry::Server,
};
use clawmcp_ports::{
    driven::upstream::{RequestOptions, RpcError, Upstream, UpstreamError},
    driving::hub::Caller,
};
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::{
    session::{Member, Session},
    supervisor::{Phase, Supervisor, skipped},
};
use crate::usecase::registry::calling::{self, Answerer};

/// How long a client has to answer a question of `input_required`.
const ANSWER_WAIT: Duration = Duration::from_secs(600);

/// What is to be sent.
pub enum Outgoing<'a> {
    Call(&'a ListedTool, Value),
    Other(&'a str, Value),
}

/// While it lives, the server is not idle.
pub struct InUse<'a>(&'a Supervisor);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.0.quietly(|state| {
            (state.requests, state.last_used) = (state.requests - 1, Instant::now())
        });
    }
}

impl Supervisor {
    pub fn in_use(&self) -> InUse<'_> {
        self.quietly(|state| state.requests += 1);
        InUse(self)
    }

    /// The connection, once the server has been started if need be.
    pub async fn upstream(&self) -> Result<Arc<dyn Upstream>, Problem> {
        if let Some(upstream) = self.running() {
            return Ok(upstream);
        }
        let server = self.launch.server.as_ref().map_err(Clone::clone)?;
        self.want();
        let mut changes = self.state.subscribe();
        let settled = changes.wait_for(|state| {
            matches!(state.phase, Phase::Ready(_) | Phase::Failed(_) | Phase::Skipped)
        });
        let _ = timeout(server.connect_timeout + server.request_timeout, async {
            settled.await.map(drop)
        })
        .await;
        match &self.state.borrow().phase {
            Phase::Ready(upstream) => Ok(upstream.clone()),
            Phase::Failed(problem) | Phase::Restarting(problem) => Err(problem.clone()),
            Phase::Skipped => Err(skipped()),
            Phase::Starting | Phase::Idle => {
                Err(Problem::new("it is still starting", "Try again, or see hub_status."))
            }
        }
    }
}

fn late(server: &Server, what: &str, flag: &str) -> Problem {
    let cause = format!(
        "it timed out: its requestTimeoutMs of {} {what}",
        server.request_timeout.as_millis()
    );
    Problem::new(
        cause,
        format!("If it is only busy, run `{}`.", command_for("configure", &server.name, flag)),
    )
    .of_kind(ProblemKind::TimedOut)
}

/// Waits for the call's turn, and returns the lock guards to hold while it runs. A client that is not reading
/// its results waits before it takes the shared lock, so that it does not block other clients.
async fn take_turn<'a>(
    member: &'a Member,
    server: &Server,
    tool: Option<&ListedTool>,
    caller: &dyn Caller,
) -> impl Send + use<'a> {
    let tool = tool.filter(|_| !server.allows_parallel_calls);
    let own = futures_util::future::OptionFuture::from(tool.map(|_| member.turn.lock())).await;
    while !caller.has_room() {
        caller.wait_for_room().await;
    }
    let turns = &member.supervisor.turns;
    match tool {
        None => (own, None, None),
        Some(tool) if tool.is_read_only() => (own, Some(turns.read().await), None),
        Some(_) => (own, None, Some(turns.write().await)),
    }
}

impl Session {
    /// Sends it once. The server's request timeout covers the wait for a turn as well as the answer.
    pub async fn forward(
        &self,
        member: &Member,
        outgoing: Outgoing<'_>,
        caller: &Arc<dyn Caller>,
    ) -> Result<RawResult, UpstreamError> {
        let supervisor = &*member.supervisor;
        let server = supervisor.launch.server.as_ref().map_err(Clone::clone)?;
        let _in_use = supervisor.in_use();
        let not_sent = |problem: Problem| problem.of_kind(ProblemKind::NotSent);
        supervisor.upstream().await.map_err(not_sent)?;
        let deadline = Instant::now() + server.request_timeout;
        let tool = if let Outgoing::Call(tool, _) = &outgoing { Some(*tool) } else { None };
        let turn = timeout_at(deadline, take_turn(member, server, tool, &**caller)).await;
        let _turn = turn.map_err(|_| {
            not_sent(late(server, "passed while it waited for its turn", "--parallel"))
        })?;
        let upstream = supervisor.upstream().await.map_err(not_sent)?;

        // `deadline` applies only until the server reports progress or asks a question. After that the
        // connection's own timeout applies, which each progress report resets.
        let watched = Arc::new(WatchedCaller {
            caller: caller.clone(),
            client: self.client.clone(),
            is_alive: AtomicBool::new(false),
        });
        let reporter = watched.clone();
        let options = RequestOptions {
            progress: Some(Arc::new(move |params| reporter.progress(params))),
            capabilities: self.client.usable_capabilities(server.may_show_views),
        };
        let how = (
            options,
            if self.client.is_stateless { Answerer::PassOn } else { Answerer::Ask(&*watched) },
        );
        let mut in_flight = supervisor.in_flight(self.id, caller.clone(), server.request_timeout);
        let sending = async {
            match outgoing {
                Outgoing::Call(tool, params) => {
                    calling::call_tool(&*upstream, tool, params, how).await
                }
                Outgoing::Other(method, params) => {
                    calling::request(&*upstream, method, params, how).await
                }
            }
        };
        let silent = async {
            sleep_until(deadline).await;
            if watched.is_alive.load(Ordering::Relaxed) {
                std::future::pending().await
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = sending => outcome,
            () = silent => Err(late(server, "passed with no answer", "--timeout SECONDS").into()),
        };
        if matches!(outcome, Ok(_) | Err(UpstreamError::Rpc(_))) {
            in_flight.lingers = None;
            return outcome;
        }
        // Yields so that the supervisor can notice if the server has exited, before the next call takes its
        // turn.
        tokio::task::yield_now().await;
        // An HTTP server does not say when it has gone. Listing its tools again finds out.
        if server.http().is_some() {
            supervisor.relist[ListKind::Tools as usize].notify_one();
        }
        outcome
    }
}

/// Wraps a caller to record whether the server has reported progress or asked a question. It refuses requests
/// that the client has not declared a capability for.
struct WatchedCaller {
    caller: Arc<dyn Caller>,
    client: ClientProfile,
    is_alive: AtomicBool,
}

#[async_trait::async_trait]
impl Caller for WatchedCaller {
    fn progress(&self, params: Value) {
        self.is_alive.store(true, Ordering::Relaxed);
        self.caller.progress(params);
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        if !self.client.answers(method) {
            return Err(RpcError::new(
                RpcError::METHOD_NOT_FOUND,
                format!("Use a client that offers {method}."),
            ));
        }
        self.is_alive.store(true, Ordering::Relaxed);
        let answer = timeout(ANSWER_WAIT, self.caller.ask(method, params)).await;
        answer.unwrap_or_else(|_| {
            Err(RpcError::new(RpcError::INTERNAL, "No answer came in ten minutes. Call it again."))
        })
    }
}
