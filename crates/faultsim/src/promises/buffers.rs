//! No byte of a pool is given out twice. Data is staged in before nodes are held, and out after they are released.

use drover_model::{BufferStep, Gate, Job};
use drover_wire::command::request;

use super::require;
use crate::site::pool;
use crate::world::{Call, World};

/// A job's buffer, as the back end has it.
#[derive(Default)]
pub struct Buffer {
    bytes: u64,
    has_input: bool,
    /// The job has written to it, and that has not been staged out.
    has_results: bool,
}

impl World {
    /// The job, if this call is the one that it waits for. A late one may find all in any state.
    fn awaiting(&self, call: Call) -> Option<&Job> {
        self.disk.job(call.job).filter(|job| job.buffer().is_some_and(|buffer| buffer.serial == call.serial))
    }

    pub fn check_call_begins(&mut self, call: Call) {
        self.marks.add("buffers", call.step.name());
        let Some(job) = self.awaiting(call) else { return };
        let label = job.label();
        match call.step {
            BufferStep::Setup => {
                let bytes = job.request.buffer.as_ref().map_or(0, |request| request.bytes);
                self.check_no_results_are_lost(job);
                self.facts.buffers.insert(call.job, Buffer { bytes, ..Buffer::default() });
                let taken: u64 = self.facts.buffers.values().map(|buffer| buffer.bytes).sum();
                require!("resources", taken <= pool().bytes, "with {label}, buffers take {taken} bytes");
            }
            BufferStep::PreRun => {
                require!("gates", job.has_started(), "the buffer of {label} is mounted before it has nodes");
                self.check_gate_begins((job.id(), job.status.attempt), Gate::BufferMount, None);
            }
            BufferStep::DataOut => {
                require!("gates", job.is_finished() || !job.has_started(), "{label} stages out, and still has nodes");
            }
            BufferStep::Teardown => self.check_no_results_are_lost(job),
            _ => {}
        }
    }

    pub fn note_call_succeeded(&mut self, call: Call) {
        let Some(attempt) = self.awaiting(call).map(|job| job.status.attempt) else { return };
        match (call.step, self.facts.buffers.get_mut(&call.job)) {
            (BufferStep::DataIn, Some(buffer)) => buffer.has_input = true,
            (BufferStep::PreRun, Some(_)) => self.note_gate_passed((call.job, attempt), Gate::BufferMount, None),
            (BufferStep::DataOut, Some(buffer)) => buffer.has_results = false,
            (BufferStep::Teardown, _) => drop(self.facts.buffers.remove(&call.job)),
            _ => {}
        }
    }

    /// A record is about to be written. A buffer whose teardown has failed may be written off, and its space with it.
    pub(super) fn note_failed_teardown(&mut self, job: &Job) {
        if job.status.buffer_failure.as_ref().is_some_and(|failure| failure.step() == BufferStep::Teardown) {
            self.facts.buffers.remove(&job.id());
        }
    }

    /// A job has just been given nodes.
    pub(super) fn check_was_staged_in(&self, job: &Job) {
        let has_input = self.facts.buffers.get(&job.id()).is_some_and(|buffer| buffer.has_input);
        require!("gates", has_input || job.request.buffer.is_none(), "{} has nodes, and no input", job.label());
    }

    /// A script or a step begins to write.
    pub(super) fn note_results(&mut self, job: drover_model::JobId, attempt: u32) {
        let is_current = self.disk.holders().any(|it| (it.id(), it.status.attempt) == (job, attempt));
        self.facts.buffers.get_mut(&job).into_iter().for_each(|buffer| buffer.has_results |= is_current);
    }

    fn check_no_results_are_lost(&self, job: &Job) {
        let has_results = self.facts.buffers.get(&job.id()).is_some_and(|buffer| buffer.has_results);
        let is_hurried = self.clients.requests.iter().any(|request| match &request.body {
            request::Body::Act(act) if act.hurry => {
                act.filter.iter().flat_map(|it| &it.jobs).any(|name| [job.id(), job.submitted_id()].contains(&name.id))
            }
            _ => false,
        });
        require!("durability", !has_results || is_hurried, "the results of {} are thrown away", job.label());
    }

    pub(super) fn check_no_buffer_is_left(&self) {
        let recorded = self.disk.last_attempts().filter(|job| job.buffer().is_some()).map(Job::id);
        for job in recorded.chain(self.facts.buffers.keys().copied()).filter_map(|id| self.disk.job(id)) {
            let is_staged_in = !job.is_finished() && job.buffer_step() == Some(BufferStep::StagedIn);
            require!("resources", is_staged_in, "{} keeps its buffer for ever: {:?}", job.label(), job.buffer());
        }
    }
}
