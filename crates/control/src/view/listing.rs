//! Which jobs a listing shows to its caller.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{Code, Failure, IndexSet, Job, JobFilter, JobId, JobRef, JobState, Timestamp};
use drover_wire::command::ListJobs;

use super::reasons::Annotator;
use super::{View, forecast, is_hidden};
use crate::Caller;
use crate::state::Record;

impl View {
    /// The jobs of a listing, with their reasons and priorities.
    pub fn jobs<'a>(
        &'a self,
        list: &'a ListJobs,
        caller: &'a Caller,
        now: Timestamp,
    ) -> Result<impl Iterator<Item = Job> + 'a, Failure> {
        let mut read_next = self.job_reader(list, caller, now)?;
        Ok(std::iter::from_fn(move || {
            let mut job = Job::default();
            read_next(&mut job).then_some(job)
        }))
    }

    /// As `jobs`, but each call reads the next into the memory of the one before, and says whether there was one.
    pub fn job_reader<'a>(
        &'a self,
        list: &'a ListJobs,
        caller: &'a Caller,
        now: Timestamp,
    ) -> Result<impl FnMut(&mut Job) -> bool + 'a, Failure> {
        static ANY: std::sync::LazyLock<JobFilter> = std::sync::LazyLock::new(JobFilter::default);
        let filter = list.filter.as_ref().unwrap_or(&ANY);
        let mut candidates: Box<dyn Iterator<Item = &Record>> = if !filter.jobs.is_empty() {
            Box::new(self.named(&filter.jobs)?.into_keys().filter_map(|id| self.jobs.record(id)))
        } else if filter.states().any(JobState::has_ended) {
            Box::new(self.jobs.records())
        } else {
            Box::new(self.jobs.records_in_queue(&filter.uids))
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
        Ok(move |job: &mut Job| {
            let is_found = candidates.any(|record| {
                record.read_into(job);
                in_state(job) && filter.admits(job) && is_visible(job)
            });
            if !is_found {
                return false;
            }
            narrow(job, &filter.jobs);
            annotator.annotate(job);
            if list.with_steps {
                job.status.steps = self.listed_steps(job.id());
            }
            if list.estimate_starts
                && crate::queue::is_eligible(job, now)
                && let Some(slot) = forecast.get(&job.id())
            {
                forecast::show(job, slot);
            }
            true
        })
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
        let mut jobs: Vec<_> = self.named(names).unwrap_or_default().into_values().map(|job| Job::clone(job)).collect();
        jobs.iter_mut().for_each(|job| narrow(job, names));
        jobs
    }
}

/// Has the record stand only for the tasks that were named.
fn narrow(job: &mut Job, names: &[JobRef]) {
    let Some(waiting) = job.waiting_tasks() else { return };
    let named: Option<Vec<&IndexSet>> =
        names.iter().filter(|name| name.names(job)).map(|name| name.tasks.as_ref()).collect();
    if let Some(named) = named.filter(|named| !named.is_empty()) {
        let tasks: IndexSet =
            named.into_iter().flat_map(IndexSet::iter).filter(|task| waiting.contains(*task)).collect();
        let part = job.status.array.get_or_insert_default();
        (part.task, part.waiting) = if tasks.len() == 1 { (tasks.first(), None) } else { (None, Some(tasks)) };
    }
}
