//! Makes sure that a reply reaches the person it is meant for, and finds a channel's own message ids.

use std::collections::VecDeque;

use super::{Message, Route, Session};
use crate::Problem;

const MAX_REMEMBERED_SENDS: usize = 1_000;
const ASK_LINE: &str = "An MCP client asks you this, and your answer goes only to it:";

fn moved(cause: String) -> Problem {
    let remedy = "Someone else has written since. Wait for that person to write again, or give each their own \
                  session with session.dmScope in openclaw.json.";
    Problem::new(format!("nothing was sent: {cause}"), remedy)
}

pub fn check_recipient(route: &Route, expected: Option<&str>) -> Result<(), Problem> {
    match expected {
        Some(expected) if expected != route.to => {
            Err(moved(format!("the conversation now goes to {}, not {expected}", route.to)))
        }
        _ => Ok(()),
    }
}

/// After a line of ours, a question can be neither a command nor a verdict.
pub fn question_for_agent(text: &str) -> String {
    format!("{ASK_LINE}\n{text}")
}

/// A person in a chat could type the same line, but would have a sender's id.
pub(super) fn is_question_for_agent(message: &Message, text: &str) -> bool {
    text.contains(ASK_LINE) && message.sender_id().is_none()
}

/// What this bridge sent. The transcript's copy has the idempotency key, and not the channel's id.
#[derive(Debug, Default)]
pub struct SentMessages(VecDeque<(String, String, Route)>);

impl SentMessages {
    pub fn remember(&mut self, idempotency_key: String, channel_id: String, route: Route) {
        self.0.truncate(MAX_REMEMBERED_SENDS - 1);
        self.0.push_front((idempotency_key, channel_id, route));
    }

    /// The channel's id for `id`, which names `found` in the transcript or is the channel's own.
    pub fn channel_id(
        &self,
        session: &Session,
        route: &Route,
        id: &str,
        found: Option<&Message>,
    ) -> Result<String, Problem> {
        // A message with no id of the channel's is refused below, for that true cause.
        let persons = found.filter(|found| found.is_from_user() && found.channel_id().is_some());
        if session.is_shared() && persons.is_some_and(|message| !message.came_by(route)) {
            return Err(moved(format!(
                "that message is not from {}, to whom the conversation now goes",
                route.to
            )));
        }
        let ours = || {
            self.0.iter().filter(|(key, channel_id, _)| {
                found.map_or(channel_id == id, |message| message.0["idempotencyKey"] == **key)
            })
        };
        match (ours().find(|(.., sent_by)| sent_by == route).or(ours().next()), found) {
            (Some((.., sent_by)), _) if sent_by != route => {
                Err(moved(format!("that message went to {}", sent_by.to)))
            }
            (Some((_, channel_id, _)), _) => Ok(channel_id.clone()),
            (None, None) => Ok(id.to_owned()),
            (None, Some(message)) => message.channel_id().ok_or_else(|| {
                let remedy = "Use result.messageId from messages_send, or send without reply_to.";
                Problem::new(
                    "the Gateway does not record the channel's id for that message",
                    remedy,
                )
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::bridge::testing::event;

    #[test]
    fn an_id_is_resolved_only_for_the_person_that_the_route_reaches() {
        let [mut owners, guests] = [true, false].map(|owner| event("m", "hi", 1, owner));
        owners.message.0["__openclaw"]["transport"]["messageId"] = json!(7);
        let [to_owner, to_guest] =
            [&owners, &guests].map(|event| event.session.route.clone().unwrap());
        let mut sent = SentMessages::default();
        sent.remember("key".into(), "8".into(), to_owner.clone());
        let mirror = Message(json!({"role": "assistant", "idempotencyKey": "key"}));
        for (id, found, expected) in
            [("m", Some(&owners.message), "7"), ("8", None, "8"), ("n", Some(&mirror), "8")]
        {
            assert_eq!(sent.channel_id(&owners.session, &to_owner, id, found).unwrap(), expected);
            assert!(sent.channel_id(&guests.session, &to_guest, id, found).is_err());
        }
        let unmarked = Message(json!({"role": "user"}));
        let refusal =
            sent.channel_id(&owners.session, &to_owner, "u", Some(&unmarked)).unwrap_err();
        assert!(refusal.remedy().contains("without reply_to"), "{refusal}");
        assert!(check_recipient(&to_guest, Some(&to_owner.to)).is_err());
    }
}
