//! `hook`: a client's hook JSON on stdin, and its answer on stdout.

use clap::Args;
use clawmcp_domain::{
    Millis, Problem,
    clients::Client,
    owner::{TargetFile, hook::HookInput},
};

use super::{
    client_names::client_parser,
    output,
    owner::{ReachArgs, duration},
    prompt::read_stdin_lossily,
};
use crate::{
    usecase::owner::hooks::{self, Hook},
    wiring::{Wiring, target_file},
};

/// The demo's owner never answers a request to use a tool.
const DEMO_WAIT_MS: Millis = 500;

#[derive(Args)]
pub struct HookArgs {
    /// The client that runs the hook
    #[arg(value_parser = client_parser(|client| client.hooks.is_some()))]
    client: Client,
    /// After a finished turn, wait for the owner's reply and continue the session with it
    #[arg(long, conflicts_with = "demo")]
    wait: bool,
    /// How long to wait for answers. Keep it two minutes under the client's own limit for the hook
    #[arg(long, value_name = "DURATION", default_value = "8m", value_parser = duration)]
    timeout: Millis,
    #[command(flatten)]
    reach: ReachArgs,
}

pub async fn hook(args: HookArgs, wiring: &Wiring) -> Result<(), Problem> {
    let Some(hooks) = args.client.hooks else {
        return Err(Problem::new(
            format!("{} has no hooks", args.client.title),
            "See `clawmcp hook --help`.",
        ));
    };
    let input = HookInput::parse(hooks.protocol, &read_stdin_lossily().await?)?;
    let target = input.written_path().map_or(TargetFile::Unknown, target_file);
    let limit = if args.reach.connection.demo { DEMO_WAIT_MS } else { args.timeout };
    let bridge = args.reach.start(wiring)?;
    let answer =
        hooks::answer(&bridge.bridge, Hook { input: &input, target, limit, waits: args.wait })
            .await?;
    answer.map_or(Ok(()), |answer| output::print_data(&answer.to_string()))
}
