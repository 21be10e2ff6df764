//! From the controller's records to the lines of the table.

use std::collections::HashMap;

use drover_model::{IndexSet, Job, JobRef, Step, Timestamp};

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
pub fn is_chosen(job: &Job, options: &Options, now: Timestamp) -> bool {
    let ran = |test: &dyn Fn(i64) -> bool| job.has_started() && test(job.elapsed(now));
    options.excluded_uid != Some(job.request.uid())
        && options.running_over.is_none_or(|least| ran(&|elapsed| elapsed > least))
        && options.running_under.is_none_or(|most| ran(&|elapsed| elapsed < most))
}

/// Puts tasks that were split off back on their array's line, if their name, partitions and reason are the same.
pub fn merge_waiting_tasks<T>(parts: &mut Vec<(T, Job)>) {
    let mut alike: HashMap<_, Vec<usize>> = HashMap::new();
    for (place, (_, job)) in parts.iter().enumerate() {
        let key = (job.submitted_id(), job.request.name.as_str(), job.status.reason.as_str(), job.partitions());
        alike.entry(key).or_default().push(place);
    }
    let mut is_merged = vec![false; parts.len()];
    for places in alike.into_values().filter(|places| places.len() > 1).collect::<Vec<_>>() {
        let Some(&line) = places.iter().find(|place| parts[**place].1.waiting_tasks().is_some()) else { continue };
        let members = places.iter().map(|place| &parts[*place].1);
        let tasks = members.flat_map(|job| job.waiting_tasks().into_iter().flat_map(IndexSet::iter).chain(job.task()));
        let tasks = tasks.collect();
        if let Some(part) = &mut parts[line].1.status.array {
            part.waiting = Some(tasks);
        }
        places.iter().for_each(|place| is_merged[*place] = *place != line);
    }
    let mut is_merged = is_merged.into_iter();
    parts.retain(|_| is_merged.next() == Some(false));
}

pub fn each_row<'a>(job: &'a Job, options: &Options, mut each: impl FnMut(JobRow<'a>)) {
    let mut add = |partition| match job.waiting_tasks() {
        Some(tasks) if options.splits_arrays => {
            tasks.iter().for_each(|task| each(JobRow { job, task: Some(task), partition }));
        }
        _ => each(JobRow { job, task: job.task(), partition }),
    };
    if options.splits_partitions && !job.partitions().is_empty() {
        let wanted = &options.filter.partitions;
        let partitions = job.partitions().iter().filter(|name| wanted.is_empty() || wanted.contains(name));
        partitions.for_each(|name| add(Some(name.as_str())));
    } else {
        add(None);
    }
}

/// The steps that have not ended, of those that `wanted` names.
pub fn step_rows<'a>(jobs: &'a [Job], wanted: &[JobRef]) -> Vec<StepRow<'a>> {
    let is_wanted = |StepRow { job, step }: &StepRow<'_>| {
        wanted.is_empty() || wanted.iter().any(|id| id.names(job) && id.step.is_none_or(|id| id == step.id))
    };
    let rows = jobs.iter().flat_map(|job| job.live_steps().into_iter().map(move |step| StepRow { job, step }));
    rows.filter(|row| !row.job.is_finished() && is_wanted(row)).collect()
}
