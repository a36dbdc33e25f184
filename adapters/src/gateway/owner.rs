//! The calls behind questions: who the owner is, and buttons.

use clawmcp_domain::{
    Problem,
    bridge::{ListedOwner, Outcome, Outgoing, Receipt},
};
use clawmcp_ports::driven::gateway::GatewayError;
use serde_json::{Value, json};

use super::{
    calls::{Calls, SEND_LIMIT},
    wire,
};

fn owners_in(config: &Value) -> Vec<ListedOwner> {
    let entries = config["commands"]["ownerAllowFrom"].as_array().into_iter().flatten();
    entries
        .map(|entry| ListedOwner(entry.as_str().map_or_else(|| entry.to_string(), str::to_owned)))
        .collect()
}

impl Calls {
    /// The file is read first, since the Gateway is slow to give its config.
    pub(super) async fn listed_owners(&self) -> Outcome<Vec<ListedOwner>> {
        if let Some(store) = &self.config
            && let Ok(config) = store.load(&["gateway", "commands"]).await
            && config["gateway"]["mode"] != "remote"
        {
            let owners = owners_in(&config);
            if owners.iter().all(|owner| !owner.0.contains("${")) {
                return Ok(owners);
            }
        }
        Ok(owners_in(&self.read::<Value>("config.get", json!({})).await?["config"]))
    }

    pub(super) async fn send_with_buttons(&self, message: &Outgoing) -> Outcome<Receipt> {
        let route = &message.to.route;
        let mut buttons = Vec::new();
        for button in &message.buttons {
            // Slack gives a plugin only typed buttons. Elsewhere, only an untyped one works without the plugin too.
            buttons.push(if &*route.channel == "slack" {
                json!({"label": button.label, "action": {"type": "callback", "value": button.value}})
            } else {
                json!({"label": button.label, "value": button.value})
            });
        }
        // A phone cuts the labels in a row of more than two, and Discord takes five rows at most.
        let per_row = if buttons.len() <= 2 || buttons.len() > 5 { 2 } else { 1 };
        let rows = Vec::from_iter(
            buttons.chunks(per_row).map(|row| json!({"type": "buttons", "buttons": row})),
        );
        let params = json!({
            "channel": route.channel,
            "accountId": route.account,
            "action": "send",
            "params": {"to": route.to, "message": message.text, "presentation": {"blocks": rows}},
            "sessionKey": message.to.session,
            "idempotencyKey": message.key,
        });
        let answer: Value = self.call("message.action", params, SEND_LIMIT).await?;
        if answer["ok"] == false {
            let problem =
                Problem::new("the channel did not take the buttons", "See `openclaw logs`.");
            return Err(GatewayError::Refused(problem));
        }
        // Slack and Discord nest their receipt.
        Ok(wire::receipt(wire::raw(answer.get("result").unwrap_or(&answer))))
    }
}
