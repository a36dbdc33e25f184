//! Work that must not be cut short when its caller gives up or the command ends.

use std::{sync::LazyLock, time::Duration};

use tokio::{sync::watch, task::JoinHandle, time::timeout};

/// An OAuth request and a keyring call, each at its limit.
const EXIT_WAIT: Duration = Duration::from_secs(30);

/// Each running task holds a receiver. There is one for the process, since that is what ends.
static RUNNING: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    let running = RUNNING.subscribe();
    tokio::spawn(async move {
        let _running = running;
        work.await
    })
}

pub async fn finish() {
    let _ = timeout(EXIT_WAIT, RUNNING.closed()).await;
}
