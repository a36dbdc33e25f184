//! The last step of a request: its wait for a turn, and its way to the server.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use clawmcp_domain::{
    Problem, ProblemKind,
    common::text::command_for,
    hub::ListKind,
    mcp::tool::{ListedTool, RawResult},
    registry::Server,
};
use clawmcp_ports::{
    driven::upstream::{RequestOptions, UpstreamError},
    driving::hub::Caller,
};
use serde_json::{Value, json};
use tokio::{
    sync::{MutexGuard, Notify, RwLockReadGuard, RwLockWriteGuard},
    time::{sleep, timeout},
};

use super::{
    questions::{ELICITATION, OwnerAsker, WatchedCaller},
    session::{Member, Session},
};
use crate::usecase::registry::calling::{self, Answerer};

pub type Answer = Result<RawResult, UpstreamError>;

/// Names the server in a failure that is not its own answer.
pub fn from_server(member: &Member, error: UpstreamError) -> UpstreamError {
    match error {
        UpstreamError::Rpc(_) => error,
        other => Problem::from(other).context(&member.supervisor.launch.name).into(),
    }
}

/// What is to be sent.
pub enum Outgoing<'a> {
    Call(&'a ListedTool, Value),
    Other(&'a str, Value),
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

fn not_sent(problem: Problem) -> Problem {
    if problem.kind() == ProblemKind::ServerStopped {
        return problem;
    }
    problem.of_kind(ProblemKind::NotSent)
}

/// The locks that a call holds while it runs.
#[derive(Default)]
struct Turn<'a> {
    among_own_calls: Option<MutexGuard<'a, ()>>,
    with_other_reads: Option<RwLockReadGuard<'a, ()>>,
    alone: Option<RwLockWriteGuard<'a, ()>>,
}

/// A client that is not reading its results waits before it takes the shared lock, so that it does not block other
/// clients.
async fn take_turn<'a>(
    member: &'a Member,
    server: &Server,
    tool: Option<&ListedTool>,
    caller: &dyn Caller,
) -> Turn<'a> {
    let takes_turns = tool.is_some() && !server.allows_parallel_calls;
    let mut turn = Turn::default();
    if takes_turns {
        turn.among_own_calls = Some(member.turn.lock().await);
    }
    while !caller.has_room() {
        caller.wait_for_room().await;
    }
    if takes_turns && tool.is_some_and(ListedTool::is_read_only) {
        turn.with_other_reads = Some(member.supervisor.turns.read().await);
    } else if takes_turns {
        turn.alone = Some(member.supervisor.turns.write().await);
    }
    turn
}

impl Session {
    fn owner_asker(&self, server: &str) -> Option<OwnerAsker> {
        if !self.options.asks_owner {
            return None;
        }
        Some(OwnerAsker {
            confirmer: self.hub.parts.confirmer.clone(),
            asker: format!("{server}, for {}", self.asker()),
            timeout: self.options.confirm.timeout_ms,
        })
    }

    /// Sends it once. The server's request timeout bounds the wait for a turn, and then the wait for the answer.
    pub async fn forward(
        &self,
        member: &Member,
        outgoing: Outgoing<'_>,
        caller: &Arc<dyn Caller>,
    ) -> Result<RawResult, UpstreamError> {
        let supervisor = &member.supervisor;
        let server = supervisor.launch.server.as_ref().map_err(Clone::clone)?;
        let _in_use = supervisor.in_use();
        self.client.note_use_of(&server.name);
        supervisor.upstream().await.map_err(not_sent)?;
        let tool = if let Outgoing::Call(tool, _) = &outgoing { Some(*tool) } else { None };
        let turn =
            timeout(server.request_timeout, take_turn(member, server, tool, &**caller)).await;
        let turn = turn.map_err(|_| {
            not_sent(late(server, "passed while it waited for its turn", "--parallel"))
        })?;
        let upstream = supervisor.upstream().await.map_err(not_sent)?;

        let watched = Arc::new(WatchedCaller {
            caller: caller.clone(),
            client: self.client.profile.clone(),
            roots: supervisor.launch.roots.clone(),
            owner: self.owner_asker(&server.name),
            is_alive: AtomicBool::new(false),
            form_opened: Notify::new(),
        });
        let reporter = watched.clone();
        let mut capabilities = self.client.profile.usable_capabilities(server.may_show_views);
        let is_owner_asked = self.options.asks_owner && !self.client.profile.answers(ELICITATION);
        if is_owner_asked {
            capabilities["elicitation"] = json!({});
        }
        let options = RequestOptions {
            progress: Some(Arc::new(move |params| reporter.progress(params))),
            capabilities,
        };
        let answerer = if self.client.profile.is_stateless && !is_owner_asked {
            Answerer::PassOn
        } else {
            Answerer::Ask(&*watched)
        };
        let in_flight =
            supervisor.callers.begin(&self.client, watched.clone(), server.request_timeout);
        let sending = async {
            match outgoing {
                Outgoing::Call(tool, params) => {
                    calling::call_tool(&*upstream, tool, params, options, answerer).await
                }
                Outgoing::Other(method, params) => {
                    calling::request(&*upstream, method, params, options, answerer).await
                }
            }
        };
        // Once the server reports progress or asks a question, only the connection's own timeout applies, which each
        // progress report resets. A question may belong to any call in flight.
        let earlier_questions = supervisor.callers.questions_asked();
        let silent = async {
            sleep(server.request_timeout).await;
            let has_asked = supervisor.callers.questions_asked() > earlier_questions;
            if has_asked || watched.is_alive.load(Ordering::Relaxed) {
                std::future::pending().await
            }
        };
        // A person may leave a form open for long, and other calls must not wait for that.
        let mut turn = Some(turn);
        let giving_way = async {
            watched.form_opened.notified().await;
            turn = None;
            std::future::pending().await
        };
        let outcome = tokio::select! {
            biased;
            outcome = sending => outcome,
            outcome = giving_way => outcome,
            () = silent => Err(late(server, "passed with no answer", "--timeout SECONDS").into()),
        };
        if matches!(outcome, Ok(_) | Err(UpstreamError::Rpc(_))) {
            in_flight.mark_answered();
            supervisor.note_answer();
            return outcome;
        }
        if matches!(&outcome, Err(UpstreamError::Failed(problem)) if problem.kind() == ProblemKind::TimedOut)
        {
            supervisor.note_timeout();
        }
        // Yields so that the supervisor can notice if the server has exited, before the next call takes its
        // turn.
        tokio::task::yield_now().await;
        // An HTTP server does not say when it has gone. Listing its tools again finds out.
        if server.http().is_some() {
            supervisor.list_again(ListKind::Tools);
        }
        outcome
    }
}
