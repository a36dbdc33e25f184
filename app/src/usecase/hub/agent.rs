//! Gives OpenClaw's agent its servers through the hub, and takes that back.

use clawmcp_domain::{
    Problem,
    hub::agent::{self, Attachment, Launch, POLICY_SECTIONS, Plan},
};

use crate::usecase::{registry::servers::Servers, sections::replace_section};

pub struct AgentAttachment {
    servers: Servers,
}

impl AgentAttachment {
    pub fn new(servers: Servers) -> Self {
        Self { servers }
    }

    async fn note_attachment(&self, attachment: &Attachment) -> Result<(), Problem> {
        let replace = |known: &mut Attachment| {
            known.clone_from(attachment);
            Ok(())
        };
        self.servers.documents.attachment().change(replace).await
    }

    /// The entry is saved before the servers are denied, so that the agent is never without them.
    pub async fn attach(&self, launch: &Launch) -> Result<Plan, Problem> {
        let registry = self.servers.load().await?;
        let policy = self.servers.config.load(&POLICY_SECTIONS).await?;
        let earlier = self.servers.documents.attachment().load()?;
        let plan = agent::attach(&registry, &policy, &earlier, launch)?;
        self.note_attachment(&plan.attachment.joined_with(&earlier)).await?;
        replace_section(&*self.servers.config, "mcp", &registry.section, &plan.mcp).await?;
        replace_section(&*self.servers.config, "tools", &policy["tools"], &plan.tools).await?;
        self.note_attachment(&plan.attachment).await?;
        Ok(plan)
    }

    /// Gives whether there was anything to take back.
    pub async fn detach(&self) -> Result<bool, Problem> {
        let attachment = self.servers.documents.attachment().load()?;
        if attachment.entry.is_none() {
            return Ok(false);
        }
        let config = self.servers.config.load(&["mcp", "tools"]).await?;
        replace_section(
            &*self.servers.config,
            "tools",
            &config["tools"],
            &attachment.tools_before(&config["tools"]),
        )
        .await?;
        replace_section(
            &*self.servers.config,
            "mcp",
            &config["mcp"],
            &attachment.mcp_before(&config["mcp"]),
        )
        .await?;
        self.note_attachment(&Attachment::default()).await?;
        Ok(true)
    }
}
