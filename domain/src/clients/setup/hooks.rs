//! `clawmcp hook` in Claude Code's and Codex's settings, which share one layout.

use serde_json::{Value, json};

use super::{Change, Wanted, misshapen};
use crate::{
    Problem,
    clients::{Client, Invocation, Verb, invocation::reconnected},
    common::text::shell_word,
    openclaw::config::Os,
};

const EVENTS: [&str; 2] = ["PermissionRequest", "Stop"];

pub(super) fn changes(
    client: Client,
    document: &Value,
    wanted: &Wanted,
) -> Result<Vec<Change>, Problem> {
    let mut changes = Vec::new();
    let mut lacks_section = document.get("hooks").is_none();
    if !lacks_section && !document["hooks"].is_object() {
        return Err(misshapen("hooks", "an object"));
    }
    for event in EVENTS {
        let groups = document["hooks"].get(event);
        if groups.is_some_and(|groups| !groups.is_array()) {
            return Err(misshapen(&format!("hooks.{event}"), "a list"));
        }
        let groups_hooks = document["hooks"][event].as_array().into_iter().flatten();
        let hooks = groups_hooks.filter_map(|group| group["hooks"].as_array()).flatten();
        let own: Vec<_> =
            hooks.filter_map(|hook| OwnHook::parse(hook["command"].as_str()?, wanted)).collect();
        for hook in own.iter().filter(|hook| hook.profile == wanted.profile) {
            let Some(after) = hook.updated(wanted) else { continue };
            changes.push(Change::Hook {
                event: event.into(),
                before: Some(hook.command.into()),
                after,
            });
        }
        let is_present =
            own.iter().any(|hook| wanted.profile.is_none() || hook.profile == wanted.profile);
        if is_present || !wanted.has_hooks {
            continue;
        }
        if std::mem::take(&mut lacks_section) {
            changes.push(Change::Container { path: vec!["hooks".into()], empty: json!({}) });
        }
        if groups.is_none() {
            changes.push(Change::Container {
                path: vec!["hooks".into(), event.into()],
                empty: json!([]),
            });
        }
        changes.push(Change::Hook {
            event: event.into(),
            before: None,
            after: command(client, wanted),
        });
    }
    Ok(changes)
}

fn command(client: Client, wanted: &Wanted) -> String {
    let mut invocation = wanted.new_invocation(Verb::Hook);
    invocation.flags.insert(0, client.name.to_owned());
    let words = [wanted.program.clone()].into_iter().chain(invocation.arguments());
    words.map(|word| quoted(&word, wanted.os)).collect::<Vec<_>>().join(" ")
}

/// On Windows a hook may run under Git Bash or `cmd`. Both take forward slashes and double quotes.
fn quoted(word: &str, os: Os) -> String {
    if os != Os::Windows {
        return shell_word(word);
    }
    let word = word.replace('\\', "/");
    if shell_word(&word) == word { word } else { format!("\"{word}\"") }
}

struct OwnHook<'a> {
    command: &'a str,
    /// The text after the program, as it was written.
    arguments: &'a str,
    profile: Option<String>,
    /// It names another copy of clawmcp by its path. A bare name is left, since any change makes
    /// Codex ask for trust again.
    is_stale: bool,
}

/// The words of a command, each with its quotes.
fn written_words(text: &str) -> Vec<String> {
    let mut quote = None;
    let words = text.split(|c: char| {
        if "\"'".contains(c) && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        quote.is_none() && c.is_whitespace()
    });
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

impl<'a> OwnHook<'a> {
    /// Its command with this program's path and the Gateway that `setup` was given, if that differs.
    fn updated(&self, wanted: &Wanted) -> Option<String> {
        let own = quoted(&wanted.program, wanted.os);
        let program =
            if self.is_stale { &own } else { self.command.strip_suffix(self.arguments)? };
        let connection: Vec<_> =
            wanted.connection.iter().map(|word| quoted(word, wanted.os)).collect();
        let arguments = match reconnected(&written_words(self.arguments), &connection) {
            Some((connection, others)) => format!(" {}", [others, connection].concat().join(" ")),
            None => self.arguments.to_owned(),
        };
        Some(format!("{program}{arguments}")).filter(|command| command != self.command)
    }

    fn parse(command: &'a str, wanted: &Wanted) -> Option<Self> {
        let ours = command.strip_prefix(&quoted(&wanted.program, wanted.os));
        let ours = ours.filter(|rest| rest.starts_with(' '));
        let (program, arguments) = match (ours, command.strip_prefix(['"', '\''])) {
            (Some(arguments), _) => ("clawmcp", arguments),
            (None, Some(rest)) => rest.split_once(command.chars().next()?)?,
            (None, None) => command.split_at(command.find(' ')?),
        };
        let words = [program].into_iter().chain(arguments.split_whitespace());
        let invocation = Invocation::parse(&words.map(str::to_owned).collect::<Vec<_>>())?;
        let is_absolute = program.starts_with('/') || program.get(1..2) == Some(":");
        let is_direct = Invocation::parse(&[program.into(), "hook".into()]).is_some();
        (invocation.verb == Verb::Hook).then(|| Self {
            command,
            arguments,
            profile: invocation.profile(),
            is_stale: is_absolute && is_direct,
        })
    }
}
