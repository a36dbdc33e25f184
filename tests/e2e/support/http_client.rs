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
        let (server, address) = Self::listener(home, &["serve"]).await;
        (server, Self::connect(&address, home.read("token").trim()).await)
    }

    /// Starts a command that listens with the token in the file `token`, and gives its address.
    pub async fn listener(home: &Home, command: &[&str]) -> (Child, String) {
        let mut server = home
            .command(&[command, &["--listen", "0", "--listen-token-file", "token"]].concat())
            .spawn()
            .unwrap();
        let line = BufReader::new(server.stderr.as_mut().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap()
            .unwrap();
        (server, line.split('/').nth(2).unwrap().to_owned())
    }

    pub async fn connect(address: &str, token: &str) -> Self {
        let headers = format!(
            "Host: {address}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\n"
        );
        let mut client = Self { address: address.to_owned(), headers };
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
        client
    }

    /// The same session, under another token.
    pub fn with_token(&self, own: &str, other: &str) -> Self {
        Self { address: self.address.clone(), headers: self.headers.replace(own, other) }
    }

    /// The reply, or the HTTP status of a refusal.
    pub async fn request(&self, method: &str, params: Value) -> Value {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let (head, mut stream) = self.open("POST", "", &body.to_string()).await;
        match super::status_in(&head[0]) {
            "200" => stream.next().await,
            status => status.into(),
        }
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
        let mut lines = BufReader::new(socket).lines();
        let mut head = Vec::new();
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

    /// Everything up to the end of the stream.
    pub async fn rest(mut self) -> String {
        let mut text = String::new();
        while let Some(line) =
            timeout(PATIENCE, self.lines.next_line()).await.expect("it never ended").unwrap()
        {
            text += &line;
        }
        text
    }

    pub async fn next(&mut self) -> Value {
        loop {
            if let Ok(frame) = self.next_data().await.parse() {
                return frame;
            }
        }
    }
}
