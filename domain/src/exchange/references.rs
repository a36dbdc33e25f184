//! Other clients' variables as OpenClaw's `${NAME}`, which has no default and no lower case.

use super::{Client, convert::Converter};
use crate::config::{Os, Variables};

const MAX_NESTING: usize = 8;

pub(super) fn escape(text: &str, names: &[String]) -> String {
    names.iter().fold(text.to_owned(), |text, name| {
        text.replace(&format!("${{{name}}}"), &format!("$${{{name}}}"))
    })
}

fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// A default may hold a reference of its own.
fn up_to_its_brace(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth < 0
    })?;
    Some((text.get(..end)?, text.get(end + 1..)?))
        .filter(|(inside, _)| inside.matches('{').count() <= MAX_NESTING)
}

impl Converter<'_> {
    pub(super) fn text(&mut self, text: &str) -> String {
        // To Codex, `${X}` is plain text.
        if self.importer.client == Client::Codex {
            return escape(text, &Variables::referenced_in(&text.into()));
        }
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, from)) = rest.find(['$', '%']).map(|at| rest.split_at(at)) {
            let (sign, after) = from.split_at(1);
            out.push_str(before);
            rest = match self.reference_in(sign, after) {
                Some((inside, after)) => {
                    out.push_str(&self.reference(inside));
                    after
                }
                None => {
                    out.push_str(sign);
                    after
                }
            };
        }
        out + rest
    }

    /// What stands inside the reference that `sign` starts, and the text after it.
    fn reference_in<'t>(&self, sign: &str, text: &'t str) -> Option<(&'t str, &'t str)> {
        let bare = |text: &'t str| {
            Some(text.split_at(name_length(text)))
                .filter(|(name, _)| name.starts_with(|c: char| !c.is_ascii_digit()))
        };
        let found = match (sign, self.importer.client, text.strip_prefix('{')) {
            ("%", Client::Gemini, _) if self.importer.os == Os::Windows => {
                bare(text).and_then(|(name, rest)| Some((name, rest.strip_prefix('%')?)))
            }
            ("%", ..) => None,
            (.., Some(inside)) => up_to_its_brace(inside),
            (_, Client::Gemini, _) => bare(text),
            (_, Client::Mcporter, _) => bare(text.strip_prefix("env:")?),
            _ => None,
        };
        found.filter(|(inside, _)| !inside.is_empty())
    }

    fn reference(&mut self, inside: &str) -> String {
        let is_windows = self.importer.os == Os::Windows;
        let project = self.source.project.as_deref().unwrap_or(&self.importer.folder);
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = match name {
            "workspaceFolder" | "workspaceRoot" | "workspacePath" | "cwd"
            | "CLAUDE_PROJECT_DIR" => return project.into(),
            "workspaceFolderBasename" => {
                return project.rsplit(['/', '\\']).next().unwrap_or_default().into();
            }
            "CLAUDE_PLUGIN_ROOT" | "extensionPath" if let Some(folder) = &self.source.folder => {
                return folder.clone();
            }
            "pathSeparator" | "/" => return if is_windows { "\\" } else { "/" }.into(),
            "userHome" if is_windows => "USERPROFILE",
            "userHome" => "HOME",
            other => other.strip_prefix("env:").unwrap_or(other),
        };
        let ours = name
            .trim_start_matches("input:")
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        match default {
            Some(default)
                if [name, &ours].iter().all(|name| self.importer.variables.get(name).is_none()) =>
            {
                self.notes.push(format!("{name} is optional and is not set here, so its default is saved in its place. To use it, write ${{{ours}}} there"));
                return self.text(default);
            }
            Some(_) if ours == name => self.notes.push(format!(
                "${{{ours}}} was optional, and must now stay set: OpenClaw's file has no defaults"
            )),
            _ if ours != name => {
                self.notes.push(format!("${{{name}}} is now ${{{ours}}}, which you must set"))
            }
            _ => {}
        }
        format!("${{{ours}}}")
    }
}
