/// A failure in words for a person or a model: what went wrong, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}. {remedy}")]
pub struct Problem {
    cause: String,
    remedy: String,
    kind: ProblemKind,
}

/// What a caller may branch on. The words of a problem are only for people.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemKind {
    Other,
    NotPaired,
    SecretRefused,
    /// A request that never reached its server.
    NotSent,
}

impl Problem {
    /// `cause` is a clause with no full stop; `remedy` is one or more sentences.
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into(), kind: ProblemKind::Other }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn of_kind(self, kind: ProblemKind) -> Self {
        Self { kind, ..self }
    }

    #[doc(hidden)]
    pub fn kind(&self) -> ProblemKind {
        self.kind
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub fn remedy(&self) -> &str {
        &self.remedy
    }

    /// Says what was being done when this went wrong.
    #[must_use]
    pub fn context(self, doing: impl std::fmt::Display) -> Self {
        Self { cause: format!("{doing}: {}", self.cause), ..self }
    }
}
