//! Which server each prefix belongs to. Clients remember approvals by a tool's name, so a prefix is
//! never given to a server of another name, whatever becomes of the first.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{common::stored::Stored, mcp::tool::server_prefixes, registry::Registry};

/// Past this many, those of servers that are no longer saved are forgotten.
const MAX_PREFIXES: usize = 20_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prefixes {
    prefixes: BTreeMap<String, String>,
}

impl Stored for Prefixes {
    const VERSION: u64 = 1;
}

/// Whether a tool's name could be read as another server's, as `a__b__c` can with `a` and `a__b`, and
/// `a___c` with `a` and `a_`. `taken` holds each start of a name, with its `__`.
fn overlaps(prefix: &str, taken: &BTreeSet<String>) -> bool {
    let start = start_of(prefix);
    taken.range(start.clone()..).next().is_some_and(|longer| longer.starts_with(&start))
        || (1..start.len()).filter_map(|at| start.get(..at)).any(|head| taken.contains(head))
}

fn start_of(prefix: &str) -> String {
    format!("{}__", prefix.to_ascii_lowercase())
}

impl Prefixes {
    pub fn of(&self, server: &str) -> &str {
        self.prefixes.get(server).map_or("", String::as_str)
    }

    /// Gives each new server OpenClaw's prefix for it, where that is free. Enabled servers choose first.
    pub fn assign(&mut self, registry: &Registry) {
        if self.prefixes.len() > MAX_PREFIXES {
            self.prefixes.retain(|name, _| registry.section["servers"].get(name).is_some());
        }
        let disabled = registry.entries().filter(|(_, entry)| !Registry::is_enabled(entry));
        let names: Vec<_> =
            registry.enabled_names().chain(disabled.map(|(name, _)| name)).collect();
        let usual = server_prefixes(names.iter().copied());
        let mut taken: BTreeSet<_> =
            self.prefixes.values().map(|prefix| start_of(prefix)).collect();
        for (name, usual) in names.into_iter().filter_map(|name| Some((name, usual.get(name)?))) {
            if self.prefixes.contains_key(name) {
                continue;
            }
            let plain = usual.replace('_', "-");
            let numbered = (2..).map(|number| format!("{plain}-{number}"));
            let mut choices = [usual.clone(), plain.clone()].into_iter().chain(numbered);
            let prefix = choices.find(|prefix| !overlaps(prefix, &taken)).unwrap_or_default();
            taken.insert(start_of(&prefix));
            self.prefixes.insert(name.to_owned(), prefix);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::{collection::vec, prelude::*};
    use serde_json::{Value, json};

    use super::*;
    use crate::mcp::tool::ToolNamer;

    fn registry(servers: &[(String, bool)]) -> Registry {
        let servers: Value =
            servers.iter().map(|(name, is_on)| (name.clone(), json!({"enabled": is_on}))).collect();
        Registry {
            written_by: None,
            location: String::new(),
            section: json!({"servers": servers}),
            variables: Default::default(),
        }
    }

    #[test]
    fn the_first_prefixes_are_openclaws() {
        let mut prefixes = Prefixes::default();
        prefixes.assign(&registry(&[
            ("a b".into(), false),
            ("a.b".into(), true),
            ("a-b".into(), true),
        ]));
        assert_eq!(["a.b", "a-b", "a b"].map(|name| prefixes.of(name)), ["a-b", "a-b-2", "a-b-3"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn however_servers_come_and_go_a_name_stays_with_one(configs in vec(vec(("[aA](_|__b|.b|-b|-b-2)?", any::<bool>()), 0..4), 1..5)) {
            let (mut prefixes, mut owners) = (Prefixes::default(), HashMap::new());
            for servers in configs {
                prefixes.assign(&registry(&servers));
                for ((one, _), (other, _)) in servers.iter().zip(servers.iter().cycle().skip(1)) {
                    prop_assert_eq!(start_of(prefixes.of(one)).starts_with(&start_of(prefixes.of(other))), one == other);
                }
                for (server, tool) in servers.iter().flat_map(|(server, _)| ["c", "b__c"].map(|tool| (server, tool))) {
                    let name = ToolNamer::default().name(prefixes.of(server), tool).to_lowercase();
                    prop_assert_eq!(&*owners.entry(name).or_insert(server.clone()), server);
                }
            }
        }
    }
}
