//! What can go wrong, and what to do about it.

use std::error::Error;
use std::io;

use drover_model::{Code, Failure, RELEASE};
use rusqlite::ErrorCode;
use tokio_postgres::error::SqlState;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {place}: {cause}")]
pub struct StoreError {
    pub(crate) action: &'static str,
    pub(crate) place: String,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Archive(String),
    #[error("the disk is full. Free some space on it; nothing that was acknowledged is lost")]
    Full,
    #[error("Drover {0} wrote it, in a form that Drover {RELEASE} does not know. Run that release or a later one")]
    Newer(String),
    #[error("another controller has it open. Stop one of the two")]
    Taken,
    #[error("it is damaged ({0}). Restore the folder from a backup, or move it aside to start with no jobs")]
    Damaged(String),
    #[error("{0}. Check the disk and its quota, and that the controller's user owns the folder")]
    Unusable(String),
    /// A commit that ends so may yet take effect.
    #[error("the database is away ({0}). Running jobs go on; check PostgreSQL and the network to it")]
    Away(String),
    #[error("{0}. Check StateStore, and the server's log")]
    Refused(String),
    #[error("another session holds a lock on its tables. Look for it in pg_stat_activity")]
    Locked,
    #[error("another controller has taken over")]
    Deposed,
    #[error("its store was moved to {0}, and what is left would give job ids out again. Check StateStore")]
    Moved(String),
    #[error("it holds no store")]
    Absent,
    #[error("it already holds a store. Name an empty database, or move the file aside")]
    Occupied,
}

impl StoreError {
    pub fn is_full(&self) -> bool {
        matches!(self.cause, Cause::Full)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        // A command that is told this tries again, and may find another controller.
        let code =
            if matches!(error.cause, Cause::Away(_) | Cause::Deposed) { Code::Unreachable } else { Code::Storage };
        code.because(format!("the controller {error}"))
    }
}

impl From<rusqlite::Error> for Cause {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseBusy) => Self::Taken,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Unusable(error.to_string()),
        }
    }
}

impl From<tokio_postgres::Error> for Cause {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(answer) = error.as_db_error() else {
            let text = error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"));
            let broke = error.source().and_then(|source| source.downcast_ref::<io::Error>());
            // A certificate that does not pass comes as invalid data.
            let is_away = error.is_closed() || broke.is_some_and(|error| error.kind() != io::ErrorKind::InvalidData);
            return if is_away { Self::Away(text) } else { Self::Refused(text) };
        };
        let (code, text) = (answer.code(), answer.message().to_owned());
        let is_in = |classes: &[&str]| classes.iter().any(|class| code.code().starts_with(class));
        let ends_session = answer.parsed_severity() != Some(tokio_postgres::error::Severity::Error);
        match code {
            // Only the check of the epoch can do that.
            &SqlState::DIVISION_BY_ZERO => Self::Deposed,
            &SqlState::LOCK_NOT_AVAILABLE => Self::Locked,
            &SqlState::DISK_FULL if !ends_session => Self::Full,
            // A wrong password, or no such database.
            _ if is_in(&["28", "3D", "42"]) => Self::Refused(text),
            // It is unreachable, read-only, overloaded or stopping.
            _ if ends_session || is_in(&["08", "25", "40", "53", "57", "58"]) => Self::Away(text),
            &SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED => Self::Damaged(text),
            _ => Self::Refused(text),
        }
    }
}

impl From<prost::DecodeError> for Cause {
    fn from(error: prost::DecodeError) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Unusable(error.to_string()),
        }
    }
}
