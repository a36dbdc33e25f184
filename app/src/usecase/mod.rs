//! What clawmcp does, in terms of `domain` and `ports` alone.

pub mod adding;
pub mod agent_hub;
pub mod bridge;
pub mod calling;
pub mod doctor;
pub mod documents;
pub mod hub;
pub mod hub_tokens;
pub mod logins;
pub mod probe;
pub mod servers;
pub mod settings;
pub mod setup;
pub mod uninterrupted;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing here leaves its data half changed across a panic, so a poisoned lock is still good.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
