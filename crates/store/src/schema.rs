//! Numbered migrations. One that has been released never changes.

use std::ops::Range;

use drover_model::RELEASE;

use crate::sql::postgres::Purpose;
use crate::sql::{Connection, select_one};
use crate::{Cause, Location, StoreError};

const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001-jobs.sql"),
    include_str!("../migrations/002-accounts.sql"),
    include_str!("../migrations/003-steps.sql"),
    include_str!("../migrations/004-reservations.sql"),
    include_str!("../migrations/005-usage.sql"),
    include_str!("../migrations/006-editions.sql"),
    include_str!("../migrations/007-triggers.sql"),
    include_str!("../migrations/008-crontabs.sql"),
    include_str!("../migrations/009-settings.sql"),
    include_str!("../migrations/010-buffers.sql"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Format {
    /// How many migrations the store has had.
    pub applied: usize,
    /// How many this release has.
    pub known: usize,
    /// The release that applied the last.
    pub release: String,
    pub epoch: u64,
}

/// Changes nothing. A store from a newer release is an error.
pub fn inspect(location: &Location) -> Result<Option<Format>, StoreError> {
    if location.file().is_some_and(|file| !file.exists()) {
        return Ok(None);
    }
    format(&location.connect(Purpose::Copy)?).map_err(|cause| location.error("read", cause))
}

pub fn format(connection: &Connection) -> Result<Option<Format>, Cause> {
    let tables = connection.tables()?;
    let has = |name: &str| tables.iter().any(|table| table == name);
    if !has("migrations") {
        return Ok(None);
    }
    if has("drover_moved") {
        return Err(Cause::Moved(select_one(connection, "SELECT place FROM drover_moved", (), |row| row.get(0))?));
    }
    let latest = "SELECT number, by_release FROM migrations ORDER BY number DESC LIMIT 1";
    let (applied, release) = select_one(connection, latest, (), |row| Ok((row.get(0)?, row.get(1)?)))?;
    if applied > MIGRATIONS.len() {
        return Err(Cause::Newer(release));
    }
    let epoch = select_one(connection, "SELECT epoch FROM cluster", (), |row| row.get(0))?;
    Ok(Some(Format { applied, known: MIGRATIONS.len(), release, epoch }))
}

pub fn bring_up_to_date(connection: &Connection) -> Result<(), Cause> {
    migrate(connection, format(connection)?.map_or(0, |format| format.applied)..MIGRATIONS.len())
}

/// Call it within a transaction.
pub fn migrate(connection: &Connection, indexes: Range<usize>) -> Result<(), Cause> {
    if indexes.start == 0 {
        connection.script("CREATE TABLE migrations (number BIGINT NOT NULL, by_release TEXT NOT NULL)")?;
    }
    // Text sorts by its bytes on both. Only as INTEGER does SQLite store rows by their key, with no index beside them.
    let (written, meant) = if connection.is_postgres() {
        (" TEXT ", " TEXT COLLATE \"C\" ")
    } else {
        ("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY")
    };
    for index in indexes {
        connection.script(&MIGRATIONS[index].replace(written, meant))?;
        connection.execute("INSERT INTO migrations VALUES ($1, $2)", (index + 1, RELEASE))?;
    }
    Ok(())
}

/// The tables of a store that has had so many migrations.
pub fn tables(applied: usize) -> Result<Vec<String>, Cause> {
    let model = Connection::Sqlite(rusqlite::Connection::open_in_memory()?);
    migrate(&model, 0..applied)?;
    model.tables()
}
