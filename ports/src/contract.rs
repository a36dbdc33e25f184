//! Checks that a backend keeps its port's contract. Run them on an empty, disposable store.

use clawmcp_domain::Problem;
use serde_json::{Value, json};

use crate::driven::{
    config_store::{Commit, ConfigStore},
    credential_store::CredentialStore,
};

fn require(holds: bool, rule: &str) -> Result<(), Problem> {
    if holds {
        return Ok(());
    }
    Err(Problem::new(
        format!("the store breaks this rule: {rule}"),
        "See the trait's documentation.",
    ))
}

/// Checks a [`ConfigStore`] whose `mcp` section is absent. It also changes `tools`, and puts it back.
pub async fn check_config_store(store: &dyn ConfigStore) -> Result<(), Problem> {
    let section = async || {
        Ok::<_, Problem>(store.load(&["mcp"]).await?.get("mcp").cloned().unwrap_or_default())
    };
    let others = ["gateway", "env", "tools"];
    let others_before = store.load(&others).await?;
    require(!store.location().is_empty(), "it has a location")?;
    require(
        others_before.is_object() && section().await?.is_null(),
        "an absent section is left out of an object",
    )?;

    let entry = json!({"command": "${PROGRAM}", "args": ["é \"\\\n", "$${KEPT}"], "unknown": [1.5, null, {}]});
    let first = json!({"servers": {"z": entry, "a/b.c": {}}, "sessionIdleTtlMs": 0});
    require(
        store.commit("mcp", &Value::Null, &first).await? == Commit::Saved,
        "a commit against what is stored is saved",
    )?;
    // As text, since objects are equal in any order.
    let [stored, given] = [&section().await?, &first].map(Value::to_string);
    require(stored == given, "it keeps order, references and unknown keys")?;
    require(
        store.commit("mcp", &Value::Null, &json!({})).await? == Commit::Conflict,
        "a stale commit is a conflict",
    )?;
    require(section().await? == first, "a conflict writes nothing")?;

    let rivals = ["one", "two"].map(|name| json!({"servers": {name: {}}}));
    let (one, two) = futures_util::join!(
        store.commit("mcp", &first, &rivals[0]),
        store.commit("mcp", &first, &rivals[1])
    );
    let one = one? == Commit::Saved;
    let two = two? == Commit::Saved;
    require(one != two, "of two commits against one state, exactly one is saved")?;
    let winner = &rivals[usize::from(two)];
    require(section().await? == *winner, "a commit replaces the whole section")?;

    store.commit("mcp", winner, &json!({"servers": {}})).await?;
    require(
        section().await?["servers"].as_object().is_none_or(|servers| servers.is_empty()),
        "the last server can be removed",
    )?;
    check_another_section(store).await?;
    let others_after = store.load(&others).await?;
    require(
        others.iter().all(|name| others_after[name] == others_before[name]),
        "other sections are untouched",
    )
}

async fn check_another_section(store: &dyn ConfigStore) -> Result<(), Problem> {
    let before = store.load(&["mcp", "tools"]).await?;
    let tools = json!({"deny": ["contract"]});
    let outcome = store.commit("tools", &before["tools"], &tools).await?;
    let after = store.load(&["mcp", "tools"]).await?;
    require(
        outcome == Commit::Saved && after["tools"] == tools && after["mcp"] == before["mcp"],
        "a commit changes the section that it names",
    )?;
    store.commit("tools", &tools, &before["tools"]).await?;
    Ok(())
}

/// Checks a [`CredentialStore`]. It writes, and then deletes, keys that start with `contract-`.
pub async fn check_credential_store(store: &dyn CredentialStore) -> Result<(), Problem> {
    let key = "contract-a";
    let other = "contract-a.other";
    let [long, short] = [4_000, 1].map(|count| {
        json!({"tokens": {"access_token": "é".repeat(count), "token_type": "Bearer"}}).to_string()
    });
    store.check_writable().await?;
    require(store.get(key).await?.is_none(), "an absent key gives nothing, and no error")?;
    store.delete(key).await?;
    for record in [&long, &short] {
        store.put(key, record).await?;
        require(
            store.get(key).await?.as_ref() == Some(record),
            "a record of any length comes back as it was put",
        )?;
    }
    require(store.get(other).await?.is_none(), "keys are separate")?;

    let held = store.lock(key).await?;
    drop(store.lock(other).await?);
    store.put(key, &long).await?;
    let second = tokio::time::timeout(std::time::Duration::from_millis(300), store.lock(key)).await;
    require(second.is_err(), "a second lock on a key waits for the first")?;
    drop(held);
    drop(store.lock(key).await?);

    store.delete(key).await?;
    require(store.get(key).await?.is_none(), "a deleted record is gone")
}
