//! Carries Claude's permission prompts to the owner, and takes the verdicts.

use std::collections::VecDeque;

use super::{Effect, Now};
use crate::{
    Millis, Problem,
    bridge::{
        Addressing, BridgeOptions, ChatMessage, Destination, IdempotencyKey, Outgoing,
        PermissionRequest, Push, RequestId, Session, SessionKey, Visible, relay::OpenRequests,
    },
};

const MAX_UNSENT: usize = 64;
/// How long a prompt waits out an outage. Later, the terminal has probably had its answer.
const OUTAGE_WAIT_MS: Millis = 300_000;

#[derive(Debug, Default)]
pub(super) struct Prompts {
    open: OpenRequests,
    unsent: VecDeque<(PermissionRequest, Millis)>,
    sending: Vec<(IdempotencyKey, RequestId)>,
    /// The session that `--permission-chat` names, once it has been found.
    pub named_chat: Option<Session>,
}

fn not_delivered(id: &RequestId, problem: Problem) -> Effect {
    Effect::Warn(problem.context(format!("permission prompt {id} was not delivered")))
}

impl Prompts {
    /// The one person's chat that gets the prompts.
    pub fn destination(
        &self,
        options: &BridgeOptions,
        known: Addressing<'_>,
    ) -> Result<Visible<Destination>, Problem> {
        if options.read_only {
            return Err(Problem::new("the bridge is read-only", "Run it without --read-only."));
        }
        if !options.claude_channel {
            return Err(Problem::new(
                "the Claude channel is off",
                "Run `serve` with --claude-channel-mode on.",
            ));
        }
        match &options.permission_chat {
            Some(key) => self.named_destination(key, known),
            None if !known.gateway_records_senders => Err(Problem::new(
                "this Gateway speaks protocol 3, which does not mark the owner",
                "Pass --permission-chat SESSION_KEY, or update OpenClaw and set commands.ownerAllowFrom.",
            )),
            None => known.owners_chat().map(|(chat, _)| chat).ok_or_else(|| {
                Problem::new(
                    "the owner has not written from a direct chat",
                    "List yourself in commands.ownerAllowFrom of openclaw.json and write to the bot, \
                     or pass --permission-chat SESSION_KEY.",
                )
            }),
        }
    }

    fn named_destination(
        &self,
        key: &SessionKey,
        known: Addressing<'_>,
    ) -> Result<Visible<Destination>, Problem> {
        let refuse = |why, remedy| Problem::new(format!("--permission-chat {key} {why}"), remedy);
        if !key.is_one_persons() {
            let remedy = "Name one person's direct chat. Each has its own session once \
                          session.dmScope is per-channel-peer in openclaw.json.";
            return Err(refuse("is a session that several people share", remedy));
        }
        let found =
            self.named_chat.as_ref().and_then(|session| known.send_to(session, None, None).ok());
        found.ok_or_else(|| {
            let remedy =
                "Write to the bot from that chat once, and take its key from conversations_list.";
            refuse("is not a known conversation", remedy)
        })
    }

    /// Whether the request is new.
    pub fn requested(
        &mut self,
        request: &PermissionRequest,
        now: Now,
        effects: &mut Vec<Effect>,
    ) -> bool {
        let is_new = self.open.open(&request.id, now.wall);
        if is_new && self.unsent.len() == MAX_UNSENT {
            let problem = Problem::new(
                format!("{MAX_UNSENT} are waiting already"),
                "Answer it in the terminal.",
            );
            effects.push(not_delivered(&request.id, problem));
        } else if is_new {
            self.unsent.push_back((request.clone(), now.steady + OUTAGE_WAIT_MS));
        }
        is_new
    }

    /// The verdict that this message is, if its sender may give one.
    pub fn verdict(
        &mut self,
        chat: &ChatMessage,
        options: &BridgeOptions,
        records_senders: bool,
        now: Millis,
    ) -> Option<Push> {
        let person = chat.message.person()?;
        let may_answer = if records_senders {
            person.is_owner
        } else {
            options.permission_chat.as_ref() == Some(&chat.session) && chat.session.is_one_persons()
        };
        self.open.verdict(chat.message.text.as_ref().filter(|_| may_answer)?, now)
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// The next prompt to send. `to` is `None` while the destination cannot be known yet.
    pub fn take(
        &mut self,
        to: Option<&Result<Visible<Destination>, Problem>>,
        key: IdempotencyKey,
        now: Now,
        effects: &mut Vec<Effect>,
    ) -> Option<Outgoing> {
        loop {
            let (request, _) =
                self.unsent.pop_front_if(|(_, until)| to.is_some() || *until <= now.steady)?;
            match to.cloned() {
                _ if !self.open.is_open(&request.id, now.wall) => {}
                Some(Ok(to)) => {
                    self.sending.push((key.clone(), request.id.clone()));
                    return Some(Outgoing {
                        to,
                        text: request.prompt(),
                        key,
                        quote: None,
                        file: None,
                    });
                }
                Some(Err(problem)) => effects.push(not_delivered(&request.id, problem)),
                None => {
                    let problem = Problem::new(
                        "the owner's chat was out of reach for five minutes",
                        "See gateway_status.",
                    );
                    effects.push(not_delivered(&request.id, problem));
                }
            }
        }
    }

    /// Whether the send was a prompt.
    pub fn send_ended(
        &mut self,
        key: &IdempotencyKey,
        failure: Option<&Problem>,
        effects: &mut Vec<Effect>,
    ) -> bool {
        let found = self.sending.extract_if(.., |(own, _)| own == key).next();
        effects.extend(
            found
                .as_ref()
                .zip(failure)
                .map(|((_, id), problem)| not_delivered(id, problem.clone())),
        );
        found.is_some()
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.unsent.front().map(|(_, until)| *until)
    }
}
