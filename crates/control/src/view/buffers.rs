//! What users are told of burst buffers: reasons, `scontrol show burst` and `drover doctor`.

use drover_model::{BufferPool, BufferRequest, BufferStep, Failure, Job, JobRequest};
use drover_wire::buffers::{AllocatedBuffer, BufferReport};

use super::View;
use super::reasons::Wait;
use crate::Caller;
use crate::buffers::{Hitch, LineKey};

/// `drover doctor` names no more than these.
const MAX_FINDINGS: usize = 10;

impl View {
    /// What the job would ask for, so that the back end can be asked what it thinks of that.
    pub fn read_buffer(
        &self,
        caller: &Caller,
        request: &JobRequest,
        script: &[u8],
        component: usize,
    ) -> Result<Option<Box<BufferRequest>>, Failure> {
        self.buffers.read(&self.config().buffers, caller, request, script, component)
    }

    /// Whether the back end has answered at all since the controller started.
    pub fn has_surveyed_buffers(&self) -> bool {
        self.buffers.survey.is_some()
    }

    /// For a job that waits, and is not staged in.
    pub(super) fn buffer_wait(&self, job: &Job) -> Wait {
        match LineKey::of(job).filter(|_| job.buffer().is_none()).and_then(|key| self.buffers.verdicts.get(&key)) {
            Some(Hitch::Obstacle(obstacle)) => Wait::Obstacle(obstacle.clone()),
            Some(Hitch::TasksAhead) if self.jobs.is_throttled(job) => Wait::Throttle,
            hitch => Wait::Buffer(hitch.cloned()),
        }
    }

    pub fn buffer_report(&self, caller: &Caller) -> BufferReport {
        let (config, depot) = (&self.config().buffers, &self.buffers);
        let of_jobs = self.jobs.with_buffers().filter_map(|job| {
            let buffer = job.buffer().filter(|buffer| buffer.persistent.is_empty())?;
            Some(AllocatedBuffer {
                job: job.id(),
                name: job.label(),
                create_time: buffer.create_time,
                pool: buffer.pool.clone(),
                bytes: buffer.bytes,
                state: match buffer.step() {
                    step if step.stages_in() => "allocated",
                    step if step >= BufferStep::PostRun => job.buffer_state(),
                    _ => "staged-in",
                }
                .to_owned(),
                uid: job.request.uid(),
                account: job.request.account.clone(),
                partition: job.partitions().join(","),
                qos: job.request.qos.clone(),
            })
        });
        let persistent = depot.persistent.values().chain(depot.found.values()).map(|buffer| AllocatedBuffer {
            name: buffer.name.clone(),
            create_time: buffer.create_time,
            pool: buffer.pool.clone(),
            bytes: buffer.bytes,
            state: buffer.busy_with.and_then(|id| self.jobs.get(id)).map_or("allocated", |it| it.buffer_state()).into(),
            uid: buffer.uid,
            account: self
                .accounts()
                .association(buffer.association_id)
                .map(|it| it.account.clone())
                .unwrap_or_default(),
            qos: self.accounts().qos(buffer.qos_id).map(|qos| qos.name.clone()).unwrap_or_default(),
            ..AllocatedBuffer::default()
        });
        let is_shown =
            |it: &AllocatedBuffer| !config.private_data || caller.is_operator() || it.uid == caller.identity.uid;
        BufferReport {
            kind: config.kind.into(),
            default_pool: depot.default_pool(config).to_owned(),
            pools: depot.pools.iter().map(|it| BufferPool { taken: it.bytes - depot.free(it), ..it.clone() }).collect(),
            settings: config.settings(),
            buffers: of_jobs.chain(persistent).filter(is_shown).collect(),
        }
    }

    pub(super) fn buffer_problems(&self) -> Vec<String> {
        let survey = self.buffers.survey.iter().filter_map(|outcome| outcome.as_ref().err());
        let survey = survey.map(|cause| format!("The burst buffer back end does not name its pools: {cause}."));
        let kept = self.jobs.with_buffers().filter_map(|job| {
            let buffer = job.buffer().filter(|buffer| buffer.is_stuck || buffer.failures > 0)?;
            let (label, step) = (job.label(), buffer.step().name());
            Some(format!("Job {label} keeps its burst buffer because {step} failed; see `drover why {label}`."))
        });
        survey.chain(kept.take(MAX_FINDINGS)).collect()
    }
}

/// Slurm's words for `Wait::Buffer`.
pub(super) fn reason(job: &Job, hitch: Option<&Hitch>) -> String {
    match (job.buffer(), hitch) {
        (None, Some(Hitch::Limit(rule, _))) => rule.reason(),
        (Some(buffer), _) if buffer.is_stuck => job.buffer_complaint(),
        (Some(buffer), _) if buffer.step() <= BufferStep::StagedIn => "BurstBufferStageIn".to_owned(),
        (Some(buffer), _) if buffer.step() <= BufferStep::Teardown => "Cleaning".to_owned(),
        _ => "BurstBufferResources".to_owned(),
    }
}
