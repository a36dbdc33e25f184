//! The URIs of the bridge's MCP resources.

use url::form_urlencoded;

pub const APPROVALS_URI: &str = "openclaw://approvals";
pub const CONVERSATION_TEMPLATE: &str = "openclaw://conversations/{session_key}";
const CONVERSATIONS: &str = "openclaw://conversations/";

/// What the events after some cursor were about.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    pub cursor: u64,
    /// Session keys, where `*` is any.
    pub conversations: std::collections::HashSet<super::SessionKey>,
    pub approvals: bool,
}

impl Changes {
    pub fn concern(&self, uri: &str) -> bool {
        let has = |key: &str| self.conversations.contains(&key.into());
        session_key_in(uri).map_or(self.approvals, |key| has(&key) || has(super::ANY_CONVERSATION))
    }
}

pub fn conversation_uri(session_key: &str) -> String {
    let encoded: String = form_urlencoded::byte_serialize(session_key.as_bytes()).collect();
    format!("{CONVERSATIONS}{}", encoded.replace('+', "%20"))
}

pub fn session_key_in(uri: &str) -> Option<String> {
    let encoded = uri
        .strip_prefix(CONVERSATIONS)?
        .replace('+', "%2B")
        .replace('=', "%3D")
        .replace('&', "%26");
    form_urlencoded::parse(encoded.as_bytes()).next().map(|(key, _)| key.into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_key_survives_its_uri(key in "[a:+ /%&=#é]{1,12}") {
            prop_assert_eq!(session_key_in(&conversation_uri(&key)), Some(key));
        }
    }
}
