//! The profile that this process runs for, which each command that it suggests must carry.

use std::{borrow::Cow, sync::OnceLock};

use clawmcp_domain::{Problem, common::text::for_profile};

static PROFILE: OnceLock<Option<String>> = OnceLock::new();

pub fn set(profile: Option<&str>) {
    PROFILE.get_or_init(|| profile.map(str::to_owned));
}

fn name() -> Option<&'static str> {
    PROFILE.get()?.as_deref()
}

/// Only for a text that is wholly ours. A chat message or a tool's description can name a command too.
pub fn applied_to(advice: &str) -> Cow<'_, str> {
    for_profile(advice, name())
}

pub fn in_remedy(problem: &Problem) -> Problem {
    problem.for_profile(name())
}
