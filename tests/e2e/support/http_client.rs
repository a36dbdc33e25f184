//! An MCP session over streamable HTTP. It reads a stream only when asked, so a test can stall one.

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    net::TcpStream,
    process::Child,
    time::timeout,
};

use super::{Home, PATIENCE};

pub struct HttpClient {
    address: String,
    headers: String,
}

pub struct EventStream {
    lines: Lines<BufReader<TcpStream>>,
    pub last_event_id: String,
}

impl HttpClient {
    /// Starts `serve --listen` and opens a session with it.
    pub async fn start(home: &Home) -> (Child, Self) {
        let mut server = home
            .command(&["serve", "--listen", "0", "--listen-token-file", "token"])
            .spawn()
            .unwrap();
        let line = BufReader::new(server.stderr.as_mut().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap()
            .unwrap();
        let address = line.split('/').nth(2).unwrap().to_owned();
        let headers = format!(
            "Host: {address}\r\nAuthorization: Bearer {}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\n",
            home.read("token").trim()
        );
        let mut client = Self { address, headers };
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let (head, _) = client
            .open(
                "POST",
                "",
                &json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
                    .to_string(),
            )
            .await;
        client.headers += &format!(
            "{}\r\n",
            head.iter().find(|line| line.starts_with("mcp-session-id")).unwrap()
        );
        client.notify("notifications/initialized", json!({})).await;
        (server, client)
    }

    /// HTTP/1.0 has no chunks, so the body is the stream's own lines.
    async fn open(&self, method: &str, extra: &str, body: &str) -> (Vec<String>, EventStream) {
        let mut socket = TcpStream::connect(&self.address).await.unwrap();
        let request = format!(
            "{method} /mcp HTTP/1.0\r\n{}{extra}Content-Length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        socket.write_all(request.as_bytes()).await.unwrap();
        let (mut lines, mut head) = (BufReader::new(socket).lines(), Vec::new());
        while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
            head.push(line);
        }
        (head, EventStream { lines, last_event_id: String::new() })
    }

    pub async fn notify(&self, method: &str, params: Value) {
        self.open(
            "POST",
            "",
            &json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string(),
        )
        .await;
    }

    pub async fn begin_call(&self, id: u64, tool: &str, arguments: Value) -> EventStream {
        let params = json!({"name": tool, "arguments": arguments});
        self.open(
            "POST",
            "",
            &json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
                .to_string(),
        )
        .await
        .1
    }

    pub async fn status(&self) -> Value {
        self.begin_call(0, "gateway_status", json!({})).await.next().await["result"]["structuredContent"].take()
    }

    pub async fn listen(&self, last_event_id: Option<&str>) -> EventStream {
        let resume = last_event_id.map(|id| format!("Last-Event-ID: {id}\r\n"));
        self.open("GET", &resume.unwrap_or_default(), "").await.1
    }
}

impl EventStream {
    /// The next event's data, which is empty for one that only gives an id.
    pub async fn next_data(&mut self) -> String {
        let mut data = None;
        loop {
            let line = timeout(PATIENCE, self.lines.next_line()).await.expect("no event came");
            match line.unwrap().expect("the stream ended").split_once(':') {
                Some(("data", text)) => data = Some(text.trim().into()),
                Some(("id", id)) => {
                    self.last_event_id = id.trim().into();
                    data.get_or_insert_default();
                }
                None if data.is_some() => return data.unwrap(),
                _ => {}
            }
        }
    }

    pub async fn next(&mut self) -> Value {
        loop {
            if let Ok(frame) = self.next_data().await.parse() {
                return frame;
            }
        }
    }
}
