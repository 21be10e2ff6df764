//! Which jobs a listing shows to its caller.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{Code, Failure, IndexSet, Job, JobFilter, JobId, JobRef, JobState, Timestamp};
use drover_wire::command::ListJobs;

use super::reasons::Annotator;
use super::{View, forecast, is_hidden};
use crate::Caller;

impl View {
    /// The jobs of a listing, with their reasons and priorities.
    pub fn jobs<'a>(
        &'a self,
        list: &'a ListJobs,
        caller: &'a Caller,
        now: Timestamp,
    ) -> Result<impl Iterator<Item = Job> + 'a, Failure> {
        static ANY: std::sync::LazyLock<JobFilter> = std::sync::LazyLock::new(JobFilter::default);
        let filter = list.filter.as_ref().unwrap_or(&ANY);
        let candidates: Box<dyn Iterator<Item = Arc<Job>>> = if !filter.jobs.is_empty() {
            Box::new(self.named(&filter.jobs)?.into_values().cloned())
        } else if filter.states().any(JobState::has_ended) {
            Box::new(self.jobs.iter())
        } else {
            Box::new(self.jobs.in_queue(&filter.uids))
        };
        let sees_all = list.hidden || caller.is_operator() || !filter.jobs.is_empty() || !filter.partitions.is_empty();
        let hidden: Vec<_> = self.site.partitions.iter().filter(|it| !sees_all && is_hidden(it, caller)).collect();
        let is_visible = move |job: &Job| {
            self.shows(job, caller) && !job.partitions().iter().all(|name| hidden.iter().any(|it| it.name == *name))
        };
        let takes_any = JobState::any().all(|state| filter.states.contains(&state.into()));
        let in_state = move |job: &Job| match filter.states[..] {
            [] => !job.is_finished() || job.is_staging_out(),
            _ => takes_any || job.is_shown_as_any(&filter.states),
        };
        let mut annotator = Annotator::new(self, now);
        let forecast = std::cell::LazyCell::new(move || self.forecast(now));
        Ok(candidates.filter(move |job| in_state(job) && filter.admits(job) && is_visible(job)).map(move |job| {
            let mut job = narrowed(Arc::unwrap_or_clone(job), &filter.jobs);
            annotator.annotate(&mut job);
            if list.with_steps {
                job.status.steps = self.listed_steps(job.id());
            }
            if list.estimate_starts
                && crate::queue::is_eligible(&job, now)
                && let Some(slot) = forecast.get(&job.id())
            {
                forecast::show(&mut job, slot);
            }
            job
        }))
    }

    /// Whether a listing is sure to read only a few jobs, and to make no plan.
    pub fn lists_few(&self, list: &ListJobs) -> bool {
        const FEW: usize = 32;
        let Some(filter) = list.filter.as_ref().filter(|_| !list.estimate_starts && !list.with_steps) else {
            return false;
        };
        match (&filter.jobs[..], &filter.uids[..]) {
            ([], [uid]) => !filter.states().any(JobState::has_ended) && self.jobs.in_queue_at_most(*uid, FEW),
            ([], _) => false,
            (names, _) => names.len() <= FEW && names.iter().all(|name| self.jobs.array(name.id).is_none()),
        }
    }

    pub(super) fn named(&self, names: &[JobRef]) -> Result<BTreeMap<JobId, &Arc<Job>>, Failure> {
        if !names.iter().flat_map(|name| &name.tasks).all(IndexSet::is_well_formed) {
            return Err(Code::InvalidArray.because("the indexes are out of order or out of range"));
        }
        match names {
            [name] if self.jobs.family_of(name.id).is_none() && self.jobs.array(name.id).is_none() => {
                let id = name.id;
                Err(Code::InvalidJobId.because(format!("job {id} is not in the queue; `sacct -j {id}` knows old jobs")))
            }
            _ => Ok(names.iter().flat_map(|name| self.jobs.find(name)).map(|job| (job.id(), job)).collect()),
        }
    }

    /// The records in memory that `name` names.
    pub fn find(&self, name: &JobRef) -> Vec<Job> {
        let names = std::slice::from_ref(name);
        self.named(names).unwrap_or_default().into_values().map(|job| narrowed(Job::clone(job), names)).collect()
    }
}

/// The record, standing only for the tasks that were named.
fn narrowed(mut job: Job, names: &[JobRef]) -> Job {
    let Some(waiting) = job.waiting_tasks() else { return job };
    let named: Option<Vec<&IndexSet>> =
        names.iter().filter(|name| name.names(&job)).map(|name| name.tasks.as_ref()).collect();
    if let Some(named) = named.filter(|named| !named.is_empty()) {
        let tasks: IndexSet =
            named.into_iter().flat_map(IndexSet::iter).filter(|task| waiting.contains(*task)).collect();
        let part = job.status.array.get_or_insert_default();
        (part.task, part.waiting) = if tasks.len() == 1 { (tasks.first(), None) } else { (None, Some(tasks)) };
    }
    job
}
