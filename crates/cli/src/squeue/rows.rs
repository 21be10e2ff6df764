//! From the controller's records to the lines of the table.

use std::collections::HashMap;

use drover_model::{IndexSet, Job, JobId, JobRef, JobState, Step, Timestamp};

use super::options::Options;

/// A line about a job.
#[derive(Clone, Copy)]
pub struct JobRow<'a> {
    pub job: &'a Job,
    /// The one task that the line is about, if it is about one.
    pub task: Option<u32>,
    /// With `-P`, one of those in which the job waits.
    pub partition: Option<&'a str>,
}

/// A line about a step.
pub struct StepRow<'a> {
    pub job: &'a Job,
    pub step: Step,
}

/// Applies the filters that the controller does not know.
pub fn keep_chosen(jobs: &mut Vec<Job>, options: &Options, now: Timestamp) {
    jobs.retain(|job| {
        let ran = |test: &dyn Fn(i64) -> bool| job.has_started() && test(job.elapsed(now));
        options.excluded_uid != Some(job.request.uid())
            && options.running_over.is_none_or(|least| ran(&|elapsed| elapsed > least))
            && options.running_under.is_none_or(|most| ran(&|elapsed| elapsed < most))
    });
    jobs.iter_mut().for_each(|job| narrow(job, &options.filter.jobs));
}

/// Cuts the waiting tasks of an array down to those that `ids` name.
fn narrow(job: &mut Job, ids: &[JobRef]) {
    let Some(waiting) = job.waiting_tasks() else { return };
    let named: Option<Vec<&IndexSet>> = ids.iter().filter(|id| id.names(job)).map(|id| id.tasks.as_ref()).collect();
    let Some(named) = named.filter(|named| !named.is_empty()) else { return };
    let left: IndexSet = named.into_iter().flat_map(IndexSet::iter).filter(|task| waiting.contains(*task)).collect();
    if let Some(part) = &mut job.status.array {
        (part.task, part.waiting) = if left.len() == 1 { (left.first(), None) } else { (None, Some(left)) };
    }
}

/// Puts tasks that were split off back on their array's line, if they wait in the same place for the same reason.
pub fn merge_waiting_tasks(jobs: &mut Vec<Job>) {
    let remainders = jobs.iter().filter(|job| job.waiting_tasks().is_some());
    let mut arrays: HashMap<JobId, (Job, Vec<u32>)> =
        remainders.map(|job| (job.submitted_id(), (job.clone(), Vec::new()))).collect();
    if arrays.is_empty() {
        return;
    }
    jobs.retain(|job| {
        let (Some(task), Some((rest, tasks))) = (job.task(), arrays.get_mut(&job.submitted_id())) else { return true };
        let is_alike = [job, rest].iter().all(|job| job.shown_state() == JobState::Pending)
            && job.status.reason == rest.status.reason
            && job.partitions() == rest.partitions();
        tasks.extend(is_alike.then_some(task));
        !is_alike
    });
    for part in jobs.iter_mut().filter_map(|job| job.status.array.as_mut()) {
        if let (Some(waiting), Some((_, tasks))) = (&mut part.waiting, arrays.get(&part.job))
            && !tasks.is_empty()
        {
            *waiting = waiting.iter().chain(tasks.iter().copied()).collect();
        }
    }
}

pub fn job_rows<'a>(jobs: &'a [Job], options: &Options) -> Vec<JobRow<'a>> {
    let mut rows = Vec::with_capacity(jobs.len());
    let wanted = &options.filter.partitions;
    for job in jobs {
        let mut add = |partition| match job.waiting_tasks() {
            Some(tasks) if options.splits_arrays => {
                rows.extend(tasks.iter().map(|task| JobRow { job, task: Some(task), partition }));
            }
            _ => rows.push(JobRow { job, task: job.task(), partition }),
        };
        if options.splits_partitions && !job.partitions().is_empty() {
            let partitions = job.partitions().iter().filter(|name| wanted.is_empty() || wanted.contains(name));
            partitions.for_each(|name| add(Some(name.as_str())));
        } else {
            add(None);
        }
    }
    rows
}

/// The steps that are running, of those that `wanted` names.
pub fn step_rows<'a>(jobs: &'a [Job], wanted: &[JobRef]) -> Vec<StepRow<'a>> {
    let is_wanted = |StepRow { job, step }: &StepRow<'_>| {
        wanted.is_empty() || wanted.iter().any(|id| id.names(job) && id.step.is_none_or(|id| id == step.id))
    };
    let rows = jobs.iter().filter_map(|job| Some(StepRow { job, step: job.batch_step()? }));
    rows.filter(|row| !row.job.is_finished() && !row.step.state().has_ended() && is_wanted(row)).collect()
}
