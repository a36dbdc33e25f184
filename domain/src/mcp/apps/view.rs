//! Which resources may be rendered.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{MIME_TYPE, ViewPolicy};
use crate::{Problem, common::text::shorten};

const MAX_HTML_BYTES: usize = 2 << 20;

/// All that it takes to rebuild a view.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ViewAddress {
    pub server: String,
    pub tool: String,
    pub resource: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ViewDocument {
    pub html: String,
    pub policy: ViewPolicy,
    pub may_write_clipboard: bool,
}

impl ViewDocument {
    /// Takes the answer to `resources/read`, and the resource's entry in the list, or null.
    pub fn new(uri: &str, answer: &Value, listed: &Value) -> Result<Self, Problem> {
        let refuse = |why: &str| {
            Problem::new(
                format!("the view {} {why}", shorten(uri, 200)),
                "It is not shown. Report that to the server's makers.",
            )
        };
        if !uri.starts_with("ui://") {
            return Err(refuse("is not a ui:// resource"));
        }
        let Some([content]) = answer["contents"].as_array().map(Vec::as_slice) else {
            return Err(refuse("is not one document"));
        };
        if content["mimeType"] != MIME_TYPE {
            return Err(refuse(&format!("is not of type {MIME_TYPE}")));
        }
        let decoded =
            || String::from_utf8(BASE64_STANDARD.decode(content["blob"].as_str()?).ok()?).ok();
        let html = content["text"].as_str().map(str::to_owned).or_else(decoded);
        let html = html.ok_or_else(|| refuse("holds no UTF-8 text"))?;
        if html.len() > MAX_HTML_BYTES {
            return Err(refuse("is larger than 2 MiB"));
        }
        let meta = content["_meta"].get("ui").unwrap_or(&listed["_meta"]["ui"]);
        Ok(Self {
            html,
            policy: ViewPolicy::declared(&meta["csp"]),
            may_write_clipboard: meta["permissions"]["clipboardWrite"].is_object(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_ui_resource_of_the_exact_type_and_at_most_2_mib_is_rendered() {
        let html = |uri, mime, key: &str, value: String| {
            let answer = json!({"contents": [{"mimeType": mime, key: value}]});
            ViewDocument::new(uri, &answer, &Value::Null).map(|view| view.html.len()).ok()
        };
        assert_eq!(html("ui://a", MIME_TYPE, "text", "x".repeat(2 << 20)), Some(2 << 20));
        assert_eq!(html("ui://a", MIME_TYPE, "blob", "PHA+".into()), Some(3));
        assert_eq!(html("ui://a", MIME_TYPE, "text", "x".repeat((2 << 20) + 1)), None);
        assert_eq!(html("ui://a", "text/html", "text", "x".into()), None);
        assert_eq!(html("https://a", MIME_TYPE, "text", "x".into()), None);
    }

    #[test]
    fn the_contents_metadata_wins_over_the_lists() {
        let meta = |origin| json!({"ui": {"csp": {"connectDomains": [origin]}}});
        let origins = |own: Value| {
            let answer = json!({"contents": [{"mimeType": MIME_TYPE, "text": "", "_meta": own}]});
            let view =
                ViewDocument::new("ui://a", &answer, &json!({"_meta": meta("https://listed")}));
            view.unwrap().policy.origins().join(" ")
        };
        assert_eq!(origins(meta("https://own")), "https://own");
        assert_eq!(origins(Value::Null), "https://listed");
    }
}
