//! The profile that this process runs for, which each command that it suggests must carry.

use std::{borrow::Cow, sync::OnceLock};

static PROFILE: OnceLock<String> = OnceLock::new();

pub fn set(profile: Option<&str>) {
    profile.into_iter().for_each(|name| _ = PROFILE.set(name.to_owned()));
}

/// For our own words, as they leave the program.
pub fn applied_to(text: &str) -> Cow<'_, str> {
    clawmcp_domain::common::text::for_profile(text, PROFILE.get().map(String::as_str))
}
