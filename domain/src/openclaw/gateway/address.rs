//! A Gateway's URL, and the fingerprint that pins its certificate.

use std::{fmt, net::IpAddr};

use url::{Host, Url};

use crate::Problem;

/// A WebSocket URL to which a secret may be sent. It prints without user info or query.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(Url);

impl Address {
    /// `any_hostname` is `OPENCLAW_ALLOW_INSECURE_PRIVATE_WS`, which never covers a public IP.
    pub fn parse(text: &str, any_hostname: bool) -> Result<Self, Problem> {
        let invalid =
            |cause: String| Problem::new(cause, "Write it as ws://127.0.0.1:18789 or wss://HOST.");
        let url = Url::parse(text.trim())
            .map_err(|error| invalid(format!("it is not a URL ({error})")))?;
        let private = match url.host() {
            Some(Host::Ipv4(ip)) => is_private(ip.into()),
            Some(Host::Ipv6(ip)) => is_private(ip.into()),
            Some(Host::Domain(name)) => any_hostname || is_private_name(name),
            None => false,
        };
        match url.scheme() {
            "ws" if !private => Err(Problem::new(
                format!(
                    "plain {} would show the secret and every message to the network",
                    Self(url)
                ),
                "Use wss://, or an SSH tunnel to ws://127.0.0.1. For a name on a private network, \
                 set OPENCLAW_ALLOW_INSECURE_PRIVATE_WS=1.",
            )),
            "ws" | "wss" => Ok(Self(url)),
            _ => Err(invalid("it starts with neither ws:// nor wss://".into())),
        }
    }

    pub fn is_tls(&self) -> bool {
        self.0.scheme() == "wss"
    }

    /// The whole URL, for dialling only.
    pub fn expose(&self) -> &Url {
        &self.0
    }
}

fn is_private_name(name: &str) -> bool {
    let name = name.trim_end_matches('.');
    name == "localhost" || name.ends_with(".local") || name.ends_with(".ts.net")
}

fn is_private(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => {
            let carrier_grade = matches!(ip.octets(), [100, 64..=127, _, _]);
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || carrier_grade
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.0.path().trim_end_matches('/');
        write!(f, "{}{path}", self.0.origin().ascii_serialization())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A certificate's SHA-256, as 64 lower-case hex digits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.strip_prefix("sha256:").unwrap_or(&text).trim().replace(':', "");
        if digits.len() == 64 && digits.chars().all(|c| c.is_ascii_hexdigit()) {
            return Ok(Self(digits));
        }
        let remedy = "Copy it from `openssl x509 -noout -fingerprint -sha256 -in CERT`.";
        Err(Problem::new("it is not a SHA-256 fingerprint of 64 hex digits", remedy))
    }

    pub fn hex(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn plain_websockets_stay_on_private_networks() {
        let allowed = |host: &str, any| Address::parse(&format!("ws://{host}:1"), any).is_ok();
        for host in
            ["localhost", "127.0.0.2", "[::1]", "10.1.1.1", "100.64.0.1", "a.local", "a.ts.net"]
        {
            assert!(allowed(host, false), "{host}");
        }
        for host in ["example.com", "local", "ts.net.example.com", "127.0.0.1.example.com"] {
            assert!(!allowed(host, false) && allowed(host, true), "{host}");
        }
        for host in ["203.0.113.9", "100.128.0.1", "[2001:db8::1]", "[::ffff:203.0.113.9]"] {
            assert!(!allowed(host, true), "{host}");
        }
    }

    #[test]
    fn a_fingerprint_may_have_a_prefix_colons_and_capitals() {
        let written = format!("SHA256:{}", ["AB"; 32].join(":"));
        assert_eq!(Fingerprint::parse(&written).unwrap().hex(), "ab".repeat(32));
        assert!(Fingerprint::parse("abcd").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_outcome_shows_a_secret_in_the_url(scheme in "ws|wss|http", host in "localhost|example.com|") {
            let outcome = Address::parse(&format!("{scheme}://me:MARK@{host}/p?token=MARK"), false);
            let shown = format!("{outcome:?}");
            prop_assert!(!shown.contains("MARK"));
        }
    }
}
