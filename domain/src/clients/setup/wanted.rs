//! What the user asked `setup` for, and the entries that follow from it.

use serde_json::{Value, json};

use crate::{
    clients::{Client, Exporter, Invocation, Launcher, Verb, invocation::reconnected},
    openclaw::config::{Os, Variables},
    registry::masked_text,
};

/// Longer than the longest `events_wait`.
const TOOL_TIMEOUT_S: u64 = 330;

#[derive(Debug, Clone)]
pub struct Wanted {
    pub os: Os,
    /// The native binary's absolute path. Desktop clients do not have a shell's PATH.
    pub program: String,
    pub profile: Option<String>,
    /// Connection flags given to `setup`. They replace those of an entry for the same profile.
    pub connection: Vec<String>,
    /// The flags of an entry that one client has already, for the clients that have none.
    pub inherited: Option<Vec<String>>,
    /// The names of that entry's flags that are not passed on.
    pub withheld: Vec<String>,
    /// Variables that say where OpenClaw's files are, with their values.
    pub locations: Vec<(String, String)>,
    /// Variables that may hold a secret. They are passed on by name, and never written down.
    pub gateway_variables: Vec<String>,
    pub network_variables: Vec<String>,
    /// `Some` if the hub is wanted, with the variables that its servers refer to.
    pub hub_variables: Option<Vec<String>>,
    pub has_hooks: bool,
}

/// Whether this path is in the cache of `npx`, `uvx` or their like, which may be emptied at any time.
pub fn is_temporary(program: &str) -> bool {
    program.split(['/', '\\']).any(|folder| {
        ["_npx", "dlx", ".cache", "Caches"].contains(&folder)
            || ["archive-v", "bunx-", "dlx-"].iter().any(|prefix| folder.starts_with(prefix))
    })
}

/// Whether a part of this path is a version's number, as in `Cellar/clawmcp/0.1.0`.
pub fn names_a_version(program: &str) -> bool {
    program.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// The variables that are set and that the Gateway's address or secret may come from.
pub fn gateway_variables(gateway: &Value, process: &Variables) -> Vec<String> {
    let secrets = ["auth", "remote"].map(|at| [&gateway[at]["token"], &gateway[at]["password"]]);
    let by_source = secrets.into_iter().flatten().filter(|secret| secret["source"] == "env");
    let mut names = Variables::referenced_in(gateway);
    names.extend(by_source.filter_map(|secret| Some(secret["id"].as_str()?.to_owned())));
    names.extend(["URL", "PORT", "TOKEN", "PASSWORD"].map(|end| format!("OPENCLAW_GATEWAY_{end}")));
    names.retain(|name| process.get(name).is_some());
    names.sort();
    names.dedup();
    names
}

/// A secret is not copied into more files. Another client could not expand a reference, or find a relative path.
fn is_portable(pair: &[String]) -> bool {
    let [flag, value] = pair else { return false };
    let is_anchored = value.starts_with(['/', '\\', '~']) || value.get(1..2) == Some(":");
    !value.contains("${")
        && match flag.as_str() {
            "--token" | "--password" => false,
            "--token-file" | "--password-file" => is_anchored,
            _ => masked_text(value) == *value,
        }
}

impl Wanted {
    /// The bridge alone, with no flags.
    pub fn new(os: Os, program: String) -> Self {
        Self {
            os,
            program,
            profile: None,
            connection: Vec::new(),
            inherited: None,
            withheld: Vec::new(),
            locations: Vec::new(),
            gateway_variables: Vec::new(),
            network_variables: Vec::new(),
            hub_variables: None,
            has_hooks: false,
        }
    }

    /// Gives the flags that reach the Gateway, given the bridge that some client has already. New entries
    /// take them too, except those that it adds to `withheld`.
    pub fn join_existing(&mut self, bridge: Option<Invocation>) -> Vec<String> {
        let flags =
            bridge.map_or(self.connection.clone(), |found| self.continued(&found).reaching_flags());
        let is_given = |pair: &[String]| self.connection.chunks(2).any(|given| given == pair);
        let (kept, withheld): (Vec<_>, Vec<_>) =
            flags.chunks(2).partition(|pair| is_given(pair) || is_portable(pair));
        self.withheld = withheld.iter().filter_map(|pair| pair.first().cloned()).collect();
        self.inherited = Some(kept.concat());
        flags
    }

    pub(super) fn new_invocation(&self, verb: Verb) -> Invocation {
        let globals = self.profile.iter().flat_map(|name| ["--profile".to_owned(), name.clone()]);
        let flags = match verb {
            Verb::Hub => vec!["--shared".to_owned()],
            Verb::Serve | Verb::Hook => self.inherited.clone().unwrap_or(self.connection.clone()),
        };
        Invocation { is_openclaw: false, globals: globals.collect(), verb, flags }
    }

    /// `found` as clawmcp should be started in its place.
    pub(super) fn continued(&self, found: &Invocation) -> Invocation {
        let mut own = Invocation { is_openclaw: false, ..found.clone() };
        let is_ours = found.verb == Verb::Serve && found.profile() == self.profile;
        if let Some((connection, others)) =
            reconnected(&found.flags, &self.connection).filter(|_| is_ours)
        {
            own.flags = [connection, others].concat();
        }
        own
    }

    pub(super) fn new_entry(&self, client: Client, invocation: &Invocation) -> Value {
        let launcher = Launcher {
            program: self.program.clone(),
            network_variables: self.network_variables.clone(),
            ..Launcher::default()
        };
        let exporter = Exporter { client, launcher, reveal: false, agent: None };
        let needed = match invocation.verb {
            Verb::Hub => self.hub_variables.as_deref().unwrap_or_default(),
            Verb::Serve | Verb::Hook => &self.gateway_variables,
        };
        let mut entry = exporter.own_entry(&[invocation.verb.word()], needed);
        entry["args"] = json!(invocation.arguments());
        for (name, value) in &self.locations {
            entry["env"][name] = value.as_str().into();
        }
        if let Some(key) = client.dialect.tool_timeout_key
            && invocation.verb == Verb::Serve
        {
            entry[key] = TOOL_TIMEOUT_S.into();
        }
        entry
    }
}
