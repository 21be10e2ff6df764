//! Removing the scripts and environments that no job names any more, a few at a time between commits.
//!
//! Every step first marks what the requests that it has not seen yet name, so a job that comes meanwhile keeps its own.

use std::collections::HashSet;

use drover_model::JobRequest;

use crate::failover::fence;
use crate::sql::{Connection, decode, select};
use crate::tables::payloads;
use crate::{Cause, Store, StoreError};

const ROWS_PER_STEP: usize = 500;

#[derive(Default)]
pub struct Sweep {
    /// Of the last request that was marked. Revisions only grow.
    revision: Option<i64>,
    /// The start of each hash that is in use. Two that share it would only keep something for longer.
    live: HashSet<u64>,
    /// Manifests go first, since one that is stored is taken to have all of its pieces.
    is_at_pieces: bool,
    last_hash: Vec<u8>,
}

impl Store {
    /// Takes one step. Returns whether there are more.
    pub fn sweep(&mut self) -> Result<bool, StoreError> {
        self.written = Default::default();
        let mut sweep = std::mem::take(&mut self.sweep);
        let goes_on = fence::write(&self.connection, self.epoch, || sweep.step(&self.connection));
        if matches!(goes_on, Ok(true)) {
            self.sweep = sweep;
        }
        goes_on.map_err(|cause| self.location.error("purge", cause))
    }
}

impl Sweep {
    fn step(&mut self, connection: &Connection) -> Result<bool, Cause> {
        if self.mark(connection)? == ROWS_PER_STEP {
            return Ok(true);
        }
        let query = "SELECT hash FROM contents WHERE hash > $1 ORDER BY hash LIMIT $2";
        let mut hashes: Vec<Vec<u8>> = select(connection, query, (&self.last_hash, ROWS_PER_STEP), |row| row.get(0))?;
        let (is_last_page, was_at_pieces) = (hashes.len() < ROWS_PER_STEP, self.is_at_pieces);
        self.last_hash = hashes.last().filter(|_| !is_last_page).cloned().unwrap_or_default();
        self.is_at_pieces |= is_last_page;
        hashes.retain(|hash| !self.live.contains(&start_of(hash)));
        for hash in hashes {
            if was_at_pieces || !payloads::is_piece(connection, &hash)? {
                connection.execute("DELETE FROM contents WHERE hash = $1", [&hash])?;
            }
        }
        Ok(!(was_at_pieces && is_last_page))
    }

    /// Returns the number of requests that it read.
    fn mark(&mut self, connection: &Connection) -> Result<usize, Cause> {
        let query = "SELECT revision, request FROM requests WHERE revision > $1 ORDER BY revision LIMIT $2";
        let read = |row: &crate::sql::Row<'_>| Ok((row.get(0)?, decode::<JobRequest>(row, 1)?.payload_id));
        let requests: Vec<(i64, _)> = select(connection, query, (self.revision.unwrap_or(-1), ROWS_PER_STEP), read)?;
        for (revision, id) in &requests {
            self.revision = Some(*revision);
            if self.live.insert(start_of(id)) {
                self.live.extend(payloads::pieces(connection, id)?.iter().map(|hash| start_of(hash)));
            }
        }
        Ok(requests.len())
    }
}

fn start_of(hash: &[u8]) -> u64 {
    hash.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
}
