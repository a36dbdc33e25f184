//! What every other module uses: failures, secrets, text, and versioned files.

pub mod backoff;
pub mod difference;
pub mod masking;
pub(crate) mod problem;
pub mod recent;
pub(crate) mod secret;
pub mod stored;
pub mod text;
