//! Asks the owner whether a call that the hub holds may run.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    bridge::{Asker, Input, RequestId},
    owner::{Ending, Question, Response},
};
use clawmcp_ports::driven::confirmer::{Confirmer, HeldCall};

use crate::usecase::{
    bridge::{BridgeHandle, BridgeService, CloseOnDrop, owner},
    locked,
};

type Start = dyn Fn() -> Result<Arc<BridgeService>, Problem> + Send + Sync;

/// It connects to the Gateway only once a call is held.
pub struct OwnerConfirmer {
    start: Box<Start>,
    bridge: Mutex<Option<CloseOnDrop>>,
}

/// A question whose call is cancelled is marked so in the chat.
struct OpenQuestion<'a>(&'a BridgeHandle, RequestId);

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.0.give(Input::Cancel(self.1.clone()));
    }
}

impl OwnerConfirmer {
    pub fn new(start: Box<Start>) -> Self {
        Self { start, bridge: Mutex::default() }
    }

    fn bridge(&self) -> Result<Arc<BridgeHandle>, Problem> {
        match &mut *locked(&self.bridge) {
            Some(running) => Ok(running.0.clone()),
            none => Ok(none.insert(CloseOnDrop((self.start)()?.bridge.clone())).0.clone()),
        }
    }
}

#[async_trait]
impl Confirmer for OwnerConfirmer {
    async fn confirm(&self, call: HeldCall) -> Result<(), Problem> {
        let not_asked =
            |problem: Problem| problem.context("the owner must allow it, and could not be asked");
        let bridge = self.bridge().map_err(not_asked)?;
        bridge.gateway().await.map_err(not_asked)?;
        // Two equal calls are two questions, so that one yes never lets both run.
        let id = bridge.state().new_question_id();
        let question = Question::permission(&call.asker, &call.tool, &call.arguments, call.timeout);
        bridge.give(Input::Ask(id.clone(), question, Asker::Call(None)));
        let open = OpenQuestion(&bridge, id);
        match owner::ending(&bridge, &open.1).await? {
            Ending::Answered(Response::Yes) => Ok(()),
            Ending::Answered(Response::No { reason: Some(reason) }) => Err(Problem::new(
                format!("the owner refused it, and said: {reason}"),
                "Follow what they said.",
            )),
            Ending::Answered(_) => {
                Err(Problem::new("the owner refused it", "Do not try it again unless they ask."))
            }
            Ending::NotAsked(problem) => Err(not_asked(problem)),
            Ending::TimedOut | Ending::Cancelled => Err(Problem::new(
                "the owner did not allow it in time",
                "Try again when they can answer.",
            )),
        }
    }
}
