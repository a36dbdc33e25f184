//! Logging to stderr that never blocks: a client may leave that pipe unread.

use std::{
    io::{self, Write},
    sync::{
        OnceLock,
        mpsc::{self, SyncSender},
    },
    time::Duration,
};

use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt};

/// Lines beyond this many unwritten ones are dropped.
const MAX_WAITING_LINES: usize = 256;
const FLUSH_LIMIT: Duration = Duration::from_millis(100);

enum Entry {
    Line(Vec<u8>),
    Flush(SyncSender<()>),
}

static WRITER: OnceLock<SyncSender<Entry>> = OnceLock::new();

/// Only clawmcp's own messages are shown: libraries log secrets at their debug level.
pub fn start(verbose: bool) {
    let level = if verbose { Level::DEBUG } else { Level::WARN };
    let lines =
        tracing_subscriber::fmt::layer().without_time().with_target(false).with_writer(|| Queue);
    let subscriber = tracing_subscriber::registry()
        .with(lines.with_filter(Targets::new().with_target("clawmcp", level)));
    // A program that embeds clawmcp may have its own subscriber, which then stays.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

pub fn flush() {
    let (done, wait) = mpsc::sync_channel(1);
    if WRITER.get().is_some_and(|writer| writer.try_send(Entry::Flush(done)).is_ok()) {
        let _ = wait.recv_timeout(FLUSH_LIMIT);
    }
}

struct Queue;

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = WRITER.get_or_init(start_writer).try_send(Entry::Line(line.to_vec()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start_writer() -> SyncSender<Entry> {
    let (sender, entries) = mpsc::sync_channel(MAX_WAITING_LINES);
    let _ = std::thread::Builder::new().spawn(move || {
        for entry in entries {
            match entry {
                Entry::Line(line) => drop(io::stderr().write_all(&line)),
                Entry::Flush(done) => drop(done),
            }
        }
    });
    sender
}
