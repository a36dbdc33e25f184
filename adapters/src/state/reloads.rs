//! `clawmcp reload` and running hubs meet in a folder. Each hub holds a lock on a file there, which
//! the system lets go of however the hub ends.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::Problem;
use clawmcp_ports::driven::{hub_control::ReloadRequests, system::System};
use tokio::time::{sleep, timeout};

use crate::{files, system::LocalSystem};

const CHECK: Duration = Duration::from_millis(200);
const ANSWER_LIMIT: Duration = Duration::from_secs(5);

pub struct RunningHub {
    path: PathBuf,
    _lock: Option<File>,
}

impl RunningHub {
    /// A hub whose folder cannot be written still runs, out of `reload`'s reach.
    pub fn announce(folder: &Path) -> Result<Self, Problem> {
        let path = folder.join(LocalSystem.random_token()?).with_extension("hub");
        let lock = files::create_held(&path)
            .inspect_err(|error| tracing::warn!("`clawmcp reload` cannot reach this hub: {error}"))
            .ok();
        Ok(Self { path, _lock: lock })
    }
}

fn remove_all(hub: &Path) {
    for extension in ["hub", "request", "answer"] {
        let _ = fs::remove_file(hub.with_extension(extension));
    }
}

impl Drop for RunningHub {
    fn drop(&mut self) {
        remove_all(&self.path);
    }
}

#[async_trait]
impl ReloadRequests for RunningHub {
    async fn next(&self) {
        while fs::remove_file(self.path.with_extension("request")).is_err() {
            sleep(CHECK).await;
        }
    }

    fn answer(&self, outcome: Result<(), Problem>) {
        let words = outcome.err().map(|problem| problem.cause().to_owned()).unwrap_or_default();
        let _ = files::replace(&self.path.with_extension("answer"), words.as_bytes());
    }
}

/// Asks each running hub to reload, and gives each one's outcome.
pub async fn reload_all(folder: &Path) -> Vec<Result<(), Problem>> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let hubs = entries.filter(|path| path.extension().is_some_and(|extension| extension == "hub"));
    let (running, dead): (Vec<_>, Vec<_>) = hubs.partition(|path| files::is_held(path));
    for hub in &dead {
        remove_all(hub);
    }
    futures_util::future::join_all(running.iter().map(|hub| reload(hub))).await
}

async fn reload(hub: &Path) -> Result<(), Problem> {
    let answer = hub.with_extension("answer");
    let _ = fs::remove_file(&answer);
    files::create_unless_present(&hub.with_extension("request"), &[])?;
    let answered = async {
        loop {
            match fs::read_to_string(&answer) {
                Ok(words) => return words,
                Err(_) => sleep(CHECK / 4).await,
            }
        }
    };
    match timeout(ANSWER_LIMIT, answered).await {
        Ok(words) if words.is_empty() => Ok(()),
        Ok(words) => Err(Problem::new(
            format!("a hub kept its last good definitions: {words}"),
            "Mend the file; the hub then follows it.",
        )),
        Err(_) => Err(Problem::new(
            format!("a hub did not answer in {} s", ANSWER_LIMIT.as_secs()),
            "It reloads when it next runs.",
        )),
    }
}
