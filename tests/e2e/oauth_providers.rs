//! What real OAuth providers do that the specifications do not lead one to expect.

use serde_json::json;

use crate::{
    oauth::{Setup, login_args, redirect_for},
    support::assert_has,
};

#[tokio::test]
async fn offline_access_is_asked_for_with_consent_and_a_login_that_cannot_last_says_so() {
    let setup = Setup::new().await;
    setup.web.site().is_openid = true;
    let request = setup.begin(&[]).await;
    assert_eq!((request["scope"].as_str(), request.get("prompt")), ("read", None));
    let output = setup.run(&["login", "s", "--code", &redirect_for(&request)]).await;
    assert_has(output.stderr, &["no refresh token, so this login ends at 20"]);

    setup.web.site().metadata = json!({"scopes_supported": ["admin", "offline_access"]});
    let request = setup.begin(&[]).await;
    assert_eq!([&request["scope"], &request["prompt"]], ["read offline_access", "consent"]);
    assert_eq!(setup.run(&["login", "s", "--code", &redirect_for(&request)]).await.stderr, "");
    setup.web.site().generation += 1;
    setup.call().await.success();
}

#[tokio::test]
async fn a_refused_registration_is_tried_on_localhost_and_shown_in_the_providers_words() {
    for refusal in
        [json!({"message": "Ask your admin"}), json!({"error": {"message": "Ask your admin"}})]
    {
        let setup = Setup::new().await;
        setup.web.site().registration_refusal = Some(refusal);
        assert_has(
            setup.run(&login_args(&setup.home, &[])).await.failure(),
            &["400", "Ask your admin", "--client-id"],
        );
        let tries = setup.forms("/registration");
        assert!(tries.len() == 2 && format!("{:?}", tries[1]).contains("//localhost"), "{tries:?}");
    }
}

#[tokio::test]
async fn another_issuer_is_refused_with_both_values_until_it_is_named() {
    let setup = Setup::new().await;
    let redirect = format!("{}&iss=https://other.example", redirect_for(&setup.begin(&[]).await));
    let both = [&*setup.web.origin, "--issuer https://other.example"];
    assert_has(setup.run(&["login", "s", "--code", &redirect]).await.failure(), &both);
    let request = setup.begin(&["--issuer", "https://other.example"]).await;
    setup
        .run(&[
            "login",
            "s",
            "--code",
            &format!("{}&iss=https://other.example", redirect_for(&request)),
        ])
        .await
        .success();
    setup.run(&["logout", "s"]).await.success();

    setup.web.site().metadata = json!({"issuer": "https://other.example"});
    for flags in [&[][..], &["--issuer", "https://third.example"]] {
        assert_has(setup.run(&login_args(&setup.home, flags)).await.failure(), &both);
    }
    setup.log_in(&["--issuer", "https://other.example"]).await;
    // The next login remembers it.
    setup.log_in(&[]).await;
    setup.call().await.success();
}
