//! Reads the Gateway's JSON into the domain's types. Nothing past this module looks into that JSON.
//!
//! Reading is lenient: a field of an odd type counts as absent, so that it cannot cost a message.

mod approval;
mod message;
mod session;

pub use approval::{
    CARD_PLUGIN, broadcast_approval, broadcast_resolution, decision_receipt, session_approval,
};
pub use message::{attachment_json, message, message_event, owned_message, receipt, search_hit};
use serde::Deserialize;
use serde_json::value::RawValue;
pub use session::session;

/// A field of any type, left as text until it is asked for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    fn get<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    fn object<T: Deserialize<'a> + Default>(self) -> T {
        self.get().unwrap_or_default()
    }

    /// A string, trimmed, unless it is blank.
    fn text(self) -> Option<String> {
        self.id_if(false)
    }

    /// A string or a number.
    fn id<T: for<'t> From<&'t str>>(self) -> Option<T> {
        self.id_if(true)
    }

    fn id_if<T: for<'t> From<&'t str>>(self, takes_number: bool) -> Option<T> {
        let make = |text: &str| Some(text.trim()).filter(|text| !text.is_empty()).map(T::from);
        match self.get::<&str>() {
            Some(plain) => make(plain),
            None if self.is_number() => make(self.0.filter(|_| takes_number)?.get()),
            None => make(&self.get::<String>()?),
        }
    }

    fn is(self, word: &str) -> bool {
        self.get::<&str>() == Some(word)
    }

    fn is_number(self) -> bool {
        self.0.is_some_and(|raw| raw.get().starts_with(|c: char| c == '-' || c.is_ascii_digit()))
    }

    fn thread(self) -> Option<clawmcp_domain::bridge::ThreadId> {
        let thread: clawmcp_domain::bridge::ThreadId = self.id()?;
        Some(clawmcp_domain::bridge::ThreadId { is_number: self.is_number(), ..thread })
    }
}

fn field(raw: &RawValue) -> Field<'_> {
    Field(Some(raw))
}

/// For JSON that is made here, such as the demo's.
pub fn raw(value: &serde_json::Value) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}
