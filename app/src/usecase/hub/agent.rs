//! Gives OpenClaw's agent its servers through the hub, and takes that back.

use clawmcp_domain::{
    Problem,
    hub::agent::{self, Attachment, Launch, POLICY_SECTIONS, Plan},
};
use clawmcp_ports::driven::config_store::Commit;
use serde_json::Value;

use crate::usecase::registry::servers::Servers;

impl Servers {
    async fn replace_section(&self, name: &str, old: &Value, new: &Value) -> Result<(), Problem> {
        if old == new || self.config.commit_section(name, old, new).await? == Commit::Saved {
            return Ok(());
        }
        Err(Problem::new(
            format!("{} changed meanwhile", self.config.location()),
            "Run this again.",
        ))
    }

    async fn note_attachment(&self, attachment: &Attachment) -> Result<(), Problem> {
        let replace = |known: &mut Attachment| {
            known.clone_from(attachment);
            Ok(())
        };
        self.documents.attachment().change(replace).await
    }

    /// The entry is saved before the servers are denied, so that the agent is never without them.
    pub async fn attach_agent(&self, launch: &Launch) -> Result<Plan, Problem> {
        let (registry, policy) = (self.load().await?, self.config.load(&POLICY_SECTIONS).await?);
        let earlier = self.documents.attachment().load()?;
        let plan = agent::attach(&registry, &policy, &earlier, launch)?;
        self.note_attachment(&plan.attachment.joined_with(&earlier)).await?;
        self.replace_section("mcp", &registry.section, &plan.mcp).await?;
        self.replace_section("tools", &policy["tools"], &plan.tools).await?;
        self.note_attachment(&plan.attachment).await?;
        Ok(plan)
    }

    /// Gives whether there was anything to take back.
    pub async fn detach_agent(&self) -> Result<bool, Problem> {
        let attachment = self.documents.attachment().load()?;
        if attachment.entry.is_none() {
            return Ok(false);
        }
        let config = self.config.load(&["mcp", "tools"]).await?;
        self.replace_section("tools", &config["tools"], &attachment.tools_before(&config["tools"]))
            .await?;
        self.replace_section("mcp", &config["mcp"], &attachment.mcp_before(&config["mcp"])).await?;
        self.note_attachment(&Attachment::default()).await?;
        Ok(true)
    }
}
