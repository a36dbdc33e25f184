use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::Secret;

fn discover(gateway: Value, env: &[(&str, &str)]) -> Result<Endpoint, Problem> {
    let variables = [("HOME", "/h")].iter().chain(env).copied().collect();
    let locations = Locations::find(&variables, None, None, |_| false).unwrap();
    Endpoint::discover(
        &ConnectionFlags::default(),
        &json!({"gateway": gateway}),
        &variables,
        &locations,
    )
}

fn known(text: &str) -> Option<SecretSource> {
    Some(SecretSource::Known(Secret::new(text)))
}

const ENV_SECRETS: [(&str, &str); 2] =
    [("OPENCLAW_GATEWAY_TOKEN", "env-t"), ("OPENCLAW_GATEWAY_PASSWORD", "env-p")];

#[test]
fn the_local_port_comes_from_the_variable_the_config_or_the_profile() {
    let url = |gateway, env: &[_]| discover(gateway, env).unwrap().address.to_string();
    assert_eq!(url(json!({}), &[]), "ws://127.0.0.1:18789");
    assert_eq!(url(json!({"port": 5, "tls": {"enabled": true}}), &[]), "wss://127.0.0.1:5");
    assert_eq!(
        url(json!({"port": 5}), &[("OPENCLAW_GATEWAY_PORT", "0.0.0.0:6")]),
        "ws://127.0.0.1:6"
    );
    // The published FNV-1a of "a" is 0xe40c292c.
    assert_eq!(url(json!({}), &[("OPENCLAW_PROFILE", "a")]), "ws://127.0.0.1:22220");
    assert_eq!(url(json!({"remote": {"url": "wss://x"}}), &[]), "ws://127.0.0.1:18789");
}

#[test]
fn each_mode_has_its_own_order_of_secrets() {
    let mut gateway = json!({
        "auth": {"token": "auth-t", "password": "auth-p"},
        "remote": {"url": "wss://x", "token": "remote-t", "password": "remote-p"},
    });
    let local = discover(gateway.clone(), &ENV_SECRETS).unwrap();
    assert_eq!((local.token, local.password), (known("auth-t"), known("auth-p")));
    gateway["mode"] = json!("remote");
    let remote = discover(gateway, &ENV_SECRETS).unwrap();
    assert_eq!((remote.token, remote.password), (known("remote-t"), known("env-p")));
}

#[test]
fn an_unresolved_reference_fails_only_when_it_is_needed() {
    let auth = |mode| json!({"auth": {"mode": mode, "token": "${NO}", "password": "p"}});
    assert_eq!(discover(auth("password"), &[]).unwrap().password, known("p"));
    let problem = discover(auth("token"), &ENV_SECRETS).unwrap_err();
    assert_eq!(problem.cause(), "gateway.auth.token: the variable NO is not set");
}

#[test]
fn a_url_from_the_environment_gets_the_pin_but_no_secret_of_the_config() {
    let pin = "ab".repeat(32);
    let remote =
        json!({"url": "wss://x", "token": "t", "tlsFingerprint": pin, "edgeAuth": {"K": "v"}});
    let gateway = json!({"mode": "remote", "remote": remote});
    let moved = discover(gateway.clone(), &[("OPENCLAW_GATEWAY_URL", "wss://y")]).unwrap();
    assert_eq!((moved.token, moved.edge_headers), (None, vec![]));
    assert_eq!(moved.trust, Trust::Pinned(Fingerprint::parse(&pin).unwrap()));
    assert_eq!(discover(gateway, &[]).unwrap().edge_headers.len(), 1);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_flagged_url_gets_flagged_secrets_only(token in proptest::option::of("[a-z]{1,4}")) {
        let token = token.as_deref().and_then(known);
        let flags = ConnectionFlags { url: Some("wss://x".into()), token: token.clone(), ..ConnectionFlags::default() };
        let endpoint = Endpoint::from_flags(&flags, &ENV_SECRETS.into_iter().collect()).unwrap().unwrap();
        prop_assert_eq!((endpoint.token, endpoint.password), (token, None));
    }
}
