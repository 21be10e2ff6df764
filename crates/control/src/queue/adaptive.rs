//! `BackfillPolicy=adaptive`: users overstate their limits, so guess from what their last jobs took.

use drover_config::BackfillPolicy;
use drover_model::{Job, JobState, Payer, Timestamp, UsageRecord};

use super::{Fit, Place};
use crate::Control;
use crate::policy::counted_minutes;
use crate::state::Site;

/// The weight of a user's latest job against all those before it.
const RECENCY: f64 = 0.5;
/// Time counts for more than width: a short job is out of the way soon, however wide.
const WIDTH_EXPONENT: f64 = 0.25;
/// A job's size counts half after it has waited this long, a third after twice this long, and so on.
const AGING_SECONDS: f64 = 4.0 * 3600.0;

impl Control {
    /// Keeps moving averages of the logarithms of a user's run times. They are stored with the usage.
    pub(crate) fn learn_run_time(&mut self, job: &Job) {
        if !is_adaptive(&self.site) || !job.has_started() || job.status.state() == JobState::NodeFail {
            return;
        }
        let latest = (job.elapsed(job.status.end_time.unwrap_or_default()).max(1) as f64).ln();
        let payer = Payer::User(job.request.uid());
        let first = || UsageRecord { log_seconds: latest, ..UsageRecord::empty(payer, 0) };
        let mut habits = self.usage.get(&payer).map_or_else(first, |record| UsageRecord::clone(record));
        let of_kind = habits.log_seconds_by_limit.entry(kind(job.status.time_limit)).or_insert(latest);
        for mean in [&mut habits.log_seconds, of_kind] {
            *mean += RECENCY * (latest - *mean);
        }
        self.store_usage(habits);
    }

    /// The geometric mean of the prediction and the limit, which hedges against either being far out.
    fn estimate(&self, fit: &Fit) -> f64 {
        let limit = f64::from(counted_minutes(fit.time_limit)) * 60.0;
        let habits = self.usage.get(&Payer::User(fit.uid));
        let mean = habits.map(|it| it.log_seconds_by_limit.get(&kind(fit.time_limit)).unwrap_or(&it.log_seconds));
        (mean.map_or(limit, |mean| mean.exp().min(limit)) * limit).sqrt()
    }

    /// How long a job is taken to run when it asks to pass one that is not overdue.
    pub(super) fn likely_seconds(&self, fit: &Fit) -> Option<i64> {
        is_adaptive(&self.site).then(|| self.estimate(fit) as i64)
    }

    /// The smaller goes first. Overdue jobs lead, the oldest first, behind those whose priority was set outright.
    pub(super) fn adaptive_order(&self, fit: &Fit, place: Place) -> i64 {
        if !is_adaptive(&self.site) {
            return 0;
        }
        if fit.priority_is_fixed {
            return i64::MIN;
        }
        if is_overdue(&self.site, place, self.now) {
            return i64::MIN / 2 + place.since;
        }
        let width = fit.demand.as_ref().map_or(1, |demand| demand.totals().cpus);
        let size = self.estimate(fit) * f64::from(width).powf(WIDTH_EXPONENT);
        (1000.0 * size / (1.0 + (self.now - place.since).max(0) as f64 / AGING_SECONDS)) as i64
    }
}

/// A user's tests and long runs come with different limits, and the one says little of the other.
fn kind(limit: u32) -> u32 {
    limit.max(1).ilog2()
}

fn is_adaptive(site: &Site) -> bool {
    site.config.backfill_policy == BackfillPolicy::Adaptive
}

pub(super) fn is_overdue(site: &Site, place: Place, now: Timestamp) -> bool {
    now - place.since >= i64::from(site.config.adaptive_max_wait) * 60
}
