//! The order of the queue.

use std::cmp::Reverse;

use drover_model::{Job, JobId, JobRequest, Partition, Timestamp};

use super::{Fit, Place};
use crate::state::Site;

/// Under priority/basic, priorities count down from here.
const FIRST_BASIC_PRIORITY: i64 = 4_294_901_760;

/// The smaller starts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    tier: Reverse<u32>,
    priority: Reverse<i64>,
    submitted_id: JobId,
    place: Place,
}

impl Rank {
    pub fn new(site: &Site, fit: &Fit, place: Place, now: Timestamp) -> Self {
        let weights = &site.config.priority;
        let variable = if fit.priority_is_fixed {
            0
        } else if weights.multifactor {
            let bands = age_band(site, now) - place.age_band;
            let points = i128::from(bands * band_seconds(site)) * i128::from(weights.weight_age)
                / i128::from(weights.max_age_seconds.max(1));
            points.clamp(0, weights.weight_age.into()) as i64
        } else {
            FIRST_BASIC_PRIORITY - i64::from(place.submitted_id)
        };
        let priority = Reverse(fit.base_priority + variable);
        Self { tier: Reverse(fit.tier), priority, submitted_id: place.submitted_id, place }
    }

    pub fn priority(self) -> i64 {
        self.priority.0
    }

    pub fn place(self) -> Place {
        self.place
    }
}

/// The priority as commands show it, in which 0 is kept for held jobs.
pub(crate) fn shown_priority(site: &Site, fit: &Fit, job: &Job, now: Timestamp) -> u32 {
    let mut place = Place::of(site, job);
    if job.status.eligible_time.is_none() {
        place.age_band = age_band(site, now);
    }
    Rank::new(site, fit, place, now).priority().clamp(1, i64::from(u32::MAX - 2)) as u32
}

/// Age is counted in bands worth about a point each. All jobs gain a band at once, so time never reorders a class.
pub(super) fn age_band(site: &Site, time: Timestamp) -> i64 {
    let weights = &site.config.priority;
    if weights.multifactor && weights.weight_age > 0 { time / band_seconds(site) } else { 0 }
}

fn band_seconds(site: &Site) -> i64 {
    let weights = &site.config.priority;
    (weights.max_age_seconds.max(1) as u64).div_ceil(weights.weight_age.max(1).into()) as i64
}

pub(super) fn base(site: &Site, request: &JobRequest, partition: Option<&Partition>, cpus: u32) -> i64 {
    if let Some(fixed) = request.priority {
        return fixed.into();
    }
    let weights = &site.config.priority;
    let share =
        |weight: u32, part: u64, whole: u64| (u128::from(weight) * u128::from(part) / u128::from(whole.max(1))) as i64;
    let mut priority = -i64::from(request.nice);
    if weights.multifactor {
        let highest = site.partitions.iter().map(|partition| partition.priority_job_factor).max().unwrap_or(1);
        let factor = partition.map_or(0, |partition| partition.priority_job_factor);
        priority += share(weights.weight_partition, factor.into(), highest.into());
    }
    if weights.multifactor && weights.weight_job_size > 0 {
        let all: u64 = site.nodes.iter().map(|node| u64::from(node.cpus)).sum();
        let size = u64::from(cpus).min(all);
        priority += share(weights.weight_job_size, if weights.favor_small { all - size } else { size }, all);
    }
    priority
}
