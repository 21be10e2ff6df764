//! How a step ends: once each of its nodes has said that its processes are gone, or is lost.

use drover_model::{
    Exit, FailedStep, Failure, Job, JobId, JobKind, JobState, LaunchFailure, OUT_OF_MEMORY, StepKind, StepRecord, Usage,
};
use drover_wire::agent::{Outcome, RunKey, Terminate, order};
use drover_wire::command::{Ended, progress};

use super::orders::run_key;
use crate::Control;
use crate::jobs::{exit_of, termination_cause};

const KILLED: Exit = Exit { code: 0, signal: 9 };

/// Why the controller ends a step.
#[derive(Clone)]
pub(crate) struct Stop {
    pub state: JobState,
    pub cause: &'static str,
    /// KILL, with no TERM before it.
    pub at_once: bool,
    pub by: Option<u32>,
    pub failure: Option<LaunchFailure>,
}

impl Stop {
    pub fn new(state: JobState, cause: &'static str) -> Self {
        Self { state, cause, at_once: true, by: None, failure: None }
    }

    pub fn cancelled(by: u32) -> Self {
        Self { by: Some(by), ..Self::new(JobState::Cancelled, "DUE to SIGNAL Killed") }
    }

    pub fn node_failed(failure: LaunchFailure) -> Self {
        Self { failure: Some(failure), ..Self::new(JobState::NodeFail, termination_cause(JobState::NodeFail)) }
    }

    pub fn deserted() -> Self {
        Self::new(JobState::Cancelled, "DUE TO THE LOSS OF SRUN")
    }
}

impl Control {
    /// Ends the steps of a job that has ended.
    pub(crate) fn stop_steps(&mut self, job: &Job) {
        let state = job.status.state();
        let cause = if matches!(state, JobState::Completed | JobState::Failed) && job.status.script.is_some() {
            "DUE TO THE END OF THE JOB'S SCRIPT"
        } else {
            termination_cause(state)
        };
        let stop = Stop { at_once: false, ..Stop::new(JobState::Cancelled, cause) };
        for step in self.steps.of(job.id()).map(|record| record.id()).collect::<Vec<_>>() {
            self.stop_step(job.id(), step, &stop);
        }
    }

    /// Stops every part of a step. The first reason stands, but a later one may be less patient.
    pub(crate) fn stop_step(&mut self, job: JobId, step: u32, stop: &Stop) {
        for part in self.parts_of(job, step) {
            // The end of one part may have ended the others.
            let Some(record) = self.steps.get(part.job, step) else { continue };
            if record.verdict.is_some() && (record.killed || !stop.at_once) {
                continue;
            }
            let mut record = StepRecord::clone(record);
            if record.verdict.is_none() {
                record.set_verdict(stop.state);
                (record.cause, record.stop_time) = (stop.cause.to_owned(), self.now);
                let step = record.step_mut();
                step.cancelled_by = stop.by;
                step.launch_failure = step.launch_failure.take().or_else(|| stop.failure.clone());
            }
            record.killed = stop.at_once;
            record.runs.iter().for_each(|run| self.send_step_terminate(&record, &run.node));
            let subject = self.subject_of(&record);
            // Not lazily: a scheduling pass that preempts comes after this batch's timers.
            if record.runs.is_empty() {
                self.put_or_finish(record);
            } else {
                self.put_step(record);
            }
            self.tell_watchers(subject, None);
        }
    }

    pub(super) fn send_step_terminate(&mut self, record: &StepRecord, node: &str) {
        let order = Terminate { key: Some(run_key(record)), cause: record.cause.clone(), immediately: record.killed };
        self.order_node(node, order::Body::Terminate(order));
    }

    /// Ends a step that waits, and can no longer start.
    pub(super) fn refuse_step(&mut self, job: JobId, step: u32, failure: &Failure) {
        for part in self.parts_of(job, step) {
            if let Some(record) = self.steps.get(part.job, step) {
                let mut record = StepRecord { refusal: Some(failure.clone()), ..StepRecord::clone(record) };
                record.step_mut().exit = Some(Exit { code: 1, signal: 0 });
                self.put_or_finish(record);
            }
        }
    }

    /// The step whose outcome `node` owes under this key.
    pub(crate) fn step_run(&self, node: &str, key: RunKey) -> Option<&StepRecord> {
        let record = self.steps.get(key.job, key.step)?;
        (record.attempt == key.attempt && record.runs.iter().any(|run| run.node == node)).then_some(record)
    }

    /// A late or repeated outcome is normal, and changes nothing.
    pub(crate) fn on_step_outcome(&mut self, node: &str, key: RunKey, outcome: Outcome) {
        let Some(record) = self.step_run(node, key) else { return };
        if let Some(failure) = &outcome.failure {
            let label = self.job_of(record).step_label(record.step());
            self.log(format!("step {label}: {:?}", failure.to_string()));
            if outcome.node_at_fault {
                self.drain_for_launch_failure(node, failure);
            }
        }
        let Some(mut record) = self.take_step(key.job, key.step) else { return };
        record.runs.retain(|run| run.node != node);
        record.out_of_memory |= outcome.out_of_memory;
        let step = record.step_mut();
        step.exit = Some(step.exit.unwrap_or_default().worse(exit_of(&outcome)));
        // The node's clock says when, so that time for which the controller was away is not charged.
        record.last_end_time = record.last_end_time.max(outcome.end_time.min(self.now));
        if let Some(usage) = &outcome.usage {
            record.step_mut().usage.get_or_insert_with(Usage::default).absorb(usage);
        }
        if let Some(failure) = &outcome.failure {
            record.step_mut().launch_failure.get_or_insert_with(|| failure.clone());
        }
        let stop = if outcome.lost {
            Some(Stop::node_failed(lost_supervisor(node)))
        } else {
            outcome.abandoned.then(Stop::deserted)
        };
        self.end_run(record, stop);
    }

    /// Takes in a record that has one run fewer. `stop` ends the rest, unless the step asked to survive.
    pub(super) fn end_run(&mut self, mut record: StepRecord, stop: Option<Stop>) {
        let survives = |stop: &Stop| stop.state == JobState::NodeFail && record.request().no_kill;
        let Some(stop) = stop.filter(|stop| !survives(stop) || record.runs.is_empty()) else {
            return self.put_or_finish(record);
        };
        let (job, step) = (record.job, record.id());
        // Its tasks did not end by themselves, whatever exit the node gives.
        let exit = &mut record.step_mut().exit;
        *exit = exit.filter(|exit| !exit.is_success()).or(Some(KILLED));
        if record.killed {
            return self.put_or_finish(record);
        }
        self.put_step(record);
        self.stop_step(job, step, &stop);
    }

    fn put_or_finish(&mut self, mut record: StepRecord) {
        if !record.runs.is_empty() {
            return self.put_step_lazily(record);
        }
        let (job, subject) = (self.job_of(&record), self.subject_of(&record));
        self.close_record(&job, &mut record);
        let record = self.put_step(record);
        if let Some(layout) = &record.layout {
            self.index.step_lines.wake(job.id());
            if !layout.ports.is_empty() {
                self.neighbours(layout).into_iter().for_each(|job| self.index.step_lines.wake(job));
            }
        }
        let exit = record.step().exit.unwrap_or_default();
        let derived = job.status.derived_exit.unwrap_or_default();
        if record.layout.is_some() && record.request().kind() == StepKind::Numbered && derived.worse(exit) != derived {
            self.amend(job.id(), |status| status.derived_exit = Some(exit));
        }
        if let failure @ Some(_) = record.step().launch_failure.clone() {
            self.amend(job.id(), |status| status.failed_step = Some(FailedStep { step: record.id(), failure }));
        }
        let is_last_part = self.parts_of(job.id(), record.id()).is_empty();
        if job.request.kind() == JobKind::OneStep && record.id() == 0 {
            self.end_with_step(job.id(), &record);
        }
        self.finish_if_idle(job.id());
        if is_last_part {
            self.forget_attendant(subject);
            // Only the store has the other parts of a heterogeneous step.
            let ended = record.components.is_empty().then(|| Ended::of_step([&*record], self.jobs.get(job.id())));
            self.tell_watchers(subject, ended.map(progress::Body::Ended));
            self.out.effects.push(crate::Effect::StepEnded(subject.job));
        }
    }

    fn close_record(&self, job: &Job, record: &mut StepRecord) {
        let verdict = record.verdict.is_some().then(|| record.verdict());
        let (has_run, out_of_memory, last_end_time) =
            (record.layout.is_some(), record.out_of_memory, record.last_end_time);
        let step = record.step_mut();
        if step.state() == JobState::Suspended {
            step.suspended_seconds += job.status.suspend_time.map_or(0, |since| self.now - since);
        }
        let exit = step.exit.unwrap_or_default();
        let state = match verdict {
            // Tasks that were done before the order reached them have completed.
            Some(JobState::Cancelled) if has_run && step.exit.is_some_and(Exit::is_success) => JobState::Completed,
            Some(JobState::Cancelled) | None if out_of_memory => JobState::OutOfMemory,
            Some(state) => state,
            None if exit.is_success() => JobState::Completed,
            None if exit.signal > 0 && step.launch_failure.is_none() => JobState::Cancelled,
            None => JobState::Failed,
        };
        step.set_state(state);
        step.exit = Some(if state == JobState::OutOfMemory { OUT_OF_MEMORY } else { exit });
        step.end_time = Some(if last_end_time > 0 { last_end_time } else { self.now }.max(step.start_time));
    }
}

fn lost_supervisor(node: &str) -> LaunchFailure {
    LaunchFailure {
        node: node.to_owned(),
        stage: "follow the step to its end".to_owned(),
        errno: 0,
        cause: "its supervisor died".to_owned(),
        remedy: "Run it again; the agent's log there may say what killed the supervisor".to_owned(),
    }
}
