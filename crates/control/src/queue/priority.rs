//! The order of the queue.

use std::cmp::Reverse;

use drover_config::Priority;
use drover_model::{Job, JobId, JobRequest, Partition, Timestamp, Tres, UNLIMITED};
use drover_wire::command::{Factors, TresAmount};

use super::{Fit, Place};
use crate::state::Site;

/// Under priority/basic, priorities count down from here.
const FIRST_BASIC_PRIORITY: i64 = 4_294_901_760;

/// The smaller starts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    tier: Reverse<u32>,
    /// The adaptive policy's, and otherwise 0.
    order: i64,
    priority: Reverse<i64>,
    submitted_id: JobId,
    place: Place,
}

impl Rank {
    pub fn new(site: &Site, fit: &Fit, place: Place, now: Timestamp) -> Self {
        let weights = &site.config.priority;
        let variable = if fit.priority_is_fixed {
            0.0
        } else if weights.multifactor {
            let fair_share = site.fair_share.of(fit.terms.association) * f64::from(weights.weight_fair_share);
            age(site, place, now) * f64::from(weights.weight_age) + fair_share
        } else {
            (FIRST_BASIC_PRIORITY - i64::from(place.submitted_id)) as f64
        };
        // Parts that add up to a whole number must not fall a point short of it by rounding.
        let priority = Reverse((fit.base_priority + variable + 1e-6).floor() as i64);
        Self { tier: Reverse(fit.tier), order: 0, priority, submitted_id: place.submitted_id, place }
    }

    pub fn with_order(self, order: i64) -> Self {
        Self { order, ..self }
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
    Rank::new(site, fit, Place::of(site, job), now).priority().clamp(1, i64::from(u32::MAX - 2)) as u32
}

/// Every factor of a job's priority. One that has no weight is 0.
pub(crate) fn factors(site: &Site, fit: &Fit, job: &Job, now: Timestamp) -> Factors {
    let weights = &site.config.priority;
    let counted = |weight: u32, factor: f64| if weight > 0 && !fit.priority_is_fixed { factor } else { 0.0 };
    Factors {
        age: counted(weights.weight_age, age(site, Place::of(site, job), now)),
        fair_share: counted(weights.weight_fair_share, site.fair_share.of(fit.terms.association)),
        ..fit.factors.clone()
    }
}

pub(crate) fn weights(priority: &Priority) -> Factors {
    let tres = priority.weight_tres.iter().map(|(name, weight)| TresAmount { name: name.clone(), amount: *weight });
    Factors {
        age: priority.weight_age.into(),
        association: priority.weight_association.into(),
        fair_share: priority.weight_fair_share.into(),
        job_size: priority.weight_job_size.into(),
        partition: priority.weight_partition.into(),
        qos: priority.weight_qos.into(),
        tres: tres.collect(),
    }
}

/// Age is counted in bands worth about a point each. All jobs gain a band at once, so time never reorders a class.
pub(super) fn age_band(site: &Site, job: &Job) -> i64 {
    let weights = &site.config.priority;
    let since = if weights.accrues_always { Some(job.status.submit_time) } else { job.accrue_time() };
    if weights.multifactor && weights.weight_age > 0 {
        since.map_or(i64::MAX, |since| since / band_seconds(site))
    } else {
        0
    }
}

fn band_seconds(site: &Site) -> i64 {
    let weights = &site.config.priority;
    (weights.max_age_seconds.max(1) as u64).div_ceil(weights.weight_age.max(1).into()) as i64
}

fn age(site: &Site, place: Place, now: Timestamp) -> f64 {
    let band = band_seconds(site);
    let seconds = (now / band).saturating_sub(place.age_band).max(0) * band;
    (seconds as f64 / site.config.priority.max_age_seconds.max(1) as f64).min(1.0)
}

/// The factors that do not change while a job waits.
pub(super) fn lasting_factors(
    site: &Site,
    request: &JobRequest,
    partition: &Partition,
    tres: &Tres,
    minutes: u32,
) -> Factors {
    let (weights, scales, accounts) = (&site.config.priority, &site.scales, &site.accounts);
    if !weights.multifactor || request.priority.is_some() {
        return Factors::default();
    }
    let scaled = |is_unscaled: bool, part: u64, whole: u64| match whole {
        _ if is_unscaled => part as f64,
        0 => 0.0,
        _ => part as f64 / whole as f64,
    };
    let factor = |weight: u32, is_unscaled: bool, own: Option<u32>, highest: u32| {
        scaled(is_unscaled, own.filter(|_| weight > 0).unwrap_or_default().into(), highest.into())
    };
    let share_of_partition = |(name, _): &(String, f64)| TresAmount {
        name: name.clone(),
        amount: scaled(weights.unscaled.tres, tres.amount(name), site.all_tres(Some(partition)).amount(name)),
    };
    let of_association = accounts.association(request.association_id).and_then(|member| member.effective_priority);
    let (of_partition, of_qos) =
        (Some(partition.priority_job_factor), accounts.qos(request.qos_id).map(|qos| qos.priority));
    Factors {
        association: factor(
            weights.weight_association,
            weights.unscaled.association,
            of_association,
            scales.highest_association,
        ),
        partition: factor(weights.weight_partition, weights.unscaled.partition, of_partition, scales.highest_partition),
        qos: factor(weights.weight_qos, weights.unscaled.qos, of_qos, scales.highest_qos),
        job_size: if weights.weight_job_size > 0 { job_size(weights, tres, site.all_tres(None), minutes) } else { 0.0 },
        tres: weights.weight_tres.iter().map(share_of_partition).collect(),
        ..Factors::default()
    }
}

fn job_size(weights: &Priority, tres: &Tres, all: &Tres, minutes: u32) -> f64 {
    let share = |part: u64, whole: u64| (part as f64 / whole.max(1) as f64).min(1.0);
    let (cpus, nodes) = (share(tres.cpus, all.cpus), share(tres.nodes, all.nodes));
    let size = match minutes {
        _ if !weights.size_is_relative_to_time => (cpus + nodes) / 2.0,
        UNLIMITED => 0.0,
        _ => cpus.max(nodes) / f64::from(minutes.max(1)),
    };
    if weights.favor_small { 1.0 - size } else { size }
}

/// The priority without age and fair share.
pub(super) fn base(site: &Site, request: &JobRequest, factors: &Factors) -> f64 {
    let points: f64 = factors.weighted(&weights(&site.config.priority)).named().map(|(_, points)| points).sum();
    request.priority.map_or(points + f64::from(request.site_factor) - f64::from(request.nice), f64::from)
}
