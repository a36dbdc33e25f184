use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Problem,
    bridge::{
        self, question_for_agent,
        tools::agent::{AgentAnswer, AgentAsk},
    },
};
use clawmcp_ports::driven::gateway::Gateway;
use serde_json::json;
use tokio::{
    runtime::Handle,
    time::{Instant, sleep, timeout},
};

use super::{Call, Outcome, Run, lookup::Lookup};
use crate::usecase::uninterrupted;

const ABORT_WAIT: Duration = Duration::from_secs(1);

/// Stops the run unless it has been answered.
struct Unanswered(Option<(Arc<dyn Gateway>, bridge::Run)>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let Some((gateway, run)) = self.0.take().filter(|_| Handle::try_current().is_ok()) {
            uninterrupted::spawn(async move { timeout(ABORT_WAIT, gateway.abort_run(&run)).await });
        }
    }
}

impl Run for AgentAsk {
    async fn run(self, Call { bridge, caller, .. }: Call<'_>) -> Outcome<Self> {
        let lookup = Lookup::new(bridge).await?;
        let session = lookup.session(&self.session_key).await?;
        let session = bridge.state().addressing().session(&session)?;
        let gateway = lookup.gateway;
        let run = bridge::Run { session, id: bridge.state().new_key() };
        let mut unanswered = Unanswered(Some((gateway.clone(), run.clone())));
        let started = Instant::now();
        let answering = async {
            gateway.start_run(&run, &question_for_agent(&self.text)).await?;
            let mut step = 0u64;
            loop {
                step += 1;
                let message = format!("The agent has worked for {} s", started.elapsed().as_secs());
                if let Some(report) = &caller.progress {
                    report(json!({"progress": step, "message": message}));
                }
                if let Some(answer) = gateway.wait_for_run(&run).await? {
                    return Ok::<_, Problem>(answer);
                }
                sleep(Duration::from_millis(100)).await;
            }
        };
        let limit = self.timeout_ms.0;
        let answer = timeout(Duration::from_millis(limit), answering).await.map_err(|_| {
            let remedy = "Give a larger timeout_ms. If it was waiting for an approval, answer that while you wait.";
            Problem::new(format!("the agent did not answer in {limit} ms, and its run is being stopped"), remedy)
        })??;
        unanswered.0 = None;
        Ok(AgentAnswer { answer, run_id: run.id }.into())
    }
}
