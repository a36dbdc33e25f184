//! What the page's forms mean.

use serde_json::{Value, json};

use crate::{
    Problem,
    server::{
        Changes,
        fields::{FIELDS, Transports},
    },
};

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

    fn lines(&self, name: &str) -> Vec<String> {
        self.text(name)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewServer {
    pub name: String,
    pub entry: Value,
    pub probe: bool,
    /// A URL that is not probed gets its likely transport written down, in place of OpenClaw's SSE.
    pub guesses_transport: bool,
}

impl NewServer {
    pub fn from_form(form: &Form) -> Result<Self, Problem> {
        let (kind, other) = if form.text("kind") == "url" {
            ("url", Transports::Stdio)
        } else {
            ("command", Transports::Http)
        };
        if form.lines(kind).is_empty() {
            return Err(Problem::new(
                format!("the {kind} is blank"),
                format!("Type the server's {kind}, or choose the other kind of server."),
            ));
        }
        let mut changes = Changes::default();
        for field in
            FIELDS.iter().filter(|field| field.control.is_some() && field.transports != other)
        {
            changes.set_typed(field, &form.lines(field.path))?;
        }
        // The tick for `auth` once had this name, and a script may still send it.
        changes.set("auth", (kind == "url" && form.has("oauth")).then_some("oauth"));
        let name = form.text("name").trim().to_owned();
        Ok(Self {
            name,
            entry: changes.apply(&json!({}))?,
            probe: form.has("probe"),
            guesses_transport: true,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert!(problem.contains("item 1 of env") && !problem.contains("hush"));
    }
}
