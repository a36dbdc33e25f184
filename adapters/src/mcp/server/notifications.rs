//! A bounded queue of notifications for one reader.

use std::sync::Mutex;

use clawmcp_domain::hub::Outbox;
use rmcp::model::ServerNotification;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::locked;

#[derive(Default)]
pub struct Notifications {
    outbox: Mutex<Outbox>,
    has_news: Notify,
}

pub fn notification(method: &str, params: Value) -> Option<ServerNotification> {
    let mut frame = json!({"method": method, "params": params});
    clawmcp_domain::drop_nulls(&mut frame);
    serde_json::from_value(frame).ok()
}

impl Notifications {
    pub fn push(&self, method: &str, params: &Value) {
        locked(&self.outbox).push(method, params);
        self.has_news.notify_one();
    }

    pub fn try_next(&self) -> Option<ServerNotification> {
        std::iter::from_fn(|| locked(&self.outbox).pop())
            .find_map(|(method, params)| notification(&method, params))
    }

    /// Dropping the future loses none.
    pub async fn next(&self) -> ServerNotification {
        loop {
            match self.try_next() {
                Some(notification) => return notification,
                None => self.has_news.notified().await,
            }
        }
    }
}
