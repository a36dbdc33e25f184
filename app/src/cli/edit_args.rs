//! The flags of `add`, `configure` and `tools`, and the changes that they name.

use clap::Args;
use clawmcp_domain::{Problem, server::Changes};
use serde_json::{Map, Value};

#[derive(Args)]
pub struct FilterArgs {
    /// Offer only these tools: names or * globs, with commas between
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    include: Option<Vec<String>>,
    /// Hide these tools
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    exclude: Option<Vec<String>>,
}

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    filter: FilterArgs,
    /// How the server is reached
    #[arg(long, value_parser = ["stdio", "sse", "streamable-http", "http"], ignore_case = true)]
    pub transport: Option<String>,
    /// The longest wait for an answer
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    timeout: Option<f64>,
    /// The longest wait for the handshake
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    connect_timeout: Option<f64>,
    /// Let calls to this server overlap
    #[arg(long)]
    parallel: bool,
    /// When Codex asks before a call
    #[arg(long, value_name = "MODE", value_parser = ["auto", "prompt", "approve"], ignore_case = true)]
    approval: Option<String>,
    /// Use OAuth; then run `clawmcp login`
    #[arg(long, value_parser = ["oauth"], ignore_case = true)]
    auth: Option<String>,
    /// The scope to ask for
    #[arg(long, value_name = "SCOPE")]
    oauth_scope: Option<String>,
    /// Where the browser comes back to
    #[arg(long, value_name = "URL")]
    oauth_redirect_url: Option<String>,
    /// A client metadata document, in place of registering
    #[arg(long, value_name = "URL")]
    oauth_client_metadata_url: Option<String>,
    /// Whether to check the server's certificate
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    ssl_verify: Option<bool>,
    /// A PEM client certificate
    #[arg(long, value_name = "FILE")]
    client_cert: Option<String>,
    /// Its PEM key
    #[arg(long, value_name = "FILE")]
    client_key: Option<String>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("launch").required(true).args(["command", "url"]))]
pub struct AddArgs {
    /// A name for the server
    pub name: String,
    /// The program of a stdio server
    #[arg(long, value_name = "PROGRAM")]
    command: Option<String>,
    /// One argument for the program; repeat it for more
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    arg: Vec<String>,
    /// One variable for the program; repeat it for more
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// The folder to run the program in
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<String>,
    /// The address of an HTTP server
    #[arg(long)]
    url: Option<String>,
    /// One header for its requests; repeat it for more
    #[arg(long, value_name = "NAME=VALUE")]
    header: Vec<String>,
    #[command(flatten)]
    pub settings: Settings,
    /// Save it switched off
    #[arg(long)]
    disabled: bool,
    /// Save it without connecting first
    #[arg(long)]
    pub no_probe: bool,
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
    settings: Settings,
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
    filter: FilterArgs,
    /// Remove the filter, even if --include or --exclude is given too
    #[arg(long)]
    clear: bool,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|seconds: &f64| *seconds > 0.0 && (seconds * 1e3).is_finite())
        .ok_or("it must be a positive number")
}

/// Parsed here and not by clap, whose error would repeat the secret.
fn pairs(flag: &str, entries: &[String]) -> Result<Option<Value>, Problem> {
    let pair = |entry: &String| {
        let (name, value) = entry
            .split_once('=')
            .filter(|(name, _)| !name.trim().is_empty() && !name.contains(':'))?;
        Some((name.trim().to_owned(), value.into()))
    };
    let all: Option<Map<_, _>> = entries.iter().map(pair).collect();
    let all = all.ok_or_else(|| {
        Problem::new(
            format!("a {flag} has no name, or no ="),
            format!("Write it as {flag} NAME=VALUE."),
        )
    })?;
    Ok((!all.is_empty()).then(|| all.into()))
}

fn trimmed(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl FilterArgs {
    fn add_to(&self, changes: &mut Changes) {
        changes
            .set_names("toolFilter.include", self.include.as_deref())
            .set_names("toolFilter.exclude", self.exclude.as_deref());
    }
}

impl Settings {
    fn add_to(&self, changes: &mut Changes) {
        let lower = |text: &Option<String>| text.as_deref().map(str::to_lowercase);
        changes
            .set(
                "transport",
                lower(&self.transport)
                    .map(|name| if name == "http" { "streamable-http".into() } else { name }),
            )
            .set("auth", lower(&self.auth))
            .set("oauth.scope", trimmed(&self.oauth_scope))
            .set("oauth.redirectUrl", trimmed(&self.oauth_redirect_url))
            .set("oauth.clientMetadataUrl", trimmed(&self.oauth_client_metadata_url))
            .set("sslVerify", self.ssl_verify)
            .set("clientCert", trimmed(&self.client_cert))
            .set("clientKey", trimmed(&self.client_key))
            .set("supportsParallelToolCalls", self.parallel.then_some(true))
            .set("codex.defaultToolsApprovalMode", lower(&self.approval))
            .set_seconds("requestTimeoutMs", self.timeout)
            .set_seconds("connectionTimeoutMs", self.connect_timeout);
        self.filter.add_to(changes);
    }
}

impl AddArgs {
    pub fn entry(&self) -> Result<Value, Problem> {
        let mut changes = Changes::default();
        changes
            .set("command", trimmed(&self.command))
            .set("args", Some(self.arg.clone()).filter(|args| !args.is_empty()))
            .set("env", pairs("--env", &self.env)?)
            .set("cwd", trimmed(&self.cwd))
            .set("url", trimmed(&self.url))
            .set("headers", pairs("--header", &self.header)?)
            .set("enabled", self.disabled.then_some(false));
        self.settings.add_to(&mut changes);
        let is_blank = trimmed(&self.command).or(trimmed(&self.url)).is_none();
        if is_blank {
            Err(Problem::new("the command or url is blank", "Give one."))
        } else {
            changes.apply(&Map::new().into())
        }
    }
}

impl ConfigureArgs {
    pub fn changes(&self) -> Changes {
        let mut changes = Changes::default();
        changes
            .clear(self.enable, &["enabled"])
            .set("enabled", self.disable.then_some(false))
            .clear(self.no_parallel, &["supportsParallelToolCalls"])
            .clear(self.clear_timeouts, &["requestTimeoutMs", "connectionTimeoutMs"])
            .clear(self.clear_auth, &["auth", "oauth"])
            .clear(self.clear_tls, &["sslVerify", "clientCert", "clientKey"]);
        self.settings.add_to(&mut changes);
        changes.clear(self.clear_tools, &["toolFilter"]);
        changes
    }
}

impl ToolsArgs {
    pub fn changes(&self) -> Changes {
        let mut changes = Changes::default();
        self.filter.add_to(&mut changes);
        changes.clear(self.clear, &["toolFilter"]);
        changes
    }
}
