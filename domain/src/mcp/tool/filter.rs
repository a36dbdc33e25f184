use serde_json::Value;

use crate::common::text::non_blank;

/// Include first, where no list means all, and then exclude.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolFilter {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

impl ToolFilter {
    pub fn from_json(filter: &Value) -> Self {
        // A lone string is a fault, but reading it as nothing would expose what it meant to hide.
        let list = |side: &Value| {
            let items = side.as_array().map_or(std::slice::from_ref(side), Vec::as_slice);
            items.iter().filter_map(non_blank).map(str::to_owned).collect()
        };
        Self { include: list(&filter["include"]), exclude: list(&filter["exclude"]) }
    }

    pub fn allows(&self, tool: &str) -> bool {
        let matches = |pattern: &String| glob_matches(pattern, tool);
        (self.include.is_empty() || self.include.iter().any(matches))
            && !self.exclude.iter().any(matches)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.include.iter().chain(&self.exclude).map(String::as_str)
    }

    pub fn unmatched(&self, tools: &[String]) -> Vec<&str> {
        self.patterns()
            .filter(|pattern| !tools.iter().any(|tool| glob_matches(pattern, tool)))
            .collect()
    }
}

/// Whole-name and case-sensitive. Only `*` is special.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces
        .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn by_definition(pattern: &[u8], name: &[u8]) -> bool {
        match pattern.split_first() {
            None => name.is_empty(),
            Some((b'*', rest)) => (0..=name.len()).any(|skip| by_definition(rest, &name[skip..])),
            Some((first, rest)) => name.first() == Some(first) && by_definition(rest, &name[1..]),
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_tool_passes_when_included_and_not_excluded(include in "[ab*]{1,5}", exclude in "[aB*?]{1,3}", name in "[ab]{0,5}") {
            let filter = ToolFilter::from_json(&serde_json::json!({"include": [include], "exclude": exclude}));
            let [included, excluded] = [include, exclude].map(|pattern| by_definition(pattern.as_bytes(), name.as_bytes()));
            prop_assert_eq!(filter.allows(&name), included && !excluded);
        }
    }
}
