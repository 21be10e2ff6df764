//! Steps as rows of `steps`.

use std::collections::HashMap;
use std::sync::Arc;

use drover_model::{Job, Step, StepRecord};
use prost::Message;

use super::attempts::record;
use super::latest;
use crate::Cause;
use crate::sql::{Connection, decode, select};

/// Reads a `StepRecord` without its layout, which grows with the step's nodes.
#[derive(prost::Message)]
struct Summary {
    #[prost(message, optional, tag = "3")]
    step: Option<Step>,
}

pub fn write(connection: &Connection, steps: &[Arc<StepRecord>]) -> Result<(), Cause> {
    let put = "INSERT INTO steps VALUES ($1, $2, $3, $4)
         ON CONFLICT (record, step) DO UPDATE SET live = excluded.live, content = excluded.content";
    let key = |step: &Arc<StepRecord>| (record(step.job, step.attempt), step.id());
    let row = |step: &Arc<StepRecord>| (key(step).0, step.id(), i64::from(!step.has_ended()), step.encode_to_vec());
    connection.insert_all(put, latest(steps, key).map(row).collect())
}

pub fn live(connection: &Connection) -> Result<Vec<StepRecord>, Cause> {
    select(connection, "SELECT content FROM steps WHERE live = 1 ORDER BY record, step", (), |row| decode(row, 0))
}

pub fn read(connection: &Connection, job: &Job, step: u32) -> Result<Option<StepRecord>, Cause> {
    let key = (record(job.id(), job.status.attempt), step);
    Ok(select(connection, "SELECT content FROM steps WHERE record = $1 AND step = $2", key, |row| decode(row, 0))?
        .pop())
}

/// Gives each attempt the steps that the accounts show: those that started, but for `sbcast`'s copies.
pub fn add_accounted(connection: &Connection, jobs: &mut [Job]) -> Result<(), Cause> {
    jobs.iter_mut().for_each(|job| job.status.steps.clear());
    let with_steps = jobs.iter_mut().filter(|job| job.status.steps_made > 0);
    let mut jobs: HashMap<i64, &mut Job> = with_steps.map(|job| (record(job.id(), job.status.attempt), job)).collect();
    let records: Vec<i64> = jobs.keys().copied().collect();
    connection.each_match(
        "SELECT record, content FROM steps WHERE record = $1 ORDER BY record, step",
        &records,
        |row| {
            let step = decode::<Summary>(row, 1)?.step.filter(|step| step.node_count > 0 && !step.is_transfer());
            if let Some(job) = jobs.get_mut(&row.get(0)?) {
                job.status.steps.extend(step);
            }
            Ok(())
        },
    )
}
