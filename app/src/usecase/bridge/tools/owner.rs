use std::time::Duration;

use clawmcp_domain::{
    Problem,
    bridge::{
        Asker, Outgoing,
        tools::{
            LONGEST_WAIT_MS,
            owner::{OwnerAsk, OwnerNotify, OwnersAnswer},
        },
    },
    owner::{Choices, Form, Question, as_written, markup::check_is_plain_text},
};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::{Call, Outcome, Run, sending::send};
use crate::usecase::bridge::owner;

const PROGRESS_EVERY: Duration = Duration::from_secs(5);

impl Run for OwnerNotify {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        check_is_plain_text(&self.text)?;
        let to = owner::chat(bridge).await?;
        let key = bridge.state().new_key();
        Ok(send(bridge, Outgoing::new(to, as_written(&self.text), key)).await?)
    }
}

impl Run for OwnerAsk {
    async fn run(self, Call { bridge, caller, .. }: Call<'_>) -> Outcome<Self> {
        let started = Instant::now();
        let id = match (self.id, self.question) {
            (Some(id), _) => id,
            (None, Some(text)) => {
                let client = caller.client.as_ref();
                let name = bridge
                    .options
                    .asker(client.and_then(|client| client.name.as_deref()).unwrap_or("A script"));
                let choices =
                    Choices { options: self.choices.unwrap_or_default(), ..Choices::default() };
                let form = Form::of_choices(choices, Form::Instruction);
                let question = Question::new(&name, &text, form, self.timeout_ms.0)?;
                owner::ask(bridge, question, Asker::Call(client.and_then(|client| client.reader)))
                    .await?
            }
            (None, None) => {
                return Err(Problem::new(
                    "there is no question",
                    "Pass question, or the id of one that was asked.",
                ));
            }
        };
        // A shell command has no later call that could take the question up.
        let last = caller.client.map(|_| started + Duration::from_millis(LONGEST_WAIT_MS));
        for step in 1u64.. {
            let next = last.into_iter().fold(Instant::now() + PROGRESS_EVERY, Instant::min);
            let message = format!("Waiting for the owner to answer question {id}");
            if let Some(report) = &caller.progress {
                report(json!({"progress": step, "message": message}));
            }
            match timeout_at(next, owner::ending(bridge, &id)).await {
                Ok(ending) => return OwnersAnswer::new(id, Some(ending?)),
                Err(_) if Some(next) == last => break,
                Err(_) => {}
            }
        }
        OwnersAnswer::new(id, None)
    }
}
