//! How a secret is recognised.

/// What stands for a secret.
pub const MASK: &str = "***";

/// A name that ends in one of these holds a secret, however it is joined: `githubToken`.
const CREDENTIAL_ENDINGS: [&str; 10] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "authorization",
    "bearer",
    "credential",
    "credentials",
];
/// These count only as a word of their own: `x-auth`, and not `oauth`.
const SECRET_WORDS: [&str; 16] = [
    "key",
    "pass",
    "pw",
    "pwd",
    "auth",
    "jwt",
    "session",
    "signature",
    "sig",
    "pin",
    "pat",
    "cookie",
    "webhook",
    "cred",
    "creds",
    "dsn",
];
const TOKEN_PREFIXES: [&str; 14] = [
    "sk-",
    "sk_",
    "pk_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xox",
    "xapp-",
    "AKIA",
    "AIza",
    "eyJ",
    "npm_",
];
const QUOTES: [char; 2] = ['"', '\''];

pub fn names_a_credential(name: &str) -> bool {
    let joined = name.trim().to_ascii_lowercase().replace(['-', '_'], "");
    CREDENTIAL_ENDINGS.iter().any(|ending| joined.ends_with(ending))
}

/// Whether any value under this name is a secret, which is not so for a name such as `key` or `session`.
pub fn names_a_password(name: &str) -> bool {
    let last_word = name.rsplit(['-', '_', '.']).next().unwrap_or_default().to_ascii_lowercase();
    names_a_credential(name) || ["pass", "pw", "pwd", "pin"].contains(&last_word.as_str())
}

pub fn is_secret_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let last_word = lower.rsplit(['-', '_', '.', '=']).next().unwrap_or_default();
    names_a_credential(name) || SECRET_WORDS.contains(&last_word) || name.ends_with("Key")
}

pub fn is_secret_flag(word: &str) -> bool {
    word.starts_with("--")
        && !word.contains(['=', ' '])
        && !word.starts_with("--no-")
        && (is_secret_name(word) || word == "--provider-env")
}

/// A word of a command line after which a secret comes: a flag, `Bearer`, or a header's name.
pub fn announces_secret(word: &str) -> bool {
    is_secret_flag(word)
        || word.trim_start_matches(QUOTES).eq_ignore_ascii_case("bearer")
        || word.strip_suffix(':').is_some_and(|name| {
            name.trim_end_matches(QUOTES).rsplit(QUOTES).next().is_some_and(is_secret_name)
        })
}

pub fn starts_with_secret_pair(text: &str) -> bool {
    let pair = text.split(';').next().and_then(|first| first.split_once('='));
    pair.is_some_and(|(name, _)| is_secret_name(name))
}

pub fn is_scheme(word: &str) -> bool {
    let word = word.trim_start_matches(QUOTES);
    ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

fn is_unbroken(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.=+~".contains(c))
}

pub fn has_token_prefix(text: &str) -> bool {
    TOKEN_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
}

/// A known kind of token, or a long run of letters and digits with no words in it.
pub fn is_token(text: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 24
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(char::is_alphabetic)
    };
    is_unbroken(text)
        && ((text.len() >= 12 && has_token_prefix(text))
            || text.split(['-', '_', '.']).any(is_random))
}
