//! The parts of a tool's result that can be saved as files.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::Value;

use crate::Problem;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResultFile {
    pub bytes: Vec<u8>,
    pub media_type: String,
}

/// Each image, sound and resource in the result of a call or of a resource's read.
pub fn files_in(result: &Value) -> Result<Vec<ResultFile>, Problem> {
    let blocks =
        result["content"].as_array().into_iter().flatten().filter(|block| block["type"] != "text");
    let read = [&result["contents"], &result["structuredContent"]["contents"]]
        .into_iter()
        .filter_map(Value::as_array)
        .flatten();
    let parts = blocks
        .map(|block| block.get("resource").unwrap_or(block))
        .chain(read.filter(|part| part["uri"].is_string()));
    let each = parts.filter_map(|part| {
        let bytes = match part["data"].as_str().or(part["blob"].as_str()) {
            Some(encoded) => BASE64.decode(encoded.replace(char::is_whitespace, "")),
            None => Ok(part["text"].as_str()?.into()),
        };
        let media_type = part["mimeType"].as_str().unwrap_or_default().to_owned();
        Some(bytes.map(|bytes| ResultFile { bytes, media_type }))
    });
    each.collect::<Result<_, _>>().map_err(|_| {
        Problem::new("a file in the result is not base64", "--json prints the result as it came.")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn images_sounds_and_resources_are_files_and_plain_text_is_not() {
        let content = json!([
            {"type": "text", "text": "words"},
            {"type": "image", "data": "YQ==", "mimeType": "image/png"},
            {"type": "resource", "resource": {"uri": "a:b", "blob": "Y\ng"}},
            {"type": "resource", "resource": {"uri": "a:c", "text": "c"}},
            {"type": "resource_link", "uri": "a:d"},
        ]);
        let files = files_in(&json!({"content": content})).unwrap();
        assert_eq!(
            files.iter().map(|file| &file.bytes[..]).collect::<Vec<_>>(),
            [b"a", b"b", b"c"]
        );
        assert!(files_in(&json!({"content": [{"type": "audio", "data": "?"}]})).is_err());
    }
}
