//! Where other clients keep their lists of servers, and the two syntaxes that they use.

use std::path::{Path, PathBuf};

use clawmcp_domain::{Problem, exchange::Client, text::without_bom};
use serde_json::Value;

use crate::{config::parse_json5, files, system::Environment};

/// Claude Code keeps its history in the same file.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The client's files that exist: the user's, and then those of the project, which win.
pub fn find(client: Client, environment: &Environment) -> Vec<PathBuf> {
    let variable = |name| environment.process.get(name).map(PathBuf::from);
    let home = variable("HOME")
        .or(variable("USERPROFILE"))
        .unwrap_or_else(|| environment.locations.home.clone());
    let config_dirs = [
        variable("APPDATA"),
        Some(home.join("Library/Application Support")),
        variable("XDG_CONFIG_HOME").or(Some(home.join(".config"))),
    ];
    let in_config = |names: &[&str]| {
        config_dirs
            .iter()
            .flatten()
            .flat_map(|dir| names.iter().map(|name| dir.join(name)))
            .collect::<Vec<_>>()
    };
    let (mut paths, project) = match client {
        Client::Claude => (
            vec![variable("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json")],
            Some(".mcp.json"),
        ),
        Client::ClaudeDesktop => (in_config(&["Claude/claude_desktop_config.json"]), None),
        Client::Codex => (
            vec![variable("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml")],
            Some(".codex/config.toml"),
        ),
        Client::Cursor => (vec![home.join(".cursor/mcp.json")], Some(".cursor/mcp.json")),
        Client::Gemini => (vec![home.join(".gemini/settings.json")], Some(".gemini/settings.json")),
        Client::VsCode => (
            in_config(&["Code - Insiders/User/mcp.json", "Code/User/mcp.json"]),
            Some(".vscode/mcp.json"),
        ),
        Client::Mcporter => {
            let own =
                ["mcporter.jsonc", "mcporter.json"].map(|name| home.join(".mcporter").join(name));
            let shared = in_config(&["mcporter/mcporter.jsonc", "mcporter/mcporter.json"]);
            (
                own.into_iter().chain(shared).chain(variable("MCPORTER_CONFIG")).collect(),
                Some("config/mcporter.json"),
            )
        }
    };
    paths.extend(project.and_then(|path| std::path::absolute(path).ok()));
    // It holds no servers, but says which of the project's were refused.
    let choices = std::path::absolute(".claude/settings.local.json").ok();
    paths.extend(choices.filter(|_| client == Client::Claude));
    paths.dedup();
    paths.retain(|path| path.is_file());
    paths
}

/// The error gives a position and never quotes the text, which may hold secrets.
pub fn read(path: &Path) -> Result<Value, Problem> {
    let text = files::read_text(path, MAX_FILE_BYTES)?;
    let text = without_bom(&text);
    let parsed =
        match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            false => parse_json5(text),
            true => toml::from_str(text).map_err(|error| {
                let line = error
                    .span()
                    .and_then(|span| text.get(..span.start))
                    .map_or(1, |before| before.split('\n').count());
                Problem::new(
                    format!("{} at line {line}", error.message().trim()),
                    "Mend the TOML there.",
                )
            }),
        };
    parsed.map_err(|problem| problem.context(path.display()))
}

pub fn render(client: Client, document: &Value) -> Result<String, Problem> {
    if client != Client::Codex {
        return Ok(format!("{document:#}"));
    }
    let text = toml::to_string(document).map_err(|error| {
        Problem::new(format!("it cannot be written as TOML: {error}"), "Run `clawmcp doctor`.")
    })?;
    Ok(text.trim_end().to_owned())
}
