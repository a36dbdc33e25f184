//! What a front remembers of its client's session, so that it can replay it to a new hub. A front is the
//! process that relays one client's messages to the shared background hub.
//!
//! Lines pass through unchanged. Only a server's requests to the client get new ids, because each hub counts
//! from zero and a late answer must not be taken for the answer to another hub's request.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::ListKind;
use crate::Problem;

/// The hub refuses more than a quarter of this.
const MAX_OUTSTANDING: usize = 4_096;
const MAX_SUBSCRIPTIONS: usize = 4_096;
const MAX_REPEATED_BYTES: usize = 16 << 10;
/// A request is sent again at most this many times, since it may be what crashes the hub.
const MAX_REPEATS: u8 = 3;
const REPLAY_ID: &str = "clawmcp/replay";
const CANCELLED: &str = "notifications/cancelled";
const INTERNAL_ERROR: i32 = -32603;

type Line = Vec<u8>;

/// Limits how often a crashing hub is restarted for a client that sends no requests.
const MAX_UNASKED_HUBS: u8 = 5;

/// What a hub tells its fronts before it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ShutdownReason {
    /// A newer hub has taken over. This one stays until its calls have been answered.
    Replaced,
    /// The user stopped it, so no other is started until there is a request.
    Stopped,
}

impl ShutdownReason {
    pub fn method(self) -> &'static str {
        match self {
            Self::Replaced => "clawmcp/replaced",
            Self::Stopped => "clawmcp/stopped",
        }
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl Envelope<'_> {
    fn params(&self) -> Value {
        self.params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or_default()
    }
}

struct Outstanding {
    id: Value,
    method: String,
    /// Kept if sending it twice does no harm.
    line: Option<Line>,
    repeats: u8,
}

#[derive(Default)]
pub struct Relay {
    pub shutdown: Option<ShutdownReason>,
    initialize: Option<Value>,
    is_initialized: bool,
    /// The hubs that have been joined since the client's last request.
    unasked_hubs: u8,
    log_level: Option<Value>,
    subscriptions: BTreeSet<String>,
    outstanding: Vec<Outstanding>,
    /// The hub's id of each open question, by the number that the client knows it by.
    questions: BTreeMap<u64, Value>,
    questions_asked: u64,
}

fn line(mut frame: Value) -> Line {
    frame["jsonrpc"] = "2.0".into();
    format!("{frame}\n").into_bytes()
}

fn with_id(frame: &[u8], id: Value) -> Option<Line> {
    let mut frame: crate::mcp::tool::RawResult = serde_json::from_slice(frame).ok()?;
    frame.set("id", &id);
    Some((frame.to_text() + "\n").into_bytes())
}

fn failure(id: Value, method: &str, words: String) -> Line {
    line(match method {
        "tools/call" => {
            json!({"id": id, "result": {"content": [{"type": "text", "text": words}], "isError": true, "resultType": "complete"}})
        }
        _ => json!({"id": id, "error": {"code": INTERNAL_ERROR, "message": words}}),
    })
}

impl Relay {
    /// The line as the hub is to get it. An answer to a question of an earlier hub is dropped.
    pub fn for_hub(&mut self, from_client: Line) -> Option<Line> {
        match serde_json::from_slice(&from_client) {
            Ok(Envelope { id: Some(id), method: None, .. }) => {
                with_id(&from_client, self.questions.remove(&id.as_u64()?)?)
            }
            _ => Some(from_client),
        }
    }

    pub fn is_request(from_client: &[u8]) -> bool {
        matches!(
            serde_json::from_slice(from_client),
            Ok(Envelope { id: Some(_), method: Some(_), .. })
        )
    }

    /// Call this once the whole line is written. Until then the hub cannot have acted on it.
    pub fn note_sent(&mut self, sent: &[u8]) {
        let Ok(envelope @ Envelope { method: Some(_), .. }) = serde_json::from_slice(sent) else {
            return;
        };
        if envelope.id.is_some() {
            self.unasked_hubs = 0;
        }
        let method = envelope.method.clone().unwrap_or_default();
        let uri = || envelope.params()["uri"].as_str().unwrap_or_default().to_owned();
        let is_small = sent.len() <= MAX_REPEATED_BYTES;
        match method.as_str() {
            "initialize" => self.initialize = Some(envelope.params()),
            "notifications/initialized" => self.is_initialized = true,
            "logging/setLevel" => self.log_level = Some(envelope.params()),
            "resources/subscribe" if is_small && self.subscriptions.len() < MAX_SUBSCRIPTIONS => {
                _ = self.subscriptions.insert(uri())
            }
            "resources/unsubscribe" => _ = self.subscriptions.remove(&uri()),
            CANCELLED => {
                let id = envelope.params()["requestId"].clone();
                self.outstanding.retain(|request| request.id != id);
            }
            _ => {}
        }
        if let Some(id) = envelope.id.filter(|_| self.outstanding.len() < MAX_OUTSTANDING) {
            let line = (is_small && method != "tools/call").then(|| sent.to_vec());
            self.outstanding.push(Outstanding { id, method, line, repeats: 0 });
        }
    }

    /// The line as the client is to get it, unless it is for the front itself.
    pub fn for_client(&mut self, from_hub: Line) -> Option<Line> {
        let Ok(envelope) = serde_json::from_slice::<Envelope<'_>>(&from_hub) else {
            return Some(from_hub);
        };
        match (&envelope.id, envelope.method.as_deref()) {
            (Some(id), None) if id.as_str().is_some_and(|id| id.starts_with(REPLAY_ID)) => {
                return None;
            }
            (Some(id), None) => {
                let answered = self.outstanding.iter().position(|request| request.id == *id);
                let answered = answered.map(|index| self.outstanding.remove(index));
                if let Some(refused) = answered.filter(|request| {
                    request.method == "resources/subscribe" && envelope.error.is_some()
                }) {
                    let request: Value = serde_json::from_slice(&refused.line.unwrap_or_default())
                        .unwrap_or_default();
                    request["params"]["uri"].as_str().map(|uri| self.subscriptions.remove(uri));
                }
            }
            (Some(id), Some(_)) => {
                self.questions_asked += 1;
                self.questions.insert(self.questions_asked, id.clone());
                return with_id(&from_hub, self.questions_asked.into());
            }
            (None, Some(CANCELLED)) => {
                let mut params = envelope.params();
                let (&number, _) =
                    self.questions.iter().find(|(_, id)| **id == params["requestId"])?;
                self.questions.remove(&number);
                params["requestId"] = number.into();
                return Some(line(json!({"method": CANCELLED, "params": params})));
            }
            (None, Some(method)) if method.starts_with("clawmcp/") => {
                self.shutdown = [ShutdownReason::Replaced, ShutdownReason::Stopped]
                    .into_iter()
                    .find(|known| known.method() == method);
                return None;
            }
            (None, _) => {}
        }
        Some(from_hub)
    }

    /// A listen request is open for as long as the session, so it is not waited for.
    pub fn is_waiting(&self) -> bool {
        self.outstanding.iter().any(|request| request.method != "subscriptions/listen")
    }

    /// Whether the client would miss something if no hub were started until its next request.
    pub fn needs_a_hub(&self) -> bool {
        let is_following = !self.outstanding.is_empty() || !self.subscriptions.is_empty();
        let hears_of_changes = self.is_initialized && self.unasked_hubs < MAX_UNASKED_HUBS;
        self.is_waiting()
            || ((is_following || hears_of_changes)
                && self.shutdown != Some(ShutdownReason::Stopped))
    }

    /// What the client is told when the hub has gone. A call that may have run is never repeated.
    pub fn hub_lost(&mut self) -> Vec<Line> {
        let is_lost = |request: &mut Outstanding| {
            request.repeats += u8::from(request.method != "subscriptions/listen");
            request.line.is_none() || request.repeats > MAX_REPEATS
        };
        let words = "The hub ended before it answered. The request is not repeated, as it may have run. The next one starts a new hub.";
        let failed = self
            .outstanding
            .extract_if(.., is_lost)
            .map(|request| failure(request.id, &request.method, words.into()));
        let withdrawn = std::mem::take(&mut self.questions).into_keys();
        let withdrawn =
            withdrawn.map(|id| line(json!({"method": CANCELLED, "params": {"requestId": id}})));
        withdrawn.chain(failed).collect()
    }

    /// What the client is told when no hub can be started.
    pub fn give_up(&mut self, problem: &Problem) -> Vec<Line> {
        self.unasked_hubs = MAX_UNASKED_HUBS;
        self.outstanding
            .drain(..)
            .map(|request| failure(request.id, &request.method, problem.to_string()))
            .collect()
    }

    /// Returns the lines that replay the session to a new hub, and the list-changed notifications for the
    /// client.
    pub fn resume(&mut self) -> (Vec<Line>, Vec<Line>) {
        self.shutdown = None;
        self.unasked_hubs = self.unasked_hubs.saturating_add(1);
        let mut ids = (0..).map(|number| format!("{REPLAY_ID}-{number}"));
        let mut request = |method: &str, params: &Value| {
            line(json!({"id": ids.next(), "method": method, "params": params}))
        };
        let (opening, others): (Vec<_>, Vec<_>) =
            self.outstanding.iter().partition(|request| request.method == "initialize");
        let mut for_hub: Vec<_> =
            opening.iter().filter_map(|request| request.line.clone()).collect();
        for_hub.extend(
            self.initialize
                .iter()
                .filter(|_| opening.is_empty())
                .map(|params| request("initialize", params)),
        );
        for_hub.extend(
            self.is_initialized.then(|| line(json!({"method": "notifications/initialized"}))),
        );
        for_hub.extend(self.log_level.iter().map(|params| request("logging/setLevel", params)));
        for_hub.extend(
            self.subscriptions
                .iter()
                .map(|uri| request("resources/subscribe", &json!({"uri": uri}))),
        );
        for_hub.extend(others.iter().filter_map(|request| request.line.clone()));
        // The config may have changed while there was no hub to notice.
        let changed = [ListKind::Tools, ListKind::Prompts, ListKind::Resources].into_iter();
        let changed = changed.filter(|_| self.is_initialized && opening.is_empty());
        (for_hub, changed.map(|kind| line(json!({"method": kind.changed_method()}))).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn parsed(line: &[u8]) -> Value {
        serde_json::from_slice(line).unwrap()
    }

    #[test]
    fn a_new_hub_gets_the_handshake_and_the_subscriptions_and_its_answers_to_them_stay_here() {
        let mut relay = Relay::default();
        for (id, method, params) in [
            (1, "initialize", json!({"a": 1})),
            (2, "resources/subscribe", json!({"uri": "u"})),
            (3, "resources/subscribe", json!({"uri": "refused"})),
        ] {
            relay.note_sent(&line(json!({"id": id, "method": method, "params": params})));
            relay
                .for_client(line(json!({"id": id, if id == 3 { "error" } else { "result" }: {}})))
                .unwrap();
        }
        relay.note_sent(&line(json!({"method": "notifications/initialized"})));
        assert!(relay.hub_lost().is_empty() && relay.needs_a_hub());
        let for_hub: Vec<_> = relay.resume().0.iter().map(|line| parsed(line)).collect();
        assert_eq!(
            Vec::from_iter(for_hub.iter().map(|frame| &frame["params"])),
            [&json!({"a": 1}), &Value::Null, &json!({"uri": "u"})]
        );
        assert_eq!(relay.for_client(line(json!({"id": for_hub[0]["id"], "result": {}}))), None);
    }

    #[test]
    fn an_answer_to_one_hubs_question_never_reaches_the_next() {
        let mut relay = Relay::default();
        let question = line(json!({"id": 0, "method": "elicitation/create"}));
        let answer =
            |asked: Option<Line>| line(json!({"id": parsed(&asked.unwrap())["id"], "result": {}}));
        let late = answer(relay.for_client(question.clone()));
        assert_eq!(parsed(&relay.hub_lost()[0])["method"], CANCELLED);
        let timely = answer(relay.for_client(question));
        assert_eq!(
            (relay.for_hub(late), parsed(&relay.for_hub(timely).unwrap())["id"].take()),
            (None, json!(0))
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_request_is_answered_once_and_no_call_is_sent_twice(steps in vec(0..4u8, 0..40)) {
            let (mut relay, mut at_hub, mut answered, mut asked) = (Relay::default(), Vec::new(), Vec::new(), 0u64);
            let finish = std::iter::repeat_n(2, steps.len());
            for step in steps.iter().copied().chain(finish) {
                match step {
                    0 | 1 => {
                        let request = line(json!({"id": asked, "method": if step == 0 { "tools/call" } else { "tools/list" }}));
                        relay.note_sent(&request);
                        at_hub.push(request);
                        asked += 1;
                    }
                    2 => answered.extend(at_hub.pop().and_then(|request| relay.for_client(line(json!({"id": parsed(&request)["id"], "result": {}}))))),
                    _ => {
                        answered.extend(relay.hub_lost());
                        at_hub = relay.resume().0;
                        prop_assert!(at_hub.iter().all(|request| parsed(request)["method"] == "tools/list"));
                    }
                }
            }
            let mut ids: Vec<_> = answered.iter().map(|line| parsed(line)["id"].as_u64().unwrap()).collect();
            ids.sort_unstable();
            prop_assert_eq!((ids, relay.is_waiting()), (Vec::from_iter(0..asked), false));
        }
    }
}
