//! A saved server's state. `status`, its JSON and the settings page all read these. The keys are OpenClaw's.

use serde::Serialize;
use serde_json::Value;

use super::{Registry, Server, launch::DEFAULT_CONNECT_MS, modernize};
use crate::Millis;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub name: String,
    configured: bool,
    pub enabled: bool,
    ok: bool,
    /// An entry that cannot be used has none.
    #[serde(flatten)]
    pub launch: Option<LaunchStatus>,
    /// These two are shown as they are saved.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub tool_filter: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    codex: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    auth: Option<&'static str>,
    #[serde(flatten)]
    pub login: Option<LoginSummary>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchStatus {
    pub transport: &'static str,
    #[serde(rename = "launch")]
    pub summary: String,
    pub request_timeout_ms: Millis,
    pub connection_timeout_ms: Millis,
    pub supports_parallel_tool_calls: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum LoginSummary {
    #[serde(rename = "authStatus")]
    Shared(LoginStatus),
    /// Each person logs in from their own chat, and this many have.
    #[serde(rename = "connectedPrincipals")]
    PerRequester(u64),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoginStatus {
    pub has_tokens: bool,
    pub requires_authorization: bool,
    pub has_client_information: bool,
    pub has_code_verifier: bool,
    pub has_discovery_state: bool,
    pub has_last_authorization_url: bool,
    pub state: LoginState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store: Option<String>,
    /// It has expired, and cannot be renewed. OpenClaw's `state` does not tell that.
    #[serde(skip)]
    pub has_run_out: bool,
    /// Why the login could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum LoginState {
    Authorized,
    RequiresAuthorization,
    PendingAuthorization,
    Unauthenticated,
}

impl From<LoginState> for &str {
    fn from(state: LoginState) -> Self {
        match state {
            LoginState::Authorized => "authorized",
            LoginState::RequiresAuthorization => "requires-authorization",
            LoginState::PendingAuthorization => "pending-authorization",
            LoginState::Unauthenticated => "unauthenticated",
        }
    }
}

impl LoginStatus {
    /// Stands as the store of a login that is one of OpenClaw's auth profiles.
    pub const AUTH_PROFILE: &str = "auth-profile";
}

impl LaunchStatus {
    fn of(server: &Server) -> Self {
        // It is OpenClaw's limit that is shown, which allows nothing for a download.
        let connection_timeout_ms = if server.may_download {
            DEFAULT_CONNECT_MS
        } else {
            server.connect_timeout.as_millis() as Millis
        };
        Self {
            transport: server.transport_name(),
            summary: server.summary.clone(),
            request_timeout_ms: server.request_timeout.as_millis() as Millis,
            connection_timeout_ms,
            supports_parallel_tool_calls: server.allows_parallel_calls,
        }
    }
}

impl ServerStatus {
    /// Everything but the login.
    pub fn of(name: &str, saved: &Value, server: Option<&Server>) -> Self {
        let entry = modernize(saved).0;
        let enabled = Registry::is_enabled(saved);
        Self {
            name: name.to_owned(),
            configured: true,
            enabled,
            ok: enabled && server.is_some(),
            launch: server.map(LaunchStatus::of),
            tool_filter: entry["toolFilter"].clone(),
            codex: entry["codex"].clone(),
            auth: (entry["auth"] == "oauth").then_some("oauth"),
            login: None,
        }
    }

    pub fn uses_oauth(&self) -> bool {
        self.auth.is_some()
    }

    pub fn shared_login(&self) -> Option<&LoginStatus> {
        match &self.login {
            Some(LoginSummary::Shared(login)) => Some(login),
            Some(LoginSummary::PerRequester(_)) | None => None,
        }
    }
}
