//! The failures of the registry, and their words.

use crate::{
    Problem, ProblemKind as Kind,
    common::{
        problem::worded,
        text::{command_for, one_line},
    },
    registry::{fields::Transports, schema::Fault},
};

/// Why a saved server cannot be found, changed or made ready.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RegistryError {
    NotFound {
        name: String,
        location: String,
        nearest: Option<String>,
    },
    NameTaken {
        name: String,
    },
    BadName {
        name: String,
    },
    Disabled {
        name: String,
    },
    /// OpenClaw's schema refuses these.
    Refused {
        faults: Vec<Fault>,
    },
    NotAnObject,
    SectionMisshapen {
        location: String,
    },
    /// The field is only for the other kind of server.
    ForeignField {
        path: &'static str,
        is_for: Transports,
    },
    NoLaunch {
        name: String,
    },
    BadUrl,
    BadTransport,
    UnmatchedMask {
        path: String,
    },
    KeptChanging {
        location: String,
    },
    SeveralServers {
        names: Vec<String>,
    },
    /// A pasted definition with no name around it.
    Unnamed,
    /// `folders` are other projects that have servers in the same file.
    NothingToImport {
        source: String,
        folders: Vec<String>,
    },
}

impl From<RegistryError> for Problem {
    fn from(error: RegistryError) -> Self {
        use RegistryError::*;
        let invalid = |cause: &str, remedy: &str| worded(Kind::InvalidDefinition, cause, remedy);
        match error {
            NotFound { name, location, nearest } => worded(
                Kind::ServerNotFound,
                format!("no MCP server named {name:?} is in {location}"),
                nearest.map_or("`clawmcp list` shows the saved ones.".into(), |near| {
                    format!("Did you mean {near:?}?")
                }),
            )
            .on_page("It may have been renamed or removed. Look in the list of servers."),
            NameTaken { name } => worded(
                Kind::ServerExists,
                format!("a server named {name:?} already exists"),
                "Change it with `clawmcp configure`, or replace it with `clawmcp set`.",
            )
            .on_page("Choose another name, or edit that server."),
            BadName { name } => {
                invalid(&format!("{name:?} cannot be a server's name"), "Choose another.")
            }
            Disabled { name } => worded(
                Kind::ServerDisabled,
                format!("the server {name:?} is disabled"),
                format!("Enable it with `{}`.", command_for("configure", &name, "--enable")),
            )
            .on_page("Turn its switch on first."),
            Refused { faults } => invalid(
                &faults.iter().map(Fault::to_string).collect::<Vec<_>>().join("; "),
                "Nothing was saved, as OpenClaw would refuse the whole file. Correct that.",
            ),
            NotAnObject => invalid(
                "the entry is not an object",
                "Replace it with `clawmcp set`, or remove it with `clawmcp unset`.",
            )
            .on_page("Fill in its settings and save them, or remove it."),
            SectionMisshapen { location } => worded(
                Kind::ConfigUnreadable,
                format!("mcp or mcp.servers in {location} is not an object"),
                "Mend or remove it in the file.",
            ),
            ForeignField { path, is_for } => {
                let [needs, has] = if is_for == Transports::Http {
                    ["url", "command"]
                } else {
                    ["command", "url"]
                };
                invalid(
                    &format!("{path} is for a server with a {needs}, and this one has a {has}"),
                    "Leave that flag out.",
                )
                .on_page("Leave that field empty.")
            }
            NoLaunch { name } => invalid(
                "it has neither a command nor a url",
                &format!("Give it one with `{}`.", command_for("set", &name, "JSON")),
            )
            .on_page("Give it one in its settings."),
            BadUrl => {
                invalid("its url is not an http or https URL", "Correct it with `clawmcp set`.")
                    .on_page("Correct it in its settings.")
            }
            BadTransport => {
                invalid("its transport does not go with a url", "Use sse or streamable-http.")
            }
            UnmatchedMask { path } => invalid(
                &format!("{path} holds a mask, and no saved value matches it"),
                "Write the whole real value there. `clawmcp show --reveal` prints the saved ones.",
            )
            .on_page("Type the whole real value there."),
            KeptChanging { location } => worded(
                Kind::ConfigNotSaved,
                format!("{location} kept changing"),
                "Nothing was saved. Try again.",
            ),
            SeveralServers { names } => invalid(
                &format!(
                    "the definition holds {} servers: {}",
                    names.len(),
                    one_line(&names.join(", "))
                ),
                "Give the same text to `clawmcp import -`, which saves each under its own name.",
            )
            .on_page("Leave the name empty, and each is added under its own."),
            Unnamed => invalid(
                "that is one server's definition, with no name",
                "Name it with --name NAME.",
            )
            .on_page("Type a name for it."),
            NothingToImport { source, folders } if folders.is_empty() => worded(
                Kind::NothingToImport,
                format!("no MCP servers were found in {source}"),
                "`clawmcp import` alone shows what there is.",
            ),
            NothingToImport { source, folders } => worded(
                Kind::NothingToImport,
                format!(
                    "{source} has servers only for other folders: {}",
                    one_line(&folders.join(", "))
                ),
                "Run this again in the folder whose servers you want.",
            ),
        }
    }
}
