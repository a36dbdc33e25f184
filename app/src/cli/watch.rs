//! `watch`.

use clap::Args;
use clawmcp_domain::{
    Problem,
    bridge::{Bridge, Delivery, Event, EventFilter, EventForm, Input, QueuedEvent, ShownEvent},
    common::backoff::Backoff,
};
use clawmcp_ports::driving::conversations::Conversations;

use super::{
    bridge_args::{ConnectionArgs, ToolArgs},
    output,
};
use crate::wiring::{self, Wiring, log, shell};

#[derive(Args)]
pub struct WatchArgs {
    /// Print each event as one line of JSON
    #[arg(long)]
    json: bool,
    /// In JSON, give only who, when, the text, the ids and the attachments' names
    #[arg(long)]
    brief: bool,
    /// Run this for each person's message, with the event as JSON on stdin, until it succeeds
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,
    /// Keep a bookmark under this name, and first deliver what came while it was not running
    #[arg(long, value_name = "NAME", conflicts_with = "demo")]
    inbox: Option<String>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

fn json_line(event: QueuedEvent, form: EventForm) -> String {
    serde_json::to_string(&ShownEvent(event, form)).unwrap_or_default().replace(['\n', '\r'], " ")
}

async fn run_until_success(command: &str, input: &str) {
    let mut failures = 0u32;
    while let Err(problem) = shell::run(command, input).await {
        output::warn_of(&problem);
        tokio::time::sleep(Backoff::FAILED_COMMAND.after(failures)).await;
        failures = failures.saturating_add(1);
    }
}

pub async fn watch(args: WatchArgs, wiring: &Wiring) -> Result<(), Problem> {
    log::start(args.connection.verbose);
    let bridge = args.connection.start(ToolArgs::default(), args.inbox.as_deref(), wiring)?;
    let form = EventForm::new(args.brief);
    let filter = EventFilter { session: None, only_people: args.exec.is_some() };
    bridge.bridge.settle(Bridge::is_caught_up).await;
    output::note(bridge.demo_notice.unwrap_or("Watching. Ctrl-C ends it."));
    let follow = async {
        let mut cursor = 0;
        loop {
            bridge.next_changes(cursor).await;
            let newest = bridge.newest_cursor();
            let polled = bridge.bridge.state().feed.queue.poll(cursor, &filter, 20);
            if let Some((_, gap)) = polled.fault {
                let lost = gap.oldest_available_cursor - cursor - 1;
                output::warn(&format!(
                    "events came faster than they were read, and {lost} were skipped"
                ));
            }
            // Events that the filter passed over must not wake the loop again.
            cursor = if polled.has_more {
                polled.next_cursor
            } else {
                bridge.bridge.state().feed.queue.give(newest)
            };
            for event in polled.events {
                let done = event.cursor;
                match (&args.exec, &**event.event) {
                    (Some(_), Event::Gap(_)) => output::warn(&event.line()),
                    (Some(command), _) => run_until_success(command, &json_line(event, form)).await,
                    (None, _) if args.json => output::print_data(&json_line(event, form))?,
                    (None, _) => output::print_data(&event.line())?,
                }
                if args.inbox.is_some() {
                    bridge.bridge.give(Input::Delivered(Delivery::HandedOut(vec![done])));
                    bridge.bridge.give(Input::Delivered(Delivery::ReadUpTo(done)));
                }
            }
        }
    };
    tokio::select! {
        outcome = follow => outcome,
        () = wiring::asked_to_stop() => Ok(()),
        () = wiring::stdout_closed() => Ok(()),
        () = output::reader_gone() => Ok(()),
    }
}
