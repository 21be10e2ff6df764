//! How many unfinished jobs there are in each partition and state.

use drover_model::{Job, JobState};
use drover_wire::command::JobCount;
use imbl::OrdMap;

#[derive(Clone, Default)]
pub(crate) struct Census(OrdMap<(String, JobState), u64>);

impl Census {
    pub fn recount(&mut self, old: Option<&Job>, job: &Job) {
        let counted = |job: &Job| (job.is_finished(), job.shown_state(), job.multiplicity());
        if old.is_none_or(|old| counted(old) != counted(job) || old.partitions() != job.partitions()) {
            self.add(job);
            old.into_iter().for_each(|old| self.remove(old));
        }
    }

    pub fn add(&mut self, job: &Job) {
        if let Some(key) = key(job) {
            *self.0.entry(key).or_default() += u64::from(job.multiplicity());
        }
    }

    fn remove(&mut self, job: &Job) {
        let Some(key) = key(job) else { return };
        match self.0.get(&key).map_or(0, |jobs| jobs.saturating_sub(job.multiplicity().into())) {
            0 => self.0.remove(&key),
            left => self.0.insert(key, left),
        };
    }

    pub fn counts(&self) -> Vec<JobCount> {
        let count = |((partitions, state), jobs): (&(String, JobState), &u64)| JobCount {
            partitions: partitions.clone(),
            state: (*state).into(),
            jobs: *jobs,
        };
        self.0.iter().map(count).collect()
    }
}

fn key(job: &Job) -> Option<(String, JobState)> {
    (!job.is_finished()).then(|| (job.partitions().join(","), job.shown_state()))
}
