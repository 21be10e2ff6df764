//! Which stretches of the history, in `sacct`'s order, can hold a match.

use std::collections::VecDeque;

use drover_model::{JobId, JobRef, Timestamp};

use crate::Cause;
use crate::sql::{Connection, select};
use crate::tables::attempts::{LAST_ATTEMPT, NO_TASK, record};

/// A window's jobs are located to within this many ids, which keeps the list of places short.
const IDS_PER_BLOCK: u32 = 256;

/// A submitted id and a task.
type Position = (JobId, u32);

#[derive(Clone, Copy)]
pub struct Span {
    pub first: Position,
    /// Where to begin among the rows at `first`.
    pub record: i64,
    pub last: Position,
}

/// Around every attempt that had not finished before `from`. One old job that still runs costs one block.
pub fn since(connection: &Connection, from: Timestamp) -> Result<VecDeque<Span>, Cause> {
    let query = "SELECT DISTINCT submitted / $1 * $1 FROM attempts WHERE finished >= $2";
    let blocks = select(connection, query, (IDS_PER_BLOCK, from), |row| {
        let first: JobId = row.get(0)?;
        Ok(((first, 0), (first + (IDS_PER_BLOCK - 1), NO_TASK)))
    })?;
    Ok(merged(blocks))
}

pub fn named(connection: &Connection, names: &[JobRef]) -> Result<VecDeque<Span>, Cause> {
    let mut stretches = Vec::new();
    for JobRef { id, tasks, .. } in names {
        if let Some(tasks) = tasks {
            stretches.extend(tasks.runs.iter().map(|run| ((*id, run.first), (*id, run.last))));
            stretches.push(((*id, NO_TASK), (*id, NO_TASK)));
        } else {
            stretches.push(((*id, 0), (*id, NO_TASK)));
            // It may be the id that a task got when it was split off.
            let query = "SELECT submitted, task FROM attempts WHERE record BETWEEN $1 AND $2";
            stretches.extend(select(connection, query, [record(*id, 0), record(*id, LAST_ATTEMPT)], |row| {
                let position = (row.get(0)?, row.get(1)?);
                Ok((position, position))
            })?);
        }
    }
    Ok(merged(stretches))
}

fn merged(mut stretches: Vec<(Position, Position)>) -> VecDeque<Span> {
    stretches.sort_unstable();
    let mut spans = VecDeque::<Span>::new();
    for (first, last) in stretches {
        match spans.back_mut() {
            Some(span) if first <= span.last => span.last = span.last.max(last),
            _ => spans.push_back(Span { first, record: 0, last }),
        }
    }
    spans
}
