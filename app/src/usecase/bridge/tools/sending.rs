use std::time::Duration;

use clawmcp_domain::{
    Problem,
    bridge::{
        Action, AnyMessageId, Change, Outgoing, SessionKey, check_is_plain_text,
        tools::{
            Warned,
            sending::{Done, MessagesEdit, MessagesReact, MessagesReply, MessagesSend, Sent},
        },
    },
};

use super::{BridgeHandle, Call, Outcome, Run, lookup::Lookup};

/// The Gateway's copy of a send says which session it went to, and comes with the answer or just after.
const COPY_WAIT: Duration = Duration::from_secs(1);

impl Run for MessagesReply {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        check_is_plain_text(&self.text)?;
        let lookup = Lookup::new(bridge).await?;
        let session = lookup.session(&self.session_key).await?;
        let named = lookup.named(&session, &self.message_id).await?;
        let to = bridge.state().addressing().chat_of(&session, &named)?;
        let quote =
            self.quote.then(|| bridge.state().addressing().channel_id(&named)).transpose()?;
        let key = bridge.state().new_key();
        send(bridge, Outgoing { to, text: self.text, key, quote, file: None }).await
    }
}

impl Run for MessagesSend {
    async fn run(self, Call { bridge, files, .. }: Call<'_>) -> Outcome<Self> {
        check_is_plain_text(&self.text)?;
        let file = self.file.map(|path| files.read(&path.0)).transpose()?;
        let lookup = Lookup::new(bridge).await?;
        let session = lookup.session(&self.session_key).await?;
        let expected = self.expect_to.as_ref();
        let mut to = bridge.state().addressing().send_to(&session, expected, None)?;
        let mut quote = None;
        if let Some(id) = &self.reply_to {
            let named = lookup.named(&session, id).await?;
            let target = bridge.state().addressing().target(&session, &named)?;
            to = bridge.state().addressing().send_to(&session, expected, Some(&target))?;
            quote = Some(target.id);
        }
        let key = bridge.state().new_key();
        send(bridge, Outgoing { to, text: self.text, key, quote, file }).await
    }
}

async fn send(bridge: &BridgeHandle, outgoing: Outgoing) -> Result<Warned<Sent>, Problem> {
    let (key, to) = (outgoing.key.clone(), outgoing.to.clone());
    let may_open_thread = outgoing.quote.is_some();
    let receipt = bridge.send(outgoing).await?;
    if may_open_thread {
        bridge.wait(COPY_WAIT, |state| state.addressing().is_stored(&key)).await;
    }
    Ok(Sent::new(receipt, to, bridge.state().addressing().thread_opened_by(&key)))
}

impl Run for MessagesReact {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        let change = Change::React { emoji: self.emoji.0, remove: self.remove };
        act(bridge, &self.session_key, &self.message_id, change).await
    }
}

impl Run for MessagesEdit {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        check_is_plain_text(&self.text)?;
        act(bridge, &self.session_key, &self.message_id, Change::Edit { text: self.text }).await
    }
}

async fn act(
    bridge: &BridgeHandle,
    key: &SessionKey,
    id: &AnyMessageId,
    change: Change,
) -> Result<Warned<Done>, Problem> {
    let lookup = Lookup::new(bridge).await?;
    let session = lookup.session(key).await?;
    let named = lookup.named(&session, id).await?;
    let target = bridge.state().addressing().target(&session, &named)?;
    let action = Action { target, change, key: bridge.state().new_key() };
    let receipt = lookup.gateway.act(&action).await?;
    Ok(Done { result: action.target.chat.with_receipt(receipt) }.into())
}
