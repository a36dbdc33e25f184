//! A result that is passed on as text. Parsed JSON takes up to fifty times the room.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error, MapAccess, Visitor},
};
use serde_json::value::{RawValue, to_raw_value};

const MAX_FIELDS: usize = 1_024;

/// A JSON object whose fields are known by name, and whose values are not parsed.
#[derive(Debug, Clone, Default)]
pub struct RawResult(Vec<(String, Box<RawValue>)>);

impl RawResult {
    /// Anything that is not an object gives an empty result.
    pub fn of(object: &impl Serialize) -> Self {
        let text = serde_json::to_string(object).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    pub fn size(&self) -> usize {
        self.fields().map(|(key, value)| key.len() + value.get().len()).sum()
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.0.iter().map(|(key, value)| (key.as_str(), &**value))
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.fields().find(|(known, _)| *known == key).map(|(_, value)| value.get())
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.text_of(key)?).ok()
    }

    pub fn set(&mut self, key: &str, value: &impl Serialize) {
        if let Ok(value) = to_raw_value(value) {
            self.set_raw(key, value);
        }
    }

    pub fn set_raw(&mut self, key: &str, value: Box<RawValue>) {
        match self.0.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.to_owned(), value)),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&str, &str) -> bool) {
        self.0.retain(|(key, value)| keep(key, value.get()));
    }

    /// A tool's result that holds this twice, as text and as structure.
    pub fn into_tool_result(self) -> Self {
        let text = self.to_text();
        let mut result = Self::default();
        drop(self);
        result.set("content", &[BTreeMap::from([("type", "text"), ("text", &text)])]);
        if let Ok(whole) = RawValue::from_string(text) {
            result.set_raw("structuredContent", whole);
        }
        result
    }

    /// The whole of it, parsed. It is null if it nests too deeply for that.
    pub fn to_value(&self) -> serde_json::Value {
        serde_json::from_str(&crate::common::text::mend_surrogates(&self.to_text()))
            .unwrap_or_default()
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Serialize for RawResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields())
    }
}

impl<'de> Deserialize<'de> for RawResult {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RawResult {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            if self.0.len() == MAX_FIELDS {
                return Err(A::Error::custom(format!("more than {MAX_FIELDS} fields")));
            }
            self.set_raw(&key, value);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_pass_as_they_were_written() {
        let text = r#"{"big":12345678901234567890123,"half":"\ud83d","future":[1.0, {}]}"#;
        let mut result: RawResult = serde_json::from_str(text).unwrap();
        assert_eq!(result.to_text(), text);
        result.set("big", &1);
        assert_eq!((result.get("big"), result.get::<u8>("future")), (Some(1), None));
    }
}
