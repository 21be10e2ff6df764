//! What the clock does to a job: start times, deadlines, warnings and time limits.

use drover_model::text::signal;
use drover_model::{Job, JobId, JobRequest, JobState, Resources, Timestamp, UNLIMITED};

use super::Ending;
use crate::Control;
use crate::notices::next_milestone;

/// A node that has just connected gets this long to report the jobs that ended in time while it was away.
pub(crate) const REPORTING_SECONDS: i64 = 2;

impl Control {
    pub(crate) fn next_job_timer(&self, job: &Job) -> Option<Timestamp> {
        if job.status.state() == JobState::Pending {
            let begin = job.status.eligible_time.filter(|begin| *begin > self.now);
            return begin
                .into_iter()
                .chain(self.switch_time(job))
                .chain(give_up_time(job))
                .chain(last_start(job).map(|time| time + 1))
                .min();
        }
        if let Some(passage) = &job.status.passage {
            return Some(passage.deadline);
        }
        if job.status.completing {
            return self.unkillable_time(job.script_host()?, job.status.end_time?);
        }
        if let Some(preemption) = job.status.preemption.filter(|_| !job.status.state().has_ended()) {
            return Some(preemption.deadline);
        }
        let connected = job.script_host().map_or(Some(self.started), |node| self.connected_since(node))?;
        let due = warning_time(job).into_iter().chain(next_milestone(job)).chain(self.kill_time(job)).min();
        due.filter(|_| job.status.state() == JobState::Running).map(|due| due.max(connected + REPORTING_SECONDS))
    }

    /// While a node is away, its own timer is what ends a wait for it.
    fn connected_since(&self, node: &str) -> Option<Timestamp> {
        self.links.get(node).filter(|link| link.session.is_some()).map(|link| link.since)
    }

    /// When processes that were told to stop at `stopped` have lingered too long.
    pub(crate) fn unkillable_time(&self, node: &str, stopped: Timestamp) -> Option<Timestamp> {
        let patience = self.site.config.kill_wait + self.site.config.unkillable_timeout;
        Some(stopped.max(self.connected_since(node)?) + i64::from(patience))
    }

    pub(crate) fn on_job_timer(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).cloned() else { return };
        if self.next_job_timer(&job).is_none_or(|due| due > self.now) && job.status.state() != JobState::Pending {
            return self.arm(&job);
        }
        if let Some(gate) = job.gate() {
            return self.on_gate_deadline(&job, gate);
        }
        let is_due = |time: Option<Timestamp>| time.is_some_and(|time| time <= self.now);
        match job.shown_state() {
            JobState::Pending if last_start(&job).is_some_and(|last| last < self.now) => {
                self.end(&job, Ending::Deadline)
            }
            JobState::Pending if is_due(give_up_time(&job)) => self.start_or_give_up(id),
            JobState::Pending if is_due(self.switch_time(&job)) => {
                let resources = Some(Resources { max_switches: None, ..job.request.shape().clone() });
                let request = self.revise(JobRequest { resources, ..JobRequest::clone(&job.request) });
                self.edit(id, |job| job.request = request);
            }
            JobState::Pending => self.edit(id, |_| {}),
            JobState::Running | JobState::Suspended if job.status.preemption.is_some() => {
                self.end(&job, Ending::Preempted)
            }
            JobState::Running if is_due(next_milestone(&job)) => self.mail_milestone(&job),
            JobState::Running if is_due(warning_time(&job)) => self.warn(&job),
            JobState::Running => self.end(&job, Ending::TimeLimit),
            JobState::Completing => self.give_up_on_killing(&job),
            _ => {}
        }
    }

    fn start_or_give_up(&mut self, id: JobId) {
        self.schedule_to_the_end();
        if let Some(job) = self.jobs.get(id).filter(|job| job.status.state() == JobState::Pending).cloned() {
            self.end(&job, Ending::GaveUp { reason: self.pending_reason(&job) });
        }
    }

    /// As in Slurm, the steps get TERM when the grace time begins, and the script only when it ends.
    pub(crate) fn warn_of_preemption(&mut self, job: &Job) {
        if job.request.warning.is_some() && self.site.config.preemption.sends_user_signal {
            self.send_warning(job);
        } else {
            drop(self.signal_steps(job, signal::TERM));
        }
    }

    fn warn(&mut self, job: &Job) {
        self.send_warning(job);
        self.edit(job.id(), |job| job.status.warned = true);
        if let Some(warning) = job.request.warning {
            self.note(
                job.id(),
                format!("{} sent before its time limit (--signal)", super::deeds::signal_name(warning.signal)),
            );
        }
    }

    fn send_warning(&mut self, job: &Job) {
        match job.request.warning {
            Some(warning) if warning.batch_only => drop(self.signal_script(job, warning.signal, false)),
            Some(warning) => drop(self.signal_steps(job, warning.signal)),
            None => {}
        }
    }

    /// When a job stops waiting for its `--switches`.
    fn switch_time(&self, job: &Job) -> Option<Timestamp> {
        let (shape, most) = (job.request.shape(), self.site.config.max_switch_wait);
        shape
            .max_switches
            .and(job.status.eligible_time)
            .map(|since| since + i64::from(shape.switch_wait_seconds.unwrap_or(most).min(most)))
    }

    fn kill_time(&self, job: &Job) -> Option<Timestamp> {
        let own = self.site.partition(&job.status.partition).and_then(|partition| partition.over_time_limit);
        let grace = own.unwrap_or(self.site.config.over_time_limit);
        job.status.end_time.filter(|_| grace != UNLIMITED).map(|end| end + i64::from(grace) * 60)
    }
}

/// The last moment at which a job can start and still meet its deadline. One that named no limit is cut to fit.
fn last_start(job: &Job) -> Option<Timestamp> {
    let needed = job.request.time_min.or(job.request.time_limit).filter(|limit| *limit != UNLIMITED).unwrap_or(1);
    Some(job.request.deadline?.saturating_sub(i64::from(needed) * 60).min(Timestamp::MAX - 1))
}

/// As in Slurm, `--immediate=1` does not wait at all.
fn give_up_time(job: &Job) -> Option<Timestamp> {
    let seconds = job.request.immediate_seconds?;
    Some(job.status.submit_time + if seconds > 1 { seconds.into() } else { 0 })
}

fn warning_time(job: &Job) -> Option<Timestamp> {
    let warning = job.request.warning.filter(|_| !job.status.warned)?;
    Some(job.status.end_time? - i64::from(warning.seconds_before))
}
