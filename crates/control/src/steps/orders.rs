//! What goes to a step's nodes: grants, signals, and suspension.

use drover_model::text::signal;
use drover_model::{Code, Failure, Job, JobRef, JobState, StepKind, StepNode, StepRecord, StepRun};
use drover_wire::agent::{Grant, RunKey, Signal, order};
use drover_wire::command::progress;

use super::Stop;
use crate::{Control, Subject};

/// Covers srun's own prolog and a restart of the controller between the grant and srun's hearing of it.
const OPEN_SECONDS: u32 = 60;

pub(super) fn run_key(record: &StepRecord) -> RunKey {
    RunKey { job: record.job, attempt: record.attempt, step: record.id() }
}

impl Control {
    pub(super) fn send_grant(&mut self, job: &Job, record: &StepRecord, run: &StepRun, node: &StepNode) {
        let grant = Grant {
            key: Some(run_key(record)),
            boot_id: run.boot_id.clone(),
            owner: job.request.owner.clone(),
            user_name: job.request.user_name.clone(),
            kind: record.request().kind,
            job_share: job.shares().get(node.job_share as usize).cloned(),
            share: node.share.clone(),
            task_ids: node.task_ids.clone(),
            open_seconds: OPEN_SECONDS,
        };
        self.order_node(&run.node, order::Body::Grant(grant));
    }

    /// Returns whether the node is there to be told.
    pub(super) fn order_node(&mut self, node: &str, order: order::Body) -> bool {
        self.links.get(node).and_then(|link| link.session).map(|session| self.order(session, order)).is_some()
    }

    /// Fails, having told the others, if one of the nodes is away.
    fn signal_step(&mut self, record: &StepRecord, signal: u32) -> Result<(), Failure> {
        let order = order::Body::Signal(Signal { key: Some(run_key(record)), signal, descendants: true });
        let missed: Vec<_> = record.runs.iter().filter(|run| !self.order_node(&run.node, order.clone())).collect();
        missed.first().map_or(Ok(()), |run| Err(crate::jobs::node_is_away(&run.node)))
    }

    /// Signals the steps that run a user's program.
    pub(crate) fn signal_steps(&mut self, job: &Job, signal: u32) -> Result<(), Failure> {
        let steps = self.steps.started(job.id()).filter(|record| record.request().kind() == StepKind::Numbered);
        let steps: Vec<_> = steps.cloned().collect();
        let results: Vec<_> = steps.iter().map(|record| self.signal_step(record, signal)).collect();
        results.into_iter().collect()
    }

    /// `scancel JOB.STEP`. A component of a heterogeneous job that has no part in the step is passed over.
    pub(crate) fn cancel_or_signal_step(&mut self, by: u32, job: &Job, step: u32, signal: u32) -> Result<(), Failure> {
        let Some(record) = self.find_step(job, step)? else { return Ok(()) };
        if signal == signal::KILL {
            self.stop_step(record.job, step, &Stop::cancelled(by));
            Ok(())
        } else if record.layout.is_none() {
            Err(Code::JobPending.because(format!("step {} has not started", job.step_label(record.step()))))
        } else {
            self.signal_step(&record, signal)
        }
    }

    /// None if only other components of the job have a part in the step.
    pub(super) fn find_step(&self, job: &Job, step: u32) -> Result<Option<std::sync::Arc<StepRecord>>, Failure> {
        if self.parts_of(job.id(), step).is_empty() {
            let (label, word) = (job.label(), JobRef::step_name(step));
            return Err(Code::InvalidJobId.because(format!("job {label} has no step {word} now; see `squeue -s`")));
        }
        Ok(self.steps.get(job.id(), step).cloned())
    }

    /// Brings a job's steps into the state that the job has just taken, after `paused` seconds of suspension.
    pub(crate) fn suspend_or_resume_steps(&mut self, job: &Job, state: JobState, paused: i64) {
        for record in self.steps.started(job.id()).cloned().collect::<Vec<_>>() {
            let record = self.edit_step(&record, |record| {
                record.step_mut().set_state(state);
                record.step_mut().suspended_seconds += paused;
            });
            record.runs.iter().for_each(|run| self.send_suspension(&record, &run.node));
        }
        self.index.step_lines.wake(job.id());
    }

    pub(super) fn send_suspension(&mut self, record: &StepRecord, node: &str) {
        let key = run_key(record);
        let is_suspended = record.step().state() == JobState::Suspended && record.verdict.is_none();
        self.order_node(node, if is_suspended { order::Body::Suspend(key) } else { order::Body::Resume(key) });
    }

    /// `scontrol notify`: salloc and each srun print the message.
    pub(crate) fn notify_watchers(&mut self, job: &Job, message: &str) {
        let steps: Vec<_> = self.steps.of(job.id()).map(|record| Some(record.id())).collect();
        for step in steps.into_iter().chain([None]) {
            self.tell_watchers(Subject::of(job, step), Some(progress::Body::Notice(message.to_owned())));
        }
    }
}
