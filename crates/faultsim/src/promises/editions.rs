//! A script keeps the behaviour that it was submitted under.

use drover_model::Job;
use drover_wire::agent::{Grant, Launch};

use super::require;
use crate::site::EDITIONS;
use crate::world::{World, script_of};

impl World {
    pub(super) fn check_edition(&self, job: &Job) {
        let (label, edition) = (job.label(), &job.request.edition);
        let in_force = &self.clients.requests[job.request.submit_session as usize].editions;
        require!("editions", in_force.contains(edition), "{label} came under {in_force:?}, and has {edition}");
        let is_kept = self.disk.job(job.submitted_id()).is_none_or(|old| old.request.edition == *edition);
        require!("editions", is_kept, "{label} has moved to the edition {edition}");
    }

    pub(super) fn check_script(&self, launch: &Launch) {
        let job = launch.key.and_then(|key| self.disk.job(key.job)).expect("a job is stored before its launch");
        let submitted = script_of(job.request.submit_session as usize, job.request.mentions_steps);
        let is_same = launch.payload.as_ref().is_some_and(|payload| payload.script == submitted);
        require!("editions", is_same, "{} was launched with another script than its own", job.label());
    }

    /// A plain step of one task gets all its job's CPUs on the node, but under 20.11.0 only the one that it asks for.
    pub(super) fn check_step_cpus(&self, grant: &Grant) {
        let step = grant.key.and_then(|key| self.disk.steps.get(&key)).expect("a step is stored before its grant");
        let (job, request) = (&self.disk.jobs[&step.job][0], step.request());
        if request.exact || request.shape().tasks != Some(1) || request.shape().cpus_per_task.is_some() {
            return;
        }
        let [all, got] = [&grant.job_share, &grant.share].map(|share| share.as_ref().map_or(0, |it| it.cpus.len()));
        let due = if job.request.edition == EDITIONS[1] { 1 } else { all };
        require!("editions", got == due, "a step of {} has {got} CPUs under {}", job.label(), job.request.edition);
    }
}
