//! OpenClaw's own SQLite store, which is the only one that its agent reads.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use clawmcp_domain::{Problem, Secret, common::text::non_blank, openclaw::config::Locations};
use clawmcp_ports::driven::{
    credential_store::CredentialStore,
    oauth::{AuthProfile, OpenClawAccounts},
    system::System,
};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, params};
use serde_json::Value;

use crate::{files, state::StateFolder, system::LocalSystem};

/// The `user_version` of OpenClaw 2026.9.6.
const NEWEST_KNOWN_SCHEMA: i64 = 18;
const LEASE_SCOPE: &str = "core:mcp-oauth";
const LEASE_MS: i64 = 60_000;
const CLEARED: &str = r#"{"credentialState":"cleared"}"#;
/// OpenClaw adopts a database that holds these, and adds the rest.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS mcp_oauth_stores (
        store_key TEXT NOT NULL PRIMARY KEY, format_version INTEGER NOT NULL CHECK (format_version = 1),
        store_json TEXT NOT NULL, updated_at INTEGER NOT NULL) STRICT;
    CREATE TABLE IF NOT EXISTS state_leases (
        scope TEXT NOT NULL, lease_key TEXT NOT NULL, owner TEXT NOT NULL, expires_at INTEGER,
        heartbeat_at INTEGER, payload_json TEXT, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL,
        PRIMARY KEY (scope, lease_key)) STRICT;";

pub struct OpenClawStore(pub Locations);

fn failed(database: &Path, error: impl std::fmt::Display) -> Problem {
    Problem::new(
        format!("OpenClaw's store {} cannot be used: {error}", database.display()),
        "Run `openclaw doctor`, or log in with --store keyring or file.",
    )
}

fn unknown_format(database: &Path) -> Problem {
    Problem::new(
        format!("{} has a newer format than clawmcp knows", database.display()),
        "Update clawmcp, or log in with --store keyring or file.",
    )
}

/// Even a reader must be able to write, to undo what a killed writer left half done.
fn open(database: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    Ok(connection)
}

/// One row. A missing database or table holds none.
fn query<T>(
    database: &Path,
    sql: &str,
    key: &str,
    read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Option<T>, Problem> {
    if !database.exists() {
        return Ok(None);
    }
    match open(database).and_then(|connection| connection.query_row(sql, [key], read).optional()) {
        Err(error) if error.to_string().contains("no such table") => Ok(None),
        found => found.map_err(|error| failed(database, error)),
    }
}

fn now() -> i64 {
    LocalSystem.now() as i64
}

fn write<T>(
    database: &Path,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> Result<T, Problem> {
    let failed = |error| failed(database, error);
    files::create_unless_present(database, &[])?;
    let connection = open(database).map_err(failed)?;
    let schema: i64 =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failed)?;
    if schema > NEWEST_KNOWN_SCHEMA {
        return Err(unknown_format(database));
    }
    connection.execute_batch(TABLES).map_err(failed)?;
    work(&connection).map_err(failed)
}

fn read_login(database: &Path, key: &str) -> Result<Option<String>, Problem> {
    let sql = "SELECT format_version, store_json FROM mcp_oauth_stores WHERE store_key = ?1";
    match query(database, sql, key, |row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?)))? {
        Some((1, record)) if record == CLEARED => Ok(None),
        Some((1, record)) => Ok(Some(record)),
        Some(_) => Err(unknown_format(database)),
        None => Ok(None),
    }
}

impl OpenClawStore {
    /// SQLite may wait for OpenClaw, which holds the same database.
    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let database = self.0.state_database();
        files::off_thread(move || write(&database, work)).await
    }

    /// The write holds the lease, so that one that is taken after its caller has given up is still let go.
    async fn try_lease(&self, lease: Arc<Lease>) -> Result<Option<()>, Problem> {
        let sql = "INSERT INTO state_leases (scope, lease_key, owner, expires_at, heartbeat_at, created_at, updated_at)
                   VALUES (?1, ?2, ?3, ?4 + ?5, ?4, ?4, ?4)
                   ON CONFLICT (scope, lease_key) DO UPDATE
                   SET owner = ?3, expires_at = ?4 + ?5, heartbeat_at = ?4, payload_json = NULL, created_at = ?4, updated_at = ?4
                   WHERE expires_at <= ?4 OR owner LIKE 'clawmcp-%'";
        let take = move |connection: &Connection| {
            connection.execute(sql, params![LEASE_SCOPE, lease.key, lease.owner, now(), LEASE_MS])
        };
        Ok((self.write(take).await? == 1).then_some(()))
    }

    fn profile_in(
        &self,
        database: PathBuf,
        sql: &str,
        key: &str,
        id: &str,
    ) -> Result<Option<AuthProfile>, Problem> {
        let text = query(&database, sql, key, |row| row.get::<_, String>(0))?;
        let store: Value = serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default();
        Ok(store["profiles"].get(id).map(|profile| AuthProfile {
            access_token: non_blank(&profile["access"])
                .filter(|_| profile["type"] == "oauth")
                .map(Secret::new),
            expires_at: profile["expires"].as_u64(),
        }))
    }
}

struct Lease {
    database: PathBuf,
    key: String,
    owner: String,
    _among_our_own: Box<dyn Send + Sync>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let sql = "DELETE FROM state_leases WHERE scope = ?1 AND lease_key = ?2 AND owner = ?3";
        let _ = write(&self.database, |connection| {
            connection.execute(sql, [LEASE_SCOPE, &self.key, &self.owner])
        });
    }
}

#[async_trait]
impl CredentialStore for OpenClawStore {
    fn name(&self) -> &str {
        "openclaw"
    }

    async fn get(&self, key: &str) -> Result<Option<String>, Problem> {
        let database = self.0.state_database();
        let key = key.to_owned();
        files::off_thread(move || read_login(&database, &key)).await
    }

    async fn put(&self, key: &str, record: &str) -> Result<(), Problem> {
        self.get(key).await?;
        let sql = "INSERT INTO mcp_oauth_stores (store_key, format_version, store_json, updated_at) VALUES (?1, 1, ?2, ?3)
                   ON CONFLICT (store_key) DO UPDATE SET store_json = ?2, updated_at = ?3";
        let key = key.to_owned();
        let record = record.to_owned();
        self.write(move |connection| connection.execute(sql, params![key, record, now()])).await?;
        Ok(())
    }

    /// The row stays, marked as cleared, or `openclaw doctor` would bring back an older file's login.
    async fn delete(&self, key: &str) -> Result<(), Problem> {
        if self.get(key).await?.is_some() { self.put(key, CLEARED).await } else { Ok(()) }
    }

    async fn lock(&self, key: &str) -> Result<Box<dyn Send + Sync>, Problem> {
        // The system frees this lock when its holder dies. So whoever has it knows that a lease of
        // another clawmcp is a dead one's, and need not wait a minute for it to expire.
        let _among_our_own = super::FileStore(StateFolder::of(&self.0).leases()).lock(key).await?;
        let owner = format!("clawmcp-{}", LocalSystem.random_token()?);
        let database = self.0.state_database();
        let lease = Arc::new(Lease { database, key: key.to_owned(), owner, _among_our_own });
        super::poll_for_lock(key, || self.try_lease(lease.clone())).await?;
        Ok(Box::new(lease))
    }

    async fn check_writable(&self) -> Result<(), Problem> {
        self.write(|connection| connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK")).await
    }
}

#[async_trait::async_trait]
impl OpenClawAccounts for OpenClawStore {
    async fn renew_auth_profile(&self, server: &str) {
        super::renewal::run(&self.0, server).await;
    }

    /// The main agent's own profiles win over the shared ones.
    fn auth_profile(&self, id: &str) -> Result<Option<AuthProfile>, Problem> {
        let agent = self.0.state_dir.join("agents/main/agent/openclaw-agent.sqlite");
        let shared = "SELECT value_json FROM config_machine_state WHERE state_key = ?1";
        match self.profile_in(
            agent,
            "SELECT store_json FROM auth_profile_store WHERE store_key = ?1",
            "primary",
            id,
        )? {
            None => self.profile_in(self.0.state_database(), shared, "authProfiles.store", id),
            found => Ok(found),
        }
    }

    fn connected_principals(&self, key: &str) -> Result<u64, Problem> {
        let sql = "SELECT count(*) FROM mcp_oauth_stores
                   WHERE instr(store_key, ?1 || '-r-') = 1 AND json_extract(store_json, '$.tokens') IS NOT NULL";
        Ok(query(&self.0.state_database(), sql, key, |row| row.get::<_, u32>(0))?
            .map_or(0, u64::from))
    }
}
