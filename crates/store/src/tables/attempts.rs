//! Jobs as rows of `attempts` and `requests`.

use std::collections::HashMap;
use std::sync::Arc;

use drover_model::{Job, JobId, JobRequest, JobStatus, Timestamp};
use lru::LruCache;
use prost::Message;

use super::latest;
use crate::Cause;
use crate::sql::{Connection, Parameters, Row, decode, select, sqlite};

/// In `task`: not one task of an array. An array's remainder therefore sorts after its tasks.
pub const NO_TASK: u32 = u32::MAX;
/// In `finished`.
pub const UNFINISHED: Timestamp = Timestamp::MAX;
/// The low bits of `record`.
pub const LAST_ATTEMPT: u32 = u32::MAX >> 1;

pub fn record(id: JobId, attempt: u32) -> i64 {
    (i64::from(id) << 31) | i64::from(attempt.min(LAST_ATTEMPT))
}

const PUT: &str = "INSERT INTO attempts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (record) DO UPDATE SET
    submitted = excluded.submitted, task = excluded.task, finished = excluded.finished, submit_time = excluded.submit_time,
    owner = excluded.owner, state = excluded.state, revision = excluded.revision, status = excluded.status";
// In SQLite, to name a column rewrites its index even if its value stays, so the usual changes name as few as they can.
const GO_ON: &str = "UPDATE attempts SET state = $1, status = $2
    WHERE finished = $3 AND record = $4 AND submitted = $5 AND task = $6 AND submit_time = $7 AND revision = $8";
const FINISH: &str = "UPDATE attempts SET state = $1, status = $2, finished = $3
    WHERE record = $4 AND submitted = $5 AND task = $6 AND submit_time = $7 AND revision = $8";

pub fn write(connection: &Connection, jobs: &[Job], stored_revisions: &mut LruCache<u64, ()>) -> Result<(), Cause> {
    let (mut requests, mut rows) = (Vec::new(), Vec::new());
    for job @ Job { request, status } in latest(jobs, |job| record(job.id(), job.status.attempt)) {
        let (record, submitted, revision) = (record(status.id, status.attempt), job.submitted_id(), request.revision);
        let (task, submit_time, state) = (job.task().unwrap_or(NO_TASK), status.submit_time, status.state);
        let finished = if job.is_cleared() { status.end_time.unwrap_or(submit_time) } else { UNFINISHED };
        let blob = status.encode_to_vec();
        if let Connection::Sqlite(file) = connection {
            let update = if finished == UNFINISHED { GO_ON } else { FINISH };
            let change = (state, &blob, finished, record, submitted, task, submit_time, revision);
            // A row that has this revision already has its request.
            if change.with(|values| sqlite::execute(file, update, values))? > 0 {
                continue;
            }
        }
        if stored_revisions.put(revision, ()).is_none() {
            requests.push((revision, request.encode_to_vec()));
        }
        rows.push((record, submitted, task, finished, submit_time, request.uid(), state, revision, blob));
    }
    connection.insert_all("INSERT INTO requests VALUES ($1, $2) ON CONFLICT DO NOTHING", requests)?;
    connection.insert_all(PUT, rows)
}

pub fn of_ids(connection: &Connection, ids: impl IntoIterator<Item = JobId>) -> Result<Vec<Job>, Cause> {
    let (query, mut attempts) = ("SELECT revision, status FROM attempts WHERE record BETWEEN $1 AND $2", Vec::new());
    for id in ids {
        attempts.extend(select(connection, query, (record(id, 0), record(id, LAST_ATTEMPT)), Attempt::read)?);
    }
    Requests::default().join(connection, attempts)
}

/// A job without its request.
pub struct Attempt {
    revision: u64,
    status: JobStatus,
}

impl Attempt {
    /// From a row that begins with `revision, status`.
    pub fn read(row: &Row<'_>) -> Result<Self, Cause> {
        Ok(Self { revision: row.get(0)?, status: decode(row, 1)? })
    }
}

/// Makes jobs of attempts. Those of one revision share their request, even with those of the call before.
#[derive(Default)]
pub struct Requests(HashMap<u64, Arc<JobRequest>>);

impl Requests {
    pub fn join(&mut self, connection: &Connection, attempts: Vec<Attempt>) -> Result<Vec<Job>, Cause> {
        let mut wanted: Vec<u64> = attempts.iter().map(|attempt| attempt.revision).collect();
        wanted.sort_unstable();
        wanted.dedup();
        self.0.retain(|revision, _| wanted.binary_search(revision).is_ok());
        wanted.retain(|revision| !self.0.contains_key(revision));
        connection.each_match("SELECT revision, request FROM requests WHERE revision = $1", &wanted, |row| {
            self.0.insert(row.get(0)?, Arc::new(decode(row, 1)?));
            Ok(())
        })?;
        let job = |Attempt { revision, status }| match self.0.get(&revision) {
            Some(request) => Ok(Job { request: request.clone(), status }),
            None => Err(Cause::Damaged(format!("request {revision} is missing"))),
        };
        attempts.into_iter().map(job).collect()
    }
}
