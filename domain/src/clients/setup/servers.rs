//! The bridge and the hub in a client's list of servers.

use serde_json::{Value, json};

use super::{Change, Wanted, misshapen};
use crate::{
    Problem, Secret,
    clients::{Client, Importer, Invocation, Source, Verb},
    openclaw::config::{Variables, is_network_variable, network_variables},
    registry::{Registry, Server, StdioLaunch, Transport},
};

/// An entry that starts OpenClaw's bridge, ours, or our hub.
#[derive(Debug, Clone, PartialEq)]
pub struct OwnEntry {
    pub name: String,
    /// The one folder that it is for. Claude Code keeps such entries in the user's file.
    pub project: Option<String>,
    pub invocation: Invocation,
    entry: Value,
    /// The list in the same file that keeps its client from starting it.
    left_out_by: Option<&'static str>,
}

pub fn own_entries(client: Client, document: &Value, program: &str) -> Vec<OwnEntry> {
    let projects = document["projects"].as_object().filter(|_| client.files.has_projects);
    let scopes = projects.into_iter().flatten().map(|(folder, scope)| (Some(folder), scope));
    let lists = [(None, document)].into_iter().chain(scopes);
    let each = lists.flat_map(|(project, scope)| {
        scope[client.files.list_key].as_object().into_iter().flatten().filter_map(
            move |(name, entry)| {
                let invocation = Invocation::of_entry(entry, program)
                    .filter(|found| found.verb != Verb::Hook)?;
                Some(OwnEntry {
                    name: name.clone(),
                    project: project.cloned(),
                    invocation,
                    entry: entry.clone(),
                    left_out_by: list_against(&document["mcp"], name),
                })
            },
        )
    });
    each.collect()
}

/// Gemini CLI has these two lists.
fn list_against(lists: &Value, name: &str) -> Option<&'static str> {
    let has_it = |list: &Vec<Value>| {
        list.iter().filter_map(Value::as_str).any(|listed| listed.trim().eq_ignore_ascii_case(name))
    };
    if lists["excluded"].as_array().is_some_and(has_it) {
        return Some("mcp.excluded");
    }
    let allowed = lists["allowed"].as_array()?;
    (!allowed.is_empty() && !has_it(allowed)).then_some("mcp.allowed")
}

impl OwnEntry {
    pub fn left_out(&self) -> Option<Problem> {
        let cause = format!("{} in its settings leaves {} out", self.left_out_by?, self.name);
        Some(Problem::new(cause, "Change that list."))
    }

    fn path(&self, client: Client) -> Vec<String> {
        let scope = self.project.iter().flat_map(|folder| ["projects", folder]);
        scope.chain([client.files.list_key, &self.name]).map(str::to_owned).collect()
    }

    pub(super) fn starts(&self, program: &str) -> bool {
        self.entry["command"] == program
    }

    /// Someone who names no profile is served by an entry for any.
    pub fn is_for(&self, verb: Verb, profile: Option<&str>) -> bool {
        self.invocation.verb == verb
            && (profile.is_none() || self.invocation.profile().as_deref() == profile)
    }

    /// The entry as its client would start it, or `None` if it is turned off there.
    pub fn launch(
        &self,
        client: Client,
        wanted: &Wanted,
        process: &Variables,
    ) -> Result<Option<Server>, Problem> {
        let document = json!({client.files.list_key: {"entry": self.entry}});
        let importer = Importer {
            client,
            os: wanted.os,
            variables: process.clone(),
            folder: ".".into(),
            repository: None,
        };
        let mut entry =
            importer.import(&[Source::pasted(document)]).pop().map_or(json!({}), |read| read.entry);
        let mut env = entry["env"].as_object().cloned().unwrap_or_default();
        // A client passes on a variable that is not set as an empty one, or not at all.
        env.retain(|_, value| process.missing_from(value).is_empty());
        if client.dialect.passes_environment {
            let locations = wanted.locations.iter().map(|(name, _)| name);
            for name in locations.chain(&wanted.gateway_variables) {
                env.entry(name).or_insert(format!("${{{name}}}").into());
            }
        }
        entry["env"] = env.into();
        if !Registry::is_enabled(&entry) {
            return Ok(None);
        }
        let mut server = Server::resolve(&self.name, &entry, process)?;
        if let Transport::Stdio(launch) = &mut server.transport {
            launch
                .env
                .retain(|(name, value)| !is_network_variable(name) || !value.expose().is_empty());
            // A background hub that this launch starts goes on to serve every client.
            if client.dialect.passes_environment || self.invocation.verb == Verb::Hub {
                add_network_variables(launch, process);
            }
        }
        Ok(Some(server))
    }
}

fn add_network_variables(launch: &mut StdioLaunch, process: &Variables) {
    for name in network_variables(process) {
        if let Some(value) = process.get(&name)
            && !launch.env.iter().any(|(own, _)| *own == name)
        {
            launch.env.push((name, Secret::new(value)));
        }
    }
}

pub(super) fn changes(
    client: Client,
    document: &Value,
    wanted: &Wanted,
) -> Result<Vec<Change>, Problem> {
    let key = client.files.list_key;
    let found = own_entries(client, document, &wanted.program);
    if document.get(key).is_some_and(|list| !list.is_object()) {
        return Err(misshapen(key, "an object"));
    }
    let mut changes: Vec<_> =
        found.iter().filter_map(|own| replacement(client, own, wanted)).collect();
    let mut taken: Vec<_> =
        document[key].as_object().into_iter().flat_map(|list| list.keys().cloned()).collect();
    let verbs = [Some(Verb::Serve), wanted.hub_variables.as_ref().map(|_| Verb::Hub)];
    for verb in verbs.into_iter().flatten() {
        // Entries for all folders come first.
        let present = found.iter().find(|own| own.is_for(verb, wanted.profile.as_deref()));
        if present.is_some_and(|own| own.project.is_none()) {
            continue;
        }
        // Under the name of a folder's own entry, that folder still has one bridge and not two.
        let name = free_name(&taken, present.map(|own| &*own.name), verb, wanted);
        taken.push(name.clone());
        let invocation = match present {
            Some(own) => wanted.continued(&own.invocation),
            None => wanted.new_invocation(verb),
        };
        let mut after = wanted.new_entry(client, &invocation);
        if let Some(env) =
            present.map(|own| &own.entry["env"]).filter(|env| env.is_object() && **env != json!({}))
        {
            crate::openclaw::config::merge(&mut after["env"], env.clone());
        }
        if document.get(key).is_none() && verb == Verb::Serve {
            changes.push(Change::Container { path: vec![key.into()], empty: json!({}) });
        }
        changes.push(Change::Entry { path: vec![key.into(), name], before: None, after });
    }
    Ok(changes)
}

fn replacement(client: Client, own: &OwnEntry, wanted: &Wanted) -> Option<Change> {
    // Another profile's own `setup` sees to its entries.
    let is_ours = own.invocation.profile() == wanted.profile
        || (wanted.profile.is_none() && own.invocation.is_openclaw);
    let continued = wanted.continued(&own.invocation);
    let mut after = json!({"command": wanted.program, "args": continued.arguments()});
    // The bridge does not work without these keys, so an entry that lacks them gets them.
    let new = wanted.new_entry(client, &continued);
    for key in client.dialect.tool_timeout_key.into_iter().chain(["env_vars"]) {
        if let (None, Some(value)) = (own.entry.get(key), new.get(key)) {
            after[key] = value.clone();
        }
    }
    let is_current =
        own.starts(&wanted.program) && continued == own.invocation && after.as_object()?.len() == 2;
    (is_ours && !is_current).then(|| Change::Entry {
        path: own.path(client),
        before: Some(json!({"command": own.entry["command"], "args": own.entry["args"]})),
        after,
    })
}

fn free_name(taken: &[String], preferred: Option<&str>, verb: Verb, wanted: &Wanted) -> String {
    let (usual, role) = if verb == Verb::Hub { ("clawmcp", "hub") } else { ("openclaw", "bridge") };
    let usual = wanted.profile.as_ref().map_or(usual.to_owned(), |name| format!("{usual}-{name}"));
    let numbered = (2..).map(|number| format!("{usual}-{role}-{number}"));
    let names =
        preferred.map(str::to_owned).into_iter().chain([usual.clone(), format!("{usual}-{role}")]);
    names.chain(numbered).find(|name| !taken.contains(name)).unwrap_or_default()
}
