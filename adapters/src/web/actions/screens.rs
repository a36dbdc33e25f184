//! The buttons of the bridge's page and of the hub's.

use clawmcp_domain::{
    bridge::{ApprovalId, Decision},
    hub::Grant,
    page::Form,
};

use super::{Answer, Site, done, shown};
use crate::web::html::{bridge, hub, warnings};

impl Site {
    pub(super) async fn check_bridge(&self) -> Answer {
        shown(bridge::checklist(&self.bridge.checklist().await?))
    }

    pub(super) async fn decide(&self, id: &str, decision: Decision) -> Answer {
        match self.bridge.decide(&ApprovalId::new(id), decision).await? {
            noted if !noted.is_empty() => shown(warnings(&noted)),
            _ => done(if decision == Decision::Deny { "Denied." } else { "Allowed once." }, &[]),
        }
    }

    pub(super) async fn send_test_message(&self) -> Answer {
        let to = self.bridge.send_test_message().await?;
        done(
            &format!(
                "Sent to {} on {}.",
                to.name.as_deref().unwrap_or(&to.route.to),
                to.route.channel
            ),
            &[],
        )
    }

    pub(super) async fn add_token(&self, form: &Form) -> Answer {
        let lines = |name| {
            form.text(name)
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .map(str::to_owned)
                .collect()
        };
        let grant = Grant {
            servers: lines("servers"),
            tools: lines("tools"),
            read_only: form.has("read-only"),
            ..Grant::default()
        };
        let name = form.text("name").trim();
        shown(hub::new_token(name, &self.hub.add_token(name, grant).await?))
    }

    pub(super) async fn stop_hub(&self) -> Answer {
        let was_running = self.hub.stop().await?;
        done(
            if was_running {
                "Stopped the hub. A client's next request starts another."
            } else {
                "No hub was running."
            },
            &[],
        )
    }
}
