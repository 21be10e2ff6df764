//! The history, as `sacct` lists it.

mod spans;
mod window;

use std::collections::VecDeque;
use std::ops::ControlFlow;

use drover_model::{HistoryFilter, Job, JobFilter, JobState, Timestamp};

use super::PAGE_ROWS;
use crate::Cause;
use crate::sql::Connection;
use crate::tables::attempts::{Attempt, Requests};
use crate::tables::steps;
use spans::Span;
use window::Window;

/// Where a page costs no round trip, it is small enough for its memory to stay in the cache and be used again.
const LOCAL_PAGE_ROWS: usize = 128;

pub fn stream(
    connection: &Connection,
    filter: &HistoryFilter,
    now: Timestamp,
    skipped: Option<JobState>,
    mut each: impl FnMut(Job) -> ControlFlow<()>,
) -> Result<(), Cause> {
    let everything = JobFilter::default();
    let wanted = filter.jobs.as_ref().unwrap_or(&everything);
    let window = Window::of(filter, now);
    let mut named = wanted.jobs.clone();
    named.sort_by_key(|name| name.id);
    let is_named = |job: &Job| {
        [job.id(), job.submitted_id()].into_iter().any(|id| {
            let first = named.partition_point(|name| name.id < id);
            named[first..].iter().take_while(|name| name.id == id).any(|name| name.names(job))
        })
    };

    let mut pages = Pages {
        connection,
        requests: Requests::default(),
        spans: if named.is_empty() {
            spans::since(connection, window.from)?
        } else {
            spans::named(connection, &named)?
        },
        window,
        owner: if let [uid] = wanted.uids[..] { Some(uid) } else { None },
        skipped: skipped.map_or(-1, Into::into),
    };
    // A job is held back until it is known whether a later attempt of it matches too.
    let mut held: Option<Job> = None;
    while !pages.spans.is_empty() {
        let mut jobs = connection.snapshot(|| pages.next())?;
        jobs.retain(|job| (named.is_empty() || is_named(job)) && wanted.admits(job) && window.admits(wanted, job));
        if filter.with_steps {
            steps::add_accounted(connection, &mut jobs)?;
        }
        for job in jobs {
            let id = job.id();
            let due = held.replace(job).filter(|earlier| filter.all_attempts || earlier.id() != id);
            if due.is_some_and(|job| each(job).is_break()) {
                return Ok(());
            }
        }
    }
    let _ = held.map(each);
    Ok(())
}

struct Pages<'a> {
    connection: &'a Connection,
    requests: Requests,
    /// What is left to read.
    spans: VecDeque<Span>,
    window: Window,
    owner: Option<u32>,
    /// Rows in this state are not even decoded.
    skipped: i32,
}

impl Pages<'_> {
    fn next(&mut self) -> Result<Vec<Job>, Cause> {
        // `+ 0` keeps the planner on the index that gives the order.
        let query = "SELECT revision, status, submitted, task, record FROM attempts
             WHERE (submitted, task, record) >= ($1, $2, $3) AND (submitted, task) <= ($4, $5)
               AND finished + 0 >= $6 AND submit_time <= $7 AND owner = COALESCE($8, owner) AND state <> $9
             ORDER BY submitted, task, record LIMIT $10";
        let rows = if self.connection.is_postgres() { PAGE_ROWS } else { LOCAL_PAGE_ROWS };
        let (Window { from, until, .. }, mut attempts) = (self.window, Vec::with_capacity(rows));
        while attempts.len() < rows
            && let Some(Span { first, record, last }) = self.spans.pop_front()
        {
            let limit = rows - attempts.len();
            let bounds = (first.0, first.1, record, last.0, last.1, from, until, self.owner, self.skipped, limit);
            self.connection.each_row(query, bounds, |row| {
                attempts.push(Attempt::read(row)?);
                // The next page begins just after this row, since an array's tasks may start in between.
                if attempts.len() == rows {
                    let record = row.get::<i64>(4)?.saturating_add(1);
                    self.spans.push_front(Span { first: (row.get(2)?, row.get(3)?), record, last });
                }
                Ok(())
            })?;
        }
        self.requests.join(self.connection, attempts)
    }
}
