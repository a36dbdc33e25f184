//! `login` and `logout`.

use std::{io::IsTerminal, path::PathBuf, time::Duration};

use clap::Args;
use clawmcp_domain::{
    Problem, Secret,
    oauth::{Client, Redirect},
    server::Server,
    text::command_for,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    time::{interval, timeout},
};

use super::output;
use crate::{
    usecase::logins::{Begun, LoginOptions, Logins},
    wiring::{Callback, Visit, Wiring, log, secrets},
};

const BROWSER_WAIT: Duration = Duration::from_secs(300);

#[derive(Args)]
pub struct LoginArgs {
    /// The server
    name: String,
    /// Finish a login with the URL that the browser was sent to, or its code
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    code: Option<String>,
    /// Where to keep the login. OpenClaw's agent reads only its own store
    #[arg(long, value_parser = ["keyring", "file", "openclaw"])]
    store: Option<String>,
    /// A client that is registered with the provider already
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// A file that holds that client's secret, in place of CLAWMCP_CLIENT_SECRET
    #[arg(long, value_name = "FILE", requires = "client_id")]
    client_secret_file: Option<PathBuf>,
    /// Log each step to stderr
    #[arg(short, long)]
    verbose: bool,
}

pub async fn login(args: LoginArgs, wiring: &Wiring) -> Result<(), Problem> {
    log::start(args.verbose);
    let servers = wiring.servers();
    let (server, logins) = (servers.load().await?.resolve(&args.name)?, &*servers.logins);
    let store = match &args.code {
        Some(code) => logins
            .finish(&server, &Redirect::parse(code))
            .await
            .and_then(|store| store.ok_or_else(|| unknown_redirect(&server)))
            .map(Some),
        None => in_browser(&args, &server, logins, wiring).await,
    };
    let Some(store) = store.map_err(|problem| server.scrub(&problem))? else { return Ok(()) };
    output::print(&format!("Logged in to {:?}. The login is in the {store} store.", server.name))?;
    if logins.vault.openclaw.is_some() && !logins.vault.is_openclaws(&store) {
        let command = command_for("login", &server.name, "--store openclaw");
        output::print(&format!(
            "OpenClaw's agent will not see it: for that, run `{command}`, or give the agent `clawmcp hub`."
        ))?;
    }
    Ok(())
}

fn unknown_redirect(server: &Server) -> Problem {
    Problem::new(
        "no login with that state is pending",
        format!("Start one with `{}`.", command_for("login", &server.name, "")),
    )
}

async fn in_browser(
    args: &LoginArgs,
    server: &Server,
    logins: &Logins,
    wiring: &Wiring,
) -> Result<Option<String>, Problem> {
    let from_file = args.client_secret_file.as_deref().map(secrets::read_file).transpose()?;
    let secret = from_file.or(wiring
        .environment
        .process
        .get("CLAWMCP_CLIENT_SECRET")
        .map(|secret| Secret::new(secret.trim())));
    let client =
        args.client_id.as_ref().map(|id| Client::preregistered(id.trim(), secret.as_ref()));
    let begun = logins.begin(server, LoginOptions { store: args.store.clone(), client }).await?;
    tracing::debug!("the browser will come back to {}", begun.redirect_url);
    begun.notice.iter().for_each(|notice| output::note(notice));
    let callback = Callback::listen(&begun.redirect_url).await;
    let by_code = format!(
        "run `{}` with the whole URL that it is sent to",
        command_for("login", &server.name, "--code 'URL'")
    );
    output::print(&format!("Open this address to log in to {:?}:\n{}", server.name, begun.url))?;
    wiring.environment.open_browser(&begun.url);
    let Some(mut callback) = callback else {
        return output::print(&format!("clawmcp cannot listen for the browser, so {by_code}."))
            .map(|()| None);
    };
    let by_paste = if std::io::stdin().is_terminal() {
        "paste here the URL that it is sent to"
    } else {
        &by_code
    };
    output::print(&format!("Waiting for the browser. If it is on another machine, {by_paste}."))?;
    let outcome = timeout(BROWSER_WAIT, wait(server, logins, &begun, &mut callback)).await;
    callback.close().await;
    let late = |_| {
        Problem::new(
            format!("the browser did not come back in {} s", BROWSER_WAIT.as_secs()),
            format!("You can still {by_code}."),
        )
    };
    outcome.map_err(late)?.map(Some)
}

async fn wait(
    server: &Server,
    logins: &Logins,
    begun: &Begun,
    callback: &mut Callback,
) -> Result<String, Problem> {
    let (mut pasted, mut reads_stdin) =
        (BufReader::new(tokio::io::stdin()).lines(), std::io::stdin().is_terminal());
    let mut checks = interval(Duration::from_millis(500));
    loop {
        let finished = tokio::select! {
            Some(Visit { target, outcome }) = callback.next() => {
                let finished = logins.finish(server, &Redirect::parse(&target)).await;
                let _ = outcome.send(finished.clone().and_then(|store| store.map(drop).ok_or_else(|| unknown_redirect(server))));
                finished?
            }
            line = pasted.next_line(), if reads_stdin => match line {
                Ok(Some(line)) if line.trim().is_empty() => None,
                Ok(Some(line)) => logins.finish(server, &Redirect::parse(&line)).await?.or_else(|| {
                    output::warn("That is not this login's URL. Paste the whole of it.");
                    None
                }),
                _ => {
                    reads_stdin = false;
                    None
                }
            },
            _ = checks.tick() => logins.finished_elsewhere(server, begun).await?,
        };
        if let Some(store) = finished {
            return Ok(store);
        }
    }
}

pub async fn logout(name: &str, wiring: &Wiring) -> Result<(), Problem> {
    let servers = wiring.servers();
    let server = servers.load().await?.resolve(name)?;
    servers.logins.logout(&server).await?.iter().for_each(|warning| output::warn(warning));
    output::print(&format!("Logged out of {:?}. Its definition is kept.", server.name))
}
