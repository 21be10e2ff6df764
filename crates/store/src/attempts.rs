//! Jobs as rows of `attempts` and `requests`.

use std::sync::Arc;

use drover_model::{Job, JobId, JobRequest, JobStatus, Timestamp};
use lru::LruCache;
use prost::Message;
use rusqlite::{Connection, Row};

use crate::Cause;

/// In `task`: not one task of an array. An array's remainder therefore sorts after its tasks.
pub const NO_TASK: u32 = u32::MAX;
/// In `finished`.
pub const UNFINISHED: Timestamp = Timestamp::MAX;
/// The low bits of `record`.
pub const LAST_ATTEMPT: u32 = u32::MAX >> 1;

pub fn record(id: JobId, attempt: u32) -> i64 {
    (i64::from(id) << 31) | i64::from(attempt.min(LAST_ATTEMPT))
}

pub fn write(connection: &Connection, jobs: &[Job], stored_revisions: &mut LruCache<u64, ()>) -> Result<(), Cause> {
    let mut add_request = connection.prepare_cached("INSERT INTO requests VALUES ($1, $2) ON CONFLICT DO NOTHING")?;
    let mut add = connection
        .prepare_cached("INSERT INTO attempts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING")?;
    // Naming a column rewrites its index even if its value stays, so those that seldom change are set apart.
    let mut update = connection.prepare_cached(
        "UPDATE attempts SET finished = $1, submit_time = $2, state = $3, revision = $4, status = $5
         WHERE record = $6 AND submitted = $7 AND task = $8",
    )?;
    let mut remove = connection.prepare_cached("DELETE FROM attempts WHERE record = $1")?;

    for job @ Job { request, status } in jobs {
        let revision = request.revision;
        if stored_revisions.put(revision, ()).is_none() {
            add_request.execute((revision, request.encode_to_vec()))?;
        }
        let (record, submitted) = (record(status.id, status.attempt), job.submitted_id());
        let (task, submit_time, state) = (job.task().unwrap_or(NO_TASK), status.submit_time, status.state);
        let finished = if job.is_finished() { status.end_time.unwrap_or(submit_time) } else { UNFINISHED };
        let blob = status.encode_to_vec();
        let row = (record, submitted, task, finished, submit_time, request.uid(), state, revision, &blob);
        if update.execute((finished, submit_time, state, revision, &blob, record, submitted, task))? == 0
            && add.execute(row)? == 0
        {
            // The remainder of an array has become one of its tasks.
            remove.execute([record])?;
            add.execute(row)?;
        }
    }
    Ok(())
}

/// Makes jobs of rows that begin with `revision, status`. Those of one revision share their request.
pub struct Decoder<'a> {
    pub connection: &'a Connection,
    pub requests: LruCache<u64, Arc<JobRequest>>,
}

impl Decoder<'_> {
    pub fn job(&mut self, row: &Row<'_>) -> Result<Job, Cause> {
        let revision = row.get(0)?;
        let request = self.requests.try_get_or_insert(revision, || {
            let mut select = self.connection.prepare_cached("SELECT request FROM requests WHERE revision = $1")?;
            let mut rows = select.query([revision])?;
            let row = rows.next()?.ok_or_else(|| Cause::Damaged(format!("request {revision} is missing")))?;
            decode(row, 0).map(Arc::new)
        })?;
        Ok(Job { request: request.clone(), status: decode::<JobStatus>(row, 1)? })
    }
}

pub fn decode<M: Message + Default>(row: &Row<'_>, column: usize) -> Result<M, Cause> {
    let blob = row.get_ref(column)?.as_blob().map_err(|error| Cause::Damaged(error.to_string()))?;
    Ok(M::decode(blob)?)
}
