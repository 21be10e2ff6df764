//! Slurm's rules for which jobs belong to a period of time.

use drover_model::{HistoryFilter, Job, JobFilter, JobState, Timestamp};

#[derive(Clone, Copy)]
pub struct Window {
    pub from: Timestamp,
    pub until: Timestamp,
    /// A window with no end still leaves out a job whose `--begin` has not come.
    eligible_by: Timestamp,
}

impl Window {
    pub fn of(filter: &HistoryFilter, now: Timestamp) -> Self {
        Self {
            from: filter.from.unwrap_or(Timestamp::MIN),
            until: filter.until.unwrap_or(Timestamp::MAX),
            eligible_by: filter.until.unwrap_or(now),
        }
    }

    pub fn admits(self, filter: &JobFilter, job: &Job) -> bool {
        if !filter.states.is_empty() {
            return filter.states().any(|state| self.saw(state, job));
        }
        let came = if filter.jobs.is_empty() { self.was_eligible(job) } else { job.status.submit_time <= self.until };
        came && end(job).is_none_or(|end| end >= self.from)
    }

    fn was_eligible(self, job: &Job) -> bool {
        start(job).is_some_and(|start| start <= self.until)
            || job.status.eligible_time.is_some_and(|time| time <= self.eligible_by)
    }

    /// Whether `job` was in `state` at some time in the window. A state that was left in its first second does not
    /// count, so that a window of one instant holds what is true at that instant.
    fn saw(self, state: JobState, job: &Job) -> bool {
        let status = &job.status;
        let lasted = |left: Option<Timestamp>| left.is_none_or(|left| left > self.from);
        let started = start(job).is_some_and(|start| start <= self.until);
        let suspended_at = status.suspend_time.filter(|_| status.state() == JobState::Suspended);
        match state {
            JobState::Pending => self.was_eligible(job) && lasted(start(job).or(end(job))),
            JobState::Running => started && lasted(end(job).or(suspended_at)),
            JobState::Suspended => {
                let earlier = status.suspended_seconds > 0 && started && lasted(status.suspend_time.or(end(job)));
                earlier || suspended_at.is_some_and(|time| time <= self.until)
            }
            JobState::Configuring | JobState::Completing => job.shown_state() == state && started,
            _ => status.state() == state && end(job).is_some_and(|end| (self.from..=self.until).contains(&end)),
        }
    }
}

/// The record's own start and end are only estimates until they have come to pass.
fn start(job: &Job) -> Option<Timestamp> {
    job.status.start_time.filter(|_| job.has_started())
}

fn end(job: &Job) -> Option<Timestamp> {
    job.status.state().has_ended().then(|| job.status.end_time.unwrap_or(job.status.submit_time))
}
