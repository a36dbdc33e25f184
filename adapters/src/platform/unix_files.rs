//! Modes and owners.

use std::{
    fs::DirBuilder,
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::Path,
};

use tempfile::NamedTempFile;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A temporary file is created with mode 600.
pub fn make_private(_: &NamedTempFile) {}

/// Gives a replacement the mode and owner of the file that it replaces, if there is one.
pub fn copy_access(old: &Path, new: &NamedTempFile) -> io::Result<()> {
    let Ok(old) = old.metadata() else { return Ok(()) };
    // Only root can give a file away, and only root needs to.
    let _ = std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    new.as_file().set_permissions(old.permissions())
}

/// Whether another account could have changed this file.
pub fn others_can_write(path: &Path) -> io::Result<bool> {
    others_have(path, 0o022)
}

/// Whether no other account can read or change this file or folder.
pub fn is_private(path: &Path) -> io::Result<bool> {
    others_have(path, 0o077).map(|is_shared| !is_shared)
}

fn others_have(path: &Path, rights: u32) -> io::Result<bool> {
    let metadata = path.metadata()?;
    let is_ours = [0, rustix::process::geteuid().as_raw()].contains(&metadata.uid());
    Ok(!is_ours || metadata.mode() & rights != 0)
}

/// An open file can be replaced.
pub fn is_in_use(_: &io::Error) -> bool {
    false
}
