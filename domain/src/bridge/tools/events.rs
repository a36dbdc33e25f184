//! The tools that read the event queue. They answer whether or not the Gateway is there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Access, Count, Detail, Report, Tool, ToolAnswer, Warned, arguments::Cursor};
use crate::{
    Problem,
    bridge::{
        CursorFault, Decision, Event, EventForm, Gap, Polled, QueuedEvent, SessionKey, ShownEvent,
    },
    common::text::one_line,
};

/// Get the messages and approval events that came since this server started, without waiting.
/// Polling consumes nothing: pass next_cursor as after_cursor to go on. A gap, or a
/// conversation_gap event, means that some are missing: use messages_read.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct EventsPoll {
    /// Only events after this cursor. Pass the last next_cursor.
    pub after_cursor: Cursor,
    /// Only this conversation's messages.
    pub session_key: Option<SessionKey>,
    /// The most events to return.
    pub limit: Count<1, 200, 20>,
    /// Only people's messages, and not the bot's own lines or approvals.
    #[serde(default)]
    pub only_people: bool,
    /// Prefer brief, which gives only who, when, the text, the ids and the attachments' names.
    pub detail: Option<Detail>,
}

impl Tool for EventsPoll {
    const NAME: &'static str = "events_poll";
    const TITLE: &'static str = "Poll events";
    const ACCESS: Access = Access::Reads;
    type Answer = Events;
}

/// Wait for the first event after a cursor; event is null when the time runs out. To follow a chat,
/// call it in a loop and pass next_cursor as after_cursor.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct EventsWait {
    /// Only events after this cursor. Pass the last next_cursor.
    pub after_cursor: Cursor,
    /// Only this conversation's messages.
    pub session_key: Option<SessionKey>,
    /// How long to wait. A wait ends after 295 s at most.
    pub timeout_ms: Count<1, 300_000, 30_000>,
    /// Only people's messages, and not the bot's own lines or approvals.
    #[serde(default)]
    pub only_people: bool,
    /// Prefer brief, which gives only who, when, the text, the ids and the attachments' names.
    pub detail: Option<Detail>,
}

impl Tool for EventsWait {
    const NAME: &'static str = "events_wait";
    const TITLE: &'static str = "Wait for an event";
    const ACCESS: Access = Access::Reads;
    type Answer = Events;
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase")]
enum Found {
    Events(Vec<ShownEvent>),
    Event(Option<ShownEvent>),
}

#[derive(Debug, Clone, Serialize)]
pub struct Events {
    #[serde(flatten)]
    found: Found,
    next_cursor: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<Gap>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unknown_cursor: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    connected: Option<bool>,
}

impl Events {
    /// `away` is why there is no connection.
    pub fn list(polled: Polled, form: EventForm, away: Option<Problem>) -> Warned<Self> {
        Self::new(polled, form, away, Found::Events)
    }

    pub fn first(polled: Polled, form: EventForm, away: Option<Problem>) -> Warned<Self> {
        Self::new(polled, form, away, |events| Found::Event(events.into_iter().next()))
    }

    fn new(
        polled: Polled,
        form: EventForm,
        away: Option<Problem>,
        found: fn(Vec<ShownEvent>) -> Found,
    ) -> Warned<Self> {
        let (fault, gap) = polled.fault.unzip();
        let about_cursor = fault.map(|fault| match fault {
            CursorFault::Evicted => "Events after that cursor were evicted. Re-read the conversations with messages_read.",
            CursorFault::Restarted => {
                "This server never gave out that cursor, so it is from an earlier run. These events start from \
                 the oldest. Go on from next_cursor, and use messages_read for what came between the runs."
            }
            CursorFault::NeverGiven => "This server never gave out that cursor. If it is from an earlier run, start again from 0.",
        });
        let about_connection = away
            .as_ref()
            .map(|problem| format!("Not connected, so no new events arrive: {problem}"));
        let answer = Self {
            found: found(polled.events.into_iter().map(|event| ShownEvent(event, form)).collect()),
            next_cursor: polled.next_cursor,
            has_more: polled.has_more,
            gap: gap.filter(|_| fault != Some(CursorFault::NeverGiven)),
            unknown_cursor: fault.is_some_and(|fault| fault != CursorFault::Evicted),
            connected: away.map(|_| false),
        };
        Warned {
            answer,
            warnings: about_cursor.map(str::to_owned).into_iter().chain(about_connection).collect(),
        }
    }

    fn each(&self) -> &[ShownEvent] {
        match &self.found {
            Found::Events(events) => events,
            Found::Event(event) => event.as_slice(),
        }
    }
}

impl ToolAnswer for Events {
    fn report(&self) -> Report {
        let lines = Report::lines(self.each().iter().map(|shown| shown.0.line()), "No events.");
        Report::Text(format!("{lines}\nNext cursor: {}", self.next_cursor))
    }

    fn text_form(&self) -> Option<Self> {
        let mut slim =
            self.each().iter().all(|shown| shown.1 != EventForm::Brief).then(|| self.clone())?;
        let events = match &mut slim.found {
            Found::Events(events) => events,
            Found::Event(event) => event.as_mut_slice(),
        };
        for shown in events.iter_mut() {
            shown.1 = EventForm::WithoutRaw;
        }
        Some(slim)
    }

    fn size(&self) -> usize {
        self.each().iter().map(|shown| shown.0.event.size()).sum()
    }
}

impl QueuedEvent {
    /// The event on one line, for a person.
    pub fn line(&self) -> String {
        let detail = match &**self.event {
            Event::Message(chat) => {
                let who = chat.message.sender_name().or(chat.message.role()).unwrap_or_default();
                format!(
                    "{} {who}: {}",
                    chat.session,
                    chat.message.text.as_deref().unwrap_or_default()
                )
            }
            Event::ApprovalRequested(open) => format!("{} {}", open.id, open.subject),
            Event::ApprovalResolved(ended) => {
                format!("{} {}", ended.id, ended.decision.map_or("", Decision::name))
            }
            Event::PermissionRequested(request) => format!("{} {}", request.id, request.tool_name),
            Event::Gap(gap) => gap.warning(),
        };
        one_line(&format!("{} {} {detail}", self.cursor, self.event.type_name()))
    }
}
