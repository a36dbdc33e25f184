//! Text that is kept for long and seldom read.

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
