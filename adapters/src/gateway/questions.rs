//! The calls behind questions: who the owner is, and buttons.

use std::time::Duration;

use clawmcp_domain::{
    Problem,
    bridge::{ApprovalId, ApprovalUpdate, Card, Decision, ListedOwner, Outcome, Outgoing, Receipt},
    text::{non_blank, shorten},
};
use clawmcp_ports::gateway::{Gateway, GatewayError};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    calls::{Calls, SEND_LIMIT},
    wire,
};

/// A card lasts ten minutes at most.
const TAP_LIMIT: Duration = Duration::from_secs(630);
/// The Gateway takes 512 UTF-16 units.
const MAX_CARD_CHARS: usize = 256;

fn owners_in(config: &Value) -> Vec<ListedOwner> {
    let entries = config["commands"]["ownerAllowFrom"].as_array().into_iter().flatten();
    entries
        .map(|entry| ListedOwner(entry.as_str().map_or_else(|| entry.to_string(), str::to_owned)))
        .collect()
}

fn refused(cause: &str, remedy: &str) -> GatewayError {
    GatewayError::Refused(Problem::new(cause, remedy))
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
        let row = |button: &clawmcp_domain::bridge::Button| json!({"type": "buttons", "buttons": [{"label": button.label, "value": button.value}]});
        let params = json!({
            "channel": route.channel,
            "accountId": route.account,
            "action": "send",
            "params": {"to": route.to, "message": message.text, "presentation": {"blocks": Vec::from_iter(message.buttons.iter().map(row))}},
            "sessionKey": message.to.session,
            "idempotencyKey": message.key,
        });
        let answer: Value = self.call("message.action", params, SEND_LIMIT).await?;
        if answer["ok"] == false {
            return Err(refused("the channel did not take the question", "See `openclaw logs`."));
        }
        Ok(wire::receipt(wire::raw(&answer)))
    }

    /// Only a Gateway that says who resolved an approval can be trusted with one.
    pub(super) async fn request_card(&self, card: &Card) -> Outcome<ApprovalId> {
        let unsupported = || refused("this Gateway shows no buttons", "Answer in words.");
        if !self.offers("approval.get") || !self.offers("plugin.approval.request") {
            return Err(unsupported());
        }
        let route = &card.to.route;
        let params = json!({
            "pluginId": wire::CARD_PLUGIN,
            "title": card.title,
            "description": if card.text.encode_utf16().count() <= 2 * MAX_CARD_CHARS { card.text.clone() } else { shorten(&card.text, MAX_CARD_CHARS - 40) },
            "allowedDecisions": ["allow-once", "deny"],
            "agentId": card.session.as_ref().map(|key| key.agent()),
            "sessionKey": card.session,
            "turnSourceChannel": route.channel,
            "turnSourceTo": route.to,
            "turnSourceAccountId": route.account,
            "timeoutMs": card.lifetime,
            "twoPhase": true,
        });
        let answer: Value = self.read("plugin.approval.request", params).await?;
        non_blank(&answer["id"]).map(Into::into).ok_or_else(unsupported)
    }

    pub(super) async fn wait_for_tap(&self, card: &ApprovalId) -> Outcome<Option<Decision>> {
        // It is refused for a card that ended during an outage, whose end is still on record.
        match self
            .call::<Value>("plugin.approval.waitDecision", json!({"id": card}), TAP_LIMIT)
            .await
        {
            Ok(_) | Err(GatewayError::Refused(_)) => {}
            Err(error) => return Err(error),
        }
        let answer: Value = self.read("approval.get", json!({"id": card})).await?;
        let approval = &answer["approval"];
        if approval["status"] == "pending" {
            return Err(refused("the buttons are still open", "Wait."));
        }
        // Any operator's program can resolve an approval. In a chat, only an approver can.
        Ok(Decision::deserialize(&approval["decision"])
            .ok()
            .filter(|_| approval["resolver"]["kind"] == "channel"))
    }

    pub(super) async fn check_is_no_card(&self, id: &ApprovalId) -> Outcome<()> {
        if self.offers("approval.get")
            && matches!(self.approval(id).await, Ok(Some(ApprovalUpdate::OwnersQuestion)))
        {
            return Err(refused(
                "that is a question for the owner, not an approval",
                "Only the owner can answer it, in their chat.",
            ));
        }
        Ok(())
    }
}
