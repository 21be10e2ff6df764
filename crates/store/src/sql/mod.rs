//! One way to speak to both databases.
//!
//! On PostgreSQL, statements without results are held back and sent together with the next query or the commit. A
//! transaction that only writes therefore takes one round trip, and an error may be that of an earlier statement.

pub mod postgres;
pub mod sqlite;
mod value;

use std::borrow::Cow;

pub use value::{Parameter, Parameters, Row, Value, decode};

use crate::Cause;

/// PostgreSQL refuses to index a key that is much longer.
const MAX_KEY_BYTES: usize = 2000;
const ROWS_PER_FETCH: usize = 2048;

pub enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Session>),
}

impl Connection {
    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// Call it within [`Self::write`].
    pub fn execute(&self, statement: &str, parameters: impl Parameters) -> Result<(), Cause> {
        parameters.with(|values| match self {
            Self::Sqlite(connection) => sqlite::execute(connection, statement, values).map(drop),
            Self::Postgres(session) => session.defer(statement, values),
        })
    }

    /// Runs an `INSERT … VALUES (…)` for each of `rows`, which have no nulls and no two of which have one key.
    pub fn insert_all(&self, insert: &str, rows: Vec<impl Parameters>) -> Result<(), Cause> {
        match self {
            Self::Postgres(session) if rows.len() > 1 => session.defer_inserts(insert, &rows),
            _ => rows.into_iter().try_for_each(|row| self.execute(insert, row)),
        }
    }

    /// Several statements, such as a migration, which may take long.
    pub fn script(&self, statements: &str) -> Result<(), Cause> {
        match self {
            Self::Sqlite(connection) => Ok(connection.execute_batch(statements)?),
            Self::Postgres(session) => session.script(statements),
        }
    }

    /// Gives `each` every row. It may use the connection.
    pub fn each_row(
        &self,
        query: &str,
        parameters: impl Parameters,
        mut each: impl FnMut(&Row<'_>) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        parameters.with(|values| match self {
            Self::Sqlite(connection) => sqlite::each_row(connection, query, values, &mut each),
            Self::Postgres(session) => {
                session.query(query, values)?.iter().try_for_each(|row| each(&Row::Postgres(row)))
            }
        })
    }

    /// As `each_row`, for more rows than should wait in memory or fit in one statement's deadline. Call it within a
    /// transaction.
    pub fn each_of_many(
        &self,
        query: &str,
        parameters: impl Parameters,
        mut each: impl FnMut(&Row<'_>) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let Self::Postgres(session) = self else { return self.each_row(query, parameters, each) };
        parameters.with(|values| session.query(&format!("DECLARE many NO SCROLL CURSOR FOR {query}"), values))?;
        let fetch = format!("FETCH {ROWS_PER_FETCH} FROM many");
        loop {
            let rows = session.query(&fetch, &[])?;
            rows.iter().try_for_each(|row| each(&Row::Postgres(row)))?;
            if rows.len() < ROWS_PER_FETCH {
                return session.defer("CLOSE many", &[]);
            }
        }
    }

    /// Runs a query whose only parameter is in `= $1` for each of `keys`, in one round trip.
    pub fn each_match<K: Parameter>(
        &self,
        query: &str,
        keys: &[K],
        mut each: impl FnMut(&Row<'_>) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        match self {
            Self::Postgres(session) if keys.len() > 1 => {
                let keys: Vec<Value<'_>> = keys.iter().map(K::value).collect();
                let rows = session.query_list(&query.replace("= $1", "= ANY($1)"), &keys)?;
                rows.iter().try_for_each(|row| each(&Row::Postgres(row)))
            }
            _ => keys.iter().try_for_each(|key| self.each_row(query, [key], &mut each)),
        }
    }

    /// Does all of `work` or none of it.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
        let begin =
            if self.is_postgres() { "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE" } else { "BEGIN IMMEDIATE" };
        self.transaction(begin, work)
    }

    /// All that `work` reads is of one moment.
    pub fn snapshot<T>(&self, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
        self.transaction(if self.is_postgres() { "BEGIN ISOLATION LEVEL REPEATABLE READ" } else { "BEGIN" }, work)
    }

    fn transaction<T>(&self, begin: &str, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
        match self {
            Self::Sqlite(connection) => sqlite::transaction(connection, begin, work),
            Self::Postgres(session) => session.transaction(begin, work),
        }
    }

    /// By name.
    pub fn tables(&self) -> Result<Vec<String>, Cause> {
        let query = if self.is_postgres() {
            "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() ORDER BY tablename"
        } else {
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name"
        };
        select(self, query, (), |row| row.get(0))
    }
}

pub fn select<T>(
    connection: &Connection,
    query: &str,
    parameters: impl Parameters,
    mut read: impl FnMut(&Row<'_>) -> Result<T, Cause>,
) -> Result<Vec<T>, Cause> {
    let mut all = Vec::new();
    connection.each_row(query, parameters, |row| read(row).map(|one| all.push(one)))?;
    Ok(all)
}

/// For a query that always has one row.
pub fn select_one<T>(
    connection: &Connection,
    query: &str,
    parameters: impl Parameters,
    read: impl FnMut(&Row<'_>) -> Result<T, Cause>,
) -> Result<T, Cause> {
    select(connection, query, parameters, read)?.pop().ok_or_else(|| Cause::Damaged(format!("no row for {query}")))
}

pub fn exists(connection: &Connection, query: &str, parameters: impl Parameters) -> Result<bool, Cause> {
    Ok(!select(connection, query, parameters, |_| Ok(()))?.is_empty())
}

/// For a key that a user chose, and that is never read back.
pub fn short_key(key: &str) -> Cow<'_, str> {
    if key.len() <= MAX_KEY_BYTES {
        return key.into();
    }
    format!("{}{}", &key[..key.floor_char_boundary(MAX_KEY_BYTES)], blake3::hash(key.as_bytes())).into()
}
