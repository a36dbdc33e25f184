//! Keeps the payloads of queued events compressed, since a full queue of them is most of the bridge's heap.
//!
//! Each payload repeats its session's whole description. So they are compressed in batches, which is
//! both smaller and faster than one by one, and keeps that work out of the way of most pushes.

use std::{
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// LZ4 looks no further back than this for a repeat.
const BATCH_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
struct Batch {
    bytes: Vec<u8>,
    /// Set once `bytes` is compressed.
    unpacked_length: Option<usize>,
}

/// Holds the batch that is still being filled.
#[derive(Debug, Default)]
pub(super) struct Packer(Arc<Mutex<Batch>>);

/// A batch is freed with the last of its texts.
#[derive(Debug)]
pub(super) struct PackedText {
    batch: Arc<Mutex<Batch>>,
    place: Range<usize>,
}

fn locked(batch: &Mutex<Batch>) -> MutexGuard<'_, Batch> {
    batch.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Packer {
    pub fn add(&mut self, text: &str) -> PackedText {
        if locked(&self.0).bytes.len() + text.len() > BATCH_BYTES {
            self.close_batch();
        }
        let bytes = &mut locked(&self.0).bytes;
        let place = bytes.len()..bytes.len() + text.len();
        bytes.reserve_exact(BATCH_BYTES.saturating_sub(bytes.len()));
        bytes.extend_from_slice(text.as_bytes());
        PackedText { batch: self.0.clone(), place }
    }

    fn close_batch(&mut self) {
        let full = std::mem::take(&mut self.0);
        let mut batch = locked(&full);
        // A copy of the exact size leaves no hole in the heap, as shrinking in place would.
        let bytes = lz4_flex::block::compress(&batch.bytes).as_slice().into();
        *batch = Batch { bytes, unpacked_length: Some(batch.bytes.len()) };
    }
}

impl PackedText {
    pub fn unpacked_bytes(&self) -> usize {
        self.place.len()
    }

    pub fn unpack(&self) -> String {
        let batch = locked(&self.batch);
        let unpacked = batch
            .unpacked_length
            .and_then(|length| lz4_flex::block::decompress(&batch.bytes, length).ok());
        let own = unpacked.as_ref().unwrap_or(&batch.bytes).get(self.place.clone());
        String::from_utf8(own.unwrap_or_default().to_vec()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_texts_come_back_whole_before_and_after_their_batch_is_closed(parts in vec((".{0,40}", 0..1_500usize), 0..6)) {
            let (mut packer, mut all) = (Packer::default(), Vec::new());
            for text in parts.iter().map(|(part, repeats)| part.repeat(*repeats)) {
                let packed = packer.add(&text);
                prop_assert_eq!((packed.unpacked_bytes(), &packed.unpack()), (text.len(), &text));
                all.push((packed, text));
            }
            prop_assert!(all.iter().all(|(packed, text)| packed.unpack() == *text));
        }
    }
}
