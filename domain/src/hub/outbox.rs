//! Notifications that a client has not read yet.

use std::collections::{BTreeSet, VecDeque};

use serde_json::Value;

use super::ListKind;

const MAX_BYTES: usize = 1 << 20;
const MAX_MESSAGES: usize = 1_024;

/// Repeated change notifications are merged, so they take little room and are never dropped. Log messages and
/// progress have a byte limit, past which new ones are dropped.
#[derive(Debug, Default)]
pub struct Outbox {
    changed_lists: BTreeSet<&'static str>,
    /// There is at most one for each subscription.
    updated_uris: BTreeSet<String>,
    /// As text, which is what the bound counts.
    messages: VecDeque<(String, String)>,
    bytes: usize,
}

const UPDATED: &str = "notifications/resources/updated";

impl Outbox {
    pub fn push(&mut self, method: &str, params: &Value) {
        if let Some(kind) = ListKind::ALL.into_iter().find(|kind| kind.changed_method() == method) {
            self.changed_lists.insert(kind.changed_method());
        } else if let Some(uri) = params["uri"].as_str().filter(|_| method == UPDATED) {
            self.updated_uris.insert(uri.to_owned());
        } else if self.messages.len() < MAX_MESSAGES {
            let text = params.to_string();
            if self.bytes + text.len() <= MAX_BYTES {
                self.bytes += text.len();
                self.messages.push_back((method.to_owned(), text));
            }
        }
    }

    /// The next notification's method and parameters.
    pub fn pop(&mut self) -> Option<(String, Value)> {
        if let Some(method) = self.changed_lists.pop_first() {
            return Some((method.to_owned(), Value::Null));
        }
        if let Some(uri) = self.updated_uris.pop_first() {
            return Some((UPDATED.to_owned(), serde_json::json!({"uri": uri})));
        }
        let (method, text) = self.messages.pop_front()?;
        self.bytes -= text.len();
        Some((method, serde_json::from_str(&text).unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

        #[test]
        fn no_flood_of_logs_passes_the_bound_or_costs_a_change(sizes in vec(0..300_000usize, 0..12)) {
            let mut outbox = Outbox::default();
            for size in &sizes {
                outbox.push("notifications/message", &json!("x".repeat(*size)));
            }
            outbox.push(UPDATED, &json!({"uri": "a"}));
            outbox.push(ListKind::Tools.changed_method(), &Value::Null);
            let read: Vec<_> = std::iter::from_fn(|| outbox.pop()).collect();
            prop_assert_eq!([&*read[0].0, &*read[1].0], [ListKind::Tools.changed_method(), UPDATED]);
            prop_assert!(read.iter().filter_map(|(_, params)| params.as_str()).map(str::len).sum::<usize>() <= MAX_BYTES);
        }
    }
}
