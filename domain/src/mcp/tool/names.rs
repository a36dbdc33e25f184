//! `server__tool` names, which model providers accept: 64 letters, digits, `_` and `-` at most.

use std::collections::{HashMap, HashSet};

const MAX_NAME: usize = 64;
const MAX_PREFIX: usize = 30;

/// Hands out names that differ in more than case.
#[derive(Debug, Default)]
pub struct ToolNamer {
    taken: HashSet<String>,
    /// The last number tried for each stem, so that many collisions do not cost their square.
    last_number: HashMap<String, usize>,
}

impl ToolNamer {
    pub fn name(&mut self, prefix: &str, tool: &str) -> String {
        self.claim(format!("{prefix}__{}", safe(tool, "tool")), MAX_NAME)
    }

    fn claim(&mut self, mut stem: String, most: usize) -> String {
        stem.truncate(most);
        let mut name = stem.clone();
        while !self.taken.insert(name.to_ascii_lowercase()) {
            let number = self.last_number.entry(stem.to_ascii_lowercase()).or_insert(1);
            *number += 1;
            let suffix = format!("-{number}");
            name = stem.chars().take(most - suffix.len()).chain(suffix.chars()).collect();
        }
        name
    }
}

/// Each server's prefix. Those that collide are numbered in the order given.
pub fn server_prefixes<'a>(names: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let mut namer = ToolNamer::default();
    names.into_iter().map(|name| (name, namer.claim(safe(name, "mcp"), MAX_PREFIX))).collect()
}

fn safe(text: &str, fallback: &str) -> String {
    // OpenClaw replaces UTF-16 units, so an emoji becomes two dashes.
    let keep =
        |unit: u16| char::from_u32(unit.into()).filter(|c| c.is_ascii_alphanumeric() || *c == '_');
    match text.trim().encode_utf16().map(|unit| keep(unit).unwrap_or('-')).collect::<String>() {
        name if name.is_empty() => fallback.to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => name,
        name => format!("{fallback}-{name}"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_follow_openclaws_rules() {
        let prefixes = server_prefixes(["9 odd.name", "a.b", "A b"]);
        assert_eq!(
            [&prefixes["9 odd.name"], &prefixes["a.b"], &prefixes["A b"]],
            ["mcp-9-odd-name", "a-b", "A-b-2"]
        );
        let mut namer = ToolNamer::default();
        assert_eq!(
            ["1👋", "get", "GET"].map(|tool| namer.name("s", tool)),
            ["s__tool-1--", "s__get", "s__GET-2"]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn names_are_short_safe_and_distinct(server in "[a.é]{0,40}", tools in proptest::collection::vec("(x{60})?[aA.2-]{0,3}", 0..30)) {
            let (prefixes, mut namer) = (server_prefixes([server.as_str()]), ToolNamer::default());
            let names: HashSet<_> = tools.iter().map(|tool| namer.name(&prefixes[server.as_str()], tool).to_lowercase()).collect();
            prop_assert_eq!(names.len(), tools.len());
            prop_assert!(names.iter().all(|name| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))));
        }
    }
}
