//! Bounded reads and whole writes.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use clawmcp_domain::Problem;
use tempfile::NamedTempFile;

use crate::platform;

pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes));
    read.map_err(|error| failed("read", path, &error))?;
    if bytes.len() as u64 > max_bytes {
        let cause = format!("{} is larger than {} KiB", path.display(), max_bytes >> 10);
        return Err(Problem::new(cause, "Check that it is the right file."));
    }
    String::from_utf8(bytes).map_err(|_| {
        Problem::new(format!("{} is not UTF-8 text", path.display()), "Save it as UTF-8.")
    })
}

pub fn failed(verb: &str, path: &Path, error: &io::Error) -> Problem {
    let remedy = match error.kind() {
        io::ErrorKind::NotFound => "Check the path.",
        io::ErrorKind::IsADirectory => "Name a file, not a folder.",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "Free some space and try again."
        }
        _ => "Check its owner and permissions, and those of its folder.",
    };
    Problem::new(format!("cannot {verb} {}: {error}", path.display()), remedy)
}

/// An owner-only file beside `path` that holds `bytes` on disk, ready to take its name.
fn staged(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    platform::create_private_dir(folder)?;
    let mut file = tempfile::Builder::new().prefix(".clawmcp-").tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Creates an owner-only file, whole. Of two processes that race, the first wins and both succeed.
pub fn create_unless_present(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    match staged(path, bytes).and_then(|file| Ok(file.persist_noclobber(path)?)) {
        Err(error) if !path.exists() => Err(failed("write", path, &error)),
        _ => Ok(()),
    }
}
