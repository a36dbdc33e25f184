//! A socket that only this account can reach, and a process that outlives its starter.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, setsid};
use tokio::net::{UnixListener, UnixStream};

use super::{Input, Output};

/// macOS allows a socket's path 104 bytes.
const MAX_PATH_BYTES: usize = 100;
/// macOS refuses more than this.
const WANTED_OPEN_FILES: u64 = 10_240;

pub struct LocalListener {
    listener: UnixListener,
    path: PathBuf,
    _short_folder: Option<tempfile::TempDir>,
}

impl LocalListener {
    /// `path` is in an owner-only folder, and no one else is listening there.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let short_folder = (path.as_os_str().len() > MAX_PATH_BYTES)
            .then(|| {
                tempfile::Builder::new().prefix("clawmcp-").permissions(private).tempdir_in("/tmp")
            })
            .transpose()?;
        let path =
            short_folder.as_ref().map_or(path.to_owned(), |folder| folder.path().join("hub.sock"));
        let _ = std::fs::remove_file(&path);
        let listener = UnixListener::bind(&path)?;
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        Ok(Self { listener, path, _short_folder: short_folder })
    }

    pub fn address(&self) -> String {
        self.path.display().to_string()
    }

    pub async fn accept(&mut self) -> io::Result<(Input, Output)> {
        Ok(halves(self.listener.accept().await?.0))
    }
}

impl Drop for LocalListener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn halves(stream: UnixStream) -> (Input, Output) {
    let (input, output) = stream.into_split();
    (Box::new(input), Box::new(output))
}

pub async fn connect_local(address: &str) -> io::Result<(Input, Output)> {
    UnixStream::connect(address).await.map(halves)
}

/// A shell starts it and ends, so it is no descendant of ours for a client to trace and kill.
pub async fn spawn_detached(
    program: &Path,
    args: &[String],
    env: &[(&str, OsString)],
    folder: &Path,
) -> io::Result<()> {
    program.metadata()?;
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell
        .args(["-c", r#""$0" "$@" &"#])
        .arg(program)
        .args(args)
        .envs(env.iter().cloned())
        .current_dir(folder);
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().await.map(drop)
}

/// Leaves the starter's terminal and process group, whose signals are not meant for this process.
pub fn leave_session() {
    let _ = setsid();
}

/// Each server takes several files, and macOS starts a program with room for 256.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(WANTED_OPEN_FILES);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}
