//! Bounded lines from a pipe or a socket. No buffer stays large after a long line.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

const READ_BYTES: usize = 32 << 10;

pub struct TooLong;

pub struct Lines<R> {
    pub reader: BufReader<R>,
    line: Vec<u8>,
    max_bytes: usize,
    /// The rest of a line that was too long is still to come.
    is_skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, max_bytes: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(READ_BYTES, reader),
            line: Vec::new(),
            max_bytes,
            is_skipping: false,
        }
    }

    /// A line has its newline, unless the input ended in it. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Result<Vec<u8>, TooLong>> {
        loop {
            let chunk = self.reader.fill_buf().await.unwrap_or_default();
            if chunk.is_empty() {
                return Some(std::mem::take(&mut self.line))
                    .filter(|rest| !rest.is_empty())
                    .map(Ok);
            }
            let end = memchr::memchr(b'\n', chunk).map(|at| at + 1);
            let taken = end.unwrap_or(chunk.len());
            if !self.is_skipping {
                self.line.extend_from_slice(&chunk[..taken]);
            }
            self.reader.consume(taken);
            if self.line.len() > self.max_bytes + 1 {
                self.line = Vec::new();
                self.is_skipping = end.is_none();
                return Some(Err(TooLong));
            }
            if end.is_some() && !std::mem::take(&mut self.is_skipping) {
                return Some(Ok(std::mem::take(&mut self.line)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_line_that_is_too_long_costs_only_itself() {
        let text = format!("a\n{}\nbcde\nf", "x".repeat(3 * READ_BYTES));
        let mut lines = Lines::new(text.as_bytes(), 4);
        let mut read = Vec::new();
        while let Some(line) = lines.next().await {
            read.push(line.map_or("too long".into(), |line| String::from_utf8(line).unwrap()));
        }
        assert_eq!(read, ["a\n", "too long", "bcde\n", "f"]);
    }
}
