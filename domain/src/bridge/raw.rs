//! The Gateway's own JSON, which is kept only to be passed on.

use serde_json::value::RawValue;

/// It has no `Serialize`, so it can leave the bridge only inside something that the scope let through.
#[derive(Debug, Clone, Default)]
pub struct Raw(Option<Box<RawValue>>);

impl Raw {
    pub(super) fn json(&self) -> &RawValue {
        self.0.as_deref().unwrap_or(RawValue::NULL)
    }

    pub fn size(&self) -> usize {
        self.json().get().len()
    }
}

impl From<Box<RawValue>> for Raw {
    fn from(json: Box<RawValue>) -> Self {
        Self(Some(json))
    }
}

impl PartialEq for Raw {
    fn eq(&self, other: &Self) -> bool {
        self.json().get() == other.json().get()
    }
}

impl Eq for Raw {}
