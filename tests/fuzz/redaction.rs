//! Any entry comes back whole from its masked form, and a secret stays hidden whatever is around it.
#![no_main]

use clawmcp_adapters::config::parse_json5;
use clawmcp_domain::{
    common::masking::MASK,
    registry::mask::{Masker, OPENCLAW_MASK, literal_secrets, masked, restore},
};
use serde_json::{Value, json};

const SECRET: &str = "Zq7wKp2x";

fn check_round_trip(entry: &Value) {
    literal_secrets(entry);
    if ![MASK, OPENCLAW_MASK].iter().any(|mask| entry.to_string().contains(mask)) {
        assert_eq!(restore(&masked(entry), entry).as_ref(), Ok(entry));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(entry) = parse_json5(text) {
        check_round_trip(&entry);
    }
    check_round_trip(&json!({"url": text, "args": text.split('|').collect::<Vec<_>>()}));
    if text.contains(SECRET) {
        return;
    }
    let entry = json!({
        "args": [text, "plain", "--token", SECRET],
        "env": {"API_KEY": format!("{text} {SECRET}")},
        "headers": {"Authorization": format!("{SECRET}{text}")},
    });
    let mut masker = Masker::default();
    assert!(!masker.entry(&entry).to_string().contains(SECRET));
    assert!(!masker.scrub(&format!("{text} {SECRET}")).contains(SECRET));
});
