//! OpenClaw settings that hide a healthy server from its agent.

use serde_json::Value;

use crate::{Problem, tool::glob_matches};

const WHOLE_PLUGIN: [&str; 2] = ["bundle-mcp", "group:plugins"];

/// `config` holds `tools` and `agents`; `prefix` is the server's part of its tools' names.
pub fn hidden_by(config: &Value, prefix: &str) -> Vec<Problem> {
    let tools = &config["tools"];
    let prefix = format!("{}__", prefix.to_lowercase());
    let entries = |list: &Value| -> Vec<String> {
        list.as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(|text| text.trim().to_lowercase())
            .collect()
    };
    let covers_all = |entry: &String| {
        WHOLE_PLUGIN.contains(&entry.as_str())
            || (entry.ends_with('*') && glob_matches(entry, &prefix))
    };
    let denies = |policy: &Value| entries(&policy["deny"]).into_iter().find(covers_all);
    let allows = |policy: &Value| {
        let listed = [&policy["allow"], &policy["alsoAllow"]].map(entries).concat();
        listed.iter().any(|entry| covers_all(entry) || entry.starts_with(&prefix))
    };
    let mut found = Vec::new();
    let mut hides = |cause: &str, remedy: &str| {
        found.push(Problem::new(format!("{cause} from OpenClaw's agent"), remedy))
    };
    if tools["profile"] == "minimal" && !allows(tools) {
        hides(
            "the minimal tools.profile hides this server",
            "Use another profile, or add bundle-mcp to tools.alsoAllow.",
        );
    } else if !entries(&tools["allow"]).is_empty() && !allows(tools) {
        hides("tools.allow hides this server", "Add bundle-mcp to it.");
    }
    if let Some(entry) = denies(tools) {
        hides(&format!("{entry} in tools.deny hides this server"), "Remove it from that list.");
    }
    let sandbox = &tools["sandbox"]["tools"];
    let is_sandboxed = ["all", "non-main"]
        .iter()
        .any(|mode| config["agents"]["defaults"]["sandbox"]["mode"] == *mode);
    let allows_everything = sandbox["allow"].as_array().is_some_and(Vec::is_empty);
    if is_sandboxed && (denies(sandbox).is_some() || !(allows_everything || allows(sandbox))) {
        let remedy = "Add bundle-mcp to tools.sandbox.tools.alsoAllow, and keep it out of the deny list there.";
        hides("in sandboxed sessions, the sandbox's tool policy hides this server", remedy);
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_hiding_setting_is_found_and_each_way_out_is_honoured() {
        let count = |tools, mode| {
            super::hidden_by(
                &json!({"tools": tools, "agents": {"defaults": {"sandbox": {"mode": mode}}}}),
                "Docs",
            )
            .len()
        };
        for tools in [
            json!({"profile": "minimal"}),
            json!({"deny": ["bundle-mcp"]}),
            json!({"deny": ["docs__*"]}),
            json!({"allow": ["exec"]}),
        ] {
            assert_eq!(count(tools, "off"), 1);
        }
        for tools in [
            json!({"profile": "minimal", "alsoAllow": ["group:plugins"]}),
            json!({"deny": ["docs__one", "other__*"]}),
        ] {
            assert_eq!(count(tools, "off"), 0);
        }
        assert_eq!(count(json!({}), "all"), 1);
        assert_eq!(count(json!({"sandbox": {"tools": {"alsoAllow": ["docs__one"]}}}), "all"), 0);
    }
}
