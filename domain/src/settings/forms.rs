//! What the page's forms mean.

use serde_json::{Map, Value, json};

use crate::{Problem, server::Changes, tool::ToolFilter};

/// A submitted form, or a query. A name may repeat.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Form(pub Vec<(String, String)>);

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.text(name).is_empty()
    }

    fn filled(&self, name: &str) -> Option<&str> {
        Some(self.text(name).trim()).filter(|text| !text.is_empty())
    }

    fn lines(&self, name: &str) -> impl Iterator<Item = &str> {
        self.text(name).lines().map(str::trim).filter(|line| !line.is_empty())
    }

    /// The error counts lines and never quotes one, as it may hold a secret.
    fn pairs(&self, name: &str, separators: &[char]) -> Result<Option<Value>, Problem> {
        let pair = |(index, line): (usize, &str)| match line.split_once(separators) {
            Some((key, value)) if !key.trim().is_empty() => {
                Ok((key.trim().to_owned(), value.trim().into()))
            }
            _ => Err(Problem::new(
                format!("line {} of {name} has no name, or no {}", index + 1, separators[0]),
                format!("Write each line as NAME{}VALUE.", separators[0]),
            )),
        };
        let all: Map<_, _> = self.lines(name).enumerate().map(pair).collect::<Result<_, _>>()?;
        Ok((!all.is_empty()).then(|| all.into()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewServer {
    pub name: String,
    pub entry: Value,
    pub probe: bool,
}

impl NewServer {
    pub fn from_form(form: &Form) -> Result<Self, Problem> {
        let (mut changes, kind) =
            (Changes::default(), if form.text("kind") == "url" { "url" } else { "command" });
        let target = form
            .filled(kind)
            .ok_or_else(|| Problem::new(format!("the {kind} is blank"), "Give one."))?;
        changes.set(kind, Some(target));
        if kind == "url" {
            changes
                .set("transport", form.filled("transport"))
                .set("headers", form.pairs("headers", &[':', '='])?)
                .set("auth", form.has("oauth").then_some("oauth"));
        } else {
            let args: Vec<_> = form.lines("args").collect();
            changes
                .set("args", (!args.is_empty()).then_some(args))
                .set("env", form.pairs("env", &['='])?)
                .set("cwd", form.filled("cwd"));
        }
        let name = form.text("name").trim().to_owned();
        Ok(Self { name, entry: changes.apply(&json!({}))?, probe: form.has("probe") })
    }
}

/// The change that offers just `ticked` of `all`. A filter that does so already keeps its patterns.
pub fn filter_for_ticks(current: &ToolFilter, all: &[String], ticked: &[String]) -> Changes {
    let mut changes = Changes::default();
    if all.iter().any(|name| current.allows(name) != ticked.contains(name)) {
        changes.clear(true, &["toolFilter"]);
        // An empty include list would mean every tool.
        if ticked.is_empty() {
            changes.set("toolFilter.exclude", Some(json!(["*"])));
        } else if all.iter().any(|name| !ticked.contains(name)) {
            changes.set_names("toolFilter.include", Some(ticked));
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::subsequence};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn exactly_the_ticked_tools_pass_the_saved_filter(
            ticked in subsequence(vec!["aa", "ab", "b"], 0..=3),
            side in "(in|ex)clude",
            pattern in r"a\*|b|\*",
        ) {
            let all = ["aa", "ab", "b"].map(String::from);
            let ticked: Vec<_> = ticked.into_iter().map(String::from).collect();
            let entry = json!({"command": "x", "toolFilter": {side: [pattern]}});
            let changes = filter_for_ticks(&ToolFilter::from_json(&entry["toolFilter"]), &all, &ticked);
            let saved = ToolFilter::from_json(&changes.apply(&entry).unwrap()["toolFilter"]);
            prop_assert_eq!(all.into_iter().filter(|name| saved.allows(name)).collect::<Vec<_>>(), ticked);
        }
    }

    #[test]
    fn only_the_fields_of_the_chosen_kind_are_saved() {
        let entry =
            |text: &str| NewServer::from_form(&Form::parse(text.as_bytes())).map(|new| new.entry);
        let both =
            "command=+npx&args=-y%0D%0A%0D%0Aa+b&env=K%3Da%3Db&url=http://h/&headers=X-A:+b=c";
        let stdio = json!({"command": "npx", "args": ["-y", "a b"], "env": {"K": "a=b"}});
        assert_eq!(entry(both), Ok(stdio));
        let http = json!({"url": "http://h/", "headers": {"X-A": "b=c"}});
        assert_eq!(entry(&format!("kind=url&{both}")), Ok(http));
        let problem = entry("command=x&env=hush").unwrap_err().to_string();
        assert!(problem.contains("line 1 of env") && !problem.contains("hush"));
    }
}
