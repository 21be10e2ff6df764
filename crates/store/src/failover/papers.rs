//! The authority's key, its roll and its invitations, where every controller can read them.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::{fence, lease};
use crate::sql::postgres::Purpose;
use crate::sql::{Connection, exists, select};
use crate::{Cause, Location, Store, StoreError, schema};

/// It is outside the migrations, since it is used before any controller has opened the store.
pub const TABLE: &str = "authority";

pub fn create_table(connection: &Connection) -> Result<(), Cause> {
    connection.script("CREATE TABLE IF NOT EXISTS authority (name TEXT PRIMARY KEY, content BYTEA NOT NULL)")
}

const PUT: &str = "INSERT INTO authority VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET content = excluded.content";

/// Small named files. Each change is durable when it returns.
pub struct Papers {
    location: Location,
    connection: Mutex<Connection>,
    epoch: OnceLock<u64>,
}

impl Papers {
    pub fn open(location: &Location) -> Result<Self, StoreError> {
        let connection = location.connect(Purpose::Commits)?.into();
        let papers = Self { location: location.clone(), connection, epoch: OnceLock::new() };
        papers.with("open", |connection| {
            if location.is_shared() { lease::prepare(connection) } else { create_table(connection) }
        })?;
        Ok(papers)
    }

    /// From now on a change fails once another controller has opened `store`.
    pub fn fence(&self, store: &Store) {
        self.epoch.get_or_init(|| store.epoch());
    }

    /// Whether there is a store beside them.
    pub fn has_store(&self) -> Result<bool, StoreError> {
        self.with("read", |connection| Ok(schema::format(connection)?.is_some()))
    }

    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let query = "SELECT content FROM authority WHERE name = $1";
        self.with("read", |connection| Ok(select(connection, query, [name], |row| row.get(0))?.pop()))
    }

    /// The names that begin with `prefix`.
    pub fn names(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        let mut names: Vec<String> =
            self.with("read", |connection| select(connection, "SELECT name FROM authority", (), |row| row.get(0)))?;
        names.retain(|name| name.starts_with(prefix));
        Ok(names)
    }

    pub fn put(&self, name: &str, content: &[u8]) -> Result<(), StoreError> {
        self.change(|connection| connection.execute(PUT, (name, content)))
    }

    pub fn remove(&self, name: &str) -> Result<(), StoreError> {
        self.change(|connection| connection.execute("DELETE FROM authority WHERE name = $1", [name]))
    }

    /// Stores all of `papers`, unless there are some already.
    pub fn found(&self, papers: &[(String, Vec<u8>)]) -> Result<(), StoreError> {
        self.change(|connection| {
            if connection.is_postgres() {
                connection.execute("LOCK TABLE authority IN EXCLUSIVE MODE", ())?;
            }
            if exists(connection, "SELECT 1 FROM authority LIMIT 1", ())? {
                return Ok(());
            }
            papers.iter().try_for_each(|(name, content)| connection.execute(PUT, (name, content)))
        })
    }

    pub fn clear(&self) -> Result<(), StoreError> {
        self.change(|connection| connection.execute("DELETE FROM authority", ()))
    }

    fn change(&self, work: impl FnOnce(&Connection) -> Result<(), Cause>) -> Result<(), StoreError> {
        self.with("write", |connection| match self.epoch.get() {
            Some(epoch) => fence::write(connection, *epoch, || work(connection)),
            None => connection.write(|| work(connection)),
        })
    }

    fn with<T>(
        &self,
        action: &'static str,
        work: impl FnOnce(&Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        work(&self.connection.lock().unwrap_or_else(PoisonError::into_inner))
            .map_err(|cause| self.location.error(action, cause))
    }
}
