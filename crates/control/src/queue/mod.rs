//! The jobs that could start, in classes. Jobs of one class are interchangeable, so only its first is ever tried.

mod adaptive;
mod backfill;
mod depth;
mod easy;
mod fit;
mod pace;
mod pass;
mod plan;
mod priority;
mod quotas;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_model::{Hold, Job, JobId, JobRequest, JobState, Timestamp};
use drover_sched::NodeSet;
use imbl::OrdMap;
use prost::Message;

pub(crate) use fit::{Fit, Obstacle};
pub(crate) use plan::{Planner, Slot, end_of};
pub(crate) use priority::{Rank, factors, shown_priority, weights};

use crate::Control;
use crate::state::{JobTable, Site};

/// Fits are kept for this many classes that have no jobs, since one that empties is often filled again.
const MAX_IDLE_FITS: usize = 1024;

/// All that decides whether and in what order jobs start, but for when they came.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClassKey {
    pub uid: u32,
    partition: String,
    reservation: Option<String>,
    /// The encoded `Resources`, unless empty: some processors are slow to compare empty vectors.
    shape: Option<Vec<u8>>,
    time_limit: Option<u32>,
    time_min: Option<u32>,
    nice: i32,
    priority: Option<u32>,
    needs: (crate::nodes::Needs, i32),
    /// The revision of a heterogeneous job's component, which is like no other job.
    component: Option<u64>,
    association: u32,
    qos: u32,
    qos_is_granted: bool,
    site_factor: i32,
    time_limit_is_granted: bool,
    buffer_mib: u64,
}

impl ClassKey {
    pub fn new(request: &JobRequest, partition: &str) -> Self {
        Self {
            uid: request.uid(),
            partition: partition.to_owned(),
            reservation: Some(&request.reservation).filter(|name| !name.is_empty()).cloned(),
            shape: Some(request.shape().encode_to_vec()).filter(|shape| !shape.is_empty()),
            time_limit: request.time_limit,
            time_min: request.time_min,
            nice: request.nice,
            priority: request.priority,
            needs: (crate::nodes::Needs::of_job(request), request.kind),
            component: request.heterogeneous.then_some(request.revision),
            association: request.association_id,
            qos: request.qos_id,
            qos_is_granted: request.qos_is_granted,
            site_factor: request.site_factor,
            time_limit_is_granted: request.time_limit_is_granted,
            buffer_mib: request.buffer.as_ref().map_or(0, |buffer| buffer.mib()),
        }
    }
}

/// A job's place in its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    age_band: i64,
    submitted_id: JobId,
    task: u32,
    pub id: JobId,
    /// When it became eligible.
    since: Timestamp,
}

impl Place {
    pub fn of(site: &Site, job: &Job) -> Self {
        Self {
            age_band: priority::age_band(site, job),
            submitted_id: job.submitted_id(),
            task: job.task().or_else(|| job.waiting_tasks()?.first()).unwrap_or_default(),
            id: job.id(),
            since: job.status.eligible_time.unwrap_or_default(),
        }
    }
}

struct Class {
    fit: Arc<Fit>,
    jobs: BTreeSet<Place>,
    /// Its first job, if a later one has been let in under a limit that they share.
    lender: Option<JobId>,
}

/// Why the first job of a class did not start in the last pass.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Verdict {
    pub first: JobId,
    pub obstacle: Obstacle,
    /// It let a later job in under a limit, and so keeps its place in the plan while that limit holds it back.
    pub has_lent: bool,
}

#[derive(Default)]
pub(crate) struct Queue {
    classes: BTreeMap<Arc<ClassKey>, Class>,
    idle_fits: BTreeMap<ClassKey, Arc<Fit>>,
    /// Jobs taken out of their classes until their array's throttle has room, by array.
    parked: BTreeSet<(JobId, JobId)>,
    pub verdicts: OrdMap<Arc<ClassKey>, Verdict>,
    /// Something has changed that may let a job start.
    needs_pass: bool,
    /// The classes that have got a first job since the last pass.
    newcomers: BTreeSet<Arc<ClassKey>>,
    pace: pace::Pace,
    /// The nodes that the last whole pass kept for jobs that wait.
    pub booked: Arc<NodeSet>,
    /// A pass has run that the daemon has not timed.
    pub has_passed: bool,
    /// Since the last batch.
    pub starts: usize,
}

impl Queue {
    pub fn touch(&mut self) {
        self.needs_pass = true;
    }

    /// A job has let go of its resources.
    pub fn note_release(&mut self) {
        self.touch();
        self.pace.count_ending();
    }

    /// When a pass that has been put off will run.
    pub fn next_pass(&self) -> Option<Timestamp> {
        self.needs_pass.then(|| self.pace.due())
    }

    pub fn has_long_pass_due(&self, now: Timestamp) -> bool {
        self.needs_pass && self.pace.is_long() && self.pace.allows_pass(now)
    }

    /// When a change in fair shares alone calls for a pass. They drift for as long as any job runs.
    pub fn due_after_drift(&self) -> Option<Timestamp> {
        self.pace.due_after_drift()
    }

    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// How a request fits one partition.
    pub fn fit(&mut self, site: &Site, request: &JobRequest, partition: &str) -> Arc<Fit> {
        self.fit_of(site, request, &ClassKey::new(request, partition))
    }

    fn fit_of(&mut self, site: &Site, request: &JobRequest, key: &ClassKey) -> Arc<Fit> {
        if let Some(fit) = self.classes.get(key).map(|class| &class.fit).or_else(|| self.idle_fits.get(key)) {
            return fit.clone();
        }
        if self.idle_fits.len() >= MAX_IDLE_FITS {
            self.idle_fits.clear();
        }
        let fit = Arc::new(Fit::new(site, request, &key.partition));
        self.idle_fits.insert(key.clone(), fit.clone());
        fit
    }

    /// Fits every class again, under new accounts. Returns the jobs whose time limits have changed.
    pub fn refit(&mut self, site: &Site, jobs: &JobTable) -> Vec<JobId> {
        let mut changed = Vec::new();
        self.idle_fits.clear();
        self.classes.retain(|_, class| !class.jobs.is_empty());
        for (key, class) in &mut self.classes {
            let Some(job) = class.jobs.first().and_then(|place| jobs.get(place.id)) else { continue };
            let old = std::mem::replace(&mut class.fit, Arc::new(Fit::new(site, &job.request, &key.partition)));
            changed
                .extend(class.jobs.iter().take_while(|_| old.time_limit != class.fit.time_limit).map(|place| place.id));
        }
        self.verdicts.clear();
        self.pace = Default::default();
        self.touch();
        changed
    }

    /// Adds a job to a class for each of its partitions, if it waits for nothing but its turn.
    pub fn insert(&mut self, site: &Site, job: &Job, now: Timestamp) {
        if !is_eligible(job, now) {
            return;
        }
        self.touch();
        let place = Place::of(site, job);
        for partition in &job.request.partitions {
            let key = ClassKey::new(&job.request, partition);
            if let Some(class) = self.classes.get_mut(&key).filter(|class| !class.jobs.is_empty()) {
                class.jobs.insert(place);
            } else {
                let (fit, key) = (self.fit_of(site, &job.request, &key), Arc::new(key));
                self.newcomers.insert(key.clone());
                self.classes
                    .entry(key)
                    .or_insert(Class { fit, jobs: BTreeSet::new(), lender: None })
                    .jobs
                    .insert(place);
            }
        }
    }

    /// An emptied class stays until the end of the next pass, which walks the classes while jobs leave them.
    pub fn remove(&mut self, site: &Site, job: &Job) {
        if job.status.state() != JobState::Pending || job.status.eligible_time.is_none() {
            return;
        }
        self.touch();
        self.parked.remove(&(job.submitted_id(), job.id()));
        let place = Place::of(site, job);
        for partition in &job.request.partitions {
            if let Some(class) = self.classes.get_mut(&ClassKey::new(&job.request, partition)) {
                class.jobs.remove(&place);
            }
        }
    }

    fn park(&mut self, site: &Site, job: &Job) {
        self.remove(site, job);
        self.parked.insert((job.submitted_id(), job.id()));
    }

    /// The jobs that are in a class or parked.
    #[cfg(test)]
    pub fn members(&self) -> BTreeSet<JobId> {
        let queued = self.classes.values().flat_map(|class| &class.jobs).map(|place| place.id);
        queued.chain(self.parked.iter().map(|(_, id)| *id)).collect()
    }
}

impl Control {
    /// Puts an array's parked jobs back, since one of its tasks has let go of its resources.
    pub(crate) fn unpark(&mut self, array: JobId) {
        let queue = &mut self.index.queue;
        while let Some(&(_, id)) = queue.parked.range((array, 0)..=(array, JobId::MAX)).next() {
            queue.parked.remove(&(array, id));
            self.jobs.get(id).into_iter().for_each(|job| queue.insert(&self.site, job, self.now));
        }
    }
}

fn is_held_back(job: &Job) -> bool {
    job.status.hold() != Hold::None || job.status.dependency.is_some()
}

/// Whether a job waits for nothing but its turn.
pub(crate) fn is_eligible(job: &Job, now: Timestamp) -> bool {
    is_due(job, now) && job.is_staged_in()
}

/// Whether a job waits for nothing but its burst buffer and its turn.
pub(crate) fn is_due(job: &Job, now: Timestamp) -> bool {
    job.status.state() == JobState::Pending
        && !is_held_back(job)
        && job.status.eligible_time.is_some_and(|at| at <= now)
}

/// When a pending job could first start, as far as is known.
pub(crate) fn eligible_time(job: &Job, now: Timestamp) -> Option<Timestamp> {
    match job.request.begin {
        Some(begin) if begin > now => Some(begin),
        _ if is_held_back(job) => None,
        _ => Some(job.status.eligible_time.map_or(now, |since| since.min(now))),
    }
}
