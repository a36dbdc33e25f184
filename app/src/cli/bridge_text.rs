//! A bridge tool's answer, for a person. Chat text is never allowed to steer the terminal.

use clawmcp_domain::{
    bridge::Message,
    text::{for_terminal, one_line, shorten},
};
use serde_json::Value;

use super::output::table;

const PREVIEW_CHARS: usize = 60;

pub fn render(answer: &Value) -> String {
    let list = |key: &str| answer[key].as_array();
    let or_none = |lines: Vec<String>, none: &str| {
        if lines.is_empty() { none.to_owned() } else { lines.join("\n") }
    };
    let mut text = if let Some(conversations) = list("conversations") {
        let row = |c: &Value| {
            let name = ["label", "displayName", "derivedTitle"]
                .iter()
                .find_map(|key| c.get(key))
                .unwrap_or(&c["to"]);
            vec![
                cell(&c["sessionKey"]),
                cell(name),
                shorten(&cell(&c["lastMessagePreview"]), PREVIEW_CHARS),
            ]
        };
        rows_or(
            ["SESSION KEY", "NAME", "LAST MESSAGE"],
            conversations.iter().map(row),
            "No conversations.",
        )
    } else if let Some(approvals) = list("approvals") {
        let row = |a: &Value| vec![cell(&a["kind"]), cell(&a["id"]), subject(&a["request"])];
        rows_or(["KIND", "ID", "ASKS TO"], approvals.iter().map(row), "No open approvals.")
    } else if let Some(results) = list("results") {
        let row =
            |hit: &Value| ["sessionKey", "messageId", "snippet"].map(|key| cell(&hit[key])).into();
        rows_or(
            ["SESSION KEY", "MESSAGE", "SNIPPET"],
            results.iter().map(row),
            "Nothing was found.",
        )
    } else if let Some(text) = answer["answer"].as_str() {
        text.to_owned()
    } else if let Some(messages) = list("messages") {
        or_none(messages.iter().map(message).collect(), "No messages.")
    } else if let Some(attachments) = list("attachments") {
        let attachments =
            or_none(attachments.iter().map(Value::to_string).collect(), "No attachments.");
        format!("{}\n{attachments}", message(&answer["message"]))
    } else if let Some(cursor) = answer.get("next_cursor") {
        let events = list("events")
            .into_iter()
            .flatten()
            .chain(answer.get("event").filter(|event| !event.is_null()));
        format!("{}\nNext cursor: {cursor}", or_none(events.map(event).collect(), "No events."))
    } else {
        let mut rows = Vec::new();
        flatten("", answer, &mut rows);
        table(&rows)
    };
    for warning in list("warnings").into_iter().flatten() {
        text.push_str(&format!("\n\n{}", cell(warning)));
    }
    for_terminal(&text)
}

fn rows_or<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = Vec<String>>,
    none: &str,
) -> String {
    let rows: Vec<_> = std::iter::once(heading.map(str::to_owned).into()).chain(rows).collect();
    if rows.len() == 1 { none.to_owned() } else { table(&rows) }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => one_line(text),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn subject(request: &Value) -> String {
    cell(["command", "title"].iter().find_map(|key| request.get(key)).unwrap_or(request))
}

fn message(raw: &Value) -> String {
    let message = Message(raw.clone());
    let who = one_line(
        message.sender_name().or(raw["sender"].as_str()).or(message.role()).unwrap_or("unknown"),
    );
    let mut body = message.text().or(raw["text"].as_str().map(str::to_owned)).unwrap_or_default();
    for attachment in message.attachments() {
        body.push_str(&format!(
            " [{}]",
            cell(attachment["media"].get("contentType").unwrap_or(&attachment["type"]))
        ));
    }
    format!("{who} ({})\n  {}", message.id().unwrap_or("no id"), body.trim().replace('\n', "\n  "))
}

pub fn event(event: &Value) -> String {
    let detail = match event["type"].as_str().unwrap_or_default() {
        "message" => {
            let who = event.get("senderName").unwrap_or(&event["role"]);
            format!("{} {}: {}", cell(&event["sessionKey"]), cell(who), cell(&event["text"]))
        }
        "conversation_gap" => cell(&event["warning"]),
        kind if kind.ends_with("_requested") => {
            format!("{} {}", cell(&event["raw"]["id"]), subject(&event["raw"]["request"]))
        }
        _ => format!("{} {}", cell(&event["raw"]["id"]), cell(&event["raw"]["decision"])),
    };
    format!("{} {} {detail}", event["cursor"], cell(&event["type"]))
}

fn flatten(path: &str, value: &Value, rows: &mut Vec<Vec<String>>) {
    match value {
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(key, _)| *key != "warnings") {
                flatten(
                    &if path.is_empty() { key.clone() } else { format!("{path}.{key}") },
                    value,
                    rows,
                );
            }
        }
        Value::Null => {}
        value => rows.push(vec![path.to_owned(), cell(value)]),
    }
}
