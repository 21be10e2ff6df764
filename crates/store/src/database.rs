//! The SQLite file: where it is, who may read it, and how it is opened.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::{Cause, StoreError};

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

#[derive(Clone)]
pub struct Database {
    dir: PathBuf,
    on_network: bool,
}

impl Database {
    pub fn locate(dir: &Path) -> Self {
        let kind = rustix::fs::statfs(dir).map(|found| found.f_type as u32);
        Self { dir: dir.to_owned(), on_network: kind.is_ok_and(|kind| NETWORK_FILE_SYSTEMS.contains(&kind)) }
    }

    /// Makes the folder and the file, for their owner alone: they hold users' scripts and environments.
    pub fn prepare(dir: &Path) -> Result<Self, StoreError> {
        let create = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
            fs::set_permissions(dir, Permissions::from_mode(0o700))?;
            // SQLite gives its other files the mode of this one.
            match OpenOptions::new().write(true).create_new(true).mode(0o600).open(dir.join(FILE_NAME)) {
                Ok(_) => {
                    dir.ancestors().take(2).filter_map(|dir| File::open(dir).ok()).try_for_each(|dir| dir.sync_all())
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                Err(error) => Err(error),
            }
        };
        let created = create();
        let database = Self::locate(dir);
        created.map_err(|error| database.error("create", error.into()))?;
        Ok(database)
    }

    pub fn connect(&self) -> Result<Connection, Cause> {
        // The log's index is normally a shared mapping, which a network file system does not keep coherent.
        // `unix-excl` keeps it in this process's memory, and locks every other process out.
        let vfs = if self.on_network { c"unix-excl" } else { c"unix" };
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs(self.dir.join(FILE_NAME), flags, vfs)?;
        connection.busy_timeout(Duration::from_secs(2))?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.pragma_update(None, "temp_store", "MEMORY")?;
        Ok(connection)
    }

    /// SQLite holds no lock on this file, so closing it releases none.
    pub fn sync_log(&self) -> io::Result<()> {
        File::open(self.dir.join(format!("{FILE_NAME}-wal")))?.sync_data()
    }

    pub fn error(&self, action: &'static str, cause: Cause) -> StoreError {
        let nearly_full = || {
            rustix::fs::statvfs(&self.dir)
                .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < NEARLY_FULL_BYTES)
        };
        let cause = if matches!(cause, Cause::Unusable(_)) && nearly_full() { Cause::Full } else { cause };
        StoreError { action, path: self.dir.join(FILE_NAME), cause }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use drover_model::{Changes, Payload};

    use super::*;
    use crate::{Store, payload_id};

    fn storing(script: Vec<u8>) -> (Vec<u8>, Changes) {
        let payload = Arc::new(Payload { script, ..Payload::default() });
        let id = payload_id(&payload);
        (id.clone(), Changes { payloads: vec![(id, payload)], ..Changes::default() })
    }

    #[test]
    fn on_a_network_file_system_no_memory_is_shared_through_a_file() {
        let dir = tempfile::tempdir().unwrap();
        let database = Database { on_network: true, ..Database::prepare(dir.path()).unwrap() };
        let mut store = Store::open_database(database).unwrap();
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

        store.connection.pragma_update(None, "max_page_count", 50).unwrap();
        let error = store.commit(&changes).unwrap_err();
        assert!(error.is_full(), "{error}");
        assert_eq!(store.load(0, 0).unwrap().jobs, []);

        store.connection.pragma_update(None, "max_page_count", 5000).unwrap();
        store.commit(&changes).unwrap();
        assert_eq!(store.load(0, 0).unwrap().jobs, changes.jobs);
        assert!(store.reader().unwrap().payload(&id).unwrap().is_some());
    }
}
