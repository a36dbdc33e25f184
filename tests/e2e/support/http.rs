//! One HTTP request, with exactly the headers that a test gives.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// The status line and headers of the answer.
pub async fn answer_head(address: &str, request: &str, headers: &str, body: &str) -> String {
    let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
    let text =
        format!("{request} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    // A refusal may come before the whole body has gone.
    let _ = socket.write_all(text.as_bytes()).await;
    let mut lines = BufReader::new(socket).lines();
    let mut head = String::new();
    while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
        head += &(line + "\n");
    }
    head
}

pub fn status_in(head: &str) -> &str {
    head.split(' ').nth(1).unwrap()
}
