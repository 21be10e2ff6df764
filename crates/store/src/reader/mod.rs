//! Questions about the past, answered apart from the writer.

mod history;

use std::ops::ControlFlow;

use drover_model::{
    HistoryFilter, Job, JobId, JobState, NodeEvent, Payload, Reservation, StepRecord, Timestamp, Transaction,
};
use prost::Message;

use crate::sql::postgres::Purpose;
use crate::sql::{Connection, decode, select};
use crate::tables::attempts::{self, LAST_ATTEMPT, UNFINISHED};
use crate::tables::{payloads, steps};
use crate::{Location, StoreError};

/// Each page is one short transaction, so a slow listener never keeps the write-ahead log from being reused.
const PAGE_ROWS: usize = 1024;

/// Sees every commit that has returned, and never delays one.
pub struct Reader {
    location: Location,
    connection: Connection,
}

impl Reader {
    /// Opens a store that a [`Store`] has opened before.
    pub fn open(location: impl Into<Location>) -> Result<Self, StoreError> {
        let location = location.into();
        Ok(Self { connection: location.connect(Purpose::Reads)?, location })
    }

    /// Gives `each` the jobs that match, by submitted id, task and attempt. It may take its time over them.
    pub fn history(
        &self,
        filter: &HistoryFilter,
        now: Timestamp,
        each: impl FnMut(Job) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        history::stream(&self.connection, filter, now, None, each).map_err(|cause| self.location.error("read", cause))
    }

    /// As `history`, but passes quickly over the jobs that still wait.
    pub fn history_without_queue(
        &self,
        filter: &HistoryFilter,
        now: Timestamp,
        each: impl FnMut(Job) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        let skipped = Some(JobState::Pending);
        history::stream(&self.connection, filter, now, skipped, each)
            .map_err(|cause| self.location.error("read", cause))
    }

    /// One step of this attempt of a job.
    pub fn step(&self, job: &Job, step: u32) -> Result<Option<StepRecord>, StoreError> {
        steps::read(&self.connection, job, step).map_err(|cause| self.location.error("read", cause))
    }

    pub fn payload(&self, id: &[u8]) -> Result<Option<Payload>, StoreError> {
        payloads::read(&self.connection, id).map_err(|cause| self.location.error("read", cause))
    }

    /// Those that were not over by `time`.
    pub fn reservations(&self, time: Timestamp) -> Result<Vec<Reservation>, StoreError> {
        let query = "SELECT record FROM reservations WHERE finished > $1 ORDER BY id";
        select(&self.connection, query, [time], |row| decode(row, 0))
            .map_err(|cause| self.location.error("read", cause))
    }

    /// Oldest first.
    pub fn transactions(&self, each: impl FnMut(Transaction) -> ControlFlow<()>) -> Result<(), StoreError> {
        self.in_pages("SELECT serial, entry FROM transactions WHERE serial > $1 ORDER BY serial LIMIT $2", each)
    }

    /// In the order in which they began.
    pub fn node_events(&self, each: impl FnMut(NodeEvent) -> ControlFlow<()>) -> Result<(), StoreError> {
        self.in_pages("SELECT serial, event FROM node_events WHERE serial > $1 ORDER BY serial LIMIT $2", each)
    }

    fn in_pages<M: Message + Default>(
        &self,
        query: &str,
        mut each: impl FnMut(M) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        let mut after = 0_i64;
        loop {
            let page =
                select(&self.connection, query, (after, PAGE_ROWS), |row| Ok((row.get::<i64>(0)?, decode(row, 1)?)));
            let page = page.map_err(|cause| self.location.error("read", cause))?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = *last;
            if page.into_iter().try_for_each(|(_, message)| each(message)).is_break() {
                return Ok(());
            }
        }
    }

    /// Every attempt that has one of these ids as its own. An array's id does not bring its tasks.
    pub fn attempts_of(&self, ids: impl IntoIterator<Item = JobId>) -> Result<Vec<Job>, StoreError> {
        let found = self.connection.snapshot(|| attempts::of_ids(&self.connection, ids));
        found.map_err(|cause| self.location.error("read", cause))
    }

    /// Gives `each` the id and the attempt of every record that has no end, a page at a time.
    pub fn unfinished(&self, mut each: impl FnMut(JobId, u32)) -> Result<(), StoreError> {
        let query = "SELECT submitted, record FROM attempts WHERE finished = $1 AND (submitted, record) > ($2, $3)
                     ORDER BY submitted, record LIMIT $4";
        let mut after = (0, 0);
        loop {
            let bounds = (UNFINISHED, after.0, after.1, PAGE_ROWS);
            let page = select(&self.connection, query, bounds, |row| Ok((row.get::<JobId>(0)?, row.get::<i64>(1)?)));
            let page = page.map_err(|cause| self.location.error("read", cause))?;
            let Some(last) = page.last() else { return Ok(()) };
            after = *last;
            page.iter().for_each(|(_, record)| each((record >> 31) as JobId, *record as u32 & LAST_ATTEMPT));
        }
    }
}
