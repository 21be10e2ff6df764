//! How often a large queue gets a whole pass. A small one gets it whenever anything changes.
//!
//! Between two whole passes, only jobs that have come to an empty class are tried, and they may take nothing that a
//! blocked job could use.

use drover_model::Timestamp;

use super::backfill::Pass;

/// Work is counted in tries of one class. A pass with no more than this is never put off.
const SMALL_WORK: usize = 1_000;
/// Each job that ends pays for this much, so that the cost to a job does not grow with the queue.
const WORK_PER_ENDING: usize = 4;
/// And each second for this much, so that a pass is never put off for long.
const WORK_PER_SECOND: usize = 30_000;
/// While no job comes, starts or ends, a long pass is repeated no more often than this.
const QUIET_SECONDS: Timestamp = 30;
/// A pass is cut short once a batch has so many starts, and the next batch begins it again. That bounds the wait for
/// a reply, and the memory of a batch.
const STARTS_PER_BATCH: usize = 1024;
/// Beginning again may cost a look at every running job, so a batch may have a start for this many of those.
const HOLDERS_PER_START: usize = 32;

pub(super) fn most_starts(holders: usize) -> usize {
    STARTS_PER_BATCH.max(holders / HOLDERS_PER_START)
}

#[derive(Default)]
pub(super) struct Pace {
    time: Timestamp,
    work: usize,
    endings: usize,
    /// The last pass was cut short, so the next is due at once.
    pub is_cut: bool,
    /// What the last whole pass left blocked.
    pub standing: Pass,
}

impl Pace {
    pub fn after(pass: Pass, work: usize, now: Timestamp) -> Self {
        let standing = if work > SMALL_WORK { pass.settled() } else { Pass::default() };
        Self { time: now, work, endings: 0, is_cut: false, standing }
    }

    pub fn count_ending(&mut self) {
        self.endings += 1;
    }

    pub fn is_long(&self) -> bool {
        self.work > SMALL_WORK
    }

    pub fn due(&self) -> Timestamp {
        if self.is_cut { self.time } else { self.time + 1 + (self.work / WORK_PER_SECOND) as i64 }
    }

    pub fn due_after_drift(&self) -> Option<Timestamp> {
        self.is_long().then(|| self.time + QUIET_SECONDS)
    }

    pub fn allows_pass(&self, now: Timestamp) -> bool {
        self.work <= SMALL_WORK + self.endings * WORK_PER_ENDING || !(self.time..self.due()).contains(&now)
    }
}
