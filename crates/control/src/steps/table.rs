//! The steps that have not ended. Cloning the table is cheap, which is how readers get a snapshot.

use std::sync::Arc;

use drover_model::{JobId, StepRecord};
use imbl::OrdMap;

use crate::state::JobTable;

type Records = OrdMap<(JobId, u32), Arc<StepRecord>>;

/// The two kinds are kept apart, so that laying a step out never walks those that wait.
#[derive(Clone, Default)]
pub(crate) struct StepTable {
    waiting: Records,
    started: Records,
}

fn of_job(records: &Records, job: JobId) -> impl Iterator<Item = &Arc<StepRecord>> {
    records.range((job, 0)..=(job, u32::MAX)).map(|(_, record)| record)
}

impl StepTable {
    pub fn restore(records: Vec<StepRecord>) -> Self {
        let mut table = Self::default();
        for record in records {
            table.insert(Arc::new(record));
        }
        table
    }

    pub fn get(&self, job: JobId, step: u32) -> Option<&Arc<StepRecord>> {
        self.started.get(&(job, step)).or_else(|| self.waiting.get(&(job, step)))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<StepRecord>> {
        self.started.values().chain(self.waiting.values())
    }

    pub fn started(&self, job: JobId) -> impl Iterator<Item = &Arc<StepRecord>> {
        of_job(&self.started, job)
    }

    pub fn waiting(&self, job: JobId) -> impl Iterator<Item = &Arc<StepRecord>> {
        of_job(&self.waiting, job)
    }

    pub fn of(&self, job: JobId) -> impl Iterator<Item = &Arc<StepRecord>> {
        self.started(job).chain(self.waiting(job))
    }

    pub fn any(&self, job: JobId) -> bool {
        self.of(job).next().is_some()
    }

    /// The records with this number in all of a job's components, which share one series of numbers.
    pub fn parts(&self, jobs: &JobTable, job: JobId, step: u32) -> impl Iterator<Item = &Arc<StepRecord>> {
        let family = jobs.get(job).map_or(job..=job, |job| job.family());
        family.filter_map(move |id| self.get(id, step))
    }

    pub fn remove_started(&mut self, job: JobId, step: u32) -> Option<Arc<StepRecord>> {
        self.started.remove(&(job, step))
    }

    /// Returns the record that it replaces.
    pub fn insert(&mut self, record: Arc<StepRecord>) -> Option<Arc<StepRecord>> {
        let key = (record.job, record.id());
        let waited = self.waiting.remove(&key);
        let old = match record.layout {
            _ if record.has_ended() => self.started.remove(&key),
            Some(_) => self.started.insert(key, record),
            None => self.waiting.insert(key, record),
        };
        old.or(waited)
    }
}
