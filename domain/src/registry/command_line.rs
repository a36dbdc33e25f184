//! A server as people type it: a URL, or a command as in a shell.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommandLine {
    pub url: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    /// The `NAME=VALUE` words before the command.
    pub env: Vec<String>,
}

impl CommandLine {
    pub fn is_assignment(word: &str) -> bool {
        word.split_once('=').is_some_and(|(name, _)| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        })
    }

    /// With `is_http`, a word that starts with a variable is a URL too.
    pub fn of(words: &[String], is_http: bool) -> Self {
        let env: Vec<_> =
            words.iter().take_while(|word| Self::is_assignment(word)).cloned().collect();
        let mut rest = words.iter().skip(env.len()).cloned();
        let (url, command) = match rest.next() {
            Some(word)
                if (word.contains("://") && !word.contains(' '))
                    || (is_http && word.starts_with("${")) =>
            {
                (Some(word), None)
            }
            word => (None, word),
        };
        Self { url, command, args: rest.collect(), env }
    }
}
