//! The bounded hand-over of events from the socket to the bridge.

use std::sync::Arc;

use async_trait::async_trait;
use clawmcp_domain::Problem;
use clawmcp_ports::driven::gateway::{GatewayEvent, GatewayEvents};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

const MAX_BYTES: usize = 16 << 20;
/// What an event counts for at least, which also bounds their number.
const LEAST_EVENT_BYTES: usize = 1 << 10;
/// Past this many, the socket's task lets the bridge run.
const COMFORTABLE_EVENTS: usize = 16;

type Entry = (GatewayEvent, OwnedSemaphorePermit);

/// The socket must keep being read, since answers share it. So when the bridge falls behind, events
/// are skipped until it has caught up, and it is told to fetch them from history.
pub struct Feeder {
    sender: mpsc::UnboundedSender<Entry>,
    room: Arc<Semaphore>,
    /// Held by the `Skipped` marker until the bridge takes it.
    no_marker_waits: Arc<Semaphore>,
    fed: usize,
}

pub struct Backlog {
    receiver: mpsc::UnboundedReceiver<Entry>,
    reader: AbortOnDropHandle<Problem>,
}

/// Runs `read` on its own task until it fails or the backlog is dropped.
pub fn fed_by<F: Future<Output = Problem> + Send + 'static>(
    read: impl FnOnce(Feeder) -> F,
) -> Backlog {
    let (sender, receiver) = mpsc::unbounded_channel();
    let [room, no_marker_waits] = [MAX_BYTES, 1].map(|permits| Arc::new(Semaphore::new(permits)));
    let reader = tokio::spawn(read(Feeder { sender, room, no_marker_waits, fed: 0 }));
    Backlog { receiver, reader: AbortOnDropHandle::new(reader) }
}

impl Feeder {
    pub async fn feed(&mut self, event: GatewayEvent, bytes: usize) {
        let is_skipping = self.no_marker_waits.available_permits() == 0;
        // History cannot give back an approval's event, so those keep coming while there is room.
        if is_skipping && !matches!(event, GatewayEvent::Approval(_)) {
            return;
        }
        let cost = bytes.clamp(LEAST_EVENT_BYTES, MAX_BYTES) as u32;
        match self.room.clone().try_acquire_many_owned(cost) {
            Ok(permit) if !matches!(event, GatewayEvent::Skipped) => {
                drop(self.sender.send((event, permit)))
            }
            _ => self.skip(),
        }
        self.fed = (self.fed + 1) % COMFORTABLE_EVENTS;
        if self.fed == 0 {
            tokio::task::yield_now().await;
        }
    }

    pub fn skip(&self) {
        if let Ok(permit) = self.no_marker_waits.clone().try_acquire_owned() {
            let _ = self.sender.send((GatewayEvent::Skipped, permit));
        }
    }
}

#[async_trait]
impl GatewayEvents for Backlog {
    async fn next(&mut self) -> Result<GatewayEvent, Problem> {
        match self.receiver.recv().await {
            Some((event, _room)) => Ok(event),
            None => Err((&mut self.reader).await.unwrap_or_else(|error| {
                Problem::new(
                    format!("the connection's task failed: {error}"),
                    "It reconnects by itself.",
                )
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_backlog_ends_in_one_marker_and_then_the_reason() {
        let (fed, all_fed) = tokio::sync::oneshot::channel();
        let mut backlog = fed_by(|mut feeder| async move {
            for gateway_time in 0..5 {
                feeder.feed(GatewayEvent::Tick { gateway_time }, MAX_BYTES / 2).await;
            }
            fed.send(()).unwrap();
            Problem::new("ended", "")
        });
        all_fed.await.unwrap();
        assert!(matches!(backlog.next().await, Ok(GatewayEvent::Tick { gateway_time: 0 })));
        assert!(matches!(backlog.next().await, Ok(GatewayEvent::Tick { gateway_time: 1 })));
        assert!(matches!(backlog.next().await, Ok(GatewayEvent::Skipped)));
        assert_eq!(backlog.next().await.unwrap_err().cause(), "ended");
    }
}
