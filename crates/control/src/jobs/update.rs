//! `scontrol update job`.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{Code, Failure, Hold, Job, JobRequest, JobState, Resources, UNLIMITED};
use drover_wire::command::{Reply, UpdateJobs};

use super::admission::{apply_fit, check_standing, check_texts};
use super::select::{Target, wrong_state};
use super::shrink;
use crate::{Caller, Control};

/// For each old revision, the request that replaces it, so that the tasks of an array go on sharing one.
type Revisions = BTreeMap<u64, Arc<JobRequest>>;

impl Control {
    pub(crate) fn update_jobs(&mut self, caller: &Caller, update: &UpdateJobs) -> Result<Reply, Failure> {
        let mut revisions = Revisions::new();
        self.for_each_target(caller, update.filter.as_ref(), Code::InvalidUserId, |control, target| {
            control.update_job(caller, update, &target, &mut revisions)
        })
    }

    fn update_job(
        &mut self,
        caller: &Caller,
        update: &UpdateJobs,
        target: &Target,
        revisions: &mut Revisions,
    ) -> Result<(), Failure> {
        let old = &target.job;
        if let Some(step) = target.step {
            return self.update_step(old, step, update);
        }
        if update.every_step {
            let steps: Vec<u32> = self.steps.of(old.id()).map(|record| record.id()).collect();
            return steps.into_iter().try_for_each(|step| self.update_step(old, step, update));
        }
        if update.requeue == Some(true) && old.request.kind() != drover_model::JobKind::Batch {
            return Err(Code::BatchOnly.because("it has no script to run again"));
        }
        let pending = old.status.state() == JobState::Pending;
        if old.status.state().has_ended() && old.status.next_attempt.is_none() {
            return Err(wrong_state(Code::AlreadyFinished, old));
        }
        if update.throttle.is_some() && old.status.array.is_none() {
            return Err(Code::NotSupported.because("the job is not an array, so it has no throttle"));
        }
        if update.priority.is_some() && old.status.hold() == Hold::Admin && caller.hold_on(old) != Hold::Admin {
            return Err(Code::AccessDenied.because("an administrator holds the job"));
        }
        let mut request = JobRequest::clone(&old.request);
        let runs = !pending && !old.status.completing;
        let released = if old.status.completing { Vec::new() } else { self.shares_to_release(old, update)? };
        if runs {
            let rest = UpdateJobs { min_nodes: None, licenses: None, time_min: None, ..update.clone() };
            apply_to_waiting(&mut request, &rest);
        } else {
            check_counts(update)?;
            apply_to_waiting(&mut request, update);
        }
        let reshaped = request != *old.request;
        if (reshaped || update.begin.is_some()) && runs {
            return Err(wrong_state(Code::JobNotPending, old));
        }
        if let Some(kept) = update.licenses.as_ref().filter(|_| runs) {
            shrink::release_licenses(&mut request, &kept.licenses)?;
        }
        let moves_files =
            [&update.work_dir, &update.stdin, &update.stdout, &update.stderr].iter().any(|it| it.is_some());
        if moves_files && !caller.may_stand_for(old) {
            return Err(Code::AccessDenied.because("only its owner or an administrator may change a job's files"));
        }
        apply_to_any(&mut request, update);
        if update.wckey.is_some() {
            self.site.bind_wckey(&mut request)?;
        }
        self.site.check_names(update, &request)?;
        let limit = self.new_limit(caller, old, update)?;
        request.time_limit = limit.or(request.time_limit);
        if limit.is_some() {
            request.time_limit_is_granted = caller.is_operator();
        } else if (&request.qos, &request.account) != (&old.request.qos, &old.request.account) {
            request.time_limit_is_granted = false;
        }
        check_standing(caller, &request, &old.request)?;
        check_texts(&request)?;
        let refit = reshaped || (pending && limit.is_some());
        let fit = refit.then(|| self.admit(caller, &mut request)).transpose()?;
        if reshaped {
            self.check_submit_limits(
                &request,
                target.tasks.map_or(old.multiplicity(), |tasks| tasks.len().min(old.multiplicity())),
                Some(old),
            )?;
            self.check_edited_component(old, &request)?;
        }
        let dependency = update.dependency.as_ref().map(|text| self.read_dependency(text, Some(old))).transpose()?;

        let mut job = Job::clone(&*self.isolate(old, target.tasks)?);
        job.request = self.share_revision(&old.request, request, revisions);
        if let Some(fit) = fit.filter(|_| pending) {
            apply_fit(&mut job, &fit);
        }
        if let Some(dependency) = dependency.filter(|_| pending || old.status.completing) {
            job.status.dependency = dependency;
        }
        if let Some(limit) = limit.filter(|_| !pending && !job.status.completing) {
            set_running_limit(&mut job, limit, update.end_time);
        }
        let has_moved =
            (job.request.association_id, job.request.qos_id) != (old.request.association_id, old.request.qos_id);
        if pending && (has_moved || update.reset_accrue_time) {
            self.restart_accrual(&mut job, update.reset_accrue_time);
        }
        job.status.note(self.now, Some(caller.identity.uid), super::deeds::of_update(update, limit));
        apply_to_status(caller, &mut job, update);
        shrink::release_shares(&mut job, &released);
        let has_shrunk = runs && (!released.is_empty() || update.licenses.is_some());
        if let Some(allocation) = job.status.allocation.as_ref().filter(|_| has_shrunk) {
            job.status.billing = self.site.billing(&job.status.partition, &job.request.tres_of(allocation)) as u64;
        }
        self.index.dependents.wake(job.id());
        let id = self.put(job).id();
        released.into_iter().for_each(|position| self.drop_share_from_steps(id, position as u32));
        Ok(())
    }

    fn share_revision(&mut self, old: &Arc<JobRequest>, mut new: JobRequest, made: &mut Revisions) -> Arc<JobRequest> {
        for known in [Some(old), made.get(&old.revision)].into_iter().flatten() {
            new.revision = known.revision;
            if new == **known {
                return known.clone();
            }
        }
        let new = self.revise(new);
        made.insert(old.revision, new.clone());
        new
    }

    /// The time limit that the update asks for, in whichever way.
    fn new_limit(&self, caller: &Caller, job: &Job, update: &UpdateJobs) -> Result<Option<u32>, Failure> {
        let current = job.status.time_limit;
        let minutes = match (update.time_limit, update.time_limit_change, update.end_time) {
            (Some(limit), ..) => if limit == 0 { UNLIMITED } else { limit }.into(),
            (_, Some(_), _) if current == UNLIMITED => {
                return Err(Code::InvalidTimeLimit.because("the job has no limit to adjust"));
            }
            (_, Some(change), _) => i64::from(current) + i64::from(change),
            (.., Some(end)) if end < self.now => return Err(Code::InvalidTimeLimit.because("EndTime is in the past")),
            (.., Some(end)) => {
                let start = job.status.start_time.ok_or_else(|| wrong_state(Code::JobPending, job))?;
                (end.saturating_sub(start + job.status.suspended_seconds).saturating_add(59) / 60).max(1)
            }
            _ => return Ok(None),
        };
        let limit = u32::try_from(minutes).ok().filter(|limit| *limit > 0);
        let limit = limit.ok_or_else(|| Code::InvalidTimeLimit.because("the limit would be out of range"))?;
        if limit > current && !caller.is_operator() {
            return Err(Code::AccessDenied.because("only an administrator may raise a time limit"));
        }
        Ok(Some(limit))
    }
}

fn check_counts(update: &UpdateJobs) -> Result<(), Failure> {
    match update.min_nodes.zip(update.tasks) {
        Some((nodes, tasks)) if tasks < nodes => {
            Err(Code::InvalidNodeCount.because(format!("{tasks} tasks cannot use {nodes} nodes; raise NumTasks")))
        }
        _ => Ok(()),
    }
}

fn set<T: Clone>(field: &mut T, value: &Option<T>) {
    value.iter().for_each(|value| field.clone_from(value));
}

/// Applies what can change only while a job waits.
fn apply_to_waiting(request: &mut JobRequest, update: &UpdateJobs) {
    set(&mut request.partitions, &update.partitions.as_ref().map(|list| list.names.clone()));
    set(&mut request.account, &update.account);
    set(&mut request.qos, &update.qos);
    set(&mut request.reservation, &update.reservation);
    set(&mut request.work_dir, &update.work_dir);
    set(&mut request.stdin, &update.stdin);
    set(&mut request.stdout, &update.stdout);
    set(&mut request.stderr, &update.stderr);
    set(&mut request.dependency, &update.dependency);
    request.begin = update.begin.or(request.begin);
    request.deadline = update.deadline.or(request.deadline);
    request.time_min = update.time_min.or(request.time_min);
    let mut shape = request.shape().clone();
    apply_to_shape(&mut shape, update);
    if shape != *request.shape() {
        request.resources = Some(shape);
    }
}

fn apply_to_shape(shape: &mut Resources, update: &UpdateJobs) {
    if update.min_nodes.is_some() {
        (shape.min_nodes, shape.max_nodes) = (update.min_nodes, update.max_nodes.or(update.min_nodes));
        // Each node needs a task, or the job would get fewer nodes than were asked for.
        shape.tasks = shape.tasks.map(|tasks| tasks.max(update.min_nodes.unwrap_or_default()));
    }
    let counts = [
        (&mut shape.tasks, update.tasks),
        (&mut shape.min_cpus, update.min_cpus),
        (&mut shape.cpus_per_task, update.cpus_per_task),
        (&mut shape.tasks_per_node, update.tasks_per_node),
        (&mut shape.min_cpus_per_node, update.min_cpus_per_node),
        (&mut shape.sockets_per_node, update.sockets_per_node),
        (&mut shape.cores_per_socket, update.cores_per_socket),
        (&mut shape.threads_per_core, update.threads_per_core),
        (&mut shape.max_switches, update.max_switches),
        (&mut shape.switch_wait_seconds, update.switch_wait_seconds),
    ];
    for (field, value) in counts {
        *field = value.or(*field);
    }
    shape.memory = update.memory.or(shape.memory);
    set(&mut shape.tmp_disk_mib, &update.tmp_disk_mib);
    set(&mut shape.gres, &update.gres.as_ref().map(|list| list.gres.clone()));
    set(&mut shape.licenses, &update.licenses.as_ref().map(|list| list.licenses.clone()));
    set(&mut shape.constraint, &update.constraint);
    set(&mut shape.prefer, &update.prefer);
    set(&mut shape.required_nodes, &update.required_nodes);
    set(&mut shape.excluded_nodes, &update.excluded_nodes);
    set(&mut shape.sharing, &update.sharing);
    set(&mut shape.contiguous, &update.contiguous);
    set(&mut shape.reboot, &update.reboot);
}

/// Applies what can change at any time.
fn apply_to_any(request: &mut JobRequest, update: &UpdateJobs) {
    set(&mut request.name, &update.name);
    set(&mut request.comment, &update.comment);
    set(&mut request.admin_comment, &update.admin_comment);
    set(&mut request.extra, &update.extra);
    set(&mut request.wckey, &update.wckey);
    set(&mut request.mail_user, &update.mail_user);
    set(&mut request.mail_types, &update.mail_types.as_ref().map(|list| list.names.clone()));
    set(&mut request.nice, &update.nice);
    set(&mut request.site_factor, &update.site_factor);
    request.requeue = update.requeue.or(request.requeue);
    request.time_min = update.time_min.or(request.time_min);
    request.priority = update.priority.filter(|priority| *priority > 0).or(request.priority);
}

fn apply_to_status(caller: &Caller, job: &mut Job, update: &UpdateJobs) {
    let (hold, status) = (caller.hold_on(job), &mut job.status);
    set(&mut status.requeue, &update.requeue);
    if let Some(array) = &mut status.array {
        set(&mut array.throttle, &update.throttle);
    }
    if let Some(priority) = update.priority {
        status.priority = priority;
        status.special_exit &= priority == 0;
        status.set_hold(if priority == 0 { hold } else { Hold::None });
        status.next_attempt = status.next_attempt.map(|_| status.hold);
    }
}

fn set_running_limit(job: &mut Job, limit: u32, exact_end: Option<i64>) {
    let status = &mut job.status;
    let start = status.start_time.unwrap_or_default() + status.suspended_seconds;
    let end = exact_end.or((limit != UNLIMITED).then(|| start + i64::from(limit) * 60));
    status.warned &= limit <= status.time_limit;
    status.mailed_percent = if limit > status.time_limit { 0 } else { status.mailed_percent };
    (status.time_limit, status.end_time) = (limit, end);
}
