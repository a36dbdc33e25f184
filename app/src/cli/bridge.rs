//! `serve`, `bridge` and `watch`.

use std::{path::PathBuf, sync::Arc};

use clap::{Args, ValueEnum, builder::PossibleValuesParser};
use clawmcp_domain::{
    Problem, Secret,
    bridge::{Bridge, BridgeOptions, EventFilter, EventForm, Scope, SessionKey, ShownEvent},
    config::SecretSource,
    gateway::{ConnectionFlags, Role},
};
use clawmcp_ports::conversations::{Caller, Conversations};
use serde_json::Map;

use super::{bridge_text, output};
use crate::{
    usecase::bridge::{BridgeService, tools},
    wiring::{self, Wiring, log},
};

#[derive(Args)]
pub struct ServeArgs {
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    tools: ToolArgs,
    #[command(flatten)]
    listen: super::hub::ListenArgs,
}

#[derive(Args)]
pub struct WatchArgs {
    /// Print each event as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Args)]
struct ConnectionArgs {
    /// The Gateway's ws:// or wss:// URL. Secrets from the config or environment are not sent to it
    #[arg(long)]
    url: Option<String>,
    /// The Gateway's token. Other users can see it; prefer --token-file
    #[arg(long, conflicts_with = "token_file", allow_hyphen_values = true)]
    token: Option<String>,
    /// A file that holds the Gateway's token
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The Gateway's password. Other users can see it; prefer --password-file
    #[arg(long, conflicts_with = "password_file", allow_hyphen_values = true)]
    password: Option<String>,
    /// A file that holds the Gateway's password
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Ask only for the read scope, and offer no tool that writes
    #[arg(long)]
    read_only: bool,
    /// Confine everything to this channel; repeat it for more, or use *
    #[arg(long, value_name = "NAME")]
    channel: Vec<String>,
    /// Confine everything to this conversation; repeat it for more, or use *
    #[arg(long, value_name = "SESSION_KEY")]
    conversation: Vec<String>,
    /// Use sample conversations in memory, with no OpenClaw
    #[arg(long, conflicts_with_all = ["url", "token", "token_file", "password", "password_file"])]
    demo: bool,
    /// Log each step to stderr
    #[arg(short, long)]
    verbose: bool,
}

// Flags that mean nothing to `watch`.
#[derive(Args, Default)]
struct ToolArgs {
    /// Push messages to Claude Code and relay its permission prompts
    #[arg(long, value_name = "MODE", default_value = "auto", ignore_case = true)]
    claude_channel_mode: ChannelMode,
    /// Send permission prompts to this direct chat, not to where the owner last wrote from
    #[arg(long, value_name = "SESSION_KEY", conflicts_with = "read_only")]
    permission_chat: Option<String>,
    /// Let messages_send attach files from this folder; repeat it for more
    #[arg(long, value_name = "FOLDER", conflicts_with = "read_only")]
    file_root: Vec<PathBuf>,
    /// Offer agent_ask, which runs OpenClaw's agent
    #[arg(long, conflicts_with = "read_only")]
    allow_agent_ask: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum ChannelMode {
    Auto,
    On,
    #[default]
    Off,
}

#[derive(Args)]
pub struct CallArgs {
    /// The tool to run
    #[arg(value_parser = PossibleValuesParser::new(tools::ALL.iter().map(|tool| tool.name)))]
    tool: String,
    /// Its arguments, as a JSON object
    #[arg(value_name = "JSON")]
    arguments: Option<String>,
    /// Print the tool's structuredContent
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    tools: ToolArgs,
}

impl ConnectionArgs {
    fn start(self, tools: ToolArgs, wiring: &Wiring) -> Result<Arc<BridgeService>, Problem> {
        let options = BridgeOptions {
            claude_channel: tools.claude_channel_mode != ChannelMode::Off,
            permission_chat: tools.permission_chat.map(SessionKey::new),
            read_only: self.read_only,
            allows_agent_ask: tools.allow_agent_ask,
            scope: Scope { channels: self.channel, conversations: self.conversation },
        };
        let files = wiring::FileRoots::new(&tools.file_root)?;
        if self.demo {
            return wiring.demo_bridge(options, files);
        }
        let secret =
            |name: &str, inline: Option<String>, file: Option<PathBuf>| match (inline, file) {
                (_, Some(path)) => wiring::secrets::from_flag_file(&path)
                    .map(Some)
                    .map_err(|problem| problem.context(format!("--{name}-file"))),
                (Some(value), _) if !value.trim().is_empty() => {
                    tracing::warn!(
                        "other users can see --{name} in the process list; prefer --{name}-file"
                    );
                    Ok(Some(SecretSource::Known(Secret::new(value.trim()))))
                }
                _ => Ok(None),
            };
        let flags = ConnectionFlags {
            role: if self.read_only { Role::Reader } else { Role::Operator },
            url: self.url,
            token: secret("token", self.token, self.token_file)?,
            password: secret("password", self.password, self.password_file)?,
        };
        wiring.bridge(flags, options, files)
    }
}

pub async fn serve(args: ServeArgs, wiring: &Wiring) -> Result<(), Problem> {
    log::start(args.connection.verbose);
    let bridge = args.connection.start(args.tools, wiring)?;
    wiring::serve_bridge(bridge, args.listen.bind(wiring).await?).await
}

pub async fn watch(args: WatchArgs, wiring: &Wiring) -> Result<(), Problem> {
    log::start(args.connection.verbose);
    let bridge = args.connection.start(ToolArgs::default(), wiring)?;
    bridge.bridge.settle(Bridge::is_caught_up).await;
    output::note(bridge.demo_notice.unwrap_or("Watching. Ctrl-C ends it."));
    let follow = async {
        let mut cursor = 0;
        loop {
            bridge.next_changes(cursor).await;
            let polled = bridge.bridge.state().feed.queue.poll(cursor, &EventFilter::default(), 20);
            if let Some((_, gap)) = polled.fault {
                let lost = gap.oldest_available_cursor - cursor - 1;
                output::warn(&format!(
                    "events came faster than they were read, and {lost} were skipped"
                ));
            }
            cursor = polled.next_cursor;
            for event in polled.events {
                output::print_data(&if args.json {
                    serde_json::to_string(&ShownEvent(event, EventForm::Full))
                        .unwrap_or_default()
                        .replace(['\n', '\r'], " ")
                } else {
                    event.line()
                })?;
            }
        }
    };
    tokio::select! {
        outcome = follow => outcome,
        () = wiring::asked_to_stop() => Ok(()),
        () = wiring::stdout_closed() => Ok(()),
    }
}

pub async fn call(args: CallArgs, wiring: &Wiring) -> Result<(), Problem> {
    // The answer says all that the warnings would.
    if args.connection.verbose {
        log::start(true);
    }
    let arguments = match &args.arguments {
        None => Map::new(),
        Some(text) => serde_json::from_str(text).map_err(|error| {
            let remedy = r#"Write them in single quotes, as in '{"limit": 5}'."#;
            Problem::new(format!("the arguments are not a JSON object: {error}"), remedy)
        })?,
    };
    let bridge = args.connection.start(args.tools, wiring)?;
    if args.json {
        return output::print_json(&bridge.call(&args.tool, arguments).await?);
    }
    output::print(&bridge_text::render(
        &mut *bridge.run(&args.tool, arguments, Caller::default()).await?,
    )?)
}
