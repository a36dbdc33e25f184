//! Runs OpenClaw's agent for an answer that goes to no chat.

use std::time::Duration;

use clawmcp_domain::{Problem, bridge::question_for_agent};
use clawmcp_ports::{gateway::Run, upstream::Progress};
use serde_json::{Value, json};
use tokio::{
    runtime::Handle,
    time::{Instant, sleep, timeout},
};

use super::{Bridge, link::Live, reads::known};
use crate::usecase::uninterrupted;

const ABORT_WAIT: Duration = Duration::from_secs(1);

/// Stops the run unless it has been answered.
struct Unanswered(Option<(Live, Run)>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let Some((live, run)) = self.0.take().filter(|_| Handle::try_current().is_ok()) {
            uninterrupted::spawn(
                async move { timeout(ABORT_WAIT, live.gateway.abort_run(&run)).await },
            );
        }
    }
}

impl Bridge {
    pub(super) async fn ask_agent(
        &self,
        key: &str,
        text: &str,
        timeout_ms: u64,
        progress: Option<Progress>,
    ) -> Result<Value, Problem> {
        let live = self.link.live().await?;
        let run =
            Run { session_key: known(&live, key).await?.key, id: self.system.random_token()? };
        let (mut unanswered, started) =
            (Unanswered(Some((live.clone(), run.clone()))), Instant::now());
        let answering = async {
            live.gateway.start_run(&run, &question_for_agent(text)).await?;
            for step in 1u64.. {
                let message = format!("The agent has worked for {} s", started.elapsed().as_secs());
                progress
                    .iter()
                    .for_each(|report| report(json!({"progress": step, "message": message})));
                if let Some(answer) = live.gateway.wait_for_run(&run).await? {
                    return Ok(answer);
                }
                sleep(Duration::from_millis(100)).await;
            }
            std::future::pending::<Result<_, Problem>>().await
        };
        let answer = timeout(Duration::from_millis(timeout_ms), answering).await.map_err(|_| {
            let remedy = "Give a larger timeout_ms. If it was waiting for an approval, answer that while you wait.";
            Problem::new(format!("the agent did not answer in {timeout_ms} ms, and its run is being stopped"), remedy)
        })??;
        unanswered.0 = None;
        Ok(json!({"answer": answer, "runId": run.id}))
    }
}
