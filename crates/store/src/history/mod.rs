//! The history, as `sacct` lists it.

mod spans;
mod window;

use std::collections::VecDeque;
use std::ops::ControlFlow;

use drover_model::{HistoryFilter, Job, JobFilter, Timestamp};
use lru::LruCache;
use rusqlite::Connection;

use crate::attempts::Decoder;
use crate::{Cause, REMEMBERED_REQUESTS};
use spans::Span;
use window::Window;

/// Each page is one short transaction, so a slow listener never keeps the write-ahead log from being reused.
const PAGE_ROWS: usize = 1024;

pub fn stream(
    connection: &Connection,
    filter: &HistoryFilter,
    now: Timestamp,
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
        decoder: Decoder { connection, requests: LruCache::new(REMEMBERED_REQUESTS) },
        spans: if named.is_empty() {
            spans::since(connection, window.from)?
        } else {
            spans::named(connection, &named)?
        },
        window,
        owner: if let [uid] = wanted.uids[..] { Some(uid) } else { None },
    };
    // A job is held back until it is known whether a later attempt of it matches too.
    let mut held: Option<Job> = None;
    while !pages.spans.is_empty() {
        for mut job in pages.next()? {
            if (named.is_empty() || is_named(&job)) && wanted.admits(&job) && window.admits(wanted, &job) {
                if filter.with_steps {
                    job.status.steps = crate::steps::accounted(connection, &job)?;
                }
                let id = job.id();
                let due = held.replace(job).filter(|earlier| filter.all_attempts || earlier.id() != id);
                if due.is_some_and(|job| each(job).is_break()) {
                    return Ok(());
                }
            }
        }
    }
    let _ = held.map(each);
    Ok(())
}

struct Pages<'a> {
    decoder: Decoder<'a>,
    /// What is left to read.
    spans: VecDeque<Span>,
    window: Window,
    owner: Option<u32>,
}

impl Pages<'_> {
    fn next(&mut self) -> Result<Vec<Job>, Cause> {
        let snapshot = self.decoder.connection.unchecked_transaction()?;
        // `+ 0` keeps the planner on the index that gives the order.
        let mut select = snapshot.prepare_cached(
            "SELECT revision, status, submitted, task, record FROM attempts
             WHERE (submitted, task, record) >= ($1, $2, $3) AND (submitted, task) <= ($4, $5)
               AND finished + 0 >= $6 AND submit_time <= $7 AND owner = COALESCE($8, owner)
             ORDER BY submitted, task, record",
        )?;
        let mut jobs = Vec::new();
        while let Some(span) = self.spans.front_mut() {
            let Span { first, record, last } = *span;
            let (from, until) = (self.window.from, self.window.until);
            let mut rows = select.query((first.0, first.1, record, last.0, last.1, from, until, self.owner))?;
            while let Some(row) = rows.next()? {
                if jobs.len() == PAGE_ROWS {
                    *span = Span { first: (row.get(2)?, row.get(3)?), record: row.get(4)?, last };
                    return Ok(jobs);
                }
                jobs.push(self.decoder.job(row)?);
            }
            self.spans.pop_front();
        }
        Ok(jobs)
    }
}
