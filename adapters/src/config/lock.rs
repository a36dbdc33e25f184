//! OpenClaw's config lock: a file that exists while it is held, and names its holder.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use clawmcp_domain::Problem;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{files, platform, system::random_bytes};

/// OpenClaw can hold it for tens of seconds on a busy machine.
const WAIT_LIMIT: Duration = Duration::from_secs(60);
const NAMELESS_LOCK_LIFETIME: Duration = Duration::from_secs(30);
const RECLAIM_LIFETIME: Duration = Duration::from_secs(5);
const MAX_REFUSALS: u32 = 100;

pub struct ConfigLock {
    path: PathBuf,
    content: String,
}

impl ConfigLock {
    pub async fn take(config: &Path) -> Result<Self, Problem> {
        let path = files::beside(config, ".lock");
        let pid = std::process::id();
        let deadline = Instant::now() + WAIT_LIMIT;
        let mut refusals = 0;
        loop {
            let created_at = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
            let mut holder = json!({"pid": pid, "createdAt": created_at, "starttime": platform::start_ticks(pid)});
            clawmcp_domain::drop_nulls(&mut holder);
            let content = format!("{holder:#}\n");
            // It appears with its content, so that a kill never leaves a lock with no holder's name.
            match files::staged_unflushed(&path, content.as_bytes())
                .and_then(|file| Ok(file.persist_noclobber(&path)?))
            {
                Ok(_) => return Ok(Self { path, content }),
                // On Windows, a lock that is being deleted refuses its name for a moment.
                Err(error) if platform::is_in_use(&error) && refusals < MAX_REFUSALS => {
                    refusals += 1
                }
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(files::failed("lock", config, &error));
                }
                Err(_) if Instant::now() > deadline => return Err(still_held(&path)),
                Err(_) => reclaim_if_stale(&path),
            }
            let [jitter] = random_bytes()?;
            sleep(Duration::from_millis(2 + u64::from(jitter % 24))).await;
        }
    }
}

impl Drop for ConfigLock {
    fn drop(&mut self) {
        if fs::read_to_string(&self.path).is_ok_and(|content| content == self.content) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn holder(path: &Path) -> Value {
    serde_json::from_str(&files::read_text(path, 64 << 10).unwrap_or_default()).unwrap_or_default()
}

fn is_stale(path: &Path) -> bool {
    let holder = holder(path);
    if let Some(pid) = holder["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok()) {
        let is_another = holder["starttime"]
            .as_u64()
            .zip(platform::start_ticks(pid))
            .is_some_and(|(then, now)| then != now);
        // A holder that let go and ended just now looks dead, while the file is already another's.
        return (is_another || !platform::is_running(pid)) && self::holder(path) == holder;
    }
    match holder["createdAt"].as_str().and_then(|time| humantime::parse_rfc3339(time).ok()) {
        Some(created) => created.elapsed().is_ok_and(|age| age > NAMELESS_LOCK_LIFETIME),
        None => files::is_older_than(path, NAMELESS_LOCK_LIFETIME),
    }
}

/// The guard folder keeps two reclaimers from removing each other's fresh lock.
fn reclaim_if_stale(path: &Path) {
    if !is_stale(path) {
        return;
    }
    let guard = files::beside(path, ".reclaim");
    let is_ours = fs::create_dir(&guard).is_ok();
    if is_ours && is_stale(path) {
        let _ = fs::remove_file(path);
    }
    if is_ours || files::is_older_than(&guard, RECLAIM_LIFETIME) {
        let _ = fs::remove_dir(&guard);
    }
}

fn still_held(path: &Path) -> Problem {
    Problem::new(
        format!(
            "process {} has held {} for over {} s",
            holder(path)["pid"],
            path.display(),
            WAIT_LIMIT.as_secs()
        ),
        "Nothing was saved. Wait for that process or end it, and try again.",
    )
}
