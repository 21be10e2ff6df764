//! Every wait has a reason that its user can read, and every wait on another process has a deadline.

use drover_control::View;
use drover_model::{BufferStep, Job, JobState};

use super::accounts::root;
use super::require;
use crate::world::World;

impl World {
    pub(super) fn check_waits_are_explained(&self, view: &View, queue: &[Job]) {
        for job in queue.iter().filter(|job| job.status.state() == JobState::Pending) {
            require!("waits", !job.status.reason.is_empty(), "{} waits, and squeue gives no reason", job.label());
        }
        for job in queue.iter().filter(|job| job.status.state() == JobState::Configuring || job.gate().is_some()) {
            let has_deadline = job.status.passage.as_ref().is_some_and(|it| it.deadline >= self.agenda.clock());
            require!("waits", has_deadline, "{} is at a gate, with {:?}", job.label(), job.status.passage);
        }
        // An explanation plans the whole queue, so one is enough.
        let waiting: Vec<_> = queue.iter().filter(|job| job.shown_state() != JobState::Running).collect();
        if let Some(job) = waiting.get(self.agenda.now as usize % waiting.len().max(1)) {
            let why = view.why(std::slice::from_ref(job), &root(), self.agenda.clock());
            require!("waits", !why.concat().is_empty(), "{} waits, and `drover why` says nothing", job.label());
        }
        for (key, step) in self.disk.steps.iter().filter(|(_, it)| !it.has_ended() && it.layout.is_none()) {
            require!("waits", !step.obstacle.is_empty(), "step {key:?} waits, and srun is not told why");
        }
    }

    /// Hours after the last fault, nothing waits for a dead node, a hook that hangs or a process that will not die.
    pub(super) fn check_deadlines(&self) {
        for job in self.disk.holders() {
            let state = job.shown_state();
            require!("waits", state == JobState::Suspended, "{} is {} for ever", job.label(), state.name());
        }
        for (job, buffer) in self.disk.last_attempts().filter_map(|job| Some((job, job.buffer()?))) {
            let is_at_rest = matches!(buffer.step(), BufferStep::StagedIn | BufferStep::Mounted);
            // A failure is in the job's record. A teardown that failed is tried for ever.
            let has_failed = job.status.buffer_failure.is_some();
            require!("waits", is_at_rest || has_failed, "the buffer of {} is for ever at {buffer:?}", job.label());
        }
    }
}
