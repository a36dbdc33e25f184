//! Recognises a command line that starts OpenClaw's bridge or clawmcp on this machine.

use crate::common::text::program_name;

/// Programs that only start the program that they are given. `ssh`, `docker` and `wsl` are not
/// among them, because they start it on another system.
const RUNNERS: [&str; 11] =
    ["npx", "npm", "node", "pnpm", "pnpx", "yarn", "bun", "bunx", "uvx", "pipx", "cmd"];
/// The flags that say which Gateway to reach, and with which secret.
const CONNECTION_FLAGS: [&str; 5] =
    ["--url", "--token", "--token-file", "--password", "--password-file"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Serve,
    Hub,
    Hook,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation {
    pub is_openclaw: bool,
    /// The flags before the verb that choose a profile.
    pub globals: Vec<String>,
    pub verb: Verb,
    /// Everything after the verb.
    pub flags: Vec<String>,
}

impl Verb {
    pub fn word(self) -> &'static str {
        match self {
            Self::Serve => "serve",
            Self::Hub => "hub",
            Self::Hook => "hook",
        }
    }
}

/// Each flag in `names` with its value, whether it is written `--url X` or `--url=X`, and the other words.
pub(crate) fn split_flags(words: &[String], names: &[&str]) -> (Vec<String>, Vec<String>) {
    let mut named = Vec::new();
    let mut others = Vec::new();
    let mut words = words.iter().cloned();
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => {
                named.extend([name.into(), value.into()])
            }
            None if names.contains(&&*word) => {
                named.extend([word, words.next().unwrap_or_default()])
            }
            _ => others.push(word),
        }
    }
    (named, others)
}

/// The connection flags that `words` has once `given` replaces them, and its other words. It gives nothing
/// if they are the same. A new secret alone leaves the address as it is.
pub(super) fn reconnected(
    words: &[String],
    given: &[String],
) -> Option<(Vec<String>, Vec<String>)> {
    let (present, others) = split_flags(words, &CONNECTION_FLAGS);
    let has_url = given.iter().any(|word| word == "--url");
    let url = if has_url { Vec::new() } else { split_flags(&present, &["--url"]).0 };
    let connection = [&url, given].concat();
    (!given.is_empty() && connection != present).then_some((connection, others))
}

impl Invocation {
    /// Reads an entry's `command` and `args`. `program` is this binary, which need not be named `clawmcp`.
    pub fn of_entry(entry: &serde_json::Value, program: &str) -> Option<Self> {
        let command = entry["command"]
            .as_str()
            .map(|command| if command == program { "clawmcp" } else { command });
        let args = entry["args"].as_array().into_iter().flatten().map(serde_json::Value::as_str);
        let words: Option<Vec<_>> =
            [command].into_iter().chain(args).map(|word| word.map(str::to_owned)).collect();
        Self::parse(&words?)
    }

    pub fn parse(words: &[String]) -> Option<Self> {
        let has_runner = RUNNERS.contains(&&*program_name(words.first()?));
        let candidates = words.iter().enumerate().take(if has_runner { words.len() } else { 1 });
        candidates.into_iter().find_map(|(index, word)| {
            // In a checkout or a package, the script is `openclaw/dist/index.js`.
            let is_script = index > 0 && word.replace('\\', "/").contains("openclaw/dist/");
            let is_openclaw = is_script || program_name(word) == "openclaw";
            (is_openclaw || program_name(word) == "clawmcp")
                .then(|| Self::from_arguments(is_openclaw, words.get(index + 1..)?))?
        })
    }

    fn from_arguments(is_openclaw: bool, arguments: &[String]) -> Option<Self> {
        let mut globals = Vec::new();
        let mut has_mcp = false;
        let mut words = arguments.iter();
        let verb = loop {
            let word = words.next()?;
            match word.split('=').next()? {
                "--profile" if !word.contains('=') => globals.extend([word, words.next()?]),
                "--profile" | "--dev" => globals.push(word),
                // These two only shape OpenClaw's own log.
                "--log-level" if !word.contains('=') => _ = words.next(),
                "--log-level" | "--no-color" => {}
                "mcp" => has_mcp = true,
                "serve" if has_mcp || !is_openclaw => break Verb::Serve,
                "hub" if !is_openclaw => break Verb::Hub,
                "hook" if !is_openclaw => break Verb::Hook,
                _ => return None,
            }
        };
        let globals = globals.into_iter().cloned().collect();
        Some(Self { is_openclaw, globals, verb, flags: words.cloned().collect() })
    }

    /// The arguments with which clawmcp does the same.
    pub fn arguments(&self) -> Vec<String> {
        [&self.globals[..], &[self.verb.word().to_owned()], &self.flags].concat()
    }

    pub fn profile(&self) -> Option<String> {
        let (mut named, others) = split_flags(&self.arguments(), &["--profile"]);
        let dev = others.iter().any(|word| word == "--dev").then(|| "dev".to_owned());
        named.pop().or(dev).filter(|name| !name.eq_ignore_ascii_case("default"))
    }

    /// The flags that another command needs to reach the same Gateway and the same owner.
    pub fn reaching_flags(&self) -> Vec<String> {
        split_flags(&self.flags, &[&CONNECTION_FLAGS[..], &["--permission-chat"]].concat()).0
    }
}
