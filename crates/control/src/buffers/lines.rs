//! The jobs that wait for a burst buffer. Those of one line are interchangeable, so only its first is ever tried.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_model::{Job, JobId, Timestamp};

use crate::policy::Rule;
use crate::queue::{ClassKey, Obstacle, Place, is_due};
use crate::state::Site;

/// What keeps a job from getting its buffer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Hitch {
    /// It could not start even with its data.
    Obstacle(Obstacle),
    /// With the MiB that other buffers hold under it.
    Limit(Arc<Rule>, u64),
    /// The back end or this pool is gone, or has not been heard of yet.
    NoPool(String),
    /// This pool lacks these bytes.
    Space(String, u64),
    /// This job is ahead of it for the same pool.
    Behind(JobId),
    /// The persistent buffer of this name does not exist.
    Missing(String),
    /// Another job creates, destroys or uses the persistent buffer of this name.
    Busy(String),
    /// Enough tasks of its array have buffers.
    TasksAhead,
    /// Too many jobs are staging in.
    Crowded,
    /// Another component is not ready to stage in.
    Components,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LineKey {
    classes: Vec<ClassKey>,
    pool: String,
    bytes: u64,
    /// Set for a job whose turn depends on more than space.
    apart: Option<(JobId, u64)>,
}

impl LineKey {
    pub fn of(job: &Job) -> Option<Self> {
        let (request, buffer) = (&job.request, job.request.buffer.as_ref()?);
        let names_any = !(buffer.uses.is_empty() && buffer.creates.is_empty() && buffer.destroys.is_empty());
        let is_apart = names_any || request.heterogeneous || request.array.is_some();
        Some(Self {
            classes: request.partitions.iter().map(|partition| ClassKey::new(request, partition)).collect(),
            pool: buffer.pool.clone(),
            bytes: buffer.bytes,
            apart: is_apart.then(|| (job.submitted_id(), request.revision)),
        })
    }
}

#[derive(Default)]
pub(super) struct Lines(BTreeMap<Arc<LineKey>, BTreeSet<Place>>);

impl Lines {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(&self) -> Vec<Arc<LineKey>> {
        self.0.keys().cloned().collect()
    }

    pub fn first(&self, key: &LineKey) -> Option<Place> {
        self.0.get(key)?.first().copied()
    }

    pub fn insert(&mut self, site: &Site, job: &Job, now: Timestamp) {
        if let Some(key) = LineKey::of(job).filter(|_| job.buffer().is_none() && is_due(job, now)) {
            self.0.entry(Arc::new(key)).or_default().insert(Place::of(site, job));
        }
    }

    pub fn remove(&mut self, site: &Site, job: &Job) {
        if let Some(key) = LineKey::of(job)
            && let Some(line) = self.0.get_mut(&key)
            && line.remove(&Place::of(site, job))
            && line.is_empty()
        {
            self.0.remove(&key);
        }
    }

    #[cfg(test)]
    pub fn members(&self) -> BTreeSet<JobId> {
        self.0.values().flatten().map(|place| place.id).collect()
    }
}
