//! Numbered migrations. One that has been released never changes.

use drover_model::RELEASE;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use crate::Cause;

const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001-jobs.sql"),
    include_str!("../migrations/002-accounts.sql"),
    include_str!("../migrations/003-steps.sql"),
    include_str!("../migrations/004-reservations.sql"),
    include_str!("../migrations/005-usage.sql"),
    include_str!("../migrations/006-editions.sql"),
    include_str!("../migrations/007-triggers.sql"),
    include_str!("../migrations/008-crontabs.sql"),
];

/// Brings the schema up to date and raises the epoch, in one transaction. Returns the new epoch.
pub fn take_over(connection: &mut Connection) -> Result<u64, Cause> {
    // Before anything is written, even a setting.
    applied(connection)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 16777216;",
    )?;

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction
        .execute("CREATE TABLE IF NOT EXISTS migrations (number BIGINT NOT NULL, by_release TEXT NOT NULL)", [])?;
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(applied(&transaction)?) {
        // Only under this spelling does SQLite store rows by their key, with no index beside them.
        transaction.execute_batch(&migration.replace("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY"))?;
        transaction.execute("INSERT INTO migrations VALUES ($1, $2)", (index + 1, RELEASE))?;
    }
    let epoch = transaction.query_row("UPDATE cluster SET epoch = epoch + 1 RETURNING epoch", [], |row| row.get(0))?;
    transaction.commit()?;
    Ok(epoch)
}

/// How many migrations the store has had.
fn applied(connection: &Connection) -> Result<usize, Cause> {
    if !connection.table_exists(None, "migrations")? {
        return Ok(0);
    }
    let latest = "SELECT number, by_release FROM migrations ORDER BY number DESC LIMIT 1";
    let (number, release) =
        connection.query_row(latest, [], |row| <(usize, String)>::try_from(row)).optional()?.unwrap_or_default();
    if number > MIGRATIONS.len() { Err(Cause::Newer(release)) } else { Ok(number) }
}
