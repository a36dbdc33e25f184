//! Gets a question into its chat, with its attachment and its buttons, and edits it when it ends.

use super::{
    Clocks, Questions,
    open::{Asked, Asker, OpenQuestion, Stage},
};
use crate::{
    Millis, Problem,
    bridge::{
        Action, Change, Destination, IdempotencyKey, Outgoing, OutgoingFile, Receipt, Request,
        SendFailure, Target, TargetAuthor, Visible,
    },
    owner::{Attachment, Ending, Shown, closing_line},
};

/// A tap on these reaches the plugin, or else the transcript. Others may accept buttons and show none.
const CHANNELS_WITH_BUTTONS: [&str; 2] = ["discord", "telegram"];
/// A tap on these is in no transcript.
const CHANNELS_WITH_BUTTONS_FOR_THE_PLUGIN: [&str; 1] = ["slack"];
/// Others, such as IRC, report success after sending only the file's path on the Gateway's host.
const CHANNELS_WITH_FILES: [&str; 10] = [
    "bluebubbles",
    "discord",
    "feishu",
    "imessage",
    "matrix",
    "mattermost",
    "signal",
    "slack",
    "telegram",
    "whatsapp",
];
/// A prompt of OpenClaw's own may reach the chat this long after its approval was raised.
pub(super) const PROMPT_DELIVERY_MS: Millis = 10_000;

impl OpenQuestion {
    /// The next thing to send: the attachment if one is needed and can go, and otherwise the question.
    fn next_message(&mut self, key_prefix: &str, has_plugin: bool) -> Option<Outgoing> {
        let buttons = self.buttons(self.asked.as_ref()?.layout);
        let asked = self.asked.as_mut()?;
        let channel = &*asked.to.route.channel;
        let key = format!("{key_prefix}-{}-{}-{}", self.id, self.started, asked.keys.len());
        let mut outgoing = Outgoing::new(asked.to.clone(), String::new(), IdempotencyKey::new(key));
        asked.keys.push(outgoing.key.clone());
        let needs_file =
            asked.layout.shown != Shown::Whole && asked.layout.attachment == Attachment::NotSent;
        if needs_file
            && CHANNELS_WITH_FILES.contains(&channel)
            && let Some(text) = self.question.whole_text()
        {
            if !self.question.is_notice() {
                outgoing.file =
                    Some(OutgoingFile::of_text(format!("question-{}.txt", self.id), text));
                asked.stage = Stage::Attaching;
                return Some(outgoing);
            }
            // A notice has no buttons, so it can be its attachment's caption.
            outgoing.file = Some(OutgoingFile::of_text(format!("notice-{}.txt", self.id), text));
            asked.layout.attachment = Attachment::Delivered;
        }
        if CHANNELS_WITH_BUTTONS.contains(&channel)
            || (has_plugin && CHANNELS_WITH_BUTTONS_FOR_THE_PLUGIN.contains(&channel))
        {
            outgoing.buttons = buttons.into_iter().map(|(button, _)| button).collect();
        }
        outgoing.text = self.question.text(&self.id, asked.layout);
        asked.stage = Stage::Sending;
        Some(outgoing)
    }

    fn note_receipt(&mut self, receipt: &Receipt, at: Clocks) {
        let Some(asked) = &mut self.asked else { return };
        asked.message_id = receipt.message_id.clone();
        asked.shown_at = Some(at.gateway);
        if let Some(chat) = &receipt.native_chat {
            asked.to =
                asked.to.derive(|to| Destination { native_chat: Some(chat.clone()), ..to.clone() });
        }
    }

    /// The edit that shows the outcome in the question's message, and takes its buttons away.
    pub fn closing_edit(&self, ending: &Ending) -> Option<Request> {
        if self.question.is_notice() && !matches!(ending, Ending::Withdrawn(_)) {
            return None;
        }
        let asked = self.asked.as_ref()?;
        let edit = Action {
            target: Target {
                chat: asked.to.clone(),
                id: asked.message_id.clone()?,
                author: TargetAuthor::Bot,
            },
            change: Change::Edit {
                text: self.question.closed_text(&self.id, asked.layout, ending),
            },
            key: IdempotencyKey::new(format!("{}-end", asked.keys.last()?)),
        };
        Some(Request::Edit(edit, self.closing_line(ending).map(Box::new)))
    }

    /// What a channel with no edits is sent, so that the owner does not answer in vain. Claude Code's prompts get
    /// none, since most of those were answered in its terminal long before they end here.
    fn closing_line(&self, ending: &Ending) -> Option<Outgoing> {
        let is_answered = matches!(ending, Ending::Answered(_));
        if is_answered || self.asker == Asker::Channel || self.question.is_notice() {
            return None;
        }
        let asked = self.asked.as_ref()?;
        let key = IdempotencyKey::new(format!("{}-closed", asked.keys.last()?));
        Some(Outgoing::new(asked.to.clone(), closing_line(&self.id, ending), key))
    }
}

impl Questions {
    /// Sends those that wait, or ends them if there is nowhere to send them.
    pub fn send_to(&mut self, to: &Result<Visible<Destination>, Problem>, at: Clocks) {
        while let Some(open) = self.open.iter_mut().find(|open| open.is_unsent()) {
            let to = match to {
                Ok(to) => to.clone(),
                Err(problem) => {
                    let id = open.id.clone();
                    self.end(&id, Ending::NotAsked(problem.clone()), at);
                    continue;
                }
            };
            open.asked = Some(Asked {
                to,
                stage: Stage::Sending,
                layout: open.question.layout(),
                keys: Vec::new(),
                shown_at: None,
                message_id: None,
                interruption: None,
            });
            open.asked_at = at.gateway;
            // The Gateway's clock may not have been known when the question was made.
            open.answer_by = at.gateway.saturating_add(open.expires.saturating_sub(at.now.wall));
            if self
                .last_prompt_at
                .is_some_and(|time| at.gateway <= time.saturating_add(PROMPT_DELIVERY_MS))
            {
                open.interrupt(0, None);
            }
            self.to_send.extend(open.next_message(&self.key_prefix, self.plugin.is_working()));
            self.has_news = true;
        }
    }

    pub fn edit_failed(&mut self, instead: Option<Box<Outgoing>>) {
        self.upkeep_done();
        if let Some(line) = instead {
            self.closing_lines.push(line.key.clone());
            self.to_send.push(*line);
        }
    }

    /// Takes the outcome of a send, and says whether it was a question's.
    pub fn sent(
        &mut self,
        key: &IdempotencyKey,
        outcome: &Result<Receipt, SendFailure>,
        at: Clocks,
    ) -> bool {
        self.closing_lines.retain(|line| line != key);
        let is_sending =
            |open: &OpenQuestion| open.asked.as_ref().is_some_and(|asked| asked.is_sending(key));
        if let Some(index) = self.ended_unsent.iter().position(|(ended, _)| is_sending(ended)) {
            let (mut ended, ending) = self.ended_unsent.remove(index);
            if let Ok(receipt) = outcome {
                ended.note_receipt(receipt, at);
                self.upkeep.extend(ended.closing_edit(&ending));
            }
            return true;
        }
        let Some(open) = self.open.iter_mut().find(|open| is_sending(open)) else { return false };
        let Some(asked) = &mut open.asked else { return false };
        let is_attachment = std::mem::replace(&mut asked.stage, Stage::Sent) == Stage::Attaching;
        match outcome {
            Ok(_) if is_attachment => asked.layout.attachment = Attachment::Delivered,
            Err(_) if is_attachment => asked.layout.attachment = Attachment::Failed,
            Ok(receipt) => {
                open.note_receipt(receipt, at);
                return true;
            }
            // It may be in the chat, so it can still be answered.
            Err(failure) if failure.may_have_gone => return true,
            // iMessage refuses words that it takes for the agent's private markup, but takes them in a file.
            Err(_)
                if &*asked.to.route.channel == "imessage"
                    && asked.layout.shown != Shown::Nothing =>
            {
                asked.layout.shown = Shown::Nothing;
            }
            Err(_)
                if open.question.is_notice()
                    && asked.layout.attachment == Attachment::Delivered =>
            {
                asked.layout.attachment = Attachment::Failed;
            }
            Err(failure) => {
                let id = open.id.clone();
                self.end(&id, Ending::NotAsked(failure.problem.clone()), at);
                return true;
            }
        }
        self.to_send.extend(open.next_message(&self.key_prefix, self.plugin.is_working()));
        true
    }
}
