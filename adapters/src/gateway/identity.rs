//! The Ed25519 key by which a Gateway knows this device.

use std::path::Path;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use clawmcp_domain::{
    Problem,
    common::stored::{self, Stored},
};
use serde::{Deserialize, Serialize};

use crate::{files, system::random_bytes, tls::sha256_hex};

const MAX_FILE_BYTES: u64 = 16 << 10;

#[derive(Serialize, Deserialize)]
struct DeviceKey {
    seed: String,
}

impl Stored for DeviceKey {
    const VERSION: u64 = 1;
}

pub struct Device(Ed25519KeyPair);

impl Device {
    pub fn load_or_create(path: &Path) -> Result<Self, Problem> {
        if !path.exists() {
            let seed = BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>()?);
            files::create_unless_present(path, stored::to_text(&DeviceKey { seed }).as_bytes())?;
        }
        Self::parse(&files::read_text(path, MAX_FILE_BYTES)?).ok_or_else(|| {
            Problem::new(
                format!("the device key {} is damaged, or from a newer clawmcp", path.display()),
                "Update clawmcp, or move the file away to pair as a new device.",
            )
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let DeviceKey { seed } = stored::parse(text).ok()?;
        let seed = BASE64_URL_SAFE_NO_PAD.decode(seed).ok()?;
        Ed25519KeyPair::from_seed_unchecked(&seed).ok().map(Self)
    }

    pub fn id(&self) -> String {
        sha256_hex(self.0.public_key().as_ref())
    }

    pub fn public_key(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0.public_key())
    }

    pub fn sign(&self, text: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0.sign(text.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_key_of_format_1_gives_the_public_key_of_rfc_8032() {
        let device =
            Device::parse(r#"{"version":1,"seed":"nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A"}"#)
                .unwrap();
        assert_eq!(device.public_key(), "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo");
    }

    #[test]
    fn racing_starts_agree_on_one_key_and_a_damaged_one_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("clawmcp/device.json");
        let ids: std::collections::HashSet<_> = std::thread::scope(|scope| {
            let starts: Vec<_> = (0..8)
                .map(|_| scope.spawn(|| Device::load_or_create(&path).unwrap().id()))
                .collect();
            starts.into_iter().map(|start| start.join().unwrap()).collect()
        });
        assert_eq!(ids.len(), 1);
        std::fs::write(&path, "{").unwrap();
        assert!(Device::load_or_create(&path).err().unwrap().cause().contains("damaged"));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "{");
    }
}
