//! Steps as rows of `steps`.

use std::sync::Arc;

use drover_model::{Job, Step, StepRecord};
use prost::Message;
use rusqlite::Connection;

use crate::Cause;
use crate::attempts::{decode, record};
use crate::load::select;

/// Reads a `StepRecord` without its layout, which grows with the step's nodes.
#[derive(prost::Message)]
struct Summary {
    #[prost(message, optional, tag = "3")]
    step: Option<Step>,
}

pub fn write(connection: &Connection, steps: &[Arc<StepRecord>]) -> Result<(), Cause> {
    let mut write = connection.prepare_cached(
        "INSERT INTO steps VALUES ($1, $2, $3, $4)
         ON CONFLICT (record, step) DO UPDATE SET live = excluded.live, content = excluded.content",
    )?;
    // A wide step changes once for each of its nodes, and only the last change matters.
    let mut written = std::collections::HashSet::new();
    for step in steps.iter().rev() {
        let key = (record(step.job, step.attempt), step.id());
        if written.insert(key) {
            write.execute((key.0, key.1, i64::from(!step.has_ended()), step.encode_to_vec()))?;
        }
    }
    Ok(())
}

pub fn live(connection: &Connection) -> Result<Vec<StepRecord>, Cause> {
    select(connection, "SELECT content FROM steps WHERE live = 1", [], |row| decode(row, 0))
}

pub fn read(connection: &Connection, job: &Job, step: u32) -> Result<Option<StepRecord>, Cause> {
    let key = (record(job.id(), job.status.attempt), step);
    Ok(select(connection, "SELECT content FROM steps WHERE record = $1 AND step = $2", key, |row| decode(row, 0))?
        .pop())
}

/// The steps of an attempt that the accounts show: those that started, but for `sbcast`'s copies.
pub fn accounted(connection: &Connection, job: &Job) -> Result<Vec<Step>, Cause> {
    if job.status.steps_made == 0 {
        return Ok(Vec::new());
    }
    let query = "SELECT content FROM steps WHERE record = $1 ORDER BY step";
    let rows = select(connection, query, [record(job.id(), job.status.attempt)], |row| decode::<Summary>(row, 0))?;
    Ok(rows.into_iter().filter_map(|row| row.step).filter(|step| step.node_count > 0 && !step.is_transfer()).collect())
}
