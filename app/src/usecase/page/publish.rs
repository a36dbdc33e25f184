//! Gets a saved change to the Gateway.

use std::time::Duration;

use clawmcp_domain::{
    Problem, ProblemKind,
    common::difference::{Difference, differences},
    openclaw::gateway::Role,
    page::{GatewayConfig, Sharing},
};
use clawmcp_ports::driven::{
    config_store::ConfigStore,
    publish::{ConfigConnection, Patched, Publisher},
};
use serde_json::Value;
use tokio::time::sleep;

const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
const LOOKS_AT_OUR_FILE: u32 = 30;
const LOOKS_AT_ANOTHER_PATH: u32 = 6;
const LOOKS_FOR_A_FRESH_BASE: u32 = 20;

/// Says what the Gateway did. A patch would make it rewrite its file without the comments, so one
/// that reads ours is never patched.
pub async fn to_gateway(
    publisher: &dyn Publisher,
    store: &dyn ConfigStore,
    since: &Value,
    now: &Value,
) -> Result<String, Problem> {
    let changes = differences(since, now);
    let ours = store.load(&["gateway"]).await?;
    // A remote Gateway will need the patch, and one pairing is enough for that.
    let is_remote = ours["gateway"]["mode"] == "remote" && !changes.is_empty();
    let mut session = connect(publisher, is_remote).await?;
    let config = session.read().await?;
    let gateway = format!("the Gateway at {}", session.address());
    if !config.is_valid() {
        return Err(invalid(&gateway));
    }
    let path = publisher.compare_paths(config.path(), &store.location());
    let is_shared = match config.sharing(path, &ours["gateway"]) {
        Sharing::Shared => true,
        Sharing::IfItShowsTheChange => shows_soon(&*session, &changes).await?,
        Sharing::Separate => false,
    };
    if is_shared {
        return taken_up(&*session, &changes, &gateway).await;
    }
    if config.patch_for(&changes, now).is_none() {
        return Ok(nothing_new(&gateway));
    }
    if !is_remote {
        session = connect(publisher, true).await?;
    }
    send_patch(&*session, &changes, now, &gateway).await
}

fn nothing_new(gateway: &str) -> String {
    format!("There was nothing new to send to {gateway}.")
}

/// Just after an edit of its file, the Gateway still gives out the old config and refuses a patch
/// to it. It limits the rate of patches, so the next one waits for a new config.
async fn send_patch(
    session: &dyn ConfigConnection,
    changes: &[Difference],
    now: &Value,
    gateway: &str,
) -> Result<String, Problem> {
    let mut outdated: Option<GatewayConfig> = None;
    for _ in 0..LOOKS_FOR_A_FRESH_BASE {
        let config = session.read().await?;
        if outdated.as_ref().is_none_or(|old| old.hash() != config.hash()) {
            let Some(patch) = config.patch_for(changes, now) else {
                return Ok(nothing_new(gateway));
            };
            if let Patched::Accepted = session.patch(&config, &patch).await? {
                let paths = patch.changed_paths.join(", ");
                return Ok(format!("With a config of its own, {gateway} accepted {paths}."));
            }
            outdated = Some(config);
        }
        sleep(BETWEEN_LOOKS).await;
    }
    Err(Problem::new(
        format!("something else is changing the config of {gateway}"),
        "Press Save & Publish again. If this goes on, run `openclaw gateway restart` on its host.",
    ))
}

async fn connect(
    publisher: &dyn Publisher,
    as_admin: bool,
) -> Result<Box<dyn ConfigConnection>, Problem> {
    let role = if as_admin { Role::Admin } else { Role::Operator };
    publisher.connect(role).await.map_err(|problem| {
        let why = if as_admin && problem.kind() == ProblemKind::NotPaired {
            " Publishing needs admin rights, so it pairs as a device of its own."
        } else {
            ""
        };
        let remedy = format!("{}{why} Then press Save & Publish again.", problem.remedy());
        problem.with_remedy(remedy)
    })
}

fn invalid(gateway: &str) -> Problem {
    Problem::new(
        format!("{gateway} finds its config file invalid"),
        "Run `openclaw config validate` on its host.",
    )
}

async fn shows_soon(
    session: &dyn ConfigConnection,
    changes: &[Difference],
) -> Result<bool, Problem> {
    for _ in 0..LOOKS_AT_ANOTHER_PATH {
        let config = session.read().await?;
        if config.shows(changes) {
            return Ok(changes.iter().any(|change| config.proves(change)));
        }
        sleep(BETWEEN_LOOKS).await;
    }
    Ok(false)
}

async fn taken_up(
    session: &dyn ConfigConnection,
    changes: &[Difference],
    gateway: &str,
) -> Result<String, Problem> {
    for _ in 0..LOOKS_AT_OUR_FILE {
        // Its answer is cached until its watcher has seen the write.
        sleep(BETWEEN_LOOKS).await;
        let config = session.read().await?;
        match config.is_applied() {
            _ if !config.is_valid() => return Err(invalid(gateway)),
            _ if !config.shows(changes) => {}
            Some(true) => return Ok(format!("Reading this same file, {gateway} has taken it up.")),
            Some(false) => {}
            None => {
                return Ok(format!(
                    "Reading this same file, {gateway} sees it, but is too old to say whether it is in use."
                ));
            }
        }
    }
    Err(Problem::new(
        format!("{gateway} reads this same file, and has not taken the change up"),
        "Look at gateway.reload in the config, or run `openclaw gateway restart`.",
    ))
}

#[cfg(test)]
mod tests {
    use clawmcp_domain::page::PathMatch;
    use clawmcp_ports::driven::{
        config_store::MockConfigStore,
        publish::{MockConfigConnection, MockPublisher},
    };
    use serde_json::json;

    use super::*;

    fn with_token(token: &str) -> Value {
        json!({"servers": {"a": {"env": {"TOKEN": token}}}})
    }

    /// Gives the outcome and the roles that were asked for. `patches` is how many the admin must get.
    async fn publish(
        path: PathMatch,
        applied: &str,
        patches: usize,
    ) -> (Result<String, Problem>, Vec<Role>) {
        let mut store = MockConfigStore::new();
        let mut publisher = MockPublisher::new();
        store.expect_load().returning(|_| Ok(json!({})));
        store.expect_location().return_const("here");
        publisher.expect_compare_paths().return_const(path);
        let answer = json!({"sourceConfig": {"mcp": with_token("__OPENCLAW_REDACTED__")}, "configRevisionHash": "new", "appliedConfigHash": applied});
        let (asked, roles) = std::sync::mpsc::channel();
        publisher.expect_connect().returning(move |role| {
            asked.send(role).unwrap();
            let mut session = MockConfigConnection::new();
            session.expect_address().return_const("there");
            session.expect_read().return_const(Ok(GatewayConfig(answer.clone())));
            session
                .expect_patch()
                .times(if role == Role::Admin { patches } else { 0 })
                .return_const(Ok(Patched::Accepted));
            Ok(Box::new(session))
        });
        let outcome = to_gateway(&publisher, &store, &with_token("old"), &with_token("new")).await;
        (outcome, roles.try_iter().collect())
    }

    #[tokio::test(start_paused = true)]
    async fn a_gateway_on_our_file_that_does_not_reload_is_reported_and_never_patched() {
        let (outcome, roles) = publish(PathMatch::Same, "old", 0).await;
        assert!(outcome.unwrap_err().cause().contains("has not taken the change up"));
        assert_eq!(roles, [Role::Operator]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_changed_secret_reaches_a_gateway_that_shows_only_its_mask() {
        let (outcome, roles) = publish(PathMatch::NotHere, "new", 1).await;
        assert!(outcome.unwrap().contains("mcp.servers.a.env.TOKEN"));
        assert_eq!(roles, [Role::Operator, Role::Admin]);
    }

    /// The Gateway shows an outdated config for `stale_reads` reads. `patches` is how many it must get.
    async fn patch_after(stale_reads: usize, patches: usize) -> Result<String, Problem> {
        let mut hashes = std::iter::repeat_n("stale", stale_reads);
        let mut session = MockConfigConnection::new();
        session.expect_read().returning(move || {
            Ok(GatewayConfig(json!({"hash": hashes.next().unwrap_or("fresh")})))
        });
        session.expect_patch().times(patches).returning(|base, _| {
            Ok(if base.hash() == Some("fresh") { Patched::Accepted } else { Patched::Outdated })
        });
        let now = with_token("new");
        send_patch(&session, &differences(&json!({}), &now), &now, "it").await
    }

    #[tokio::test(start_paused = true)]
    async fn an_outdated_patch_is_sent_again_once_the_config_is_new() {
        assert!(patch_after(5, 2).await.unwrap().contains("accepted mcp.servers.a"));
        assert!(patch_after(1_000, 1).await.unwrap_err().cause().contains("something else"));
    }
}
