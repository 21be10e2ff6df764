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

#[derive(Default)]
pub(super) struct Pace {
    time: Timestamp,
    work: usize,
    endings: usize,
    /// What the last whole pass left blocked.
    pub standing: Pass,
}

impl Pace {
    pub fn after(pass: Pass, work: usize, now: Timestamp) -> Self {
        let standing = if work > SMALL_WORK { pass.settled() } else { Pass::default() };
        Self { time: now, work, endings: 0, standing }
    }

    pub fn count_ending(&mut self) {
        self.endings += 1;
    }

    pub fn is_long(&self) -> bool {
        self.work > SMALL_WORK
    }

    pub fn due(&self) -> Timestamp {
        self.time + 1 + (self.work / WORK_PER_SECOND) as i64
    }

    pub fn due_after_drift(&self) -> Option<Timestamp> {
        self.is_long().then(|| self.time + QUIET_SECONDS)
    }

    pub fn allows_pass(&self, now: Timestamp) -> bool {
        self.work <= SMALL_WORK + self.endings * WORK_PER_ENDING || !(self.time..self.due()).contains(&now)
    }
}
