//! The wait for the end of a login, which the command line and the page share.

use std::time::Duration;

use clawmcp_domain::{
    Problem,
    common::text::utc,
    oauth::{BROWSER_WAIT, LoginError, Redirect},
    registry::Server,
};
use clawmcp_ports::driven::oauth::{LoggedIn, Visit, Visits};
use tokio::time::{interval, timeout};

use super::{Logins, http_and_key, must_log_in};

const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

impl Logins {
    /// Finishes the pending login that `target`, a redirect's URL or a bare code, belongs to.
    pub async fn finish(&self, server: &Server, target: &str) -> Result<LoggedIn, Problem> {
        let store = self
            .redeem(server, &Redirect::parse(target))
            .await
            .map_err(|problem| server.scrub(&problem))?;
        Ok(self
            .logged_in(server, store.ok_or(LoginError::NotPending { server: &server.name })?)
            .await)
    }

    /// Ends when a visit finishes the login with this `state`, or another process does.
    pub async fn wait(
        &self,
        server: &Server,
        state: &str,
        visits: &mut dyn Visits,
    ) -> Result<LoggedIn, Problem> {
        let waiting = async {
            let mut looks = interval(BETWEEN_LOOKS);
            loop {
                let finished = tokio::select! {
                    visit = visits.next() => self.receive(server, visit).await?,
                    _ = looks.tick() => self.finished_elsewhere(server, state).await?,
                };
                if let Some(store) = finished {
                    return Ok(self.logged_in(server, store).await);
                }
            }
        };
        timeout(BROWSER_WAIT, waiting)
            .await
            .unwrap_or_else(|_| Err(LoginError::BrowserLate { server: &server.name }.into()))
    }

    /// A visit that belongs to no login spoils none.
    async fn receive(
        &self,
        server: &Server,
        Visit { target, answer }: Visit,
    ) -> Result<Option<String>, Problem> {
        let finished = self
            .redeem(server, &Redirect::parse(&target))
            .await
            .map_err(|problem| server.scrub(&problem));
        answer(finished.clone().and_then(|store| {
            store.map(drop).ok_or(LoginError::NotPending { server: &server.name }.into())
        }));
        finished
    }

    async fn finished_elsewhere(
        &self,
        server: &Server,
        state: &str,
    ) -> Result<Option<String>, Problem> {
        let key = http_and_key(server)?.1;
        if self
            .vault
            .pending(&key, self.system.now())
            .await?
            .iter()
            .any(|pending| pending.state == state)
        {
            return Ok(None);
        }
        let found =
            self.vault.find(&key).await?.filter(|(_, login)| login.access_token().is_some());
        found
            .map(|(store, _)| Some(store.name().to_owned()))
            .ok_or_else(|| must_log_in(server, "the login was called off"))
    }

    async fn logged_in(&self, server: &Server, store: String) -> LoggedIn {
        let ends_at = async {
            self.vault.find(&http_and_key(server).ok()?.1).await.ok()??.1.ends_at().and_then(utc)
        };
        let warning = ends_at.await.map(|time| {
            Problem::new(
                format!("the provider gave no refresh token, so this login ends at {time}"),
                "If it has a scope for lasting access, such as offline_access, add that to oauth.scope and log in again.",
            )
        });
        LoggedIn { store, warning }
    }
}
