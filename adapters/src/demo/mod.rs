//! An in-memory Gateway, for trying clawmcp without OpenClaw.

mod calls;
mod world;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    openclaw::gateway::{Greeting, SCOPES},
};
use clawmcp_ports::driven::{
    gateway::{Dialer, GatewayEvent, GatewayEvents, Link},
    system::System,
};
use tokio::sync::mpsc;

use crate::system::LocalSystem;

/// Each call makes at most two events, and the bridge takes them as they come.
const MAX_WAITING_EVENTS: usize = 4_096;

pub const DEMO_NOTICE: &str =
    "This is a demo. The conversations are samples, and nothing is sent to anyone.";

pub struct DemoDialer;

#[async_trait]
impl Dialer for DemoDialer {
    fn address(&self) -> Option<String> {
        Some("demo".into())
    }

    async fn dial(&self) -> Result<Link, Problem> {
        let (events, inbox) = mpsc::channel(MAX_WAITING_EVENTS);
        let greeting = Greeting {
            protocol: 4,
            version: "demo".into(),
            scopes: SCOPES.map(str::to_owned).into(),
            boot_id: None,
            clock: LocalSystem.now(),
            has_plugin: false,
        };
        let gateway = calls::DemoGateway(Mutex::new(world::World::with_samples(events)));
        Ok(Link { greeting, gateway: Arc::new(gateway), events: Box::new(DemoEvents(inbox)) })
    }
}

struct DemoEvents(mpsc::Receiver<GatewayEvent>);

#[async_trait]
impl GatewayEvents for DemoEvents {
    async fn next(&mut self) -> Result<GatewayEvent, Problem> {
        self.0
            .recv()
            .await
            .ok_or_else(|| Problem::new("the demo ended", "It starts again by itself."))
    }
}
