//! Paging through a list: by offset where the Gateway gives one, else by asking for more.

use clawmcp_ports::driven::gateway::Position;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing<T> {
    #[serde(alias = "sessions", alias = "results", default = "Vec::new")]
    pub messages: Vec<T>,
    has_more: Option<bool>,
    next_offset: Option<usize>,
}

impl<T> Listing<T> {
    pub fn next(&self, asked: &Window) -> Option<Position> {
        let has_more = self.has_more;
        let count = self.messages.len();
        match self.next_offset {
            _ if has_more == Some(false) => None,
            Some(skip) => {
                (skip > asked.offset.unwrap_or(0)).then_some(Position { skip, is_offset: true })
            }
            None if asked.offset.is_some() || count <= asked.repeated => None,
            None => (has_more == Some(true) || count >= asked.limit)
                .then_some(Position { skip: count, is_offset: false }),
        }
    }
}

/// What to ask for, and how many of the answer's items were seen before.
pub struct Window {
    pub offset: Option<usize>,
    pub limit: usize,
    pub repeated: usize,
}

impl Window {
    pub fn new(from: Position, limit: usize) -> Self {
        if from.is_offset {
            return Self { offset: Some(from.skip), limit, repeated: 0 };
        }
        // Doubling keeps the repeated work in proportion to the list.
        Self { offset: None, limit: from.skip + limit.max(from.skip), repeated: from.skip }
    }
}
