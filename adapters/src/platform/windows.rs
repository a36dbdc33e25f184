use std::{io, path::Path};

use super::{Input, Output};

/// A folder under the user's profile inherits rights for that user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// Access lists are not inspected.
pub fn others_can_write(path: &Path) -> io::Result<bool> {
    path.metadata().map(|_| false)
}

pub fn stdio() -> (Input, Output) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

pub async fn asked_to_stop() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// A dead parent shows only as the end of stdin.
pub async fn abandoned() {
    std::future::pending().await
}
