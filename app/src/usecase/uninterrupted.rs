//! Work that must not be cut short when its caller gives up or the command ends.

use std::{sync::LazyLock, time::Duration};

use tokio::{task::JoinHandle, time::timeout};
use tokio_util::task::TaskTracker;

/// An OAuth request and a keyring call, each at its limit.
const EXIT_WAIT: Duration = Duration::from_secs(30);

/// There is one for the process, since that is what ends.
static RUNNING: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    RUNNING.spawn(work)
}

pub async fn finish() {
    RUNNING.close();
    let _ = timeout(EXIT_WAIT, RUNNING.wait()).await;
}
