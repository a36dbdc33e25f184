//! The JSON files in clawmcp's own folder. Each begins with its version.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Problem;

const VERSION: u64 = 1;

pub trait Stored: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Stored for T {}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u64,
    #[serde(flatten)]
    content: T,
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    #[derive(Deserialize)]
    struct Version {
        version: u64,
    }
    let text = crate::common::text::without_bom(text);
    let damaged = |_| Problem::new("it is damaged", "Mend it, or delete it to start afresh.");
    if serde_json::from_str::<Version>(text).map_err(damaged)?.version > VERSION {
        return Err(Problem::new("a later version of clawmcp wrote it", "Update clawmcp."));
    }
    serde_json::from_str(text).map_err(damaged)
}

/// One line of JSON.
pub fn to_text(content: &impl Serialize) -> String {
    serde_json::to_string(&Versioned { version: VERSION, content }).unwrap_or_default() + "\n"
}

/// SHA-256, in hex.
pub fn digest(text: &str) -> String {
    format!("{:x}", <sha2::Sha256 as sha2::Digest>::digest(text))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_file_from_a_later_version_or_a_damaged_one_is_refused() {
        assert_eq!(to_text(&json!({"a": 1})), "{\"version\":1,\"a\":1}\n");
        assert!(parse::<Value>(r#"{"version":2}"#).unwrap_err().cause().contains("later"));
        for text in ["", "[]", "{}", r#"{"version":1"#] {
            assert_eq!(parse::<Value>(text).unwrap_err().cause(), "it is damaged");
        }
    }
}
