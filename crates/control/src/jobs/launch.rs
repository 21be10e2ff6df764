//! Starting a job, and the orders that go to the node of its script.

use std::sync::Arc;

use drover_model::{Allocation, BATCH_STEP, IndexSet, Job, JobKind, JobState, ScriptRun, Stream, UNLIMITED};
use drover_wire::agent::{Launch, RunKey, Signal, order};

use super::admission::apply_fit;
use super::environment;
use crate::queue::{Fit, shown_priority};
use crate::{Control, Effect, Session};

pub(crate) fn script_key(job: &Job) -> RunKey {
    RunKey { job: job.id(), attempt: job.status.attempt, step: BATCH_STEP }
}

impl Control {
    /// Gives a job, or the first of its tasks, its allocation. None if that task can get no id.
    pub(crate) fn start(&mut self, queued: &Job, fit: &Fit, allocation: Allocation, limit: u32) -> Option<Arc<Job>> {
        let first_task: IndexSet = queued.waiting_tasks().and_then(IndexSet::first).into_iter().collect();
        let mut job = self.split_off(queued, &first_task).ok()?;
        apply_fit(&mut job, fit);
        job.status.priority = shown_priority(&self.site, fit, &job, self.now);
        let billing = self.site.billing(&fit.partition, &job.request.tres_of(&allocation));
        let status = &mut job.status;
        status.contained = self.site.config.contain;
        status.partition.clone_from(&fit.partition);
        status.time_limit = limit;
        status.billing = billing as u64;
        status.allocation = Some(allocation);
        self.boot_nodes_for(&job);
        let job = self.admit_to_gates(job);
        // A record that is new to the table is announced as a change from its pending form.
        if job.id() != queued.id() {
            self.wake_dependents(queued, &job);
        }
        Some(job)
    }

    /// Only for the gates, once a job has passed all that it needs.
    pub(crate) fn launch(&mut self, mut job: Job) -> Arc<Job> {
        let is_leader = *job.family().start() == job.id();
        let has_script = is_leader && job.request.kind() == JobKind::Batch;
        // The record knows the boot of a node that has not yet come back to a controller that has just started.
        let boot_id = job.batch_host().and_then(|node| self.node_records.get(node)).map(|it| it.boot_id.clone());
        self.start_clock(&mut job);
        let status = &mut job.status;
        status.set_state(JobState::Running);
        status.reason.clear();
        status.script = has_script.then(|| ScriptRun { boot_id: boot_id.unwrap_or_default(), ..ScriptRun::default() });
        if status.passage.take().is_some() && self.steps.any(job.id()) {
            self.index.step_lines.wake(job.id());
        }
        let job = self.put(job);
        self.send_launch(&job);
        if is_leader && job.request.kind() == JobKind::OneStep {
            self.create_first_step(&job);
        }
        job
    }

    /// Counts a job's time limit from now, cutting it to its deadline.
    pub(crate) fn start_clock(&self, Job { request, status }: &mut Job) {
        if let Some(minutes_left) = request.deadline.map(|deadline| (deadline - self.now) / 60) {
            status.time_limit = minutes_left.clamp(1, status.time_limit.max(1).into()) as u32;
        }
        status.start_time = Some(self.now);
        status.end_time = (status.time_limit != UNLIMITED).then(|| self.now + i64::from(status.time_limit) * 60);
    }

    pub(crate) fn send_launch(&mut self, job: &Job) {
        let Some(session) = self.script_session(job) else { return };
        let request = &job.request;
        let launch = Launch {
            key: Some(script_key(job)),
            boot_id: job.status.script.as_ref().map(|run| run.boot_id.clone()).unwrap_or_default(),
            owner: request.owner.clone(),
            user_name: request.user_name.clone(),
            payload: None,
            set_variables: Vec::new(),
            unset_variables: environment::inherited(job),
            work_dir: request.work_dir.clone(),
            stdin: job.path(Stream::Input),
            stdout: job.path(Stream::Output),
            stderr: job.path(Stream::Error),
            append: request.append.unwrap_or(self.site.config.job_file_append),
            share: job.status.allocation.as_ref().and_then(Allocation::batch).cloned(),
        };
        self.out.effects.push(Effect::Launch {
            session,
            launch: Box::new(launch),
            variables: environment::of_script(&self.site, &self.jobs, job),
            payload_id: request.payload_id.clone(),
        });
    }

    /// The connection to the node of a job's script, if that node is there.
    pub(super) fn script_session(&self, job: &Job) -> Option<Session> {
        self.links.get(job.script_host()?)?.session
    }

    /// Returns whether the node is there to be told.
    pub(crate) fn order_script(&mut self, job: &Job, order: order::Body) -> bool {
        self.script_session(job).map(|session| self.order(session, order)).is_some()
    }

    pub(super) fn signal_script(&mut self, job: &Job, signal: u32, descendants: bool) -> bool {
        self.order_script(job, order::Body::Signal(Signal { key: Some(script_key(job)), signal, descendants }))
    }

    pub(crate) fn order(&mut self, session: Session, order: order::Body) {
        self.out.effects.push(Effect::Order { session, order: Box::new(order) });
    }
}
