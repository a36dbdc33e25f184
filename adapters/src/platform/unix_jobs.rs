//! A child that stands where this process stands: it gets our signals, and its output keeps its order.

use std::{
    io,
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    task::Poll,
};

use clawmcp_domain::owner::job::JobEnd;
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    process::{Child, ChildStdout, Command},
    signal::unix::{self, SignalKind},
};

use super::{process_table::is_ignoring, unix_interrupts::KeySignals};

const PASSED: [Signal; 6] =
    [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2];

/// If our stdout and stderr are one file, gives the command one pipe for both, since two would mix up their lines.
pub fn join_output_if_joined(command: &mut Command) -> Option<ChildStdout> {
    let [stdout, stderr] =
        [rustix::fs::fstat(io::stdout()).ok()?, rustix::fs::fstat(io::stderr()).ok()?];
    if (stdout.st_dev, stdout.st_ino) != (stderr.st_dev, stderr.st_ino) {
        return None;
    }
    let (reader, writer) = io::pipe().ok()?;
    let reader = ChildStdout::from_std(OwnedFd::from(reader).into()).ok()?;
    command.stdout(writer.try_clone().ok()?).stderr(writer);
    Some(reader)
}

pub struct PassedSignals {
    streams: Vec<(Signal, unix::Signal)>,
    keys: KeySignals,
}

impl PassedSignals {
    /// From this call on, they no longer end this process.
    pub fn listen() -> Self {
        // Under `nohup` the job must inherit the order to ignore a signal, which listening would undo.
        let keys = KeySignals::watch(|signal| !is_ignoring(signal));
        let mut streams = Vec::new();
        for signal in PASSED {
            if !is_ignoring(signal.as_raw())
                && let Ok(stream) = unix::signal(SignalKind::from_raw(signal.as_raw()))
            {
                streams.push((signal, stream));
            }
        }
        Self { streams, keys }
    }

    async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            for (signal, stream) in &mut self.streams {
                if stream.poll_recv(context).is_ready() {
                    return Poll::Ready(*signal);
                }
            }
            Poll::Pending
        })
        .await
    }

    pub async fn pass_until_end(mut self, child: &mut Child) -> io::Result<JobEnd> {
        let status = loop {
            let signal = tokio::select! {
                status = child.wait() => break status?,
                signal = self.next() => signal,
            };
            // The job has had a Ctrl-C already, and a second one means more than the first.
            if !self.keys.is_from_terminal(signal.as_raw())
                && let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?))
            {
                let _ = kill_process(pid, signal);
            }
        };
        Ok(match status.signal() {
            Some(signal) => JobEnd::Signalled(signal),
            None => JobEnd::Exited(status.code().unwrap_or_default()),
        })
    }
}
