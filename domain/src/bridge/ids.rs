//! One type for each kind of id, so that one cannot stand in for another.

use std::{borrow::Cow, fmt, ops::Deref, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $(: $normalize:path)?;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn new(text: impl AsRef<str>) -> Self {
                let text = text.as_ref().trim();
                Self($($normalize)?(text).into())
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self::new(text)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer).map(Self::new)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string"})
            }
        }
    )*};
}

ids! {
    /// Names a Gateway session, as in `agent:main:main`.
    SessionKey;
    /// A chat service, as in `telegram`. It is kept in lower case.
    Channel: str::to_lowercase;
    /// One of the bot's accounts on a channel.
    AccountId;
    /// A route's recipient, in its channel's own spelling.
    Address;
    /// The Gateway's opaque name for one chat.
    ChatRef;
    /// The channel's own id for a chat, where that is not its address.
    NativeChatId;
    /// The channel's id for a person.
    SenderId;
    /// A message's id in its transcript.
    MessageId;
    /// A message's id on its channel.
    ChannelMessageId;
    /// Either kind of message id, as a client gives it.
    AnyMessageId;
    /// Names an exec or plugin approval.
    ApprovalId;
    /// The five letters that name a permission request.
    RequestId;
    /// The plugin's name for a message that it is holding back.
    OfferId;
    /// The Gateway carries out a request once for each key.
    IdempotencyKey;
}

/// A thread or topic. Some channels number them, and tools return what the channel gave.
#[derive(Debug, Clone, Eq)]
pub struct ThreadId {
    pub text: Arc<str>,
    pub is_number: bool,
}

impl From<&str> for ThreadId {
    fn from(text: &str) -> Self {
        Self { text: text.into(), is_number: false }
    }
}

impl PartialEq for ThreadId {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Serialize for ThreadId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.text.parse::<serde_json::Number>() {
            Ok(number) if self.is_number => number.serialize(serializer),
            _ => self.text.serialize(serializer),
        }
    }
}
