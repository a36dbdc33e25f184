//! What the fixture server answers, whatever the transport.

use serde_json::{Value, json};

const TOOLS: [&str; 9] =
    ["echo", "whoami", "sleep", "crash", "fail", "ask", "grow", "task", "button"];
const PAGE: usize = 4;

fn tool(name: &str) -> Value {
    let properties = json!({"text": {"type": "string"}, "ms": {"type": "integer"}});
    let mut tool = json!({"name": name, "inputSchema": {"type": "object", "properties": properties}, "futureField": 1});
    match name {
        "task" => tool["execution"] = json!({"taskSupport": "required"}),
        "echo" => tool["_meta"] = json!({"ui": {"resourceUri": "ui://echo"}}),
        "button" => tool["_meta"] = json!({"ui": {"visibility": ["app"]}}),
        _ => {}
    }
    tool
}

pub fn result(request: &Value, has_grown: bool) -> Value {
    let params = &request["params"];
    match request["method"].as_str().unwrap_or_default() {
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {"listChanged": true}, "resources": {"subscribe": true}, "prompts": {}, "completions": {}, "logging": {}},
            "serverInfo": {"name": "fixture", "version": "1"},
        }),
        "tools/list" => {
            let from: usize =
                params["cursor"].as_str().and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
            let all: Vec<_> = TOOLS.into_iter().chain(has_grown.then_some("grown")).collect();
            let page: Vec<_> = all.iter().skip(from).take(PAGE).map(|name| tool(name)).collect();
            json!({"tools": page, "nextCursor": (from + PAGE < all.len()).then(|| (from + PAGE).to_string())})
        }
        "tools/call" => json!({
            "content": [{"type": "text", "text": params["arguments"]["text"].as_str().unwrap_or("done"), "futureField": 1}],
            "structuredContent": params["arguments"],
            "isError": params["name"] == "fail",
            "_meta": {"from": "fixture"},
        }),
        "resources/list" => json!({"resources": [{"uri": "note://one", "name": "one"}]}),
        "resources/templates/list" => {
            json!({"resourceTemplates": [{"uriTemplate": "note://{id}", "name": "any"}]})
        }
        "resources/read" => {
            json!({"contents": [{"uri": params["uri"], "text": std::process::id().to_string()}]})
        }
        "prompts/list" => json!({"prompts": [{"name": "greet"}]}),
        "prompts/get" => json!({"description": params["name"], "messages": []}),
        "completion/complete" => json!({"completion": {"values": [params["ref"]["name"]]}}),
        _ => json!({}),
    }
}
