//! Collects sessions page by page, back to some time.

use std::collections::HashSet;

use super::{Session, SessionKey};
use crate::{
    Millis,
    bridge::{Page, Position},
};

const MAX_SESSIONS: usize = 10_000;

#[derive(Debug)]
pub struct SessionScan {
    since: Millis,
    keys: HashSet<SessionKey>,
    /// Most recently updated first. The first page is kept whatever its age.
    pub sessions: Vec<Session>,
    pub is_complete: bool,
}

impl SessionScan {
    pub const PAGE: usize = 200;

    pub fn back_to(since: Millis) -> Self {
        Self { since, keys: HashSet::new(), sessions: Vec::new(), is_complete: false }
    }

    /// Gives the position of the next page, if one is needed.
    pub fn add(&mut self, page: Page<Session>) -> Option<Position> {
        let is_recent =
            page.items.last().is_none_or(|last| last.may_have_changed_since(self.since));
        let next = page.next.filter(|_| is_recent);
        // A session that is updated between two pages shows on both.
        self.sessions
            .extend(page.items.into_iter().filter(|row| self.keys.insert(row.key.clone())));
        self.is_complete = next.is_none();
        next.filter(|from| from.skip < MAX_SESSIONS)
    }
}
