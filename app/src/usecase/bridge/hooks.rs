//! Takes a client's hook to the owner.

use clawmcp_domain::{
    Millis, Problem,
    bridge::{Asker, Ending, Form, LiteralText, Outgoing, Question, Response, check_is_plain_text},
    hook::{HookClient, HookInput, HookTask, continuation, permission_answer},
};
use serde_json::Value;

use super::{BridgeHandle, owner};

/// What the hook prints. With nothing, the client goes on as it would have without the hook.
pub async fn answer(
    bridge: &BridgeHandle,
    input: &HookInput,
    client: HookClient,
    limit: Millis,
    waits: bool,
) -> Result<Option<Value>, Problem> {
    let asker = bridge.options.label.clone().unwrap_or_else(|| input.asker(client));
    let end = bridge.now().steady.saturating_add(limit);
    // Several questions share one limit, which the client's own is set against.
    let ask = async |mut question: Question| -> Result<Option<Response>, Problem> {
        question.lifetime = end.saturating_sub(bridge.now().steady).clamp(1, question.lifetime);
        let id = owner::ask(bridge, question, Asker::Call(None)).await?;
        match owner::ending(bridge, &id).await? {
            Ending::Answered(response) => Ok(Some(response)),
            Ending::NotAsked(problem) => Err(problem),
            Ending::TimedOut | Ending::Cancelled => Ok(None),
        }
    };
    match input.task(&asker, limit)? {
        HookTask::Nothing => Ok(None),
        HookTask::Permission(question) => Ok(ask(question).await?.as_ref().map(permission_answer)),
        HookTask::Questions(questions) => {
            let mut answers = Vec::new();
            for (text, question) in questions {
                let Some(response) = ask(question).await? else { return Ok(None) };
                answers.push((text, response));
            }
            Ok((!answers.is_empty()).then(|| input.answered(answers)))
        }
        HookTask::Finished(words) => {
            notify(bridge, format!("{asker} has finished.\n\n{words}").trim_end()).await?;
            if !waits {
                return Ok(None);
            }
            let reply = ask(Question::new(&asker, "What next?", Form::Open, limit)?).await?;
            Ok(reply.map(|reply| continuation(reply.words())))
        }
    }
}

/// A model writes Markdown, so it goes as that, unless the Gateway would read a directive in it.
async fn notify(bridge: &BridgeHandle, text: &str) -> Result<(), Problem> {
    let to = owner::chat(bridge).await?;
    if check_is_plain_text(text).is_err() {
        return owner::deliver(bridge, &to, LiteralText(text.into()), Vec::new()).await.map(drop);
    }
    let key = bridge.state().new_key();
    Ok(bridge.send(Outgoing::new(to, text.into(), key)).await.map(drop)?)
}
