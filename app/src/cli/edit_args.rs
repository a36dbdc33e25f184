//! The flags of `add`, `configure` and `tools`, and the changes that they name.

use clap::Args;
use clawmcp_domain::{
    Problem, ProblemKind,
    common::text::shell_word,
    page::NewServer,
    registry::{Changes, CommandLine},
};
use serde_json::json;

use super::field_flags::{Everything, FieldFlags, Filter, Settings};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("launch").required(true).args(["words", "command", "url"]))]
#[command(
    override_usage = "clawmcp add [OPTIONS] <NAME> <URL>\n       clawmcp add [OPTIONS] <NAME> -- <COMMAND>..."
)]
pub struct AddArgs {
    /// A name for the server
    pub name: String,
    /// Its URL, or after --, its command and arguments
    #[arg(value_name = "URL|COMMAND")]
    words: Vec<String>,
    #[command(flatten)]
    fields: FieldFlags<Everything>,
    /// Save it switched off
    #[arg(long)]
    disabled: bool,
    /// Save it without connecting first
    #[arg(long)]
    no_probe: bool,
    /// Claude Code's flag, which is pasted along. Here every server is for all folders.
    #[arg(short, long, hide = true)]
    pub scope: Option<String>,
    /// Claude Code's flag, which is refused with the way to give it here.
    #[arg(long, hide = true)]
    client_id: Option<String>,
}

#[derive(Args)]
pub struct ConfigureArgs {
    /// The server
    pub name: String,
    /// Switch it on
    #[arg(long, conflicts_with = "disable")]
    enable: bool,
    /// Switch it off
    #[arg(long)]
    disable: bool,
    #[command(flatten)]
    settings: FieldFlags<Settings>,
    /// Make calls to it take turns
    #[arg(long, overrides_with = "parallel")]
    no_parallel: bool,
    /// Remove the tool filter, even if --include or --exclude is given too
    #[arg(long)]
    clear_tools: bool,
    /// Remove both timeouts
    #[arg(long)]
    clear_timeouts: bool,
    /// Remove the OAuth settings
    #[arg(long)]
    clear_auth: bool,
    /// Remove the TLS settings
    #[arg(long)]
    clear_tls: bool,
    /// Connect with the new settings first, and save nothing if that fails
    #[arg(long)]
    pub probe: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true).args(["include", "exclude", "clear"]))]
pub struct ToolsArgs {
    /// The server
    pub name: String,
    #[command(flatten)]
    filter: FieldFlags<Filter>,
    /// Remove the filter, even if --include or --exclude is given too
    #[arg(long)]
    clear: bool,
}

impl AddArgs {
    pub fn into_server(mut self) -> Result<NewServer, Problem> {
        if let Some(id) = &self.client_id {
            let remedy = format!(
                "Add it with --auth oauth, and then run `clawmcp login NAME --client-id {}`.",
                shell_word(id)
            );
            return Err(Problem::new("--client-id belongs to the login", remedy)
                .of_kind(ProblemKind::Usage));
        }
        // One --env may have several values, and then the name is the first word that is none.
        if CommandLine::is_assignment(&self.name)
            && self.fields.typed("env").is_some_and(|env| !env.is_empty())
        {
            let name = self.words.iter_mut().find(|word| !CommandLine::is_assignment(word));
            if let Some(name) = name {
                std::mem::swap(name, &mut self.name);
            }
        }
        let is_http = ["transport", "headers", "auth"].iter().any(|path| {
            self.fields
                .typed(path)
                .is_some_and(|typed| typed.iter().any(|text| !text.eq_ignore_ascii_case("stdio")))
        });
        let CommandLine { url, command, args, env } = CommandLine::of(&self.words, is_http);
        let guesses_transport = url.is_some();
        for (path, words) in [
            ("url", Vec::from_iter(url)),
            ("command", Vec::from_iter(command)),
            ("args", args),
            ("env", env),
        ] {
            if let Some(typed) = self.fields.typed(path) {
                typed.extend_from_slice(&words);
            }
        }
        let mut changes = Changes::default();
        self.fields.add_to(&mut changes)?;
        let entry = changes.set("enabled", self.disabled.then_some(false)).apply(&json!({}))?;
        if entry.get("command").or(entry.get("url")).is_none() {
            let remedy = "Write `clawmcp add NAME URL`, or `clawmcp add NAME -- COMMAND`.";
            return Err(Problem::new("the command or url is blank", remedy)
                .of_kind(ProblemKind::InvalidDefinition));
        }
        Ok(NewServer { name: self.name, entry, probe: !self.no_probe, guesses_transport })
    }
}

impl ConfigureArgs {
    pub fn changes(&self) -> Result<Changes, Problem> {
        let mut changes = Changes::default();
        changes
            .clear(self.enable, &["enabled"])
            .set("enabled", self.disable.then_some(false))
            .clear(self.no_parallel, &["supportsParallelToolCalls"])
            .clear(self.clear_timeouts, &["requestTimeoutMs", "connectionTimeoutMs"])
            .clear(self.clear_auth, &["auth", "oauth"])
            .clear(self.clear_tls, &["sslVerify", "clientCert", "clientKey"]);
        self.settings.add_to(&mut changes)?;
        changes.clear(self.clear_tools, &["toolFilter"]);
        Ok(changes)
    }
}

impl ToolsArgs {
    pub fn changes(&self) -> Result<Changes, Problem> {
        let mut changes = Changes::default();
        self.filter.add_to(&mut changes)?;
        changes.clear(self.clear, &["toolFilter"]);
        Ok(changes)
    }
}
