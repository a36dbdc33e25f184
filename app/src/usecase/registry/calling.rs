//! Takes one request to a server through to its result.

use clawmcp_domain::{
    Problem,
    mcp::tool::{InputRequired, ListedTool, MAX_INPUT_ROUNDS, RawResult},
};
use clawmcp_ports::{
    driven::upstream::{RequestOptions, RpcError, Upstream, UpstreamError},
    driving::hub::Caller,
};
use serde_json::{Map, Value, json};

use super::probe::list_all;

/// Who answers a server that replies with `input_required`.
#[derive(Clone, Copy)]
pub enum Answerer<'a> {
    /// The reply is handed on, to a client that knows what to do with it.
    PassOn,
    Ask(&'a dyn Caller),
    Nobody,
}

pub async fn request(
    upstream: &dyn Upstream,
    method: &str,
    mut params: Value,
    (options, answerer): (RequestOptions, Answerer<'_>),
) -> Result<RawResult, UpstreamError> {
    for _ in 0..MAX_INPUT_ROUNDS {
        let result = upstream.request_raw(method, &params, options.clone()).await?;
        let Some(input) = InputRequired::of(&result) else { return Ok(result) };
        let mut answers = Map::new();
        for (key, method, question) in &input.questions {
            let answer = match answerer {
                Answerer::PassOn => return Ok(result),
                Answerer::Ask(caller) => caller.ask(method, question.clone()).await,
                Answerer::Nobody => {
                    return Err(Problem::new(
                        "it asks a question first",
                        "Run it with `clawmcp call`.",
                    )
                    .into());
                }
            };
            let unanswered =
                |error: RpcError| Problem::new("it needs an answer first", error.message);
            answers.insert(key.clone(), answer.map_err(unanswered)?);
        }
        input.fill(&mut params, answers);
    }
    let cause = format!("it still asked for more input after {MAX_INPUT_ROUNDS} rounds");
    Err(Problem::new(cause, "Check the answers, or see the server's own log.").into())
}

/// `params` are those of `tools/call`, whose name is replaced by the server's own.
pub async fn call_tool(
    upstream: &dyn Upstream,
    tool: &ListedTool,
    mut params: Value,
    how: (RequestOptions, Answerer<'_>),
) -> Result<RawResult, UpstreamError> {
    let Some(utility) = tool.utility else {
        params["name"] = tool.definition["name"].clone();
        return request(upstream, "tools/call", params, how).await;
    };
    let answer = match utility.method.strip_suffix("/list") {
        Some(kind) => {
            RawResult::of(&json!({kind: list_all(upstream, utility.method, kind).await?}))
        }
        None => {
            let mut own =
                Some(params["arguments"].take()).filter(Value::is_object).unwrap_or(json!({}));
            for key in ["inputResponses", "requestState"] {
                if let Some(value) = params.get(key) {
                    own[key] = value.clone();
                }
            }
            request(upstream, utility.method, own, how).await?
        }
    };
    Ok(if InputRequired::of(&answer).is_some() { answer } else { answer.into_tool_result() })
}
