//! Where a store is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use drover_config::{Config, Database};

use crate::sql::Connection;
use crate::sql::postgres::{Purpose, Server, Session};
use crate::sql::sqlite::File;
use crate::{Cause, StoreError};

/// A folder with a SQLite file in it, or a PostgreSQL database. It shows without its password.
#[derive(Clone)]
pub struct Location(pub(crate) Kind);

#[derive(Clone)]
pub(crate) enum Kind {
    Sqlite(File),
    Postgres(Arc<Server>),
}

impl Location {
    /// Where `StateStore` says, or else in the folder `state`.
    pub fn new(state: &Path, config: &Config) -> Self {
        config.database.clone().map_or_else(|| state.into(), Self::from)
    }

    /// Whether several controllers can use it.
    pub fn is_shared(&self) -> bool {
        matches!(self.0, Kind::Postgres(_))
    }

    /// The SQLite file, which may not exist yet.
    pub fn file(&self) -> Option<PathBuf> {
        if let Kind::Sqlite(file) = &self.0 { Some(file.path()) } else { None }
    }

    pub(crate) fn create(&self) -> Result<(), StoreError> {
        let Kind::Sqlite(file) = &self.0 else { return Ok(()) };
        file.create().map_err(|error| self.error("create", error.into()))
    }

    pub(crate) fn connect(&self, purpose: Purpose) -> Result<Connection, StoreError> {
        Ok(match &self.0 {
            Kind::Sqlite(file) => {
                Connection::Sqlite(file.connect(purpose == Purpose::Reads).map_err(|cause| self.error("open", cause))?)
            }
            Kind::Postgres(server) => Connection::Postgres(Session::new(server.clone(), purpose).into()),
        })
    }

    pub(crate) fn error(&self, action: &'static str, cause: Cause) -> StoreError {
        let is_full = matches!((&self.0, &cause), (Kind::Sqlite(file), Cause::Unusable(_)) if file.is_nearly_full());
        StoreError { action, place: self.to_string(), cause: if is_full { Cause::Full } else { cause } }
    }
}

impl From<&Path> for Location {
    fn from(folder: &Path) -> Self {
        Self(Kind::Sqlite(File::locate(folder)))
    }
}

impl From<&PathBuf> for Location {
    fn from(folder: &PathBuf) -> Self {
        folder.as_path().into()
    }
}

impl From<&Self> for Location {
    fn from(location: &Self) -> Self {
        location.clone()
    }
}

impl From<Database> for Location {
    fn from(database: Database) -> Self {
        Self(Kind::Postgres(Arc::new(Server::new(database))))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Sqlite(file) => file.path().display().fmt(f),
            Kind::Postgres(server) => server.database.fmt(f),
        }
    }
}
