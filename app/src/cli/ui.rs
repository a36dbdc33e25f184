//! `ui`: the settings page.

use std::sync::Arc;

use clap::Args;
use clawmcp_domain::Problem;

use super::{hub::SHUTDOWN_LIMIT, output};
use crate::wiring::{Wiring, log};

#[derive(Args)]
pub struct UiArgs {
    /// The port on loopback, or 0 for any [default: 18770, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the link, and open no browser
    #[arg(long)]
    no_open: bool,
}

pub async fn ui(args: UiArgs, wiring: &Wiring) -> Result<(), Problem> {
    log::start(false);
    let (page, tools) = wiring.settings_page(args.port, Arc::new(wiring.clone())).await?;
    output::print(&format!("The settings page is at {}", page.link))?;
    output::note("Whoever has that link can run commands as you. Ctrl-C stops the page.");
    if !args.no_open {
        wiring.environment.open_browser(&page.single_use_link);
    }
    page.serve().await;
    let _ = tokio::time::timeout(SHUTDOWN_LIMIT, tools.close()).await;
    Ok(())
}
