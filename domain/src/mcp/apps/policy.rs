//! The Content Security Policy of a view, from the origins that its resource declares.

use serde_json::{Value, json};

const LISTS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];
const MAX_ORIGINS_IN_A_LIST: usize = 32;
const MAX_ORIGIN_BYTES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ViewPolicy([Vec<String>; 4]);

/// One origin, whose host may start with `*.`. Anything else could add a directive or a keyword.
pub(super) fn is_source(text: &str) -> bool {
    let Some((scheme, authority)) = text.split_once("://") else { return false };
    let authority = authority.strip_prefix("*.").unwrap_or(authority);
    let (host, port) = authority.split_once(':').unwrap_or((authority, "*"));
    ["http", "https", "ws", "wss"].contains(&scheme)
        && text.len() <= MAX_ORIGIN_BYTES
        && !host.is_empty()
        && host.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        && (port == "*" || port.parse::<u16>().is_ok())
}

impl ViewPolicy {
    /// Reads `_meta.ui.csp`, and drops whatever is not an origin.
    pub fn declared(csp: &Value) -> Self {
        Self(LISTS.map(|list| {
            let texts = csp[list].as_array().into_iter().flatten().filter_map(Value::as_str);
            let origins =
                texts.map(|text| text.trim_end_matches('/')).filter(|text| is_source(text));
            origins.take(MAX_ORIGINS_IN_A_LIST).map(str::to_owned).collect()
        }))
    }

    pub fn to_json(&self) -> Value {
        LISTS.iter().zip(&self.0).map(|(list, origins)| (*list, json!(origins))).collect()
    }

    pub fn origins(&self) -> Vec<&str> {
        let mut all: Vec<_> = self.0.iter().flatten().map(String::as_str).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn header(&self, page_origins: &[String]) -> String {
        let or_none = |origins: &[String]| match origins {
            [] => "'none'".to_owned(),
            _ => origins.join(" "),
        };
        let [connect, resources, frames, bases] = &self.0;
        let resources = resources.join(" ");
        format!(
            "default-src 'none'; script-src 'unsafe-inline' {resources}; \
             style-src 'unsafe-inline' {resources}; img-src data: {resources}; \
             media-src data: {resources}; font-src data: {resources}; connect-src {}; \
             frame-src {}; base-uri {}; form-action 'none'; object-src 'none'; frame-ancestors {}",
            or_none(connect),
            or_none(frames),
            or_none(bases),
            or_none(page_origins),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_declaration_adds_one_origin_or_nothing(text in r"(https://|)(\*\.|\*|)[a-c]{0,3}(:1|; a| \*|,b|'|\n|)") {
            let policy = ViewPolicy::declared(&json!({"connectDomains": [text]}));
            let header = policy.header(&[]);
            let plain = ViewPolicy::default().header(&[]);
            let one_origin = plain.replace("connect-src 'none'", &format!("connect-src {text}"));
            let is_one_word = !text.contains([';', ' ', ',', '\'', '\n']) && text.starts_with("https://");
            prop_assert!(header == plain || (header == one_origin && is_one_word));
            prop_assert_eq!(ViewPolicy::declared(&policy.to_json()), policy);
        }
    }

    #[test]
    fn a_wildcard_may_stand_for_subdomains_and_never_for_every_host() {
        let csp = json!({"resourceDomains": ["https://*.a.test/", "https://*", "*", "https:"]});
        assert_eq!(ViewPolicy::declared(&csp).origins(), ["https://*.a.test"]);
    }
}
