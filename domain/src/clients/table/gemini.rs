//! Gemini CLI.

use super::{
    Client, Dialect, Location, References, ServerFiles, SwitchFile, Syntax, USUAL_LIST_KEY,
};

const fn in_home(path: &'static str) -> Location {
    Location::Movable { variable: "GEMINI_CLI_HOME", default: "", path }
}

pub const GEMINI: Client = Client {
    name: "gemini",
    title: "Gemini CLI",
    programs: &["gemini"],
    own_folder: Some(in_home(".gemini")),
    is_set_up: true,
    is_exported: true,
    files: &ServerFiles {
        syntax: Syntax::JsonWithComments,
        list_key: USUAL_LIST_KEY,
        user: &[in_home(".gemini/settings.json")],
        project: Some(".gemini/settings.json"),
        endings: &[".gemini/settings.json", "gemini-extension.json"],
        has_projects: false,
        switches: &[SwitchFile { path: "mcp-server-enablement.json", is_for_project: false }],
    },
    dialect: &Dialect {
        references: References::Shell,
        spellings: &["timeout", "includeTools", "excludeTools"],
        has_enablement_entries: true,
        ..Dialect::USUAL
    },
    hooks: None,
};
