//! Tells a secret from a `${VAR}` reference to one.

use crate::{common::masking::is_scheme, openclaw::config::Variables};

/// Long enough to be a secret, and not plainly a path, a URL or a media type.
pub(super) fn is_opaque(text: &str) -> bool {
    let is_place =
        text.starts_with(['/', '~', '.']) || text.contains("://") || text.contains(":\\");
    text.len() >= 12
        && !is_place
        && !text.starts_with("application/")
        && Variables::referenced_in(&text.into()).is_empty()
}

/// Nothing in it is secret: it is blank, or references with at most a scheme such as `Bearer`.
pub(super) fn is_only_references(text: &str) -> bool {
    let rest = Variables::without_references(text);
    let has_references = rest.len() < text.len();
    let rest = rest.trim_matches([' ', ':', '"', '\'']);
    text.trim().is_empty() || (has_references && (rest.is_empty() || is_scheme(rest)))
}
