//! The variables that say how a process reaches the network. Some clients strip them from a server's environment.

use super::Variables;
use crate::Secret;

/// Each is also spelt in lower case.
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const AUTHORITY_VARIABLES: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/// A proxy's URL may hold a password.
#[derive(Debug, Clone, PartialEq)]
pub struct Proxies {
    pub http: Option<Secret>,
    pub https: Option<Secret>,
    /// The hosts that are reached directly, as `NO_PROXY` lists them.
    pub exceptions: String,
}

impl Proxies {
    /// Nothing, if the process names no proxy.
    pub fn of(process: &Variables) -> Option<Self> {
        let [http, https, all, exceptions] =
            PROXY_VARIABLES.map(|name| process.get(name).or(process.get(&name.to_lowercase())));
        http.or(https).or(all)?;
        Some(Self {
            http: http.or(all).map(Secret::new),
            https: https.or(all).map(Secret::new),
            exceptions: exceptions.unwrap_or_default().to_owned(),
        })
    }
}

pub fn is_network_variable(name: &str) -> bool {
    PROXY_VARIABLES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
        || AUTHORITY_VARIABLES.contains(&name)
}

/// The names of those that are set.
pub fn network_variables(process: &Variables) -> Vec<String> {
    let mut names = Vec::new();
    for (name, _) in process.entries() {
        if is_network_variable(&name) && process.has(&name) {
            names.push(name);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schemes_own_proxy_wins_in_either_case_and_exceptions_alone_are_no_proxy() {
        let process = [("https_proxy", "own"), ("ALL_PROXY", "any"), ("no_proxy", "near")];
        let expected = Proxies {
            http: Some(Secret::new("any")),
            https: Some(Secret::new("own")),
            exceptions: "near".into(),
        };
        assert_eq!(Proxies::of(&Variables::from_iter(process)), Some(expected));
        let without = Variables::from_iter([("NO_PROXY", "near"), ("HTTP_PROXY", "")]);
        assert_eq!(Proxies::of(&without), None);
    }
}
