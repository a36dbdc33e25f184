//! `setup`: shows its changes, asks, makes them, and prints the checklist.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use clawmcp_domain::{
    Problem,
    clients::{
        Client,
        setup::{self, Check, Holds, Verdict, Wanted},
    },
    common::text::for_terminal,
};

use clawmcp_ports::driven::gateway::Dialer;

use super::{
    Failure,
    checklist::Entries,
    client_names::client_parser,
    output::{self, BAD, DIM, GOOD, paint},
    prompt,
};
use crate::{
    usecase::clients::{PluginSetup, Preview, Setup},
    wiring::{Wiring, clients::Program, profile},
};

/// A Gateway that reloads its channels along with its plugins takes about 15 s.
const PLUGIN_LOAD_WAIT: Duration = Duration::from_secs(40);
const PLUGIN_LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct SetupArgs {
    /// Also add the hub, which serves every saved server
    #[arg(long, conflicts_with_all = ["check", "undo"])]
    hub: bool,
    /// Also add the hooks to Claude Code and Codex
    #[arg(long, conflicts_with_all = ["check", "undo"])]
    hooks: bool,
    /// Only this client, even if it was not found; repeat it for more
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = client_parser(|client| client.is_set_up))]
    client: Vec<Client>,
    /// Leave out the Gateway's plugin
    #[arg(long, conflicts_with = "check")]
    no_plugin: bool,
    /// Only the Gateway's plugin, as on a Gateway's host that has no clients
    #[arg(long, conflicts_with_all = ["no_plugin", "client", "hub", "hooks", "url"])]
    only_plugin: bool,
    /// Do not ask before saving
    #[arg(short, long)]
    yes: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back what setup changed
    #[arg(long)]
    undo: bool,
    /// Print only the checklist, and exit with 1 if anything fails
    #[arg(long, conflicts_with_all = ["undo", "dry_run"])]
    check: bool,
    /// The Gateway's ws:// or wss:// URL, if openclaw.json does not lead to it
    #[arg(long, conflicts_with = "undo")]
    url: Option<String>,
    /// A file that holds the Gateway's token
    #[arg(long, value_name = "FILE", conflicts_with = "undo")]
    token_file: Option<PathBuf>,
    /// A file that holds the Gateway's password
    #[arg(long, value_name = "FILE", conflicts_with = "undo")]
    password_file: Option<PathBuf>,
}

/// A client starts its servers in some other folder.
fn absolute(path: impl AsRef<std::path::Path>) -> String {
    std::path::absolute(&path).as_deref().unwrap_or(path.as_ref()).display().to_string()
}

impl SetupArgs {
    fn connection_flags(&self) -> Vec<String> {
        let flags = [
            ("--url", self.url.clone()),
            ("--token-file", self.token_file.as_ref().map(absolute)),
            ("--password-file", self.password_file.as_ref().map(absolute)),
        ];
        flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }

    fn named_clients(&self) -> Option<Vec<Client>> {
        if self.only_plugin {
            return Some(Vec::new());
        }
        if self.client.is_empty() {
            return None;
        }
        let mut clients = Client::all_set_up();
        clients.retain(|client| self.client.contains(client));
        Some(clients)
    }

    /// Whether to go on and save.
    async fn is_agreed(&self) -> Result<bool, Failure> {
        if self.dry_run {
            output::print("Nothing was changed, since this is a dry run.")?;
        }
        if self.dry_run || self.yes {
            return Ok(!self.dry_run);
        }
        match prompt::yes_or_no("Make these changes?").await {
            Some(true) => Ok(true),
            Some(false) => {
                output::print("Nothing was changed.")?;
                Err(Failure::Declined)
            }
            None => Err(Problem::new(
                "no answer came, so nothing was changed",
                "Run it again with --yes.",
            )
            .into()),
        }
    }
}

pub async fn setup(args: SetupArgs, wiring: &Wiring) -> Result<(), Failure> {
    let setup = wiring.setup();
    if args.undo {
        return undo(&args, &setup, &wiring.plugin()).await;
    }
    let program = Program::find(&wiring.environment)?;
    let hub_variables =
        if args.hub { Some(wiring.servers().load().await?.variables_in_use()) } else { None };
    let choose = |usual| Wanted {
        connection: args.connection_flags(),
        hub_variables,
        has_hooks: args.hooks,
        ..usual
    };
    let entries = Entries::new(&program, wiring, choose).await;
    let wanted = &entries.wanted;
    let clients = args.named_clients().unwrap_or_else(|| setup.installed());
    let mut outcome = Ok(());
    if !args.check {
        if !wanted.connection.is_empty() {
            // A URL or a secret's file that can never work is refused before it is saved.
            entries.reach_args(wiring)?.connection.dialer(wiring)?;
        }
        outcome = add(&args, &clients, &entries, &program, wiring).await?;
    }
    if !args.dry_run {
        let running = entries.reach_args(wiring).and_then(|args| args.start(wiring));
        let bridge = running.as_ref().map(|running| &*running.bridge).map_err(Problem::clone);
        let checks = if args.only_plugin {
            entries.gateway_checks(bridge, wiring).await
        } else {
            entries.checklist(bridge, &clients, wiring).await
        };
        output::print(&checks.iter().map(check_text).collect::<Vec<_>>().join("\n"))?;
        if args.check && checks.iter().any(Check::has_failed) {
            return Err(Problem::new("a check failed", "Each one says what to do.").into());
        }
    }
    Ok(outcome?)
}

/// The inner error is that some files were left alone, after which the checklist is still of use.
async fn add(
    args: &SetupArgs,
    clients: &[Client],
    entries: &Entries,
    program: &Program,
    wiring: &Wiring,
) -> Result<Result<(), Problem>, Failure> {
    let setup = wiring.setup();
    let wanted = &entries.wanted;
    if clients.is_empty() && !args.only_plugin {
        let names =
            Vec::from_iter(Client::all_set_up().iter().map(|client| client.title)).join(", ");
        let remedy = "Install one, or name one with --client. `clawmcp export claude --bridge` prints an entry for any other.";
        return Err(Problem::new(format!("none of these was found: {names}"), remedy).into());
    }
    let previews = setup.preview(clients, wanted);
    let needs_copy = program.needs_copying() && !args.only_plugin;
    if needs_copy {
        let to = &wanted.program;
        output::print(&for_terminal(&format!(
            "clawmcp is running from a cache, so it is to be copied to {to}\n"
        )))?;
    }
    let mut previews = show(previews, |file| (file.client.title, &file.path))?;
    if !previews.files.is_empty() && !wanted.withheld.is_empty() {
        output::advise(&format!(
            "New entries do not get the {} of the entry that you have, which is secret or would not work elsewhere.\nIf they need it, run `clawmcp setup --url URL --token-file FILE`.\n",
            wanted.withheld.join(" or ")
        ))?;
    }
    let plugin = wiring.plugin();
    let mut installs_plugin = false;
    if wants_plugin(args, entries, wiring).await? {
        installs_plugin = previews.show_plugin(&plugin, plugin.preview().await)?;
    }
    if previews.files.is_empty() && !needs_copy && !installs_plugin {
        if previews.failures == 0 {
            output::print("Nothing needs to change.\n")?;
        }
    } else if args.is_agreed().await? {
        if needs_copy {
            program.copy()?;
        }
        previews.save(|file| setup.apply(file, wanted));
        let has_installed_plugin = installs_plugin && previews.count(plugin.install().await);
        if needs_copy || has_installed_plugin || !previews.files.is_empty() {
            let program = setup::with_profile("clawmcp", wanted.profile.as_deref());
            output::print(&format!(
                "Saved. Restart any client that is open. `{program} setup --undo` takes this back."
            ))?;
        }
        for file in previews.files.iter().filter(|file| file.holds == Holds::Hooks) {
            if let Some(step) = file.client.hooks.and_then(|hooks| hooks.next_step) {
                output::print(step)?;
            }
        }
        if has_installed_plugin {
            wait_for_plugin(entries, wiring).await?;
        }
        output::print("")?;
    }
    Ok(previews.outcome())
}

async fn wants_plugin(
    args: &SetupArgs,
    entries: &Entries,
    wiring: &Wiring,
) -> Result<bool, Problem> {
    let plugin = wiring.plugin();
    let is_here = entries.is_gateway_here(wiring).await;
    let switch = plugin.switch().await;
    if args.only_plugin && !is_here {
        return Err(Problem::new(
            format!(
                "no Gateway runs from {}, since its gateway.mode is not local",
                plugin.config_location()
            ),
            "Run this on the Gateway's host, as the user that runs the Gateway.",
        ));
    }
    if args.only_plugin
        && let Some(setting) = switch
    {
        return Err(Problem::new(
            format!("{setting} turns the plugin off"),
            format!("Change that in {}, and run this again.", plugin.config_location()),
        ));
    }
    Ok(is_here && switch.is_none() && !args.no_plugin)
}

/// A Gateway names its methods only to a new connection. If it never names the plugin's, the checklist says so.
async fn wait_for_plugin(entries: &Entries, wiring: &Wiring) -> Result<(), Problem> {
    let dialer = entries.reach_args(wiring)?.connection.dialer(wiring)?;
    let Ok(link) = dialer.dial().await else { return Ok(()) };
    if !link.greeting.records_senders() || link.greeting.has_plugin {
        return Ok(());
    }
    drop(link);
    output::print("Waiting for the Gateway to load the plugin.")?;
    let loaded = async {
        // While it reloads its plugins, the Gateway may not answer at all.
        while !dialer.dial().await.is_ok_and(|link| link.greeting.has_plugin) {
            tokio::time::sleep(PLUGIN_LOOK_EVERY).await;
        }
    };
    let _ = tokio::time::timeout(PLUGIN_LOAD_WAIT, loaded).await;
    Ok(())
}

async fn undo(args: &SetupArgs, setup: &Setup, plugin: &PluginSetup) -> Result<(), Failure> {
    let previews = setup.preview_undo(&args.named_clients().unwrap_or_else(Client::all_set_up))?;
    let mut previews = show(previews, |file| {
        (Client::named(&file.client).map_or("", |client| client.title), &file.path)
    })?;
    let mut removes_plugin = false;
    if args.client.is_empty() && !args.no_plugin {
        removes_plugin = previews.show_plugin(plugin, plugin.preview_removal().await)?;
    }
    if previews.files.is_empty() && !removes_plugin {
        if previews.failures == 0 {
            output::print("There is nothing to take back.")?;
        }
    } else if args.is_agreed().await? {
        previews.save(|file| setup.undo(file));
        let has_removed_plugin = removes_plugin && previews.count(plugin.remove().await);
        if has_removed_plugin || !previews.files.is_empty() {
            output::print("Taken back. Restart any client that is open.")?;
        }
    }
    Ok(previews.outcome()?)
}

/// The files that can be changed, and a count of those that cannot.
struct Batch<T> {
    files: Vec<T>,
    failures: usize,
}

impl<T> Batch<T> {
    /// One file's failure does not stop the others.
    fn save(&mut self, change: impl Fn(&T) -> Result<(), Problem>) {
        let before = self.files.len();
        self.files.retain(|file| change(file).inspect_err(output::warn_of).is_ok());
        self.failures += before - self.files.len();
    }

    /// Counts a failure, and gives whether there was none.
    fn count(&mut self, outcome: Result<(), Problem>) -> bool {
        if let Err(problem) = &outcome {
            output::warn_of(problem);
            self.failures += 1;
        }
        outcome.is_ok()
    }

    /// Prints what would be done about the plugin, and gives whether that is anything.
    fn show_plugin(
        &mut self,
        plugin: &PluginSetup,
        lines: Result<Vec<String>, Problem>,
    ) -> Result<bool, Problem> {
        let text = match &lines {
            Ok(lines) if lines.is_empty() => return Ok(false),
            Ok(lines) => lines.join("\n"),
            Err(problem) => {
                self.failures += 1;
                format!("left alone: {}", profile::in_remedy(problem))
            }
        };
        print_change("OpenClaw", &plugin.config_location(), &text)?;
        Ok(lines.is_ok())
    }

    fn outcome(&self) -> Result<(), Problem> {
        let files = match self.failures {
            0 => return Ok(()),
            1 => "one file was".to_owned(),
            count => format!("{count} files were"),
        };
        Err(Problem::new(
            format!("{files} left alone"),
            "Mend what is named above, and run this again.",
        ))
    }
}

fn print_change(program: &str, path: &str, text: &str) -> Result<(), Problem> {
    output::print(&for_terminal(&format!(
        "{program}, in {path}\n  {}\n",
        text.replace('\n', "\n  ")
    )))
}

fn show<T>(
    previews: Vec<Preview<T>>,
    heading: fn(&T) -> (&str, &String),
) -> Result<Batch<T>, Problem> {
    let mut batch = Batch { files: Vec::new(), failures: 0 };
    for Preview { file, lines } in previews {
        let (client, path) = heading(&file);
        let text = match &lines {
            Ok(lines) if lines.is_empty() => "nothing of setup's is left in it".to_owned(),
            Ok(lines) => lines.join("\n"),
            Err(problem) => format!("left alone: {}", profile::in_remedy(problem)),
        };
        print_change(client, path, &text)?;
        match lines {
            Ok(_) => batch.files.push(file),
            Err(_) => batch.failures += 1,
        }
    }
    Ok(batch)
}

fn check_text(Check { subject, verdict }: &Check) -> String {
    let (style, word, detail) = match verdict {
        Verdict::Passed(detail) => (GOOD, "ok", detail.clone()),
        Verdict::Failed(problem) => (
            BAD,
            "failed",
            format!("{}.\n{}", problem.cause(), profile::applied_to(problem.remedy())),
        ),
        Verdict::Skipped(reason) => (DIM, "skipped", profile::applied_to(reason).into_owned()),
    };
    let text = if detail.is_empty() { subject.clone() } else { format!("{subject}: {detail}") };
    let gap = " ".repeat("skipped".len() - word.len());
    format!("{}{gap} {}", paint(style, word), for_terminal(&text).replace('\n', "\n        "))
}
