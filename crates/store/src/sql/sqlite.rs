//! The SQLite file: where it is, who may read it, how it is opened and how it is spoken to.

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{CachedStatement, Connection, OpenFlags, ToSql, params_from_iter};

use super::{Row, Value};
use crate::Cause;

const FILE_NAME: &str = "drover.db";
/// NFS, SMB, CIFS, SMB2, Lustre, GPFS, Ceph, BeeGFS, AFS, 9P and FUSE, as `statfs` names them.
const NETWORK_FILE_SYSTEMS: [u32; 11] = [
    0x6969,
    0x517B,
    0xFF53_4D42,
    0xFE53_4D42,
    0x0BD0_0BD0,
    0x4750_4653,
    0x00C3_6400,
    0x1983_0326,
    0x5346_414F,
    0x0102_1997,
    0x6573_5546,
];
/// With less room than this, an input/output error is put down to the lack of it.
const NEARLY_FULL_BYTES: u64 = 64 << 10;
const LEAST_CACHE_KIB: i64 = 1 << 10;
/// The log is copied into the file and begun again when it has so many pages.
const SHORT_LOG_PAGES: i64 = 1000;
const LONG_LOG_PAGES: i64 = 4000;
/// Room for those pages, their headers, and the commit that goes past the limit.
const SHORT_LOG_BYTES: u64 = 4200 << 10;
/// The log is laid out ahead only on a disk with this much room.
const AMPLE_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub struct File {
    dir: PathBuf,
    pub on_network: bool,
}

impl File {
    pub fn locate(dir: &Path) -> Self {
        // The folder may not have been made yet.
        let kind = dir.ancestors().find_map(|dir| rustix::fs::statfs(dir).ok()).map(|found| found.f_type as u32);
        Self { dir: dir.to_owned(), on_network: kind.is_some_and(|kind| NETWORK_FILE_SYSTEMS.contains(&kind)) }
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join(FILE_NAME)
    }

    /// Makes the folder and the file, for their owner alone: they hold users' scripts and environments.
    pub fn create(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)?;
        fs::set_permissions(&self.dir, Permissions::from_mode(0o700))?;
        // SQLite gives its other files the mode of this one.
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(self.path()) {
            Ok(_) => self.dir.ancestors().take(2).flat_map(fs::File::open).try_for_each(|dir| dir.sync_all()),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub fn connect(&self, only_reads: bool) -> Result<Connection, Cause> {
        // The log's index is normally a shared mapping, which a network file system does not keep coherent.
        // `unix-excl` keeps it in this process's memory, and locks every other process out.
        let vfs = if self.on_network { c"unix-excl" } else { c"unix" };
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs(self.path(), flags, vfs)?;
        connection.busy_timeout(Duration::from_secs(2))?;
        connection.set_prepared_statement_cache_capacity(96);
        connection.pragma_update(None, "temp_store", "MEMORY")?;
        connection.pragma_update(None, "query_only", only_reads)?;
        // A reader's cache is emptied by every commit, and the kernel has the pages anyway.
        connection.pragma_update(None, "cache_size", if only_reads { -256 } else { -LEAST_CACHE_KIB })?;
        Ok(connection)
    }

    /// SQLite holds no lock on this file, so closing it releases none.
    fn open_log(&self) -> io::Result<fs::File> {
        OpenOptions::new().append(true).open(self.dir.join(format!("{FILE_NAME}-wal")))
    }

    pub fn sync_log(&self) -> io::Result<()> {
        self.open_log()?.sync_data()
    }

    /// Pads the log with zeros, which SQLite takes for its end. A commit that makes it grow must also wait for the file
    /// system's own records. Call it within a transaction that writes.
    pub fn lay_out_log(&self) -> io::Result<()> {
        if self.free_bytes().is_none_or(|free| free < AMPLE_BYTES) {
            return Ok(());
        }
        let mut log = self.open_log()?;
        let missing = SHORT_LOG_BYTES.saturating_sub(log.metadata()?.len());
        io::copy(&mut io::repeat(0).take(missing), &mut log).and_then(|_| log.sync_data())
    }

    pub fn is_nearly_full(&self) -> bool {
        self.free_bytes().is_some_and(|free| free < NEARLY_FULL_BYTES)
    }

    fn free_bytes(&self) -> Option<u64> {
        rustix::fs::statvfs(&self.dir).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }
}

/// Gives the writer of a large file more cache, and a longer log, since its commits touch pages all over.
/// A commit that is not synced never copies the log, which would wait for the disk.
pub fn fit_to_size(connection: &Connection, syncs: bool) -> Result<(), Cause> {
    let pages: i64 = connection.pragma_query_value(None, "page_count", |row| row.get(0))?;
    connection.pragma_update(None, "cache_size", -(pages / 4).clamp(LEAST_CACHE_KIB, 32 << 10))?;
    let log_pages = if syncs { (pages / 16).clamp(SHORT_LOG_PAGES, LONG_LOG_PAGES) } else { 0 };
    Ok(connection.pragma_update(None, "wal_autocheckpoint", log_pages)?)
}

fn prepare<'a>(connection: &'a Connection, text: &str) -> Result<CachedStatement<'a>, Cause> {
    let statement = connection.prepare_cached(text)?;
    debug_assert!(
        (1..=statement.parameter_count()).all(|at| statement.parameter_name(at) == Some(&format!("${at}"))),
        "SQLite numbers parameters as they first appear, whatever they are called: {text}"
    );
    Ok(statement)
}

/// Returns how many rows it changed.
pub fn execute(connection: &Connection, statement: &str, values: &[Value<'_>]) -> Result<usize, Cause> {
    Ok(prepare(connection, statement)?.execute(params_from_iter(values))?)
}

pub fn each_row(
    connection: &Connection,
    query: &str,
    values: &[Value<'_>],
    each: &mut dyn FnMut(&Row<'_>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut statement = prepare(connection, query)?;
    let mut rows = statement.query(params_from_iter(values))?;
    while let Some(row) = rows.next()? {
        each(&Row::Sqlite(row))?;
    }
    Ok(())
}

pub fn transaction<T>(
    connection: &Connection,
    begin: &str,
    work: impl FnOnce() -> Result<T, Cause>,
) -> Result<T, Cause> {
    execute(connection, begin, &[])?;
    let result = work().and_then(|value| execute(connection, "COMMIT", &[]).map(|_| value));
    if !connection.is_autocommit() {
        drop(connection.execute_batch("ROLLBACK"));
    }
    result
}

pub fn value<'a>(row: &'a rusqlite::Row<'_>, column: usize) -> Option<Value<'a>> {
    Some(match row.get_ref(column).ok()? {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Text(text) => Value::Text(str::from_utf8(text).ok()?.into()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes),
        ValueRef::Real(_) => return None,
    })
}

impl ToSql for Value<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        }))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use drover_model::{Changes, Payload};

    use super::*;
    use crate::location::Kind;
    use crate::{Location, Store, payload_id};

    fn storing(script: Vec<u8>) -> (Vec<u8>, Changes) {
        let payload = Arc::new(Payload { script, ..Payload::default() });
        let id = payload_id(&payload);
        (id.clone(), Changes { payloads: vec![(id, payload)], ..Changes::default() })
    }

    #[test]
    fn on_a_network_file_system_no_memory_is_shared_through_a_file() {
        let dir = tempfile::tempdir().unwrap();
        let file = File { on_network: true, ..File::locate(dir.path()) };
        let mut store = Store::open(Location(Kind::Sqlite(file))).unwrap();
        let reader = store.reader().unwrap();
        let (id, changes) = storing(b"true".into());
        store.commit(&changes).unwrap();
        assert_eq!(reader.payload(&id).unwrap().unwrap().script, b"true");
        assert!(dir.path().join("drover.db-wal").exists());
        assert!(!dir.path().join("drover.db-shm").exists());
    }

    #[test]
    fn a_full_disk_refuses_the_whole_commit_and_the_next_one_works() {
        let dir = tempfile::tempdir().unwrap();
        let mut store = Store::open(dir.path()).unwrap();
        let (id, mut changes) = storing(vec![b'#'; 1 << 20]);
        changes.jobs.push(drover_model::Job::default());

        store.connection.script("PRAGMA max_page_count = 60").unwrap();
        let error = store.commit(&changes).unwrap_err();
        assert!(error.is_full(), "{error}");
        assert!(store.load(0, 0).unwrap().jobs.is_empty());

        store.connection.script("PRAGMA max_page_count = 5000").unwrap();
        store.commit(&changes).unwrap();
        assert_eq!(store.load(0, 0).unwrap().jobs[0].unpack(), changes.jobs[0]);
        assert!(store.reader().unwrap().payload(&id).unwrap().is_some());
    }
}
