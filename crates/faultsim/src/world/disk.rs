//! A store in memory. It gives back what the real one would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_model::*;
use drover_wire::agent::RunKey;

use crate::agenda::Millis;
use crate::site::MIN_JOB_AGE;

#[derive(Default)]
pub struct Disk {
    /// Every attempt of every job, oldest first.
    pub jobs: BTreeMap<JobId, Vec<Job>>,
    /// Those that are unfinished or have a buffer.
    open: BTreeSet<JobId>,
    pub steps: BTreeMap<RunKey, Arc<StepRecord>>,
    pub payloads: BTreeMap<Vec<u8>, Arc<Payload>>,
    pub nodes: BTreeMap<String, NodeRecord>,
    pub reservations: BTreeMap<u32, Reservation>,
    accounts: BTreeMap<String, AccountRecord>,
    usage: BTreeMap<Payer, UsageRecord>,
    receipts: Vec<Receipt>,
    partitions: Option<Vec<Partition>>,
    counters: Counters,
    pub epoch: u64,
    /// Of a job or a node.
    pub last_change: Millis,
}

impl Disk {
    pub fn new(accounts: Vec<AccountRecord>) -> Self {
        Self { accounts: accounts.into_iter().map(|record| (record.key(), record)).collect(), ..Self::default() }
    }

    /// The last attempt of a job.
    pub fn job(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(&id)?.last()
    }

    pub fn attempt(&self, id: JobId, attempt: u32) -> Option<&Job> {
        self.jobs.get(&id)?.iter().find(|job| job.status.attempt == attempt)
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Job> {
        self.jobs.values().flatten()
    }

    pub fn last_attempts(&self) -> impl Iterator<Item = &Job> {
        self.jobs.values().filter_map(|attempts| attempts.last())
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Job> + Clone {
        self.open.iter().filter_map(|id| self.job(*id)).filter(|job| !job.is_finished())
    }

    pub fn has_open_jobs(&self) -> bool {
        !self.open.is_empty()
    }

    /// Those that have resources.
    pub fn holders(&self) -> impl Iterator<Item = &Job> + Clone {
        self.unfinished().filter(|job| job.has_started())
    }

    pub fn write_job(&mut self, job: Job) {
        if job.is_finished() && job.buffer().is_none() {
            self.open.remove(&job.id());
        } else {
            self.open.insert(job.id());
        }
        let attempts = self.jobs.entry(job.id()).or_default();
        match attempts.iter_mut().find(|old| old.status.attempt == job.status.attempt) {
            Some(old) => *old = job,
            None => attempts.push(job),
        }
    }

    /// All but the jobs, which are judged one by one on their way to `write_job`.
    pub fn write(&mut self, changes: Changes) {
        let key = |step: &StepRecord| RunKey { job: step.job, attempt: step.attempt, step: step.id() };
        self.steps.extend(changes.steps.into_iter().map(|step| (key(&step), step)));
        self.payloads.extend(changes.payloads);
        self.nodes.extend(changes.nodes.into_iter().map(|record| (record.name.clone(), record)));
        self.reservations.extend(changes.reservations.into_iter().map(|it| (it.id, it)));
        self.accounts.extend(changes.accounts.into_iter().map(|record| (record.key(), record)));
        self.usage.extend(changes.usage.into_iter().map(|record| (record.payer(), record)));
        self.receipts.extend(changes.receipts);
        self.partitions = changes.partitions.unwrap_or(self.partitions.take());
        self.counters = changes.counters.unwrap_or(self.counters);
    }

    pub fn load(&self, now: Timestamp) -> Stored {
        let is_recent = |job: &&Job| self.open.contains(&job.id()) || job.status.end_time >= Some(now - MIN_JOB_AGE);
        let jobs: Vec<&Job> = self.last_attempts().filter(is_recent).collect();
        let arrays: BTreeSet<JobId> = jobs.iter().filter_map(|job| Some(job.status.array.as_ref()?.job)).collect();
        let newest = self.reservations.keys().next_back();
        Stored {
            failed_tasks: arrays.into_iter().map(|array| (array, self.failed_tasks(array))).collect(),
            jobs: jobs.into_iter().map(PackedJob::new).collect(),
            steps: self.steps.values().filter(|step| !step.has_ended()).map(|step| StepRecord::clone(step)).collect(),
            accounts: self.accounts.values().cloned().collect(),
            nodes: self.nodes.values().cloned().collect(),
            reservations: self
                .reservations
                .values()
                .filter(|it| !it.retired || Some(&it.id) == newest)
                .cloned()
                .collect(),
            partitions: self.partitions.clone(),
            counters: self.counters,
            usage: self.usage.values().cloned().collect(),
            receipts: self.receipts.iter().filter(|it| it.time >= now - Receipt::KEPT_SECONDS).cloned().collect(),
            ..Stored::default()
        }
    }

    fn failed_tasks(&self, array: JobId) -> IndexSet {
        let has_failed = |job: &&Job| job.is_finished() && job.status.state() != JobState::Completed;
        let records = self.last_attempts().filter(|job| job.submitted_id() == array).filter(has_failed);
        records
            .flat_map(|job| job.task().into_iter().chain(job.waiting_tasks().into_iter().flat_map(IndexSet::iter)))
            .collect()
    }
}
