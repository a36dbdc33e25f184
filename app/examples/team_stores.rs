//! The whole command line on a team's own stores: here, two tables of one SQLite database.
//!
//! ```sh
//! export TEAM_DB=team.sqlite
//! cargo run --example team_stores -- add memory --command mcp-server-memory
//! cargo run --example team_stores -- contract    # on an empty database
//! ```

use std::{
    fs::File,
    path::PathBuf,
    process::{ExitCode, Termination},
    time::Duration,
};

use async_trait::async_trait;
use clawmcp::{Backends, Commit, ConfigStore, CredentialStore, Problem, contract};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use serde_json::Value;

#[derive(Clone)]
struct TeamDatabase(PathBuf);

fn failed(error: impl std::fmt::Display) -> Problem {
    Problem::new(format!("the team's database failed: {error}"), "Check TEAM_DB.")
}

fn get(connection: &Connection, table: &str, key: &str) -> Result<Option<String>, Problem> {
    connection
        .query_row(&format!("SELECT value FROM {table} WHERE key = ?1"), [key], |row| row.get(0))
        .optional()
        .map_err(failed)
}

fn section(connection: &Connection, name: &str) -> Result<Value, Problem> {
    get(connection, "config", name)?
        .map_or(Ok(Value::Null), |text| serde_json::from_str(&text).map_err(failed))
}

impl TeamDatabase {
    fn open(&self) -> Result<Connection, Problem> {
        let connection = Connection::open(&self.0).map_err(failed)?;
        let tables = "CREATE TABLE IF NOT EXISTS config (key TEXT PRIMARY KEY, value TEXT);
                      CREATE TABLE IF NOT EXISTS logins (key TEXT PRIMARY KEY, value TEXT)";
        connection.execute_batch(tables).map_err(failed)?;
        Ok(connection)
    }
}

#[async_trait]
impl ConfigStore for TeamDatabase {
    fn location(&self) -> String {
        self.0.display().to_string()
    }

    async fn load<'a>(&self, sections: &[&'a str]) -> Result<Value, Problem> {
        let connection = self.open()?;
        let found = sections.iter().map(|name| Ok((*name, section(&connection, name)?)));
        found.filter(|entry| !matches!(entry, Ok((_, Value::Null)))).collect()
    }

    async fn commit(&self, name: &str, expected: &Value, new: &Value) -> Result<Commit, Problem> {
        let mut connection = self.open()?;
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        if section(&transaction, name)? != *expected {
            return Ok(Commit::Conflict);
        }
        transaction
            .execute("REPLACE INTO config VALUES (?1, ?2)", [name, &new.to_string()])
            .map_err(failed)?;
        transaction.commit().map(|()| Commit::Saved).map_err(failed)
    }
}

#[async_trait]
impl CredentialStore for TeamDatabase {
    fn name(&self) -> &str {
        "team"
    }

    async fn get(&self, key: &str) -> Result<Option<String>, Problem> {
        get(&self.open()?, "logins", key)
    }

    async fn put(&self, key: &str, record: &str) -> Result<(), Problem> {
        self.open()?
            .execute("REPLACE INTO logins VALUES (?1, ?2)", [key, record])
            .map(drop)
            .map_err(failed)
    }

    async fn delete(&self, key: &str) -> Result<(), Problem> {
        self.open()?.execute("DELETE FROM logins WHERE key = ?1", [key]).map(drop).map_err(failed)
    }

    async fn lock(&self, key: &str) -> Result<Box<dyn Send + Sync>, Problem> {
        let file = File::create(self.0.with_extension(format!("{key}.lock"))).map_err(failed)?;
        for _ in 0..1_200 {
            if file.try_lock().is_ok() {
                return Ok(Box::new(file));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Err(failed("a login has been locked for a minute"))
    }

    async fn check_writable(&self) -> Result<(), Problem> {
        self.open()?.execute_batch("BEGIN IMMEDIATE; ROLLBACK").map_err(failed)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn check_contracts(database: &TeamDatabase) -> Result<(), Problem> {
    contract::check_config_store(database).await?;
    contract::check_credential_store(database).await
}

fn main() -> ExitCode {
    let database = TeamDatabase(std::env::var_os("TEAM_DB").unwrap_or("team.sqlite".into()).into());
    if std::env::args().nth(1).as_deref() == Some("contract") {
        return check_contracts(&database).report();
    }
    clawmcp::run(
        std::env::args_os(),
        Backends::default().config_store(database.clone()).credential_store(database),
    )
}
