//! The jobs in memory. Cloning the table is cheap, which is how readers get a snapshot.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use drover_model::{IndexSet, Job, JobId, JobRef, JobState, PackedJob};
use imbl::{OrdMap, OrdSet};

use super::census::Census;
use super::holds_resources;
use super::record::Record;

/// A table that is no larger is not worth packing.
const SMALL: usize = 200;

#[derive(Clone, Default)]
pub(crate) struct JobTable {
    records: OrdMap<JobId, Record>,
    arrays: OrdMap<JobId, Arc<Array>>,
    unfinished: OrdSet<JobId>,
    unfinished_by_user: OrdSet<(u32, JobId)>,
    with_buffers: OrdSet<JobId>,
    /// Those that wait for a dependency that can never be met.
    hopeless: OrdSet<JobId>,
    /// Jobs that are unfinished, counting each task of an array.
    unfinished_tasks: u64,
    pub census: Census,
}

/// What is known of an array as a whole. It lasts as long as any of its records is in memory.
#[derive(Clone, Default)]
pub(crate) struct Array {
    /// Those that were asked for.
    indexes: Arc<IndexSet>,
    tasks: OrdMap<u32, JobId>,
    /// The records that stand for several tasks.
    groups: OrdSet<JobId>,
    pub unfinished_records: u32,
    pub pending_records: u32,
    /// The tasks that hold resources, which is what a throttle counts.
    pub active: u32,
    /// The tasks that have burst buffers and wait, and those that have finished and stage out.
    pub staged: u32,
    pub staging_out: u32,
    /// These two outlast the records, for the sake of dependencies.
    failed_tasks: OrdSet<u32>,
    failed_groups: OrdMap<JobId, Arc<IndexSet>>,
}

impl Array {
    pub fn any_failed(&self) -> bool {
        !self.failed_tasks.is_empty() || !self.failed_groups.is_empty()
    }

    pub fn has_failed(&self, task: u32) -> bool {
        self.failed_tasks.contains(&task) || self.failed_groups.values().any(|tasks| tasks.contains(task))
    }

    pub fn has_task(&self, task: u32) -> bool {
        self.indexes.contains(task)
    }

    fn count(&mut self, job: &Job, change: i32) {
        let counts = [
            (&mut self.unfinished_records, !job.is_finished()),
            (&mut self.pending_records, job.status.state() == JobState::Pending),
            (&mut self.active, holds_resources(job)),
            (&mut self.staged, job.buffer().is_some() && job.status.state() == JobState::Pending),
            (&mut self.staging_out, job.is_staging_out()),
        ];
        for (count, _) in counts.into_iter().filter(|(_, applies)| *applies) {
            *count = count.saturating_add_signed(change);
        }
    }

    fn add(&mut self, job: &Job) {
        self.count(job, 1);
        let failed = job.is_finished() && job.status.state() != JobState::Completed;
        if let Some(task) = job.task() {
            self.tasks.insert(task, job.id());
            if failed {
                self.failed_tasks.insert(task);
            } else if self.failed_tasks.contains(&task) {
                self.failed_tasks.remove(&task);
            }
        } else if let Some(tasks) = job.waiting_tasks() {
            self.groups.insert(job.id());
            if failed {
                self.failed_groups.insert(job.id(), Arc::new(tasks.clone()));
            }
        }
    }

    fn remove(&mut self, job: &Job) {
        self.count(job, -1);
        match job.task() {
            Some(task) => self.tasks.remove(&task),
            None => self.groups.remove(&job.id()),
        };
    }
}

impl JobTable {
    /// A table of stored jobs, each of which must then be counted with `restore`.
    pub(super) fn holding(jobs: &[Record]) -> Self {
        let mut records: Vec<_> = jobs.iter().map(|record| (record.id(), record.clone())).collect();
        records.sort_unstable_by_key(|(id, _)| *id);
        Self { records: records.into_iter().collect(), ..Self::default() }
    }

    /// Counts a stored job, and unpacks it into `job`.
    pub(super) fn restore(&mut self, record: &Record, job: &mut Job) {
        record.read_into(job);
        self.count(None, job);
    }

    pub fn restore_failures(&mut self, array: JobId, failed: &IndexSet) {
        self.arrays.get_mut(&array).into_iter().for_each(|it| Arc::make_mut(it).failed_tasks.extend(failed.iter()));
    }

    pub fn get(&self, id: JobId) -> Option<&Arc<Job>> {
        self.records.get(&id).map(Record::open)
    }

    pub fn array(&self, id: JobId) -> Option<&Array> {
        self.arrays.get(&id).map(Arc::as_ref)
    }

    /// As `get`, for one of many that are each read once.
    pub fn read(&self, id: JobId) -> Option<Arc<Job>> {
        self.records.get(&id).map(Record::read)
    }

    pub fn record(&self, id: JobId) -> Option<&Record> {
        self.records.get(&id)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.values()
    }

    pub fn iter(&self) -> impl Iterator<Item = Arc<Job>> {
        self.records().map(Record::read)
    }

    pub fn newest_first(&self) -> impl Iterator<Item = Arc<Job>> {
        self.records.values().rev().map(Record::read)
    }

    pub fn unfinished(&self) -> impl Iterator<Item = Arc<Job>> {
        self.unfinished_of(&[])
    }

    /// In the order of their ids. With no `uids`, everyone's.
    pub fn unfinished_of(&self, uids: &[u32]) -> impl Iterator<Item = Arc<Job>> + use<'_> {
        self.unfinished_ids(uids).filter_map(|id| self.read(id))
    }

    fn unfinished_ids<'a>(&'a self, uids: &[u32]) -> Box<dyn Iterator<Item = JobId> + 'a> {
        if uids.is_empty() {
            return Box::new(self.unfinished.iter().copied());
        }
        let of_user = |uid: &u32| self.unfinished_ids_of(*uid);
        let ids: BTreeSet<JobId> = uids.iter().collect::<BTreeSet<_>>().into_iter().flat_map(of_user).collect();
        Box::new(ids.into_iter())
    }

    pub fn size(&self) -> usize {
        self.records.len()
    }

    pub fn unfinished_records(&self) -> usize {
        self.unfinished.len()
    }

    pub fn with_buffers(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.with_buffers.iter().filter_map(|id| self.get(*id))
    }

    pub fn hopeless(&self) -> impl Iterator<Item = Arc<Job>> {
        self.hopeless.iter().filter_map(|id| self.read(*id))
    }

    /// Those that `squeue` lists.
    pub fn in_queue<'a>(&'a self, uids: &'a [u32]) -> impl Iterator<Item = Arc<Job>> {
        self.records_in_queue(uids).map(Record::read)
    }

    pub fn records_in_queue<'a>(&'a self, uids: &'a [u32]) -> impl Iterator<Item = &'a Record> {
        let is_listed =
            |job: &&Arc<Job>| job.is_staging_out() && (uids.is_empty() || uids.contains(&job.request.uid()));
        let staging_out = self.with_buffers().filter(is_listed).map(|job| job.id());
        self.unfinished_ids(uids).chain(staging_out).filter_map(|id| self.record(id))
    }

    /// Whether `in_queue` reads no more than `most` records for one user.
    pub fn in_queue_at_most(&self, uid: u32, most: usize) -> bool {
        self.with_buffers.len() <= most && self.unfinished_ids_of(uid).nth(most).is_none()
    }

    fn unfinished_ids_of(&self, uid: u32) -> impl Iterator<Item = JobId> {
        self.unfinished_by_user.range((uid, 0)..=(uid, JobId::MAX)).map(|(_, id)| *id)
    }

    pub fn unfinished_tasks(&self) -> u64 {
        self.unfinished_tasks
    }

    /// Whether the job, or any task of the array, has yet to finish.
    pub fn is_unfinished(&self, id: JobId) -> bool {
        self.array(id).map_or_else(|| self.unfinished.contains(&id), |array| array.unfinished_records > 0)
    }

    /// Whether the job must wait for other tasks of its array.
    pub fn is_throttled(&self, job: &Job) -> bool {
        let Some(part) = job.status.array.as_ref().filter(|part| part.throttle > 0) else { return false };
        self.array(part.job).is_some_and(|array| array.active >= part.throttle)
    }

    /// The record that is, or stands for, one task.
    pub fn task(&self, array: &Array, task: u32) -> Option<&Arc<Job>> {
        if let Some(id) = array.tasks.get(&task) {
            return self.get(*id);
        }
        self.groups(array).find(|job| job.waiting_tasks().is_some_and(|waiting| waiting.contains(task)))
    }

    fn groups(&self, array: &Array) -> impl Iterator<Item = &Arc<Job>> {
        array.groups.iter().filter_map(|id| self.get(*id))
    }

    /// A component that keeps its buffer can outlast its leader's record, and still goes by the leader's id.
    pub fn family_of(&self, id: JobId) -> Option<RangeInclusive<JobId>> {
        let (&next, record) = self.records.range(id..).next()?;
        Some(record.read().family()).filter(|family| next == id || *family.start() == id)
    }

    /// The records that `name` names, wholly or in part.
    pub fn find(&self, name: &JobRef) -> Vec<&Arc<Job>> {
        let Some(array) = self.array(name.id) else {
            let family = self.family_of(name.id).into_iter().flatten();
            return family.filter_map(|id| self.get(id)).filter(|job| name.names(job)).collect();
        };
        let bounds = name.tasks.as_ref().map_or(Some((0, u32::MAX)), |tasks| tasks.first().zip(tasks.last()));
        let (first, last) = bounds.unwrap_or_default();
        let singles = array.tasks.range(first..=last.max(first)).filter_map(|(_, id)| self.get(*id));
        self.groups(array).chain(singles).filter(|job| name.names(job)).collect()
    }

    /// Returns the record that it replaces.
    pub fn insert(&mut self, job: Arc<Job>) -> Option<Arc<Job>> {
        let old = self.records.insert(job.id(), Record::Whole(job.clone())).map(|old| old.read());
        self.count(old.as_deref(), &job);
        old
    }

    fn count(&mut self, old: Option<&Job>, job: &Job) {
        self.unfinished_tasks += unfinished_tasks(job);
        self.unfinished_tasks -= old.map_or(0, unfinished_tasks);
        self.census.recount(old, job);
        if job.is_finished() {
            self.unfinished.remove(&job.id());
            self.unfinished_by_user.remove(&(job.request.uid(), job.id()));
        } else if old.is_none_or(|old| old.is_finished()) {
            self.unfinished.insert(job.id());
            self.unfinished_by_user.insert((job.request.uid(), job.id()));
        }
        file(&mut self.with_buffers, old, job, |job| job.buffer().is_some());
        file(&mut self.hopeless, old, job, is_hopeless);
        if let Some(part) = &job.status.array {
            let indexes = || Arc::new(job.request.indexes().cloned().unwrap_or_default());
            let fresh = || Arc::new(Array { indexes: indexes(), ..Array::default() });
            let array = Arc::make_mut(self.arrays.entry(part.job).or_insert_with(fresh));
            old.iter().for_each(|old| array.remove(old));
            array.add(job);
        }
    }

    /// Packs a record that has just been written, unless it will soon be needed.
    pub fn shelve(&mut self, job: &Job) {
        if self.records.len() > SMALL && !holds_resources(job) && job.buffer().is_none() {
            self.records.insert(job.id(), Record::packed(PackedJob::new(job)));
        }
    }

    /// Drops a record that has finished. Only one that is part of an array need be unpacked for that.
    pub fn forget(&mut self, id: JobId, is_of_array: bool) {
        let Some(job) = self.records.remove(&id).filter(|_| is_of_array).map(|record| record.read()) else { return };
        let Some(array) = self.arrays.get_mut(&job.submitted_id()).map(Arc::make_mut) else { return };
        array.remove(&job);
        if array.tasks.is_empty() && array.groups.is_empty() {
            self.arrays.remove(&job.submitted_id());
        }
    }
}

/// Keeps `set` to the jobs that belong in it.
fn file(set: &mut OrdSet<JobId>, old: Option<&Job>, job: &Job, belongs: fn(&Job) -> bool) {
    match (old.is_some_and(belongs), belongs(job)) {
        (false, true) => drop(set.insert(job.id())),
        (true, false) => drop(set.remove(&job.id())),
        _ => {}
    }
}

fn is_hopeless(job: &Job) -> bool {
    job.status.state() == JobState::Pending && job.status.dependency.as_ref().is_some_and(|it| it.is_hopeless())
}

fn unfinished_tasks(job: &Job) -> u64 {
    if job.is_finished() { 0 } else { job.multiplicity().into() }
}
