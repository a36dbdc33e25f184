//! Reads the value behind a secret reference.

use std::{path::Path, process::Stdio};

use clawmcp_domain::{
    Problem, Secret,
    common::text::non_blank,
    openclaw::config::{ExecProvider, SecretSource},
};
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{files, platform};

const MAX_SECRET_BYTES: u64 = 16 << 10;
const MAX_PROVIDER_BYTES: u64 = 1 << 20;

pub(crate) async fn resolve(source: &SecretSource) -> Result<Secret, Problem> {
    match source {
        SecretSource::Known(secret) => Ok(secret.clone()),
        SecretSource::File(path) => read_file(path),
        SecretSource::JsonFile { path, pointer } => read_json_file(path, pointer),
        SecretSource::Exec(provider) => run_provider(provider).await,
        SecretSource::Store { database, name } => {
            let (database, name) = (database.clone(), name.clone());
            files::off_thread(move || read_store(&database, &name)).await
        }
    }
}

/// Checks a file named by a flag. A regular one is read again at each connection, so that it can be
/// rotated; a pipe can be read only now.
pub fn from_flag_file(path: &Path) -> Result<SecretSource, Problem> {
    let secret = read_file(path)?;
    Ok(if path.is_file() { SecretSource::File(path.into()) } else { SecretSource::Known(secret) })
}

pub fn read_file(path: &Path) -> Result<Secret, Problem> {
    Secret::from_file_text(&files::read_text(path, MAX_SECRET_BYTES)?)
        .map_err(|problem| problem.context(path.display()))
}

fn read_json_file(path: &Path, pointer: &str) -> Result<Secret, Problem> {
    let text = files::read_text(path, MAX_PROVIDER_BYTES)?;
    let document: Value = serde_json::from_str(&text).map_err(|error| {
        let remedy = "Mend it, or set the provider's mode to singleValue.";
        Problem::new(format!("{} is not JSON: {error}", path.display()), remedy)
    })?;
    document.pointer(pointer).and_then(non_blank).map(Secret::new).ok_or_else(|| {
        Problem::new(
            format!("{} has no text at {pointer}", path.display()),
            "Check the reference's id.",
        )
    })
}

fn read_store(database: &Path, name: &str) -> Result<Secret, Problem> {
    let query = "SELECT value FROM secret_store_entries \
                 WHERE scope_kind = 'team' AND name = ?1 AND deleted_at_ms IS NULL";
    let found = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|store| store.query_row(query, [name], |row| row.get::<_, String>(0)).optional());
    let remedy = "Look at it with `openclaw secrets store list`.";
    match found {
        Ok(Some(value)) => Ok(Secret::new(value.trim())),
        Ok(None) => Err(Problem::new(format!("OpenClaw's secret store has no {name}"), remedy)),
        Err(error) => {
            Err(Problem::new(format!("cannot read OpenClaw's secret store: {error}"), remedy))
        }
    }
}

async fn run_provider(provider: &ExecProvider) -> Result<Secret, Problem> {
    let failed = |what: String| {
        let cause = format!("the secret provider {} {what}", provider.command.display());
        Problem::new(
            cause,
            format!("Check secrets.providers.{} in openclaw.json.", provider.provider),
        )
    };
    check_trusted(provider).map_err(failed)?;
    let run = async {
        let mut child = tokio::process::Command::new(&provider.command)
            .args(&provider.args)
            .env_clear()
            .envs(provider.env.iter().map(|(name, value)| (name, value.expose())))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A provider that ignores its input may have closed it already.
            let _ = stdin.write_all(provider.request().as_bytes()).await;
        }
        let mut output = String::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(MAX_PROVIDER_BYTES).read_to_string(&mut output).await?;
        }
        Ok::<_, std::io::Error>((child.wait().await?, output))
    };
    match tokio::time::timeout(provider.timeout, run).await {
        Ok(Ok((status, output))) if status.success() => provider.answer(&output),
        Ok(Ok((status, _))) => Err(failed(format!("ended with {status}"))),
        Ok(Err(error)) => Err(failed(format!("could not be run: {error}"))),
        Err(_) => Err(failed(format!(
            "took longer than its timeoutMs of {}",
            provider.timeout.as_millis()
        ))),
    }
}

fn check_trusted(provider: &ExecProvider) -> Result<(), String> {
    if !provider.command.is_absolute() {
        return Err("is not an absolute path".into());
    }
    let unreadable = |error| format!("could not be run: {error}");
    let real = provider.command.canonicalize().map_err(unreadable)?;
    let is_inside =
        |dir: &std::path::PathBuf| dir.canonicalize().is_ok_and(|dir| real.starts_with(dir));
    if !provider.trusted_dirs.is_empty() && !provider.trusted_dirs.iter().any(is_inside) {
        return Err("is outside its trustedDirs".into());
    }
    if platform::others_can_write(&real).map_err(unreadable)? {
        return Err("can be changed by another account".into());
    }
    Ok(())
}
