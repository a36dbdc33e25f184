//! One OAuth login at a time: they share the redirect's port.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::Problem;
use clawmcp_ports::settings::{LoginStart, RegistryAdmin};
use tokio::{
    sync::{Mutex, SetOnce},
    task::JoinHandle,
};

use crate::oauth::{Callback, Visit};

const BROWSER_WAIT: Duration = Duration::from_secs(300);

/// The store that the login went to.
type Outcome = Result<String, Problem>;

#[derive(Default)]
pub struct BrowserLogin(Mutex<Option<Attempt>>);

struct Attempt {
    server: String,
    outcome: Arc<SetOnce<Outcome>>,
    listening: JoinHandle<()>,
}

fn not_pending() -> Problem {
    Problem::new(
        "that is not the address of a pending login",
        "Paste the whole of it, or log in again.",
    )
}

async fn receive(
    admin: &dyn RegistryAdmin,
    server: &str,
    callback: Option<&mut Callback>,
) -> Outcome {
    if let Some(callback) = callback {
        while let Some(Visit { target, outcome }) = callback.next().await {
            let finished = admin.finish_login(server, &target).await;
            let _ = outcome
                .send(finished.clone().and_then(|store| store.map(drop).ok_or_else(not_pending)));
            if let Some(store) = finished? {
                return Ok(store);
            }
        }
    }
    // With the port taken, a pasted address can still finish it.
    std::future::pending().await
}

impl BrowserLogin {
    pub async fn begin(
        &self,
        admin: &Arc<dyn RegistryAdmin>,
        server: &str,
    ) -> Result<LoginStart, Problem> {
        let start = admin.begin_login(server).await?;
        let mut current = self.0.lock().await;
        if let Some(earlier) = current.take() {
            let _ = earlier
                .outcome
                .set(Err(Problem::new("another login was started", "Finish that one first.")));
            let _ = earlier.listening.await;
        }
        let (mut callback, outcome) =
            (Callback::listen(&start.redirect_url).await, Arc::new(SetOnce::new()));
        let (admin, name, ended) = (admin.clone(), server.to_owned(), outcome.clone());
        let listening = tokio::spawn(async move {
            let late = Problem::new("the browser did not come back in 300 s", "Log in again.");
            tokio::select! {
                received = receive(&*admin, &name, callback.as_mut()) => drop(ended.set(received)),
                () = tokio::time::sleep(BROWSER_WAIT) => drop(ended.set(Err(late))),
                _ = ended.wait() => {}
            }
            if let Some(callback) = callback {
                callback.close().await;
            }
        });
        *current = Some(Attempt { server: server.to_owned(), outcome, listening });
        Ok(start)
    }

    pub async fn outcome(&self) -> Outcome {
        let outcome = self.0.lock().await.as_ref().map(|attempt| attempt.outcome.clone());
        outcome.ok_or_else(not_pending)?.wait().await.clone()
    }

    pub async fn paste(&self, admin: &dyn RegistryAdmin, server: &str, url: &str) -> Outcome {
        let store = admin.finish_login(server, url).await?.ok_or_else(not_pending)?;
        if let Some(attempt) =
            self.0.lock().await.as_ref().filter(|attempt| attempt.server == server)
        {
            let _ = attempt.outcome.set(Ok(store.clone()));
        }
        Ok(store)
    }
}
