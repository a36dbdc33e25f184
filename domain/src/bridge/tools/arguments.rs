//! The types of arguments that are not ids.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};

/// The largest whole number that JavaScript clients hold exactly.
pub type Cursor = Count<0, { (1 << 53) - 1 }, 0>;

/// A whole number with its bounds and its default. The tool's spec checks the bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count<const LEAST: u64, const MOST: u64, const DEFAULT: u64>(pub u64);

impl<const L: u64, const M: u64, const D: u64> Count<L, M, D> {
    pub fn get(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl<const L: u64, const M: u64, const D: u64> JsonSchema for Count<L, M, D> {
    fn schema_name() -> Cow<'static, str> {
        format!("Count{L}To{M}Or{D}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "minimum": L, "maximum": M, "default": D})
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    Brief,
    Full,
}

impl Detail {
    pub fn is_brief(asked: Option<Self>, options: &crate::bridge::BridgeOptions) -> bool {
        asked.map_or(options.is_brief, |detail| detail == Self::Brief)
    }
}

/// Text that is kept as written.
pub type Body = String;

/// Text without the space around it.
#[derive(Debug, Clone, PartialEq, Eq, JsonSchema)]
#[schemars(description = "")]
pub struct Words(pub String);

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(text.trim().to_owned()))
    }
}

pub(super) fn yes() -> bool {
    true
}
