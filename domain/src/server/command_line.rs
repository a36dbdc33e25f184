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
    pub fn of(words: &[String]) -> Self {
        let is_assignment = |word: &&String| {
            word.split_once('=').is_some_and(|(name, _)| {
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            })
        };
        let env: Vec<_> = words.iter().take_while(is_assignment).cloned().collect();
        let mut rest = words.iter().skip(env.len()).cloned();
        let (url, command) = match rest.next() {
            Some(word) if word.contains("://") && !word.contains(' ') => (Some(word), None),
            word => (None, word),
        };
        Self { url, command, args: rest.collect(), env }
    }
}
