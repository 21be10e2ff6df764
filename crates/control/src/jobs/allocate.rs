//! Jobs without a script, which salloc and srun ask for, and jobs of several components.

use std::sync::Arc;

use drover_model::{
    Code, Exit, Failure, HetPart, Job, JobId, JobKind, JobRequest, JobState, MAX_COMPONENTS, Payload, StepRecord,
};
use drover_wire::command::{Created, Relinquish, Reply, progress};

use super::Ending;
use crate::steps::{Stop, check_request};
use crate::{Caller, Control, Subject};

impl Control {
    /// The daemon has set each component's kind. With a script, that is `Batch`.
    pub(crate) fn allocate(
        &mut self,
        caller: &Caller,
        components: Vec<JobRequest>,
        script: Option<Arc<Payload>>,
        test_only: bool,
    ) -> Result<Reply, Failure> {
        let first_id = self.counters.next_job;
        let drafted = self.draft_components(caller, components, script.as_deref());
        let jobs = drafted.inspect_err(|_| self.take_back_job_ids(first_id))?;
        let (id, kind) = (jobs[0].id(), jobs[0].request.kind());
        let reply = self.accept(jobs, script, test_only)?;
        if test_only || kind == JobKind::Batch {
            return Ok(reply);
        }
        if kind != JobKind::Unattended {
            self.expect_attendant(Subject { job: id, step: None });
        }
        let created = Created { job: id, step: (kind == JobKind::OneStep).then_some(0) };
        Ok(Reply { warnings: reply.warnings, ..progress::Body::Created(created).into() })
    }

    /// Never empty.
    pub(super) fn draft_components(
        &mut self,
        caller: &Caller,
        components: Vec<JobRequest>,
        script: Option<&Payload>,
    ) -> Result<Vec<Job>, Failure> {
        let size = components.len();
        if !(1..=MAX_COMPONENTS).contains(&size) {
            return Err(Code::NotSupported.because(format!("a job has 1 to {MAX_COMPONENTS} components, not {size}")));
        }
        if !caller.is_migrating {
            self.check_room(size as u32)?;
        }
        let mut jobs: Vec<Job> = Vec::new();
        for (offset, mut request) in (0..).zip(components) {
            if request.array.is_some() {
                return Err(Code::InvalidArray.because("only a batch job of one component can be an array"));
            }
            request.first_step.as_deref_mut().into_iter().try_for_each(check_request)?;
            request.heterogeneous = size > 1;
            if let Some(leader) = jobs.first() {
                // They start again together, or not at all.
                request.requeue = Some(leader.status.requeue);
            }
            self.read_buffer(caller, &mut request, script.map_or(&[], |it| &it.script), offset as usize)?;
            let mut job = self.draft(caller, request, script)?;
            let leader = jobs.first().unwrap_or(&job).id();
            job.status.het = (size > 1).then_some(HetPart { leader, offset, size: size as u32 });
            jobs.push(job);
        }
        self.check_fit_together(&jobs)?;
        let mut counted = jobs.iter().skip(1).filter(|_| !caller.is_migrating);
        counted.try_for_each(|job| self.check_submit_limits(&job.request, size as u32, None))?;
        Ok(jobs)
    }

    pub(crate) fn relinquish(&mut self, caller: &Caller, done: Relinquish) -> Result<(), Failure> {
        let id = done.job;
        let job =
            self.jobs.get(id).ok_or_else(|| Code::InvalidJobId.because(format!("job {id} is not in the queue")))?;
        caller.stand_for(job)?;
        let by = caller.identity.uid;
        match done.step {
            None if job.request.kind() == JobKind::Batch => {
                return Err(Code::NotSupported.because("a batch job ends with its script; use scancel"));
            }
            Some(step) if job.has_launched() || self.steps.get(id, step).is_some() => {
                let stop = match done.failure {
                    None => Stop::cancelled(by),
                    failure => Stop { failure, ..Stop::new(JobState::Failed, "DUE TO A LAUNCH FAILURE") },
                };
                self.stop_step(id, step, &stop);
            }
            Some(_) if job.request.kind() != JobKind::OneStep => {}
            _ if !job.has_launched() => self.end_family(id, || Ending::Cancelled { by }),
            _ => {
                let exit = done.exit.unwrap_or_default();
                self.end_family(id, || Ending::Exited { exit, failure: done.failure.clone() });
            }
        }
        Ok(())
    }

    /// A job that srun made ends as its step did.
    pub(crate) fn end_with_step(&mut self, id: JobId, record: &StepRecord) {
        let Some(job) = self.jobs.get(id).filter(|job| !job.status.state().has_ended()).cloned() else { return };
        let step = record.step();
        let exit = step.exit.unwrap_or_default();
        self.amend(id, |status| status.exit = Some(exit));
        let ending = match (step.state(), step.cancelled_by) {
            (JobState::Cancelled, Some(by)) => Ending::Cancelled { by },
            (JobState::Cancelled, None) if record.verdict.is_some() => Ending::Cancelled { by: job.request.uid() },
            (JobState::Timeout, _) => Ending::TimeLimit,
            (JobState::OutOfMemory, _) => Ending::OutOfMemory,
            (JobState::NodeFail, _) => {
                Ending::NodeFailed { node: step.launch_failure.clone().unwrap_or_default().node }
            }
            (JobState::Failed, _) if exit.is_success() => {
                Ending::Exited { exit: Exit { code: 1, signal: 0 }, failure: step.launch_failure.clone() }
            }
            _ => Ending::Exited { exit, failure: step.launch_failure.clone() },
        };
        self.end(&self.jobs.get(id).cloned().unwrap_or(job), ending);
    }
}
