//! An MCP client on a child's stdio. It reads only when asked, so a test can play a stalled one.

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    time::timeout,
};

use super::{Home, Output, PATIENCE, eventually, pluck};

pub struct Client {
    pub child: Child,
    pub stdout: Option<Lines<BufReader<ChildStdout>>>,
    /// Everything read that no call has claimed.
    pub received: Vec<Value>,
    pub hello: Value,
    last_id: u64,
}

impl Client {
    pub fn spawn(home: &Home, args: &[&str]) -> Self {
        Self::of(home.command(args).spawn().unwrap())
    }

    pub fn of(mut child: Child) -> Self {
        let stdout = child.stdout.take().map(|stdout| BufReader::new(stdout).lines());
        Self { child, stdout, received: Vec::new(), hello: Value::Null, last_id: 0 }
    }

    pub async fn start(home: &Home, args: &[&str]) -> Self {
        let mut client = Self::spawn(home, args);
        client.initialize("2025-06-18", json!({})).await;
        client
    }

    pub async fn initialize(&mut self, version: &str, capabilities: Value) {
        let info = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": info});
        self.hello = self.request("initialize", params).await["result"].take();
        self.notify("notifications/initialized", json!({})).await;
    }

    pub async fn write_line(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.write_line(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string())
            .await;
    }

    /// Sends a request without waiting, and gives its id.
    pub async fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write_line(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        )
        .await;
        self.last_id
    }

    pub async fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    /// Takes the first frame that matches, reading as far as it must.
    pub async fn take(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.received.iter().position(&matches) {
            return self.received.remove(index);
        }
        loop {
            let line = timeout(PATIENCE, self.stdout.as_mut().unwrap().next_line())
                .await
                .expect("no such frame came");
            let frame = serde_json::from_str(&line.unwrap().expect("stdout ended"))
                .expect("stdout holds only JSON");
            if matches(&frame) {
                return frame;
            }
            self.received.push(frame);
        }
    }

    pub async fn reply(&mut self, id: u64) -> Value {
        self.take(|frame| frame["id"] == id && frame.get("method").is_none()).await
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params).await;
        self.reply(id).await
    }

    pub async fn attempt(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments})).await["result"]
            .take()
    }

    /// The structured answer of a call that must succeed.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.attempt(tool, arguments).await;
        assert!(result.is_object() && result["isError"] != true, "{result}");
        result["structuredContent"].take()
    }

    /// The text of a call that must fail.
    pub async fn failure(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.attempt(tool, arguments).await;
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    pub async fn notification(&mut self, method: &str) -> Value {
        self.take(|frame| frame["method"] == method).await["params"].take()
    }

    pub async fn status(&mut self) -> Value {
        self.call("gateway_status", json!({})).await
    }

    pub async fn until_status(&mut self, pointer: &str, value: Value) -> Value {
        eventually(async || {
            Some(self.status().await).filter(|status| status.pointer(pointer) == Some(&value))
        })
        .await
    }

    /// One field of every event, once there are `count` of them.
    pub async fn events(&mut self, count: u64, pointer: &str) -> Vec<Value> {
        let has_all = |status: Value| status["queue"]["newest_cursor"].as_u64() >= Some(count);
        eventually(async || has_all(self.status().await).then_some(())).await;
        pluck(&self.call("events_poll", json!({"limit": 200})).await["events"], pointer)
    }

    /// Closes stdin and waits for the end.
    pub async fn finish(self) -> Output {
        let Self { child, stdout: _kept_open, .. } = self;
        Output::of(child).await
    }
}
