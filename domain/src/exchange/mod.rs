//! Other clients' lists of servers: reading them, and writing ours in their form.

mod convert;
mod export;
mod import;
mod merge;
mod references;
mod snippet;
#[cfg(test)]
mod tests;

pub use export::{Exporter, Launcher};
pub use import::{Imported, Importer, Role, Source, only_one};
pub use merge::{Merged, Skip};
pub use snippet::{Snippet, snippets_in};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Client {
    Claude,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    Mcporter,
    VsCode,
}

impl Client {
    pub const ALL: [Self; 7] = [
        Self::Claude,
        Self::ClaudeDesktop,
        Self::Codex,
        Self::Cursor,
        Self::Gemini,
        Self::Mcporter,
        Self::VsCode,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::ClaudeDesktop => "claude-desktop",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
            Self::Mcporter => "mcporter",
            Self::VsCode => "vscode",
        }
    }

    /// Its name as its makers write it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
            Self::Gemini => "Gemini CLI",
            Self::Mcporter => "mcporter",
            Self::VsCode => "VS Code",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Self::ALL.into_iter().find(|client| {
            client.name() == name || (name == "claude-code" && *client == Self::Claude)
        })
    }

    /// The key that its servers are under.
    pub fn list_key(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::VsCode => "servers",
            _ => "mcpServers",
        }
    }

    /// Whose file this is, by its path or else by its keys.
    pub fn guess(path: &str, document: &serde_json::Value) -> Self {
        let path = path.to_lowercase();
        let by_path = [Self::Gemini, Self::Cursor, Self::Mcporter]
            .into_iter()
            .find(|client| path.contains(client.name()));
        let mut entries =
            document["mcpServers"].as_object().into_iter().flat_map(|servers| servers.values());
        match () {
            () if document.get("mcp_servers").is_some() => Self::Codex,
            () if document.get("mcpServers").is_none()
                && (document.get("servers").is_some() || document.get("mcp").is_some()) =>
            {
                Self::VsCode
            }
            () if entries.any(|entry| entry.get("httpUrl").is_some()) => Self::Gemini,
            () => by_path.unwrap_or(Self::Claude),
        }
    }
}
