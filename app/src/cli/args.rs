//! The commands and global flags.

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use clawmcp_domain::config::Profile;

use super::bridge;

/// Bridge OpenClaw's chats to any MCP client.
#[derive(Parser)]
#[command(name = "clawmcp", version, max_term_width = 100)]
pub struct Cli {
    /// Use the state folder ~/.openclaw-NAME
    #[arg(long, global = true, value_name = "NAME", help_heading = "Global options")]
    profile: Option<Profile>,
    /// The same as --profile dev
    #[arg(long, global = true, conflicts_with = "profile", help_heading = "Global options")]
    dev: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Cli {
    pub fn profile(&self) -> Option<Profile> {
        if self.dev { "dev".parse().ok() } else { self.profile.clone() }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve OpenClaw's conversations and approvals to an MCP client, over stdio
    Serve(bridge::ServeArgs),
    /// Run one of the bridge's tools from a shell
    Bridge(bridge::CallArgs),
}

impl Command {
    pub fn wants_json(&self) -> bool {
        matches!(self, Self::Bridge(args) if args.json)
    }
}

/// Lets `clawmcp` stand wherever `openclaw` did in `openclaw [--profile NAME] mcp …`.
pub fn without_leading_mcp(mut args: Vec<OsString>) -> Vec<OsString> {
    let mut index = 1;
    while let Some(arg) = args.get(index).and_then(|arg| arg.to_str()) {
        match arg {
            "--profile" => index += 2,
            flag if flag.starts_with('-') => index += 1,
            "mcp" => {
                args.remove(index);
                break;
            }
            _ => break,
        }
    }
    args
}
