//! Reading back what `control` starts from. The cost follows the size of the queue, not of the history.

use std::collections::BTreeSet;

use drover_model::{Counters, IndexSet, Job, JobId, JobState, JobStatus, Receipt, Stored, Timestamp};
use lru::LruCache;
use rusqlite::{Connection, Params, Row};

use crate::attempts::{Decoder, LAST_ATTEMPT, NO_TASK, UNFINISHED, decode};
use crate::{Cause, EditedPartitions};

/// Of the jobs that ended lately, at most this many of the latest are loaded.
pub const MAX_ENDED_JOBS: u32 = 50_000;

pub fn load(connection: &mut Connection, now: Timestamp, min_job_age: u32) -> Result<Stored, Cause> {
    let snapshot = &connection.transaction()?;
    let jobs = jobs(snapshot, now.saturating_sub(min_job_age.into()))?;
    let arrays: BTreeSet<JobId> = jobs.iter().filter_map(|job| Some(job.status.array.as_ref()?.job)).collect();
    let failed_tasks = arrays.into_iter().map(|array| Ok((array, failed_tasks(snapshot, array)?)));
    let partitions = |row: &Row<'_>| Ok(decode::<EditedPartitions>(row, 0)?.partitions);
    let receipts = "SELECT uid, request_key, given, reply FROM receipts WHERE given >= $1 ORDER BY serial";
    Ok(Stored {
        failed_tasks: failed_tasks.collect::<Result<_, Cause>>()?,
        jobs,
        steps: crate::steps::live(snapshot)?,
        crontabs: crate::crontabs::load(snapshot)?,
        triggers: crate::triggers::load(snapshot)?,
        reservations: crate::reservations::load(snapshot)?,
        accounts: crate::accounts::load(snapshot)?,
        scripts: crate::editions::load(snapshot)?,
        cluster_event: crate::accounts::open_event(snapshot, "")?,
        nodes: select(snapshot, "SELECT record FROM nodes ORDER BY name", [], |row| decode(row, 0))?,
        partitions: select(snapshot, "SELECT partitions FROM edited_partitions", [], partitions)?.pop(),
        counters: snapshot.query_row("SELECT next_job, next_revision FROM cluster", [], |row| {
            Ok(Counters { next_job: row.get(0)?, next_revision: row.get(1)? })
        })?,
        usage: crate::usage::load(snapshot)?,
        receipts: select(snapshot, receipts, [now.saturating_sub(Receipt::KEPT_SECONDS)], |row| {
            Ok(Receipt { uid: row.get(0)?, key: row.get(1)?, time: row.get(2)?, reply: row.get(3)? })
        })?,
    })
}

fn jobs(connection: &Connection, ended_since: Timestamp) -> Result<Vec<Job>, Cause> {
    let query = format!(
        "SELECT revision, status FROM attempts WHERE finished BETWEEN $1 AND $2 AND {}
         ORDER BY finished DESC, submitted DESC LIMIT $3",
        is_last_attempt()
    );
    let mut decoder = Decoder { connection, requests: LruCache::unbounded() };
    let mut jobs = select(connection, &query, [UNFINISHED, UNFINISHED, i64::MAX], |row| decoder.job(row))?;
    jobs.extend(select(connection, &query, [ended_since, UNFINISHED - 1, MAX_ENDED_JOBS.into()], |row| {
        decoder.job(row)
    })?);
    jobs.sort_by_cached_key(Job::id);
    Ok(jobs)
}

fn failed_tasks(connection: &Connection, array: JobId) -> Result<IndexSet, Cause> {
    let query = format!(
        "SELECT task, status FROM attempts WHERE submitted = $1 AND finished <> $2 AND state <> $3 AND {}",
        is_last_attempt()
    );
    let mut tasks = Vec::new();
    select(connection, &query, (array, UNFINISHED, i32::from(JobState::Completed)), |row| {
        match row.get(0)? {
            NO_TASK => {
                let never_started = decode::<JobStatus>(row, 1)?.array.and_then(|part| part.waiting);
                tasks.extend(never_started.unwrap_or_default().iter());
            }
            task => tasks.push(task),
        }
        Ok(())
    })?;
    Ok(tasks.into_iter().collect())
}

fn is_last_attempt() -> String {
    format!(
        "NOT EXISTS (SELECT 1 FROM attempts later
         WHERE later.record > attempts.record AND later.record <= (attempts.record | {LAST_ATTEMPT}))"
    )
}

pub fn select<T>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
    read: impl FnMut(&Row<'_>) -> Result<T, Cause>,
) -> Result<Vec<T>, Cause> {
    connection.prepare_cached(query)?.query_and_then(parameters, read)?.collect()
}
