//! Telling the world outside what has happened: counts, the completion log, mail and triggers.

mod changes;
mod triggers;

use std::sync::Arc;

use drover_model::{Dependency, Job, JobState, Timestamp};
use drover_wire::command::Statistics;

use crate::{Control, Effect, Notice};

const MILESTONES: [(u32, &str); 3] = [(50, "TIME_LIMIT_50"), (80, "TIME_LIMIT_80"), (90, "TIME_LIMIT_90")];

impl Control {
    /// Called for every change to a job's record, once the table has it.
    pub(crate) fn notice_change(&mut self, old: Option<&Job>, job: &Arc<Job>) {
        let is_hopeless = |job: &Job| job.status.dependency.as_ref().is_some_and(Dependency::is_hopeless);
        if old.is_none() && job.id() == job.submitted_id() {
            self.statistics.submitted += u64::from(job.multiplicity());
        }
        if job.has_launched() && !old.is_some_and(Job::has_launched) {
            self.statistics.started += 1;
            self.mail(job, "BEGIN", is_first_task(job));
        }
        if is_hopeless(job) && !old.is_some_and(is_hopeless) {
            self.mail(job, "INVALID_DEPEND", true);
        }
        self.report_job_change(old, job);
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
        self.learn_run_time(job);
        self.report_job(if job.status.next_attempt.is_some() { "attempt_ended" } else { "job_ended" }, job);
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

    /// Tells of the last share of its time limit that a job has passed.
    pub(crate) fn mail_milestone(&mut self, job: &Arc<Job>) {
        let Some((_, percent, kind)) = milestones(job).filter(|(time, ..)| *time <= self.now).last() else { return };
        self.mail(job, kind, is_first_task(job));
        self.edit(job.id(), |job| job.status.mailed_percent = percent);
    }

    /// Called when a job's data is out, or has failed to get out.
    pub(crate) fn mail_about_buffer(&mut self, job: &Arc<Job>) {
        if job.status.buffer_failure.is_none() {
            let is_last =
                self.jobs.array(job.submitted_id()).is_none_or(|it| it.unfinished_records + it.staging_out == 0);
            self.mail(job, "STAGE_OUT", is_last);
        } else if ["STAGE_OUT", "FAIL", "END"].iter().any(|kind| wants(job, kind)) {
            self.out.effects.push(Effect::Notice(Notice::Mail { job: job.clone(), kind: "STAGE_OUT" }));
        }
    }

    /// Without ARRAY_TASKS an array gets one mail of each kind, for the task that `speaks_for_array`.
    fn mail(&mut self, job: &Arc<Job>, kind: &'static str, speaks_for_array: bool) {
        if wants(job, kind) && (speaks_for_array || job.status.array.is_none() || wants(job, "ARRAY_TASKS")) {
            self.out.effects.push(Effect::Notice(Notice::Mail { job: job.clone(), kind }));
        }
    }

    pub(crate) fn reset_statistics(&mut self) {
        let backfilled_ever = self.statistics.backfilled_ever;
        self.statistics = Statistics { since: self.now, backfilled_ever, ..Statistics::default() };
    }

    /// Tells how long the last `take_batch` took, which counts if it held a pass.
    pub fn time_batch(&mut self, took: std::time::Duration) {
        if std::mem::take(&mut self.index.queue.has_passed) {
            let (counts, micros) = (&mut self.statistics, took.as_micros() as u64);
            (counts.last_cycle, counts.longest_cycle) = (micros, counts.longest_cycle.max(micros));
            counts.cycles += 1;
            counts.all_cycles += micros;
        }
    }
}

fn wants(job: &Job, kind: &str) -> bool {
    job.request.mail_types.iter().any(|wanted| wanted == kind)
}

fn is_first_task(job: &Job) -> bool {
    job.task() == job.request.indexes().and_then(|indexes| indexes.first())
}

/// The shares of its time limit of which a running job's owner has yet to hear, each with its time.
fn milestones(job: &Job) -> impl Iterator<Item = (Timestamp, u32, &'static str)> {
    let status = &job.status;
    let awaited = MILESTONES.into_iter().filter(|(percent, kind)| *percent > status.mailed_percent && wants(job, kind));
    awaited.filter_map(|(percent, kind)| {
        let left = i64::from(status.time_limit) * 60 * i64::from(100 - percent) / 100;
        Some((status.end_time? - left, percent, kind))
    })
}

pub(crate) fn next_milestone(job: &Job) -> Option<Timestamp> {
    milestones(job).next().map(|(time, ..)| time)
}
