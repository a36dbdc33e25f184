//! MCP Apps: the interactive views that tools can have.

mod policy;
mod view;

pub use policy::ViewPolicy;
use serde_json::{Value, json};
pub use view::{ViewAddress, ViewDocument};

use crate::Problem;

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
pub const MIME_TYPE: &str = "text/html;profile=mcp-app";

/// The `extensions` capability of a client that can show views.
pub fn extensions() -> Value {
    json!({EXTENSION: {"mimeTypes": [MIME_TYPE]}})
}

pub fn is_declared_in(capabilities: &Value) -> bool {
    capabilities["extensions"][EXTENSION].is_object()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxSettings {
    pub port: Option<u16>,
    pub origin: Option<String>,
}

pub fn switched_off() -> Problem {
    Problem::new("MCP Apps are off", "Set mcp.apps.enabled to true in the editor.")
}

impl SandboxSettings {
    /// The configured origin as a browser writes it. The page's own would give a view the page's rights.
    pub fn checked_origin(&self, page_origins: &[String]) -> Result<Option<String>, Problem> {
        let Some(text) = &self.origin else { return Ok(None) };
        let url = url::Url::parse(text).ok().filter(|url| url.scheme().starts_with("http"));
        match url.map(|url| url.origin().ascii_serialization()) {
            Some(origin) if page_origins.contains(&origin) => Err(Problem::new(
                "mcp.apps.sandboxOrigin is the settings page's own origin",
                "Give the sandbox another port or host, or remove the setting.",
            )),
            Some(origin) if policy::is_source(&origin) => Ok(Some(origin)),
            _ => Err(Problem::new(
                "mcp.apps.sandboxOrigin is not an http or https origin",
                "Write it as https://HOST[:PORT], or remove it.",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_origin_is_refused_however_it_is_written() {
        let checked = |origin: &str| {
            SandboxSettings { port: None, origin: Some(origin.into()) }
                .checked_origin(&["http://localhost:70".into()])
        };
        assert!(checked("HTTP://LocalHost:70/").unwrap_err().cause().contains("own origin"));
        assert!(checked("javascript:1").is_err());
        assert_eq!(checked("https://apps.test:443/"), Ok(Some("https://apps.test".into())));
    }
}
