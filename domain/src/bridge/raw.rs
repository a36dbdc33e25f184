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

/// A Gateway's payload says most things twice, and a full queue of them is most of the bridge's heap.
#[derive(Debug)]
pub(super) struct PackedText {
    packed: Box<[u8]>,
    pub unpacked_bytes: usize,
}

impl PackedText {
    pub fn new(text: &str) -> Self {
        // A copy of the exact size leaves no hole in the heap, as shrinking in place would.
        let packed = lz4_flex::block::compress(text.as_bytes()).as_slice().into();
        Self { packed, unpacked_bytes: text.len() }
    }

    pub fn unpack(&self) -> String {
        let bytes = lz4_flex::block::decompress(&self.packed, self.unpacked_bytes);
        String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_comes_back_whole(part in ".{0,40}", repeats in 0..3_000usize) {
            let text = part.repeat(repeats);
            prop_assert_eq!(PackedText::new(&text).unpack(), text);
        }
    }
}
