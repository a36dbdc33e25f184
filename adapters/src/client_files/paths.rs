//! Where each client keeps its settings.

use std::path::{Path, PathBuf};

use clawmcp_domain::{config::Os, exchange::Client};

use crate::{platform, system::Environment};

pub(super) struct Paths<'a>(pub &'a Environment);

impl Paths<'_> {
    fn variable(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.0.process.get(name)?).ok()
    }

    /// The account's home. Git Bash sets `HOME` on Windows, but the clients do not read it there.
    fn home(&self) -> PathBuf {
        std::env::home_dir().unwrap_or_else(|| self.0.locations.home.clone())
    }

    /// `names` in the folders where desktop programs keep settings, with this system's usual one last.
    fn in_settings(&self, names: &[&str]) -> Vec<PathBuf> {
        let home = self.home();
        let mut folders = [
            (Os::Windows, self.variable("APPDATA").unwrap_or(home.join("AppData/Roaming"))),
            (Os::Mac, home.join("Library/Application Support")),
            (Os::Linux, self.variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config"))),
        ];
        folders.sort_by_key(|(os, _)| *os == platform::OS);
        folders.iter().flat_map(|(_, folder)| names.iter().map(|name| folder.join(name))).collect()
    }

    /// Claude Desktop from the Microsoft Store has a settings folder of its own.
    fn in_claude_packages(&self, name: &str) -> Vec<PathBuf> {
        let packages =
            self.variable("LOCALAPPDATA").and_then(|dir| dir.join("Packages").read_dir().ok());
        let packages = packages.into_iter().flatten().flatten();
        let own =
            packages.filter(|entry| entry.file_name().to_string_lossy().starts_with("Claude_"));
        own.map(|entry| entry.path().join("LocalCache/Roaming").join(name)).collect()
    }

    /// The folder that a command-line client makes when it is first run.
    pub fn own_folder(&self, client: Client) -> Option<PathBuf> {
        let home = self.home();
        Some(match client {
            Client::Claude => self.variable("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Client::Codex => self.variable("CODEX_HOME").unwrap_or(home.join(".codex")),
            Client::Cursor => home.join(".cursor"),
            Client::Gemini => self.variable("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini"),
            Client::ClaudeDesktop | Client::Mcporter | Client::VsCode => return None,
        })
    }

    /// Every place where the user's list of servers may be. A later one wins.
    pub fn user_lists(&self, client: Client) -> Vec<PathBuf> {
        let own = |name| Vec::from_iter(self.own_folder(client).map(|folder| folder.join(name)));
        let paths = match client {
            Client::Claude => {
                vec![self.variable("CLAUDE_CONFIG_DIR").unwrap_or(self.home()).join(".claude.json")]
            }
            Client::ClaudeDesktop => {
                let name = "Claude/claude_desktop_config.json";
                [self.in_claude_packages(name), self.in_settings(&[name])].concat()
            }
            Client::Codex => own("config.toml"),
            Client::Cursor => own("mcp.json"),
            Client::Gemini => own("settings.json"),
            Client::VsCode => {
                self.in_settings(&["Code - Insiders/User/mcp.json", "Code/User/mcp.json"])
            }
            Client::Mcporter => {
                let own = ["mcporter.jsonc", "mcporter.json"]
                    .map(|name| self.home().join(".mcporter").join(name));
                let shared =
                    self.in_settings(&["mcporter/mcporter.jsonc", "mcporter/mcporter.json"]);
                own.into_iter().chain(shared).chain(self.variable("MCPORTER_CONFIG")).collect()
            }
        };
        // This spells each path with the system's own separator.
        paths.iter().map(|path| path.components().collect()).collect()
    }

    pub fn hooks(&self, client: Client) -> Option<PathBuf> {
        let name = match client {
            Client::Claude => "settings.json",
            Client::Codex => "hooks.json",
            _ => return None,
        };
        Some(self.own_folder(client)?.join(name))
    }
}

/// Where a project keeps its list for this client.
pub(super) fn in_project(client: Client) -> Option<&'static str> {
    Some(match client {
        Client::Claude => ".mcp.json",
        Client::ClaudeDesktop => return None,
        Client::Codex => ".codex/config.toml",
        Client::Cursor => ".cursor/mcp.json",
        Client::Gemini => ".gemini/settings.json",
        Client::Mcporter => "config/mcporter.json",
        Client::VsCode => ".vscode/mcp.json",
    })
}

pub(super) fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The client's lists that exist: the user's, and then those of the project, which win.
pub fn find(client: Client, environment: &Environment) -> Vec<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let projects = repository_around(&here).into_iter().chain([&*here]);
    let mut paths = Paths(environment).user_lists(client);
    paths.extend(
        projects
            .filter_map(|project| Some(project.join(in_project(client)?).components().collect())),
    );
    paths.dedup();
    paths.retain(|path| path.is_file());
    paths
}
