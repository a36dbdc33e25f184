//! The hub's results that its clients have not read yet. A result's size is known only once it has
//! come, so new requests wait at a low mark, and results are dropped only at a much higher one.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use clawmcp_domain::Problem;
use tokio::sync::watch;

const WAIT_ABOVE_BYTES: usize = 4 << 20;
const MAX_BYTES_PER_CLIENT: usize = 128 << 20;
const MAX_BYTES_IN_ALL: usize = 256 << 20;
/// Smaller results are bounded by their number alone, so that a stalled client does not cost others theirs.
const SMALL_BYTES: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Backlog {
    own: watch::Sender<usize>,
    in_all: Arc<AtomicUsize>,
}

/// It counts until it is dropped.
pub struct Unread(Backlog, usize);

impl Drop for Unread {
    fn drop(&mut self) {
        self.0.own.send_modify(|bytes| *bytes -= self.1);
        self.0.in_all.fetch_sub(self.1, Ordering::Relaxed);
    }
}

impl Backlog {
    pub fn for_another_client(&self) -> Self {
        Self { in_all: self.in_all.clone(), ..Self::default() }
    }

    pub fn has_room(&self) -> bool {
        *self.own.borrow() <= WAIT_ABOVE_BYTES
    }

    pub async fn wait_for_room(&self) {
        let _ = self.own.subscribe().wait_for(|bytes| *bytes <= WAIT_ABOVE_BYTES).await;
    }

    pub fn admit(&self, bytes: usize) -> Result<Unread, Problem> {
        let is_over = *self.own.borrow() + bytes > MAX_BYTES_PER_CLIENT
            || self.in_all.load(Ordering::Relaxed) + bytes > MAX_BYTES_IN_ALL;
        if is_over && bytes > SMALL_BYTES {
            let cause = "the request was carried out, but its result was dropped, as too many large ones are unread";
            return Err(Problem::new(cause, "Make fewer such calls at once."));
        }
        self.own.send_modify(|own| *own += bytes);
        self.in_all.fetch_add(bytes, Ordering::Relaxed);
        Ok(Unread(self.clone(), bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_client_is_held_and_then_refused_and_costs_another_nothing() {
        let stalled = Backlog::default();
        let size = 32 << 20;
        let unread: Vec<_> = std::iter::from_fn(|| stalled.admit(size).ok()).collect();
        let other = stalled.for_another_client();
        assert_eq!(
            (unread.len(), stalled.has_room(), other.has_room(), other.admit(size).is_ok()),
            (4, false, true, true)
        );
        drop(unread);
        assert!(stalled.has_room());
    }
}
