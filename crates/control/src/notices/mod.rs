//! Telling the world outside what has happened: counts, the completion log, mail and triggers.

mod triggers;

use std::sync::Arc;

use drover_model::{Dependency, Job, JobState};
use drover_wire::command::Statistics;

use crate::{Control, Effect, Notice};

impl Control {
    /// Called for every change to a job's record, once the table has it.
    pub(crate) fn notice_change(&mut self, old: Option<&Job>, job: &Arc<Job>) {
        let is_hopeless = |job: &Job| job.status.dependency.as_ref().is_some_and(Dependency::is_hopeless);
        if old.is_none() && job.id() == job.submitted_id() {
            self.statistics.submitted += u64::from(job.multiplicity());
        }
        if job.has_launched() && !old.is_some_and(Job::has_launched) {
            self.statistics.started += 1;
            let first_task = job.request.array.as_ref().and_then(|array| array.indexes.as_ref()?.first());
            self.mail(job, "BEGIN", job.task() == first_task);
        }
        if is_hopeless(job) && !old.is_some_and(is_hopeless) {
            self.mail(job, "INVALID_DEPEND", true);
        }
        if job.is_finished() && !old.is_some_and(Job::is_finished) {
            self.notice_end(job);
        }
        self.pull_job_triggers(job);
    }

    /// Called for an attempt that has finished, also if another follows it.
    pub(crate) fn notice_end(&mut self, job: &Arc<Job>) {
        let state = job.status.state();
        let count = match state {
            JobState::Cancelled => &mut self.statistics.cancelled,
            JobState::NodeFail | JobState::BootFail => &mut self.statistics.failed,
            _ => &mut self.statistics.completed,
        };
        *count += u64::from(job.multiplicity());
        self.run_times.learn(&self.site, job);
        if self.site.config.notices.completion.is_some() {
            self.out.effects.push(Effect::Notice(Notice::Finished(job.clone())));
        }
        if job.status.next_attempt.is_some() {
            return self.mail(job, "REQUEUE", job.task().is_none());
        }
        let array = self.jobs.array(job.submitted_id()).filter(|_| !wants(job, "ARRAY_TASKS"));
        let has_failed = array.map_or(state != JobState::Completed, |array| array.any_failed());
        let kinds = [("TIME_LIMIT", state == JobState::Timeout), ("FAIL", has_failed), ("END", true)];
        if let Some((kind, _)) = kinds.into_iter().find(|(kind, applies)| *applies && wants(job, kind)) {
            self.mail(job, kind, !self.jobs.is_unfinished(job.submitted_id()));
        }
    }

    /// Without ARRAY_TASKS an array gets one mail of each kind, for the task that `speaks_for_array`.
    fn mail(&mut self, job: &Arc<Job>, kind: &'static str, speaks_for_array: bool) {
        if wants(job, kind) && (speaks_for_array || job.status.array.is_none() || wants(job, "ARRAY_TASKS")) {
            self.out.effects.push(Effect::Notice(Notice::Mail { job: job.clone(), kind }));
        }
    }

    pub(crate) fn reset_statistics(&mut self) {
        self.statistics = Statistics { since: self.now, ..Statistics::default() };
    }
}

fn wants(job: &Job, kind: &str) -> bool {
    job.request.mail_types.iter().any(|wanted| wanted == kind)
}
