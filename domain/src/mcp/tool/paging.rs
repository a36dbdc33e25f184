use std::collections::HashSet;

use serde_json::Value;

use crate::Problem;

const MAX_PAGES: usize = 128;
const MAX_ITEMS: usize = 16_384;
const MAX_BYTES: usize = 10 << 20;

/// Collects a paged list, within bounds.
#[derive(Debug, Default)]
pub struct Pages {
    pub items: Vec<Value>,
    cursors: HashSet<String>,
    bytes: usize,
}

impl Pages {
    /// Takes one page, and gives the cursor of the next.
    pub fn add(&mut self, mut page: Value, key: &str) -> Result<Option<String>, Problem> {
        let faulty = |what: String| {
            Err(Problem::new(
                format!("its list of {key} {what}"),
                "Report that to the server's makers.",
            ))
        };
        self.bytes += page.to_string().len();
        let Some(Value::Array(items)) = page.get_mut(key).map(Value::take) else {
            return faulty("is not a list".into());
        };
        self.items.extend(items);
        let cursor =
            page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
        if cursor.as_ref().is_some_and(|cursor| !self.cursors.insert(cursor.clone())) {
            faulty("repeats a cursor, so its pages loop".into())
        } else if self.cursors.len() >= MAX_PAGES
            || self.items.len() > MAX_ITEMS
            || self.bytes > MAX_BYTES
        {
            faulty(format!(
                "goes past {MAX_PAGES} pages, {MAX_ITEMS} items or {} MiB",
                MAX_BYTES >> 20
            ))
        } else {
            Ok(cursor)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_loop_and_an_endless_list_both_stop() {
        for (period, pages_read, words) in [(2, 3, "loop"), (1_000, 128, "128 pages")] {
            let mut pages = Pages::default();
            let problem = (0..).find_map(|n| {
                pages
                    .add(json!({"tools": [n], "nextCursor": (n % period).to_string()}), "tools")
                    .err()
            });
            assert!(problem.unwrap().cause().contains(words));
            assert_eq!(pages.items.len(), pages_read);
        }
    }
}
