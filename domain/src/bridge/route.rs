//! How the Gateway is told where a message goes.

use serde::Serialize;

use super::{AccountId, Address, Channel, SenderId, ThreadId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Route {
    pub channel: Channel,
    pub to: Address,
    #[serde(rename = "accountId", skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountId>,
    #[serde(rename = "threadId", skip_serializing_if = "Option::is_none")]
    pub thread: Option<ThreadId>,
}

impl Route {
    pub fn new(channel: impl Into<Channel>, to: impl Into<Address>) -> Self {
        Self { channel: channel.into(), to: to.into(), account: None, thread: None }
    }

    /// What is shown for a person whose chat is not known. It differs from everyone else's route.
    pub(super) fn placeholder(channel: &Channel, sender: Option<&SenderId>) -> Self {
        let sender = sender.map_or("unknown", |id| id);
        Self::new(channel.clone(), Address::new(format!("{channel}:{sender}")))
    }

    /// A send may put the channel's name before the stored address, which still means the same chat.
    pub fn has_address(&self, address: &str) -> bool {
        without_channel(&self.to, &self.channel) == without_channel(address, &self.channel)
    }

    pub fn is_by(&self, channel: &Channel, account: Option<&AccountId>) -> bool {
        self.channel == *channel
            && self.account.as_ref().zip(account).is_none_or(|(own, other)| own == other)
    }

    /// Threads are not compared, since they are parts of one chat.
    pub fn is_same_chat(&self, other: &Self) -> bool {
        self.is_by(&other.channel, other.account.as_ref()) && self.has_address(&other.to)
    }
}

pub(super) fn without_channel<'a>(text: &'a str, channel: &str) -> &'a str {
    text.strip_prefix(channel).and_then(|rest| rest.strip_prefix(':')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_channels_own_name_may_be_put_before_an_address(
            id in "[12]{1,3}", other in "[12]{1,3}", prefix in "(signal:|group:|)",
        ) {
            let route = Route::new("Signal", &*id);
            prop_assert_eq!(route.has_address(&format!("{prefix}{other}")), id == other && prefix != "group:");
        }
    }
}
