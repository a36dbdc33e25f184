//! One row of `status --json`.

use serde_json::{Value, json};

use super::{Registry, Server, launch::DEFAULT_CONNECT_MS, modernize};

pub fn status_entry(name: &str, saved: &Value, server: Option<&Server>) -> Value {
    let (entry, enabled) = (modernize(saved).0, Registry::is_enabled(saved));
    let mut row = json!({
        "name": name,
        "configured": true,
        "enabled": enabled,
        "ok": enabled && server.is_some(),
        "transport": server.map(Server::transport_name),
        "launch": server.map(|server| &server.summary),
        "requestTimeoutMs": server.map(|server| server.request_timeout.as_millis() as u64),
        // It is OpenClaw's limit that is shown, which allows nothing for a download.
        "connectionTimeoutMs": server.map(|server| if server.may_download { DEFAULT_CONNECT_MS } else { server.connect_timeout.as_millis() as u64 }),
        "supportsParallelToolCalls": server.map(|server| server.allows_parallel_calls),
        "toolFilter": entry["toolFilter"],
        "codex": entry["codex"],
        "auth": (entry["auth"] == "oauth").then_some("oauth"),
    });
    crate::drop_nulls(&mut row);
    row
}
