//! Taking a job in.

use std::sync::Arc;

use drover_model::{ArrayPart, ArrayRequest, Code, Failure, Hold, Job, JobId, JobKind, JobRequest, JobStatus, Payload};
use drover_wire::command::{Reply, Submitted, reply};

use super::admission::{apply_fit, check_standing};
use crate::accounts::substitutions;
use crate::buffers::misplaced_directive;
use crate::{Caller, Control, View};

impl Control {
    pub(crate) fn submit(
        &mut self,
        caller: &Caller,
        mut request: JobRequest,
        payload: Arc<Payload>,
        test_only: bool,
    ) -> Result<Reply, Failure> {
        request.heterogeneous = false;
        request.cron = None;
        self.read_buffer(caller, &mut request, &payload.script, 0)?;
        let asked = (request.account.clone(), request.qos.clone());
        let job = self.draft(caller, request, Some(&payload))?;
        let bound = job.request.clone();
        let mut reply = self.accept(vec![job], Some(payload), test_only)?;
        reply.warnings.extend(substitutions(&asked, &bound));
        Ok(reply)
    }

    /// A job with an id, which is not in the queue yet.
    pub(super) fn draft(
        &mut self,
        caller: &Caller,
        mut request: JobRequest,
        script: Option<&Payload>,
    ) -> Result<Job, Failure> {
        stamp(caller, &mut request);
        if let Some(payload) = script {
            self.check_script(payload)?;
            note_script(&mut request, payload);
        } else {
            request.requeue = Some(false);
        }
        check_standing(caller, &request, &JobRequest::default())?;
        let fit = self.admit(caller, &mut request)?;
        self.site.settle_edition(&mut request)?;
        let tasks = request.array.as_ref().map_or(Ok(1), |array| self.check_array(array))?;
        if !caller.is_migrating {
            self.check_room(tasks)?;
            self.check_submit_limits(&request, tasks, None)?;
        }
        let dependency = self.read_dependency(&request.dependency, None)?;

        let id = self.next_job_id()?;
        let status = JobStatus {
            id,
            hold: if request.hold { Hold::User } else { Hold::None }.into(),
            array: request.array.as_ref().map(|array| ArrayPart {
                job: id,
                task: None,
                waiting: array.indexes.clone(),
                throttle: array.throttle,
            }),
            submit_time: self.now,
            requeue: request.requeue.unwrap_or(self.site.config.job_requeue),
            dependency,
            ..JobStatus::default()
        };
        let mut job = Job { request: self.revise(request), status };
        apply_fit(&mut job, &fit);
        Ok(job)
    }

    /// Queues the components of one job, or says when the first would start.
    pub(super) fn accept(
        &mut self,
        jobs: Vec<Job>,
        script: Option<Arc<Payload>>,
        test_only: bool,
    ) -> Result<Reply, Failure> {
        let id = jobs[0].id();
        let misplaced = script.as_ref().and_then(|it| misplaced_directive(&self.site.config.buffers, &it.script));
        let warnings = jobs.iter().flat_map(|job| self.buffer_warnings(&job.request)).chain(misplaced).collect();
        let mut submitted = Submitted { id, cluster: self.site.config.cluster_name.clone(), ..Submitted::default() };
        if test_only {
            self.refresh_node_infos();
            View::of(self).foresee(&jobs[0], self.now, &mut submitted)?;
        } else {
            self.out.changes.payloads.extend(script.map(|script| (jobs[0].request.payload_id.clone(), script)));
            for job in jobs {
                let id = self.put(job).id();
                self.index.dependents.wake(id);
            }
        }
        Ok(Reply { warnings, ..reply::Body::Submitted(submitted).into() })
    }

    /// Ids never wrap around, so one names one job for ever.
    pub(super) fn next_job_id(&mut self) -> Result<JobId, Failure> {
        let id = self.counters.next_job.max(self.site.config.first_job_id).max(1);
        if id > self.site.config.max_job_id.min(JobId::MAX - 16) {
            return Err(Code::QueueFull.because("every job id up to MaxJobId has been used; raise it in slurm.conf"));
        }
        self.counters.next_job = id + 1;
        self.out.changes.counters = Some(self.counters);
        Ok(id)
    }

    /// Undoes the drafts since `next` was the next id, which nobody has seen.
    pub(super) fn take_back_job_ids(&mut self, next: JobId) {
        self.counters.next_job = next;
        self.out.changes.counters.iter_mut().for_each(|counters| counters.next_job = next);
    }

    /// Gives new or changed content a revision of its own.
    pub(crate) fn revise(&mut self, mut request: JobRequest) -> Arc<JobRequest> {
        request.revision = self.next_revision();
        Arc::new(request)
    }

    pub(crate) fn next_revision(&mut self) -> u64 {
        let revision = self.counters.next_revision.max(1);
        self.counters.next_revision = revision + 1;
        self.out.changes.counters = Some(self.counters);
        revision
    }

    fn check_script(&self, payload: &Payload) -> Result<(), Failure> {
        let (size, limit) = (payload.script.len(), self.site.config.max_script_bytes);
        if size > limit {
            let detail =
                format!("the script has {size} bytes, and the limit is {limit}; keep data in files of its own");
            return Err(Code::TooLarge.because(detail));
        }
        Ok(())
    }

    /// Returns the number of tasks.
    fn check_array(&self, array: &ArrayRequest) -> Result<u32, Failure> {
        let indexes = array.indexes.as_ref().filter(|indexes| indexes.is_well_formed());
        let limit = self.site.config.max_array_size;
        match indexes.and_then(|indexes| Some((indexes.last()?, indexes.len()))) {
            None => Err(Code::InvalidArray.because("the array has no indexes")),
            Some((last, _)) if last >= limit => {
                Err(Code::InvalidArray.because(format!("index {last} is not below MaxArraySize, which is {limit}")))
            }
            Some((_, tasks)) => Ok(tasks),
        }
    }

    pub(super) fn check_room(&self, tasks: u32) -> Result<(), Failure> {
        let (queued, limit) = (self.jobs.unfinished_tasks(), self.site.config.max_job_count);
        if queued + u64::from(tasks) > limit.into() {
            return Err(Code::QueueFull.because(format!(
                "the queue holds {queued} jobs, and {tasks} more would pass MaxJobCount={limit}; \
                 submit when some have ended, or have it raised"
            )));
        }
        Ok(())
    }
}

/// Sets what a command has no say in, and the defaults.
fn stamp(caller: &Caller, request: &mut JobRequest) {
    request.owner = Some(caller.identity.clone());
    request.user_name.clone_from(&caller.user_name);
    request.group_name.clone_from(&caller.group_name);
    request.time_limit_is_granted = false;
    request.migration = None;
    (request.qos_is_granted, request.is_amended) = (false, false);
    if request.priority == Some(0) {
        (request.priority, request.hold) = (None, true);
    }
}

/// Records what the controller needs to know of a script and its environment, which it does not keep.
fn note_script(request: &mut JobRequest, payload: &Payload) {
    let value =
        |name: &str| payload.environment.iter().find_map(|it| it.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    request.set_kind(JobKind::Batch);
    (request.first_step, request.immediate_seconds, request.needs_terminal) = (None, None, false);
    request.note_environment(value);
    request.script_digest = crate::editions::digest(&payload.script);
    let script = String::from_utf8_lossy(&payload.script);
    request.mentions_steps = ["srun", "mpirun", "mpiexec"].iter().any(|word| script.contains(word));
}
