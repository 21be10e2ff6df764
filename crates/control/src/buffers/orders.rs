//! What `scancel --hurry` and `scontrol release` do to a buffer.

use drover_model::{BufferStep, Job};

use crate::{Caller, Control};

impl Control {
    /// Has the buffers of a job that was just cancelled torn down at once. Returns whether it has any.
    pub(crate) fn hurry_buffers(&mut self, caller: &Caller, named: &Job) -> bool {
        let ended = named.family().filter_map(|id| self.jobs.get(id)).filter(|job| job.status.state().has_ended());
        let is_meant = |job: &Job| job.id() == named.id() || named.id() == named.submitted_id();
        let jobs: Vec<Job> =
            ended.filter(|job| job.buffer().is_some() && is_meant(job)).map(|it| Job::clone(it)).collect();
        let any = !jobs.is_empty();
        for mut job in jobs {
            if caller.is_operator() && job.buffer().is_some_and(|buffer| buffer.failures > 0) {
                self.drop_buffer(job, "had its burst buffer written off by an operator");
            } else {
                job.status.buffer.iter_mut().for_each(|buffer| buffer.hurry = true);
                self.put(job);
            }
        }
        any
    }

    /// Tries a stage-out that failed again. Returns whether there was one.
    pub(crate) fn retry_stage_out(&mut self, caller: &Caller, job: &Job) -> bool {
        let Some(buffer) = job.buffer().filter(|buffer| buffer.is_stuck && buffer.step().stages_out()) else {
            return false;
        };
        let (step, mut job) = (buffer.step().min(BufferStep::DataOut), job.clone());
        job.status.buffer_failure = None;
        job.status.note(self.now, Some(caller.identity.uid), "began to stage out again");
        self.enter(job, step);
        true
    }
}
