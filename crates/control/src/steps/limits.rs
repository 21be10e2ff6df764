//! What the clock does to a step: `--immediate`, warnings, time limits, and processes that will not die.

use drover_model::{Code, Failure, Job, JobId, JobState, StepRecord, Timestamp, UNLIMITED};
use drover_wire::agent::{Signal, order};
use drover_wire::command::UpdateJobs;

use super::Stop;
use super::orders::run_key;
use crate::Control;
use crate::jobs::{REPORTING_SECONDS, termination_cause};

fn limit_time(record: &StepRecord) -> Option<Timestamp> {
    let step = record.step();
    Some(step.start_time + step.suspended_seconds + i64::from(step.time_limit?) * 60)
}

fn warning_time(record: &StepRecord) -> Option<Timestamp> {
    let warning = record.request().warning.filter(|_| !record.warned)?;
    Some(limit_time(record)? - i64::from(warning.seconds_before))
}

impl Control {
    pub(super) fn next_step_timer(&self, record: &StepRecord) -> Option<Timestamp> {
        match record.step().state() {
            JobState::Pending => record.give_up_time,
            _ if record.verdict.is_some() => {
                record.runs.iter().filter_map(|run| self.unkillable_time(&run.node, record.stop_time)).min()
            }
            // Nodes get a moment after a restart to report the steps that ended in time.
            JobState::Running => {
                let due = warning_time(record).or_else(|| limit_time(record))?;
                Some(due.max(self.started + REPORTING_SECONDS))
            }
            _ => None,
        }
    }

    pub(crate) fn on_step_timer(&mut self, job: JobId, step: u32) {
        let Some(record) = self.steps.get(job, step).cloned() else { return };
        let now = self.now;
        let is_due = |time: Option<Timestamp>| time.is_some_and(|time| time <= now);
        if !is_due(self.next_step_timer(&record)) {
            self.index_step(&record);
        } else if record.layout.is_none() {
            self.refuse_step(job, step, &Code::NodesBusy.because(&record.obstacle));
        } else if let Some(run) = record
            .runs
            .iter()
            .find(|run| record.verdict.is_some() && is_due(self.unkillable_time(&run.node, record.stop_time)))
        {
            self.drain_for_fault(&run.node, &format!("Kill task failed (JobId={job})"));
            self.send_step_terminate(&StepRecord { killed: true, ..StepRecord::clone(&record) }, &run.node);
            self.lose_run(record.clone(), &run.node, "its processes would not die");
        } else if let Some(warning) = record.request().warning.filter(|_| !record.warned) {
            let signal = Signal { key: Some(run_key(&record)), signal: warning.signal, descendants: true };
            for run in &record.runs {
                self.order_node(&run.node, order::Body::Signal(signal));
            }
            self.edit_step(&record, |record| record.warned = true);
        } else {
            let cause = termination_cause(JobState::Timeout);
            self.stop_step(job, step, &Stop { at_once: false, ..Stop::new(JobState::Timeout, cause) });
        }
    }

    /// `scontrol update StepId=`. The job's own limit still holds, so its owner may raise a step's.
    pub(crate) fn update_step(&mut self, job: &Job, step: u32, update: &UpdateJobs) -> Result<(), Failure> {
        let Some(record) = self.find_step(job, step)? else { return Ok(()) };
        let limit = match (update.time_limit, update.time_limit_change) {
            (Some(limit), _) => Some(limit).filter(|limit| ![0, UNLIMITED].contains(limit)),
            (None, Some(change)) => {
                let limit = record.step().time_limit.and_then(|limit| limit.checked_add_signed(change));
                let invalid = || Code::InvalidTimeLimit.because("the step has no limit that can be adjusted so");
                Some(limit.filter(|limit| ![0, UNLIMITED].contains(limit)).ok_or_else(invalid)?)
            }
            (None, None) => return Err(Code::NotSupported.because("only a step's TimeLimit can be changed")),
        };
        self.edit_step(&record, |record| record.step_mut().time_limit = limit);
        Ok(())
    }
}
