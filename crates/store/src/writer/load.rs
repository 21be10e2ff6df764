//! Reading back what `control` starts from. The cost follows the size of the queue, not of the history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, mpsc};
use std::thread;

use drover_model::{Counters, IndexSet, Job, JobId, JobState, JobStatus, PackedJob, Receipt, Stored, Timestamp};

use super::EditedPartitions;
use crate::sql::{Connection, Row, decode, select, select_one};
use crate::tables::attempts::{LAST_ATTEMPT, NO_TASK, UNFINISHED};
use crate::{Cause, tables};

/// Of the jobs that ended lately, at most this many of the latest are loaded.
pub const MAX_ENDED_JOBS: u32 = 50_000;
const JOBS_PER_LOT: usize = 1024;

pub fn load(snapshot: &Connection, now: Timestamp, min_job_age: u32) -> Result<Stored, Cause> {
    let (jobs, arrays) = jobs(snapshot, now.saturating_sub(min_job_age.into()))?;
    let partitions = |row: &Row<'_>| Ok(decode::<EditedPartitions>(row, 0)?.partitions);
    let receipts = "SELECT uid, request_key, given, reply FROM receipts WHERE given >= $1 ORDER BY serial";
    Ok(Stored {
        failed_tasks: failed_tasks(snapshot, arrays)?,
        jobs,
        steps: tables::steps::live(snapshot)?,
        crontabs: tables::crontabs::load(snapshot)?,
        settings: tables::settings::load(snapshot)?,
        buffers: tables::buffers::load(snapshot)?,
        triggers: tables::triggers::load(snapshot)?,
        reservations: tables::reservations::load(snapshot)?,
        accounts: tables::accounts::load(snapshot)?,
        scripts: tables::editions::load(snapshot)?,
        cluster_event: tables::node_events::lasting(snapshot, "")?,
        nodes: select(snapshot, "SELECT record FROM nodes ORDER BY name", (), |row| decode(row, 0))?,
        partitions: select(snapshot, "SELECT partitions FROM edited_partitions", (), partitions)?.pop(),
        counters: select_one(snapshot, "SELECT next_job, next_revision FROM cluster", (), |row| {
            Ok(Counters { next_job: row.get(0)?, next_revision: row.get(1)? })
        })?,
        usage: tables::usage::load(snapshot)?,
        receipts: select(snapshot, receipts, [now.saturating_sub(Receipt::KEPT_SECONDS)], |row| {
            Ok(Receipt { uid: row.get(0)?, key: row.get(1)?, time: row.get(2)?, reply: row.get(3)? })
        })?,
    })
}

/// By owner and then by id, with the arrays that they belong to.
fn jobs(connection: &Connection, ended_since: Timestamp) -> Result<(Vec<PackedJob>, BTreeSet<JobId>), Cause> {
    let query = |order| {
        format!(
            "SELECT attempts.revision, status, request
         FROM attempts LEFT JOIN requests ON requests.revision = attempts.revision
         WHERE finished BETWEEN $1 AND $2 AND {} ORDER BY finished {order}, submitted {order} LIMIT $3",
            is_last_attempt()
        )
    };
    // The queue is read forwards, as only then does the kernel read ahead.
    let unfinished = ("ASC", [UNFINISHED, UNFINISHED, i64::MAX]);
    let ended = ("DESC", [ended_since, UNFINISHED - 1, MAX_ENDED_JOBS.into()]);
    // Checking a job takes as long as reading it, so another thread does that.
    thread::scope(|scope| {
        let (sender, lots) = mpsc::sync_channel(4);
        let (checker, mut lot) = (scope.spawn(move || check(lots.into_iter().flatten())), Vec::new());
        for (order, bounds) in [unfinished, ended] {
            connection.each_of_many(&query(order), bounds, |row| {
                lot.push(Encoded::read(row)?);
                if lot.len() == JOBS_PER_LOT {
                    // A checker that has stopped has the error to report.
                    drop(sender.send(std::mem::take(&mut lot)));
                }
                Ok(())
            })?;
        }
        drop((sender.send(lot), sender));
        checker.join().expect("checking does not panic")
    })
}

struct Encoded {
    /// The status, and then the request.
    bytes: Box<[u8]>,
    status_length: usize,
}

impl Encoded {
    fn read(row: &Row<'_>) -> Result<Self, Cause> {
        let (status, revision) = (row.bytes(1)?, row.get::<u64>(0)?);
        let request = row.bytes(2).map_err(|_| Cause::Damaged(format!("request {revision} is missing")))?;
        Ok(Self { bytes: [status, request].concat().into(), status_length: status.len() })
    }
}

fn check(rows: impl Iterator<Item = Encoded>) -> Result<(Vec<PackedJob>, BTreeSet<JobId>), Cause> {
    let (mut jobs, mut arrays, mut requests) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    let mut job = Job::default();
    for Encoded { bytes, status_length } in rows {
        let share = |task: &Job| {
            arrays.insert(task.submitted_id());
            Arc::clone(requests.entry(task.request.revision).or_insert_with(|| task.request.clone()))
        };
        let packed = PackedJob::from_encoded((bytes, status_length), &mut job, share)?;
        jobs.push((job.request.uid(), packed));
    }
    jobs.sort_unstable_by_key(|(uid, job)| (*uid, job.id()));
    Ok((jobs.into_iter().map(|(_, job)| job).collect(), arrays))
}

fn failed_tasks(connection: &Connection, arrays: BTreeSet<JobId>) -> Result<Vec<(JobId, IndexSet)>, Cause> {
    let query = format!(
        "SELECT submitted, task, status FROM attempts
         WHERE submitted = $1 AND finished <> {UNFINISHED} AND state <> {} AND {}",
        i32::from(JobState::Completed),
        is_last_attempt()
    );
    let mut arrays: BTreeMap<JobId, Vec<u32>> = arrays.into_iter().map(|array| (array, Vec::new())).collect();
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
