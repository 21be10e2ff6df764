//! Which jobs and steps are listed: what the controller is asked, and what is left for the command to sift.

use std::ops::RangeInclusive;

use drover_model::{ArrayPart, HistoryFilter, IndexSet, Job, JobFilter, JobRef, Step, Timestamp};

use super::row;
use crate::common::{Clock, Error, Result};

/// An absent end is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Window {
    pub fn overlaps(self, start: Timestamp, end: Option<Timestamp>) -> bool {
        self.until.is_none_or(|until| start <= until) && self.from.zip(end).is_none_or(|(from, end)| from <= end)
    }

    /// The nearest time that is inside.
    pub fn clamp(self, time: Timestamp) -> Timestamp {
        time.max(self.from.unwrap_or(time)).min(self.until.unwrap_or(Timestamp::MAX))
    }
}

#[derive(Debug, Default)]
pub struct Selection {
    pub filter: JobFilter,
    pub all_users: bool,
    pub all_attempts: bool,
    /// States were named, though perhaps none that a job here can be in.
    pub by_state: bool,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub constraints: Vec<String>,
    pub reasons: Vec<String>,
    pub flags: Vec<&'static str>,
    pub node_counts: Option<RangeInclusive<u32>>,
    pub cpu_counts: Option<RangeInclusive<u32>>,
    pub min_limit: Option<u32>,
    pub max_limit: Option<u32>,
    pub without_steps: bool,
    pub expand_arrays: bool,
    /// Those of `filter.jobs` that name a step.
    pub steps: Vec<JobRef>,
}

impl Selection {
    /// The window, with Slurm's defaults, which depend on whether jobs and states are named.
    pub fn window(&self, clock: &Clock) -> Result<Window> {
        let (by_id, by_state, now) = (!self.filter.jobs.is_empty(), self.by_state, clock.now());
        let from = match self.start {
            None if by_id => None,
            None if by_state => Some(now),
            None => Some(clock.midnight()),
            given => given,
        };
        // Left open, the end is the controller's present, so that a slow clock here hides no new job.
        let until = match self.end {
            None if by_state => self.start.or(Some(now)),
            given => given,
        };
        match (from, until.unwrap_or(now)) {
            (Some(from), until) if from > until => {
                let (from, until) = (clock.format(from), clock.format(until));
                let phrase = format!("Start time ({from}) requested is after end time ({until}).");
                Err(Error::new(phrase, "give both --starttime and --endtime, the earlier first"))
            }
            _ => Ok(Window { from, until }),
        }
    }

    pub fn history_filter(&self, Window { from, until }: Window, caller: u32) -> HistoryFilter {
        let mut jobs = self.filter.clone();
        if self.all_users {
            jobs.uids.clear();
        } else if caller != 0 && jobs.uids.is_empty() && jobs.jobs.is_empty() {
            jobs.uids.push(caller);
        }
        HistoryFilter {
            jobs: Some(jobs),
            from,
            until,
            all_attempts: self.all_attempts,
            with_steps: !self.without_steps,
        }
    }

    /// Passes on `job` if it is selected. Waiting tasks are narrowed to those named, and listed singly on request.
    pub fn for_each_record(&self, mut job: Job, mut each: impl FnMut(&Job)) {
        if !self.admits(&job) {
            return;
        }
        let Some(waiting) = job.waiting_tasks() else { return each(&job) };
        let named = self.named_tasks(&job, waiting);
        let singly = self.expand_arrays || named.as_ref().is_some_and(|tasks| tasks.len() == 1);
        let tasks = named.unwrap_or_else(|| waiting.clone());
        let part = ArrayPart { waiting: None, ..job.status.array.take().unwrap_or_default() };
        if singly {
            for task in tasks.iter() {
                job.status.array = Some(ArrayPart { task: Some(task), ..part.clone() });
                each(&job);
            }
        } else {
            job.status.array = Some(ArrayPart { waiting: Some(tasks), ..part });
            each(&job);
        }
    }

    pub fn steps(&self, job: &Job) -> Vec<Step> {
        if self.without_steps {
            return Vec::new();
        }
        let whole = self.lists_job_itself(job);
        let named = |step: &Step| self.steps.iter().any(|wanted| wanted.step == Some(step.id) && wanted.names(job));
        job.steps().filter(|step| whole || named(step)).collect()
    }

    /// A job that is named only by its steps has no line of its own.
    pub fn lists_job_itself(&self, job: &Job) -> bool {
        self.without_steps
            || self.steps.is_empty()
            || self.filter.jobs.iter().any(|wanted| wanted.step.is_none() && wanted.names(job))
    }

    /// `None` if all of them are wanted.
    fn named_tasks(&self, job: &Job, waiting: &IndexSet) -> Option<IndexSet> {
        let naming = self.filter.jobs.iter().filter(|wanted| wanted.names(job));
        let sets: Vec<&IndexSet> = naming.map(|wanted| wanted.tasks.as_ref()).collect::<Option<_>>()?;
        let tasks = sets.iter().flat_map(|set| set.iter()).filter(|task| waiting.contains(*task));
        (!sets.is_empty()).then(|| tasks.collect())
    }

    fn admits(&self, job: &Job) -> bool {
        let held = |counts: &Option<RangeInclusive<u32>>, count: fn(&Job) -> u32| {
            counts.as_ref().is_none_or(|counts| job.has_started() && counts.contains(&count(job)))
        };
        let limits = self.min_limit.map(|min| min..=self.max_limit.unwrap_or(min));
        let features = || job.request.shape().constraint.split(|letter| "&|,[]()*".contains(letter));
        !(self.by_state && self.filter.states.is_empty())
            && held(&self.node_counts, Job::node_count)
            && held(&self.cpu_counts, Job::cpu_count)
            && limits.is_none_or(|limits| limits.contains(&job.status.time_limit))
            && self.constraints.iter().all(|wanted| features().any(|feature| feature == wanted))
            && (self.flags.is_empty() || row::flags(job).iter().any(|flag| self.flags.contains(flag)))
            && (self.reasons.is_empty() || self.reasons.iter().any(|name| name.eq_ignore_ascii_case(row::reason(job))))
    }
}
