//! Reading back what `control` starts from. The cost follows the size of the queue, not of the history.

use std::collections::BTreeMap;

use drover_model::{Counters, IndexSet, Job, JobId, JobState, JobStatus, Receipt, Stored, Timestamp};

use crate::attempts::{Attempt, LAST_ATTEMPT, NO_TASK, Requests, UNFINISHED};
use crate::sql::{Connection, Row, decode, select, select_one};
use crate::{Cause, EditedPartitions};

/// Of the jobs that ended lately, at most this many of the latest are loaded.
pub const MAX_ENDED_JOBS: u32 = 50_000;

pub fn load(snapshot: &Connection, now: Timestamp, min_job_age: u32) -> Result<Stored, Cause> {
    let jobs = jobs(snapshot, now.saturating_sub(min_job_age.into()))?;
    let partitions = |row: &Row<'_>| Ok(decode::<EditedPartitions>(row, 0)?.partitions);
    let receipts = "SELECT uid, request_key, given, reply FROM receipts WHERE given >= $1 ORDER BY serial";
    Ok(Stored {
        failed_tasks: failed_tasks(snapshot, &jobs)?,
        jobs,
        steps: crate::steps::live(snapshot)?,
        crontabs: crate::crontabs::load(snapshot)?,
        triggers: crate::triggers::load(snapshot)?,
        reservations: crate::reservations::load(snapshot)?,
        accounts: crate::accounts::load(snapshot)?,
        scripts: crate::editions::load(snapshot)?,
        cluster_event: crate::accounts::open_event(snapshot, "")?,
        nodes: select(snapshot, "SELECT record FROM nodes ORDER BY name", (), |row| decode(row, 0))?,
        partitions: select(snapshot, "SELECT partitions FROM edited_partitions", (), partitions)?.pop(),
        counters: select_one(snapshot, "SELECT next_job, next_revision FROM cluster", (), |row| {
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
    let mut attempts = select(connection, &query, [UNFINISHED, UNFINISHED, i64::MAX], Attempt::read)?;
    attempts.extend(select(connection, &query, [ended_since, UNFINISHED - 1, MAX_ENDED_JOBS.into()], Attempt::read)?);
    let mut jobs = Requests::default().join(connection, attempts)?;
    jobs.sort_by_cached_key(Job::id);
    Ok(jobs)
}

/// For each array that one of `jobs` belongs to.
fn failed_tasks(connection: &Connection, jobs: &[Job]) -> Result<Vec<(JobId, IndexSet)>, Cause> {
    let query = format!(
        "SELECT submitted, task, status FROM attempts
         WHERE submitted = $1 AND finished <> {UNFINISHED} AND state <> {} AND {}",
        i32::from(JobState::Completed),
        is_last_attempt()
    );
    let mut arrays: BTreeMap<JobId, Vec<u32>> =
        jobs.iter().filter_map(|job| Some((job.status.array.as_ref()?.job, Vec::new()))).collect();
    let ids: Vec<JobId> = arrays.keys().copied().collect();
    connection.each_match(&query, &ids, |row| {
        let tasks = arrays.entry(row.get(0)?).or_default();
        match row.get(1)? {
            NO_TASK => {
                let never_started = decode::<JobStatus>(row, 2)?.array.and_then(|part| part.waiting);
                tasks.extend(never_started.unwrap_or_default().iter());
            }
            task => tasks.push(task),
        }
        Ok(())
    })?;
    Ok(arrays.into_iter().map(|(array, tasks)| (array, tasks.into_iter().collect())).collect())
}

/// As `NOT EXISTS`, PostgreSQL might compare every row with every other.
fn is_last_attempt() -> String {
    format!(
        "(SELECT 1 FROM attempts later
          WHERE later.record > attempts.record AND later.record <= (attempts.record | {LAST_ATTEMPT}) LIMIT 1) IS NULL"
    )
}
