//! Process trees, and whether a process lives.

use std::{fs, io, process::Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};
use tokio::process::{Child, Command};

/// Waits for the end of its stdin, which comes however clawmcp ends, and then kills its group.
const WATCHDOG: &str = "trap '' TERM INT HUP; read _; kill -KILL 0";
const MAX_DESCENDANTS: usize = 4_096;

fn to_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// The fields of Linux's stat record after the program's name, which may hold spaces.
fn stat_field(pid: u32, index: usize) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(index - 3).map(str::to_owned)
}

pub fn is_running(pid: u32) -> bool {
    let exists =
        to_pid(pid).is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH));
    exists && stat_field(pid, 3).is_none_or(|state| state != "Z")
}

/// Tells a process from a later one with the same id. Only Linux gives it.
pub fn start_time(pid: u32) -> Option<u64> {
    stat_field(pid, 22)?.parse().ok()
}

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists
        .flat_map(|list| list.split(' ').filter_map(|pid| pid.parse().ok()).collect::<Vec<_>>())
        .collect()
}

/// A child and its descendants, in a process group of their own. They end when this is dropped.
pub struct ProcessTree {
    /// It leads the group, so the group's id cannot pass to a stranger while this lives.
    watchdog: Child,
    /// With their start times. One that made its own session has left the group.
    known: Vec<(u32, Option<u64>)>,
}

impl ProcessTree {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).env_clear().current_dir("/").process_group(0);
        let watchdog =
            watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group =
            watchdog.id().and_then(|pid| i32::try_from(pid).ok()).ok_or(io::ErrorKind::Other)?;
        let child = command.process_group(group).spawn()?;
        let known = child.id().map(|pid| (pid, start_time(pid))).into_iter().collect();
        Ok((child, Self { watchdog, known }))
    }

    /// Call this before the child is asked to end, while its descendants can still be traced.
    pub fn note_descendants(&mut self) {
        self.known.retain(|(pid, started)| started.is_some() && start_time(*pid) == *started);
        let mut next = 0;
        while let Some((parent, _)) = self.known.get(next).filter(|_| next < MAX_DESCENDANTS) {
            let mut found: Vec<_> =
                children(*parent).into_iter().map(|pid| (pid, start_time(pid))).collect();
            found.retain(|process| !self.known.contains(process));
            self.known.extend(found);
            next += 1;
        }
    }

    pub fn ask_to_stop(&self) {
        self.signal_group(Signal::TERM);
    }

    fn signal_group(&self, signal: Signal) {
        if let Some(group) = self.watchdog.id().and_then(to_pid) {
            let _ = kill_process_group(group, signal);
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.note_descendants();
        self.signal_group(Signal::KILL);
        for pid in self.known.iter().filter_map(|(pid, _)| to_pid(*pid)) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}
