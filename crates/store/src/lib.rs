//! The controller's durable state: jobs, their history, scripts and nodes, in SQLite.
//!
//! One [`Store`] writes. Each other thread reads through a [`Reader`] of its own.

mod accounts;
mod archive;
mod attempts;
mod commit;
mod crontabs;
mod database;
mod editions;
mod error;
mod history;
mod load;
mod payloads;
mod reservations;
mod schema;
mod steps;
mod triggers;
mod usage;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::Path;

use drover_model::{Changes, HistoryFilter, Job, Partition, Payload, StepRecord, Stored, Timestamp};
use lru::LruCache;
use rusqlite::Connection;

use database::Database;
pub use error::{Cause, StoreError};
pub use load::MAX_ENDED_JOBS;
pub use payloads::payload_id;

/// How many requests are remembered, so that the tasks of an array write or decode theirs once.
const REMEMBERED_REQUESTS: NonZeroUsize = NonZeroUsize::new(4096).expect("it is not zero");

#[derive(prost::Message)]
struct EditedPartitions {
    #[prost(message, repeated, tag = "1")]
    partitions: Vec<Partition>,
}

pub struct Store {
    database: Database,
    connection: Connection,
    epoch: u64,
    stored_revisions: LruCache<u64, ()>,
    /// Whether the connection syncs each commit.
    syncs: bool,
    is_synced: bool,
}

impl Store {
    /// Opens or creates the store in the folder `dir`, migrates it and raises its epoch.
    pub fn open(dir: &Path) -> Result<Self, StoreError> {
        Self::open_database(Database::prepare(dir)?)
    }

    fn open_database(database: Database) -> Result<Self, StoreError> {
        let open = || {
            let mut connection = database.connect()?;
            let epoch = schema::take_over(&mut connection)?;
            Ok((connection, epoch))
        };
        let (connection, epoch) = open().map_err(|cause| database.error("open", cause))?;
        Ok(Self {
            database,
            connection,
            epoch,
            stored_revisions: LruCache::new(REMEMBERED_REQUESTS),
            syncs: true,
            is_synced: true,
        })
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// What `control` starts from: unfinished jobs, and those that ended in the last `min_job_age` seconds.
    pub fn load(&mut self, now: Timestamp, min_job_age: u32) -> Result<Stored, StoreError> {
        load::load(&mut self.connection, now, min_job_age).map_err(|cause| self.database.error("read", cause))
    }

    /// Writes all of `changes` and syncs them, or writes none. The store stays usable after a failure.
    /// Changes to steps alone are not synced: they outlast the process at once, and the machine after `sync`.
    pub fn commit(&mut self, changes: &Changes) -> Result<(), StoreError> {
        if changes.is_empty() {
            return Ok(());
        }
        self.write(changes).map_err(|cause| {
            self.stored_revisions.clear();
            self.database.error("write", cause)
        })
    }

    fn write(&mut self, changes: &Changes) -> Result<(), Cause> {
        let syncs = !changes.only_steps;
        if syncs != self.syncs {
            self.connection.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
            self.syncs = syncs;
        }
        commit::commit(&mut self.connection, self.epoch, &mut self.stored_revisions, changes)?;
        self.is_synced = syncs;
        Ok(())
    }

    /// Whether every commit is on disk.
    pub fn is_synced(&self) -> bool {
        self.is_synced
    }

    pub fn sync(&mut self) -> Result<(), StoreError> {
        self.is_synced = true;
        self.database.sync_log().map_err(|error| self.database.error("write", error.into()))
    }

    pub fn reader(&self) -> Result<Reader, StoreError> {
        Reader::connect(self.database.clone())
    }
}

/// Sees every commit that has returned, and never delays one.
pub struct Reader {
    database: Database,
    connection: Connection,
}

impl Reader {
    /// Opens the store in `dir`, which a [`Store`] has opened before.
    pub fn open(dir: &Path) -> Result<Self, StoreError> {
        Self::connect(Database::locate(dir))
    }

    fn connect(database: Database) -> Result<Self, StoreError> {
        let connect = || {
            let connection = database.connect()?;
            connection.pragma_update(None, "query_only", true)?;
            Ok(connection)
        };
        let connection = connect().map_err(|cause| database.error("open", cause))?;
        Ok(Self { database, connection })
    }

    /// Gives `each` the jobs that match, by submitted id, task and attempt. It may take its time over them.
    pub fn history(
        &self,
        filter: &HistoryFilter,
        now: Timestamp,
        each: impl FnMut(Job) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        history::stream(&self.connection, filter, now, each).map_err(|cause| self.database.error("read", cause))
    }

    /// One step of this attempt of a job.
    pub fn step(&self, job: &Job, step: u32) -> Result<Option<StepRecord>, StoreError> {
        steps::read(&self.connection, job, step).map_err(|cause| self.database.error("read", cause))
    }

    pub fn payload(&self, id: &[u8]) -> Result<Option<Payload>, StoreError> {
        payloads::read(&self.connection, id).map_err(|cause| self.database.error("read", cause))
    }
}
