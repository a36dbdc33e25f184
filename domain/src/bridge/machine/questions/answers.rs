//! Decides which of the open questions a message answers.

use super::{Clocks, Questions};
use crate::{
    Millis,
    bridge::{
        Addressing, Asker, ChatMessage, Ending, IdempotencyKey, MessageId, Outgoing,
        QuestionRecord, RequestId, Response,
        machine::open_question::{Reading, written},
        question::without_id,
    },
};

const MAX_HINTS: u8 = 3;

/// A message whose meaning depends on the other processes' questions.
#[derive(Debug)]
pub(super) struct Candidate {
    id: RequestId,
    response: Option<Response>,
    is_addressed: bool,
    message: Option<MessageId>,
    text: String,
    written_at: Millis,
}

impl Questions {
    /// Whether the message was an answer by id or by quote, which is then not also chat.
    pub fn hear(
        &mut self,
        chat: &ChatMessage,
        may_answer: bool,
        known: Addressing<'_>,
        at: Clocks,
    ) -> bool {
        let unexpired = self.open.iter().filter(|open| {
            may_answer
                && (open.is_overdue || at.now.wall < open.expires || open.asker != Asker::Channel)
        });
        let mut readings: Vec<_> =
            unexpired.filter_map(|open| Some((open.id.clone(), open.read(chat, known)?))).collect();
        self.open.iter_mut().for_each(|open| open.note(chat, known));
        let is_addressed =
            |(_, reading): &(RequestId, Reading)| matches!(reading, Reading::Addressed(_));
        if readings.iter().any(is_addressed) {
            readings.retain(is_addressed);
        } else {
            readings = Vec::from_iter(readings.pop());
        }
        let text = chat.message.text.as_deref().unwrap_or_default();
        let (may_be_joined, mut is_taken) = (text.trim().contains('\n'), false);
        for (id, reading) in readings {
            let (response, is_addressed) = match reading {
                // Free text may include the answer to another process's question, so it is left for
                // `judge_candidates`. Any other answer ends the question now.
                Reading::Addressed(Some(response)) if !matches!(response, Response::Text(_)) => {
                    self.end(&id, Ending::Answered(response), at);
                    is_taken = !may_be_joined;
                    continue;
                }
                Reading::Addressed(response) => {
                    is_taken |= response.is_some() && !may_be_joined;
                    (response, true)
                }
                Reading::Plain { response, is_next_after_question } => {
                    (is_next_after_question.then_some(response), false)
                }
            };
            let (message, written_at) = (chat.message.id.clone(), written(&chat.message).1);
            self.candidates.push(Candidate {
                id,
                response,
                is_addressed,
                message,
                written_at,
                text: text.into(),
            });
        }
        is_taken
    }

    /// `others` are the other processes' questions, or `None` if they could not be read.
    pub fn judge_candidates(&mut self, others: Option<Vec<QuestionRecord>>, at: Clocks) {
        self.is_reading_records = false;
        let is_known = others.is_some();
        let all = [others.unwrap_or_default(), self.records()].concat();
        for candidate in std::mem::take(&mut self.candidates) {
            let Some(open) = self.open.iter_mut().find(|open| open.id == candidate.id) else {
                continue;
            };
            let Some(asked) = &open.asked else { continue };
            let rivals = Vec::from_iter(all.iter().filter(|other| {
                let was_open = other.closed_at.is_none_or(|time| time > candidate.written_at);
                other.id != open.id
                    && other.channel == asked.to.route.channel
                    && other.asked_at <= candidate.written_at
                    && (was_open || other.asked_at >= open.asked_at)
            }));
            let names_another = |line: &str| {
                all.iter().any(|other| other.id != open.id && without_id(line, &other.id).is_some())
            };
            let is_for_another =
                !candidate.is_addressed && candidate.text.lines().any(names_another);
            let own_lines = |response: Response| {
                let lines =
                    Vec::from_iter(response.words().lines().filter(|line| !names_another(line)));
                (!lines.is_empty()).then(|| Response::Text(lines.join("\n")))
            };
            let response = match candidate.is_addressed {
                true => candidate.response.and_then(own_lines),
                false => candidate.response.filter(|_| is_known && rivals.is_empty()),
            };
            match response {
                _ if is_for_another => {}
                Some(response) => self.end(&candidate.id, Ending::Answered(response), at),
                None if open.hints < MAX_HINTS => {
                    open.hints += 1;
                    let others = Vec::from_iter(
                        rivals
                            .iter()
                            .filter(|other| other.closed_at.is_none())
                            .map(|other| other.id.clone())
                            .take(10),
                    );
                    // Every process derives the same idempotency key for this hint, so the Gateway sends it
                    // once.
                    let key = IdempotencyKey::new(format!(
                        "clawmcp-hint-{}",
                        candidate.message.as_deref().unwrap_or(&asked.key)
                    ));
                    self.to_send.push(Outgoing::new(
                        asked.to.clone(),
                        open.question.hint(&open.id, &others),
                        key,
                    ));
                }
                None => {}
            }
        }
    }
}
