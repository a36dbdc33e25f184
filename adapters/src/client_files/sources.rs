//! What `import` reads: a client's file with its place, or pasted text.

use std::path::{Path, PathBuf};

use clawmcp_domain::{
    Problem,
    config::Variables,
    exchange::{Client, Importer, Snippet, Source, snippets_in},
};
use serde_json::Value;

use super::{
    MAX_FILE_BYTES, parse,
    paths::{Paths, in_project, repository_around},
    toml_text,
};
use crate::{config::parse_json5, files, platform, system::Environment};

fn text_of(path: &Path) -> String {
    path.display().to_string()
}

pub fn importer(client: Client, variables: Variables) -> Importer {
    let here = std::env::current_dir().unwrap_or_default();
    Importer {
        client,
        os: platform::OS,
        variables,
        repository: repository_around(&here).map(text_of),
        folder: text_of(&here),
    }
}

/// The first object in the text. Later ones are usually the same server for other clients.
pub fn parse_pasted(text: &str) -> Result<Value, Problem> {
    let mut each = snippets_in(text).into_iter().map(|snippet| match snippet {
        Snippet::Json(text) => parse_json5(&text),
        Snippet::Toml(text) => toml_text::parse(&text),
    });
    let first = each.next().unwrap_or_else(|| parse_json5(text));
    first.or_else(|problem| each.find_map(Result::ok).ok_or(problem))
}

/// The folder whose project the file belongs to, if it has a project's name and is not the user's own.
fn project_of(path: &Path, environment: &Environment) -> Option<PathBuf> {
    if Client::ALL
        .into_iter()
        .any(|client| Paths(environment).user_lists(client).iter().any(|own| own == path))
    {
        return None;
    }
    let name = Client::ALL
        .into_iter()
        .filter_map(in_project)
        .chain([".vscode/settings.json"])
        .find(|name| path.ends_with(name))?;
    path.ancestors().nth(name.split('/').count()).map(Path::to_owned)
}

pub fn source(path: &Path, environment: &Environment) -> Result<Source, Problem> {
    let text = files::read_text(path, MAX_FILE_BYTES)?;
    // A README, or a piece of one that was saved, is read as if it were pasted.
    let document =
        parse(path, &text).or_else(|problem| parse_pasted(&text).map_err(|_| problem))?;
    let path = std::path::absolute(path).unwrap_or(path.into());
    Ok(Source {
        document,
        folder: path.parent().map(text_of),
        project: project_of(&path, environment).as_deref().map(text_of),
    })
}

/// The files beside a list that hold no servers, but say which of them are turned off.
pub fn companions(client: Client, list: &Path) -> Vec<PathBuf> {
    let names: &[&str] = match client {
        Client::Claude if list.ends_with(".mcp.json") => {
            &[".claude/settings.json", ".claude/settings.local.json"]
        }
        Client::Gemini => &["mcp-server-enablement.json"],
        _ => &[],
    };
    names.iter().map(|name| list.with_file_name(name)).filter(|path| path.is_file()).collect()
}
