//! `BackfillPolicy=adaptive`: users overstate their limits, so guess from what their last jobs took.

use drover_config::BackfillPolicy;
use drover_model::{Job, JobState, Timestamp, UNLIMITED};
use imbl::OrdMap;

use super::{Fit, Place};
use crate::state::Site;

/// The weight of a user's latest job against all those before it.
const RECENCY: f64 = 0.5;
/// Time counts for more than width: a short job is out of the way soon, however wide.
const WIDTH_EXPONENT: f64 = 0.25;
/// A job's size counts half after it has waited this long, a third after twice this long, and so on.
const AGING_SECONDS: f64 = 4.0 * 3600.0;
/// What a job without a limit is taken to ask for.
const YEAR_MINUTES: u32 = 365 * 24 * 60;

/// For each user, a moving average of the logarithms of their jobs' run times.
#[derive(Clone, Default)]
pub(crate) struct RunTimes(OrdMap<u32, f64>);

impl RunTimes {
    pub fn learn(&mut self, site: &Site, job: &Job) {
        if is_adaptive(site) && job.has_launched() && job.status.state() != JobState::NodeFail {
            let latest = (job.elapsed(job.status.end_time.unwrap_or_default()).max(1) as f64).ln();
            let mean = self.0.entry(job.request.uid()).or_insert(latest);
            *mean += RECENCY * (latest - *mean);
        }
    }

    /// The geometric mean of the prediction and the limit, which hedges against either being far out.
    fn estimate(&self, uid: u32, fit: &Fit) -> f64 {
        let limit = f64::from(if fit.time_limit == UNLIMITED { YEAR_MINUTES } else { fit.time_limit }) * 60.0;
        (self.0.get(&uid).map_or(limit, |mean| mean.exp().min(limit)) * limit).sqrt()
    }

    /// How long a job is taken to run when it asks to pass one that is not overdue.
    pub fn seconds(&self, site: &Site, uid: u32, fit: &Fit) -> Option<i64> {
        is_adaptive(site).then(|| self.estimate(uid, fit) as i64)
    }

    /// The smaller goes first. Overdue jobs lead, the oldest first, behind those whose priority was set outright.
    pub fn order(&self, site: &Site, uid: u32, fit: &Fit, place: Place, now: Timestamp) -> i64 {
        if !is_adaptive(site) {
            return 0;
        }
        if fit.priority_is_fixed {
            return i64::MIN;
        }
        if is_overdue(site, place, now) {
            return i64::MIN / 2 + place.since;
        }
        let width = fit.demand.as_ref().map_or(1, |demand| demand.totals().cpus);
        let size = self.estimate(uid, fit) * f64::from(width).powf(WIDTH_EXPONENT);
        (1000.0 * size / (1.0 + (now - place.since).max(0) as f64 / AGING_SECONDS)) as i64
    }
}

fn is_adaptive(site: &Site) -> bool {
    site.config.backfill_policy == BackfillPolicy::Adaptive
}

pub(super) fn is_overdue(site: &Site, place: Place, now: Timestamp) -> bool {
    now - place.since >= i64::from(site.config.adaptive_max_wait) * 60
}
