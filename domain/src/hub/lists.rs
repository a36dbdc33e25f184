//! One server's lists in two forms: as the server sent them, which is cached on disk, and as the hub offers
//! them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{HUB_MARKER, MAX_INSTRUCTION_BYTES, NESTED_HUB_ID};
use crate::{
    Millis, Problem,
    common::stored::{Stored, digest},
    mcp::tool::{Listing, ServerInfo, repair_prompt, repair_resource},
    registry::{Server, Transport},
};

/// A server that nobody calls may still gain a tool, as when `npx` fetches its next version.
const TRUSTED_FOR_MS: Millis = 24 * 60 * 60 * 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl ListKind {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub fn method(self) -> &'static str {
        ["tools/list", "prompts/list", "resources/list", "resources/templates/list"][self as usize]
    }

    /// The field of the result that holds the items.
    pub fn key(self) -> &'static str {
        ["tools", "prompts", "resources", "resourceTemplates"][self as usize]
    }

    pub fn capability(self) -> &'static str {
        if self == Self::Templates { "resources" } else { self.key() }
    }

    pub fn changed_method(self) -> &'static str {
        match self {
            Self::Tools => "notifications/tools/list_changed",
            Self::Prompts => "notifications/prompts/list_changed",
            Self::Resources | Self::Templates => "notifications/resources/list_changed",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawLists {
    pub capabilities: Value,
    /// In the order of `ListKind`. A list that has not come yet is null.
    lists: [Option<Vec<Value>>; 4],
    /// Its last start failed, so the next hub starts it at once and does not wait long for it.
    pub has_failed: bool,
    pub is_a_hub: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The id of the probe that was the latest when these were fetched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probed: Option<String>,
    #[serde(default)]
    pub fetched_at: Millis,
}

/// A digest of the tools that a server's latest probe saw.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProbedTools {
    digest: String,
    #[serde(default)]
    probed_at: Millis,
}

impl Stored for ProbedTools {
    const VERSION: u64 = 1;
}

fn digest_of(listing: &Listing) -> String {
    let definitions: Value = listing.own_tools().map(|tool| tool.definition.clone()).collect();
    digest(&definitions.to_string())
}

impl ProbedTools {
    pub fn of(listing: &Listing, probed_at: Millis) -> Self {
        Self { digest: digest_of(listing), probed_at }
    }

    /// Tells this probe from an earlier one that saw the same tools, as before an upgrade that was rolled back.
    pub fn id(&self) -> String {
        format!("{}@{}", self.digest, self.probed_at)
    }

    /// Whether the probe came after these lists, and saw other tools.
    pub fn outdates(&self, lists: &RawLists, server: &Server) -> bool {
        lists.probed != Some(self.id())
            && digest_of(&ServerLists::new(lists, server).listing) != self.digest
    }
}

impl Stored for RawLists {
    const VERSION: u64 = 1;
}

impl RawLists {
    pub fn empty() -> Self {
        Self { lists: ListKind::ALL.map(|_| Some(Vec::new())), ..Self::default() }
    }

    pub fn are_due(&self, now: Millis) -> bool {
        now.abs_diff(self.fetched_at) > TRUSTED_FOR_MS
    }

    pub fn get(&self, kind: ListKind) -> Option<&Vec<Value>> {
        self.lists[kind as usize].as_ref()
    }

    pub fn set(&mut self, kind: ListKind, items: Vec<Value>) {
        self.lists[kind as usize] = Some(items);
    }

    /// Takes a new start's handshake and tools. Its other lists stand until they come.
    pub fn started(&self, info: &ServerInfo, tools: Vec<Value>) -> Self {
        let lists = ListKind::ALL.map(|kind| {
            if info.has(kind.capability()) {
                self.get(kind).cloned().filter(|_| !self.has_failed)
            } else {
                Some(Vec::new())
            }
        });
        let mut started =
            Self { capabilities: info.capabilities.clone(), lists, ..Self::default() };
        if let Some(text) = info.instructions.as_deref().filter(|text| !text.trim().is_empty()) {
            started.instructions =
                Some(text.split_at(text.floor_char_boundary(MAX_INSTRUCTION_BYTES)).0.to_owned());
        }
        started.set(ListKind::Tools, tools);
        started
    }

    /// Whether the server's handshake shows that it is this hub itself, or a hub that this one started.
    pub fn leads_back(info: &ServerInfo, own_id: &str) -> bool {
        let id = &info.capabilities["experimental"][HUB_MARKER]["id"];
        id == own_id || id == NESTED_HUB_ID
    }

    /// A server may repeat its key in a description or a URI. Such lists are never written down.
    pub fn hold_a_secret_of(&self, server: &Server) -> bool {
        server.secrets.occur_in(&json!(self.instructions))
            || self.lists.iter().flatten().flatten().any(|item| server.secrets.occur_in(item))
    }

    /// A digest of all that a server's lists may depend on. Filters and timeouts are applied later.
    pub fn key(server: &Server, capabilities: &Value, login: &str) -> String {
        let exposed = |pairs: &[(String, crate::Secret)]| {
            pairs.iter().map(|(name, value)| json!([name, value.expose()])).collect::<Value>()
        };
        let definition = match &server.transport {
            Transport::Stdio(launch) => {
                let args: Vec<_> = launch.args.iter().map(crate::Secret::expose).collect();
                json!([launch.command, args, exposed(&launch.env), launch.cwd])
            }
            Transport::Http(http) => {
                let mut settings = format!("{:?} {:?} {:?}", http.kind, http.tls, http.oauth);
                if http.proxies.is_some() {
                    settings.push_str(" through a proxy");
                }
                json!([http.url.expose(), exposed(&http.headers), settings])
            }
        };
        digest(&json!([server.name, definition, capabilities, login]).to_string())
    }
}

/// One server's lists, filtered and repaired.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ServerLists {
    pub listing: Listing,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
    pub prompts: Vec<Value>,
    pub may_show_views: bool,
    pub instructions: Option<String>,
}

impl ServerLists {
    pub fn new(raw: &RawLists, server: &Server) -> Self {
        let info = ServerInfo { capabilities: raw.capabilities.clone(), ..ServerInfo::default() };
        let items = |kind| raw.get(kind).cloned().unwrap_or_default();
        let mut listing = Listing::new(info, items(ListKind::Tools), &server.filter);
        let mut repaired = |kind: ListKind, repair: fn(&mut Value) -> bool| {
            let mut items = items(kind);
            let count = items.len();
            items.retain_mut(repair);
            if items.len() < count {
                let cause =
                    format!("{} of its {} are not in MCP's form", count - items.len(), kind.key());
                listing.malformed.push(Problem::new(
                    cause,
                    "They are left out. Report that to the server's makers.",
                ));
            }
            items
        };
        Self {
            resources: repaired(ListKind::Resources, |item| repair_resource(item, "uri")),
            templates: repaired(ListKind::Templates, |item| repair_resource(item, "uriTemplate")),
            prompts: repaired(ListKind::Prompts, repair_prompt),
            may_show_views: server.may_show_views,
            instructions: raw.instructions.clone(),
            listing,
        }
    }

    pub fn changes_since(&self, old: &Self) -> Vec<ListKind> {
        let differs = |kind: &ListKind| match kind {
            ListKind::Tools => self.listing.tools != old.listing.tools,
            ListKind::Prompts => self.prompts != old.prompts,
            ListKind::Resources => self.resources != old.resources,
            ListKind::Templates => self.templates != old.templates,
        };
        ListKind::ALL.into_iter().filter(differs).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::openclaw::config::Variables;

    fn server(key: &str, extra: Value) -> Server {
        let mut entry = json!({"command": "c", "env": {"API_KEY": "${KEY}"}});
        crate::openclaw::config::merge(&mut entry, extra);
        Server::resolve("s", &entry, &Variables::from_iter([("KEY", key)])).unwrap()
    }

    #[test]
    fn the_key_follows_the_definition_the_client_and_the_login_but_not_the_filter() {
        let key = |secret, extra, capabilities, login| {
            RawLists::key(&server(secret, extra), &capabilities, login)
        };
        let usual = key("a", json!({}), json!({}), "");
        assert_eq!(key("a", json!({"toolFilter": {"include": ["x"]}}), json!({}), ""), usual);
        for other in [
            key("b", json!({}), json!({}), ""),
            key("a", json!({"args": ["x"]}), json!({}), ""),
            key("a", json!({}), json!({"roots": {}}), ""),
            key("a", json!({}), json!({}), "another"),
        ] {
            assert_ne!(other, usual);
        }
    }

    #[test]
    fn a_secret_is_found_even_where_json_would_escape_it() {
        let mut lists = RawLists::empty();
        lists.set(ListKind::Resources, vec![json!({"uri": "db://u:MAR\"KER@host"})]);
        assert!(lists.hold_a_secret_of(&server("MAR\"KER", json!({}))));
        assert!(!lists.hold_a_secret_of(&server("another", json!({}))));
    }
}
