//! `hub token`.

use clap::Subcommand;
use clawmcp_domain::{
    Problem,
    hub::{Grant, Token},
    text::{one_line, utc},
};
use serde_json::{Value, json};

use crate::{cli::output, wiring::Wiring};

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token, and print it this once
    Add {
        /// Whose it is
        name: String,
        /// Allow only this server; repeat it for more
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        server: Vec<String>,
        /// Allow only tools that match, as in 'read_*' or 'docs__*', and no resources or prompts; repeat it for more
        #[arg(long, value_name = "GLOB")]
        tool: Vec<String>,
        /// Allow only tools that their server marks as read-only
        #[arg(long)]
        read_only: bool,
    },
    /// Show each token's name and what it allows
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a token, and whatever it has open
    Revoke {
        /// The token's name
        name: String,
    },
}

pub async fn token(command: TokenCommand, wiring: &Wiring) -> Result<(), Problem> {
    let servers = wiring.servers();
    let tokens = servers.documents.tokens();
    match command {
        TokenCommand::Add { name, server, tool, read_only } => {
            let grant = Grant {
                servers: servers.load().await?.saved_names(&server)?,
                tools: tool,
                read_only,
            };
            let (secret, now) = wiring.new_secret()?;
            tokens
                .change(|all| all.add(&name, grant.clone(), &secret, utc(now).unwrap_or_default()))
                .await?;
            output::note(&format!(
                "{name} sends this to `clawmcp hub --listen` as Authorization: Bearer TOKEN. It is not shown again."
            ));
            output::print(secret.expose())
        }
        TokenCommand::List { json: true } => {
            let shown = |token: &Token| {
                let Grant { servers, tools, read_only } = &token.grant;
                json!({"name": token.name, "createdAt": token.created_at, "servers": servers, "tools": tools, "readOnly": read_only})
            };
            output::print_json(
                &json!({"tokens": tokens.load()?.tokens.iter().map(shown).collect::<Value>()}),
            )
        }
        TokenCommand::List { json: false } => {
            match Vec::from_iter(tokens.load()?.tokens.iter().map(row)) {
                rows if rows.is_empty() => {
                    output::print("There are none. `clawmcp hub token add NAME` makes one.")
                }
                rows => output::print(&output::table(&rows)),
            }
        }
        TokenCommand::Revoke { name } => {
            tokens.change(|all| all.revoke(&name)).await?;
            output::print(&format!("Revoked {name}."))
        }
    }
}

fn row(token: &Token) -> Vec<String> {
    let listed = |kind: &str, names: &[String]| {
        if names.is_empty() {
            format!("all {kind}")
        } else {
            one_line(&format!("{kind}: {}", names.join(", ")))
        }
    };
    let Grant { servers, tools, read_only } = &token.grant;
    let limit = if *read_only { "read-only" } else { "" };
    vec![
        one_line(&token.name),
        one_line(&token.created_at),
        listed("servers", servers),
        listed("tools", tools),
        limit.into(),
    ]
}
