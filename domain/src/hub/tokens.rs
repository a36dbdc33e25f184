//! The tokens of a listening hub's clients. Only their digests are kept.

use serde::{Deserialize, Serialize};

use super::Grant;
use crate::{Problem, Secret, common::stored::digest};

const MAX_TOKENS: usize = 1_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub tokens: Vec<Token>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub name: String,
    sha256: String,
    pub created_at: String,
    #[serde(flatten)]
    pub grant: Grant,
}

impl Tokens {
    pub fn add(
        &mut self,
        name: &str,
        grant: Grant,
        secret: &Secret,
        created_at: String,
    ) -> Result<(), Problem> {
        let is_plain = |c: char| c.is_alphanumeric() || "_-.@".contains(c);
        if !name.starts_with(char::is_alphanumeric)
            || name.len() > 64
            || !name.chars().all(is_plain)
        {
            let remedy =
                "Use up to 64 letters, digits and _-.@, starting with a letter or a digit.";
            return Err(Problem::new(format!("{name:?} is not a token's name"), remedy));
        }
        if self.tokens.iter().any(|token| token.name == name) {
            let remedy =
                format!("Use another name, or first run `clawmcp hub token revoke {name}`.");
            return Err(Problem::new(format!("a token named {name} exists"), remedy)
                .on_page("Use another name, or revoke that token first."));
        }
        if self.tokens.len() >= MAX_TOKENS {
            return Err(Problem::new(format!("there are {MAX_TOKENS} tokens"), "Revoke some."));
        }
        self.tokens.push(Token {
            name: name.to_owned(),
            sha256: digest(secret.expose()),
            created_at,
            grant,
        });
        Ok(())
    }

    pub fn revoke(&mut self, name: &str) -> Result<(), Problem> {
        let index = self.tokens.iter().position(|token| token.name == name).ok_or_else(|| {
            Problem::new(
                format!("no token is named {name:?}"),
                "`clawmcp hub token list` shows them.",
            )
            .on_page("It may have been revoked already.")
        })?;
        self.tokens.remove(index);
        Ok(())
    }

    /// A grant follows its server to a new name.
    pub fn rename_server(&mut self, from: &str, to: &str) {
        let names = self.tokens.iter_mut().flat_map(|token| &mut token.grant.servers);
        names.filter(|name| *name == from).for_each(|name| to.clone_into(name));
    }

    /// Comparing digests tells a guesser nothing by its timing.
    pub fn find(self, presented: &str) -> Option<Token> {
        let sha256 = digest(presented);
        self.tokens.into_iter().find(|token| token.sha256 == sha256)
    }
}
