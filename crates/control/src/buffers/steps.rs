//! Keeping a buffer in step with its job. Looking again at any time is safe, and is how a restart is survived.

use drover_model::BufferStep::{self, *};
use drover_model::{BufferKind, Exit, Gate, Hold, Job, JobBuffer, JobId, JobState};

use super::needs_call;
use crate::Control;
use crate::jobs::Ending;
use crate::state::{Timer, holds_resources};

impl Control {
    pub(crate) fn wake_buffer(&mut self, id: JobId) {
        self.buffers.woken.insert(id);
    }

    /// Returns whether any was due to be looked at.
    pub(crate) fn tend_buffers(&mut self) -> bool {
        let any = !self.buffers.woken.is_empty();
        while let Some(id) = self.buffers.woken.pop_first() {
            self.index.timers.set(Timer::Buffer(id), None);
            self.buffers.stranded.remove(&id);
            self.jobs.get(id).cloned().into_iter().for_each(|job| self.tend_buffer(&job));
        }
        any
    }

    fn tend_buffer(&mut self, job: &Job) {
        let is_released = job.status.state() == JobState::Pending && job.status.hold() == Hold::None;
        let Some(buffer) = job.buffer() else {
            if is_released && job.status.buffer_failure.is_some() {
                self.edit(job.id(), |job| job.status.buffer_failure = None);
            }
            return;
        };
        let (step, gate) = (buffer.step(), job.gate());
        let has_left_nodes = gate == Some(Gate::BufferUnmount) || !holds_resources(job);
        match step {
            _ if step <= StagedIn && job.is_finished() => self.abandon_buffer(job.clone(), "the job has ended"),
            _ if step.stages_in() && buffer.is_stuck && is_released => {
                self.abandon_buffer(job.clone(), "it starts over")
            }
            // A back end cannot be asked to set the same buffer up twice.
            Setup if self.was_cut_short(job) => self.abandon_buffer(job.clone(), "the controller was restarted"),
            StagedIn if gate == Some(Gate::BufferMount) => self.enter(job.clone(), Paths),
            StagedIn if !job.is_staged_in() => self.end(job, Ending::Exited { exit: Exit::default(), failure: None }),
            Paths | PreRun if gate != Some(Gate::BufferMount) => self.abandon_buffer(job.clone(), "it was not mounted"),
            Mounted if job.has_launched() && !buffer.has_results => {
                self.edit(job.id(), |job| job.status.buffer.iter_mut().for_each(|it| it.has_results = true));
            }
            Mounted | PostRun | DataOut | TestDataOut if buffer.hurry && has_left_nodes => {
                self.abandon_buffer(job.clone(), "scancel --hurry");
            }
            Mounted if has_left_nodes => self.enter(job.clone(), PostRun),
            StagedIn | Mounted => {}
            DataOut if holds_resources(job) => {}
            _ if buffer.is_stuck => {}
            _ if !needs_call(job, step) => self.pass_step(job.clone()),
            _ => self.pursue(job, buffer),
        }
    }

    fn was_cut_short(&self, job: &Job) -> bool {
        let has_begun = job.buffer().is_some_and(|buffer| buffer.deadline.is_some() && !buffer.is_stuck);
        has_begun && job.buffer_kind() != BufferKind::Directory && !self.buffers.calls.contains_key(&job.id())
    }

    pub(super) fn begin_buffer(&mut self, mut job: Job, buffer: JobBuffer, step: BufferStep) {
        job.status.buffer = Some(JobBuffer { create_time: self.now, ..buffer }.into());
        job.status.buffer_failure = None;
        self.enter(job, step);
    }

    /// Stores the job with its buffer at the start of a step. The answer to any earlier call no longer counts.
    pub(super) fn enter(&mut self, mut job: Job, step: BufferStep) {
        let serial = self.next_revision();
        if let Some(buffer) = &mut job.status.buffer {
            // Waiting for a transfer is part of it.
            buffer.deadline = buffer.deadline.filter(|_| matches!(step, TestDataIn | TestDataOut) && !buffer.is_stuck);
            if matches!(step, StagedIn | Mounted) {
                buffer.node.clear();
            }
            (buffer.serial, buffer.is_stuck) = (serial, false);
            buffer.set_step(step);
        }
        self.store_buffer(job);
    }

    pub(super) fn store_buffer(&mut self, job: Job) {
        let id = job.id();
        self.buffers.calls.remove(&id);
        self.buffers.depot_mut().progress.remove(&id);
        self.put(job);
        self.review_gate(id);
    }

    /// Tears a buffer down without staging it out.
    pub(super) fn abandon_buffer(&mut self, mut job: Job, why: &str) {
        job.status.note(self.now, None, format!("gave its burst buffer up: {why}"));
        job.status.buffer.iter_mut().for_each(|buffer| (buffer.hurry, buffer.pause_until) = (true, 0));
        self.enter(job, Teardown);
    }
}
