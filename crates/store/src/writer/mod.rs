//! The one connection that writes: it loads the state, commits its changes, and purges in between.

mod archive;
mod commit;
mod load;
mod sweep;

use drover_model::{Changes, Partition, Stored, Timestamp};

use crate::failover::{fence, lease};
use crate::location::Kind;
use crate::sql::postgres::Purpose;
use crate::sql::{self, Connection};
use crate::{Cause, Location, Reader, StoreError, Term, schema};
use commit::Written;
pub use load::MAX_ENDED_JOBS;

const COMMITS_PER_FITTING: u64 = 1024;
/// Steps on more nodes than this, all told, take longer to write than to hand to another thread.
const FEW_STEP_NODES: u32 = 8;

#[derive(prost::Message)]
struct EditedPartitions {
    #[prost(message, repeated, tag = "1")]
    partitions: Vec<Partition>,
}

pub struct Store {
    location: Location,
    pub(crate) connection: Connection,
    epoch: u64,
    written: Written,
    sweep: sweep::Sweep,
    /// The archive that is known to end with a whole record.
    whole_archive: Option<std::path::PathBuf>,
    /// Whether the connection syncs each commit.
    syncs: bool,
    is_synced: bool,
    commits: u64,
}

impl Store {
    /// Opens or creates the store, migrates it and raises its epoch.
    pub fn open(location: impl Into<Location>) -> Result<Self, StoreError> {
        Self::open_for(location.into(), None)
    }

    /// As `open`. With a term, it fails as [`Cause::Deposed`] if that is over.
    pub fn open_for(location: Location, term: Option<Term>) -> Result<Self, StoreError> {
        location.create()?;
        let connection = location.connect(Purpose::Commits)?;
        let open = || {
            // Before anything is written, even a setting.
            schema::format(&connection)?;
            if connection.is_postgres() {
                lease::prepare(&connection)?;
            } else {
                connection.script(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216;",
                )?;
            }
            fence::take_over(&connection, term)
        };
        let epoch = open().map_err(|cause| location.error("open", cause))?;
        if let Kind::Sqlite(file) = &location.0 {
            // It only saves time.
            drop(connection.write(|| Ok(file.lay_out_log()?)));
        }
        Ok(Self {
            location,
            connection,
            epoch,
            written: Written::default(),
            sweep: Default::default(),
            whole_archive: None,
            syncs: true,
            is_synced: true,
            commits: 0,
        })
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// What `control` starts from: unfinished jobs, and those that ended in the last `min_job_age` seconds.
    pub fn load(&mut self, now: Timestamp, min_job_age: u32) -> Result<Stored, StoreError> {
        let connection = &self.connection;
        connection
            .snapshot(|| load::load(connection, now, min_job_age))
            .map_err(|cause| self.location.error("read", cause))
    }

    /// Writes all of `changes` and syncs them, or writes none. The store stays usable after a failure.
    /// On SQLite, changes to steps alone outlast the process at once, and the machine after `sync`.
    pub fn commit(&mut self, changes: &Changes) -> Result<(), StoreError> {
        if changes.is_empty() {
            return self.confirm();
        }
        self.write(changes).map_err(|cause| {
            self.written = Written::default();
            self.location.error("write", cause)
        })
    }

    /// Fails if another controller has opened the store since this one did.
    fn confirm(&self) -> Result<(), StoreError> {
        let is_ours = sql::exists(&self.connection, "SELECT 1 FROM cluster WHERE epoch = $1", [self.epoch]);
        is_ours
            .and_then(|is_ours| {
                if is_ours {
                    Ok(())
                } else {
                    Err(if self.location.is_shared() { Cause::Deposed } else { Cause::Taken })
                }
            })
            .map_err(|cause| self.location.error("write", cause))
    }

    fn write(&mut self, changes: &Changes) -> Result<(), Cause> {
        self.set_syncs(!changes.only_steps || self.connection.is_postgres())?;
        if self.commits.is_multiple_of(COMMITS_PER_FITTING) {
            self.fit_to_size()?;
        }
        self.commits += 1;
        // A later commit does not settle this, as SQLite syncs none that changes no page.
        self.is_synced &= self.syncs;
        fence::write(&self.connection, self.epoch, || commit::commit(&self.connection, &mut self.written, changes))
    }

    fn set_syncs(&mut self, syncs: bool) -> Result<(), Cause> {
        if syncs == self.syncs {
            return Ok(());
        }
        self.connection.script(if syncs { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
        self.syncs = syncs;
        self.fit_to_size()
    }

    fn fit_to_size(&self) -> Result<(), Cause> {
        let Connection::Sqlite(file) = &self.connection else { return Ok(()) };
        sql::sqlite::fit_to_size(file, self.syncs)
    }

    /// Whether every commit is known to be on disk.
    pub fn is_synced(&self) -> bool {
        self.is_synced
    }

    /// Whether to commit them would only write a few pages of a local file, for which a `sync` is already owed.
    pub fn is_quick(&self, changes: &Changes) -> bool {
        let is_local = matches!(&self.location.0, Kind::Sqlite(file) if !file.on_network);
        let nodes = || changes.steps.iter().map(|record| record.step().node_count.max(1)).sum::<u32>();
        is_local && !self.syncs && !self.is_synced && changes.only_steps && nodes() <= FEW_STEP_NODES
    }

    pub fn sync(&mut self) -> Result<(), StoreError> {
        self.sync_and_empty_log().map_err(|cause| self.location.error("write", cause))
    }

    fn sync_and_empty_log(&mut self) -> Result<(), Cause> {
        self.set_syncs(true)?;
        let Kind::Sqlite(file) = &self.location.0 else { return Ok(()) };
        file.sync_log()?;
        self.is_synced = true;
        self.connection.script("PRAGMA wal_checkpoint(PASSIVE)")
    }

    pub fn reader(&self) -> Result<Reader, StoreError> {
        Reader::open(&self.location)
    }
}
