//! What can go wrong, and what to do about it.

use std::io;
use std::path::PathBuf;

use drover_model::{Code, Failure, RELEASE};
use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct StoreError {
    pub(crate) action: &'static str,
    pub(crate) path: PathBuf,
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
}

impl StoreError {
    pub fn is_full(&self) -> bool {
        matches!(self.cause, Cause::Full)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Code::Storage.because(format!("the controller {error}"))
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
