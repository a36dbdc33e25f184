//! What a client may use.

use serde::{Deserialize, Serialize};

use super::ToolRoute;
use crate::{common::text::one_line, mcp::tool::glob_matches};

/// The default allows everything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub servers: Vec<String>,
    pub tools: Vec<String>,
    pub read_only: bool,
    /// Those of `servers` that have been removed. Another server of such a name is not allowed. They also stay in
    /// `servers`, since an empty list allows all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_servers: Vec<String>,
}

impl Grant {
    pub fn allows_server(&self, name: &str) -> bool {
        self.servers.is_empty() || self.names_server(name)
    }

    pub(super) fn names_server(&self, name: &str) -> bool {
        let is_in = |list: &[String]| list.iter().any(|server| server == name);
        is_in(&self.servers) && !is_in(&self.removed_servers)
    }

    /// A glob with `__` is matched against the hub's name for a tool (`server__tool`), and any other against
    /// the server's own name for it. So a server cannot match a glob meant for another by how it names its
    /// tools.
    pub fn allows_tool(&self, route: &ToolRoute) -> bool {
        let matches = |glob: &String| {
            // A wildcard never matches the tools that read resources or prompts, since those would bypass
            // `allows_more_than_tools`.
            (route.tool.utility.is_none() || !glob.contains('*'))
                && glob_matches(
                    glob,
                    if glob.contains("__") { &route.name } else { &route.tool.name },
                )
        };
        (self.tools.is_empty() || self.tools.iter().any(matches))
            && (!self.read_only || route.tool.is_read_only())
    }

    /// What it allows: its servers, its tools, and whether they only read.
    pub fn in_words(&self) -> [String; 3] {
        let listed = |kind: &str, names: &[String]| match names {
            [] => format!("all {kind}"),
            names => one_line(&format!("{kind}: {}", names.join(", "))),
        };
        let limit = if self.read_only { "read-only" } else { "" };
        let mut servers = self.servers.clone();
        for name in servers.iter_mut().filter(|name| !self.names_server(name)) {
            name.push_str(" (removed)");
        }
        [listed("servers", &servers), listed("tools", &self.tools), limit.into()]
    }

    /// Whether it allows every tool of the servers that it allows.
    pub fn allows_every_tool(&self) -> bool {
        self.tools.is_empty() && !self.read_only
    }

    /// Whether it allows resources and prompts. A grant that names tools allows only those tools.
    pub fn allows_more_than_tools(&self) -> bool {
        self.tools.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select};
    use serde_json::{Value, json};

    use super::*;
    use crate::mcp::tool::{ListedTool, Listing, ServerInfo};

    fn route(prefix: &str, name: &str, hints: Value) -> ToolRoute {
        let tool = ListedTool {
            name: name.into(),
            definition: json!({"annotations": hints}),
            utility: None,
        };
        ToolRoute { server: 0, name: format!("{prefix}__{name}"), tool }
    }

    #[test]
    fn a_tool_that_reads_resources_must_be_named_in_full() {
        let info = ServerInfo { capabilities: json!({"resources": {}}), ..ServerInfo::default() };
        let tool = Listing::new(info, Vec::new(), &Default::default()).tools.pop().unwrap();
        let reader = ToolRoute { server: 0, name: format!("a__{}", tool.name), tool };
        let allows = |glob: &str| {
            Grant { tools: vec![glob.into()], ..Grant::default() }.allows_tool(&reader)
        };
        assert_eq!(["a__*", "*", "a__resources_read"].map(allows), [false, false, true]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_grant_for_one_servers_tools_admits_no_other_and_read_only_admits_no_write(
            prefix in select(vec!["a", "b"]),
            name in "(a__)?[a-c]{1,2}",
            is_read_only: bool,
            read_only: bool,
        ) {
            let grant = Grant { tools: vec!["a__*".into()], read_only, ..Grant::default() };
            let allowed = grant.allows_tool(&route(prefix, &name, json!({"readOnlyHint": is_read_only})));
            prop_assert_eq!(allowed, prefix == "a" && (is_read_only || !read_only));
        }
    }
}
