//! `BackfillPolicy=easy`: only the first job in line is protected, but to the core and the byte.

use std::sync::Arc;

use drover_model::{Allocation, Timestamp};
use drover_sched::{Inventory, NodeSet};

use super::{Fit, end_of};
use crate::Control;

/// The moment at which the first in line could start, and what will be in use then.
pub(super) struct Shadow {
    pub first: Arc<Fit>,
    pub start: Timestamp,
    pub future: Inventory,
    /// No guess at a run time may put its start at risk.
    pub is_overdue: bool,
}

impl Control {
    /// Whether a job may have `allocation` now without delaying the first in line. If so, the shadows take note.
    pub(super) fn admit_under(&self, shadows: &mut [Shadow], fit: &Fit, allocation: &Allocation, limit: u32) -> bool {
        let uid = fit.uid;
        let launch = end_of(self.now, self.boot_minutes(fit, allocation));
        let guess = self.likely_seconds(fit).map(|seconds| (launch + seconds).min(end_of(launch, limit)));
        let end = |shadow: &Shadow| guess.filter(|_| !shadow.is_overdue).unwrap_or(end_of(launch, limit));
        let mut overrun: Vec<_> =
            shadows.iter_mut().filter(|it| end(it) > it.start || end(it) == Timestamp::MAX).collect();
        overrun.iter_mut().for_each(|shadow| shadow.future.claim(allocation, uid));
        let still_fits = |shadow: &&mut Shadow| {
            let (first, start) = (&shadow.first, shadow.start);
            let access = self.calendar.access(&first.reservation, start, end_of(start, first.time_limit));
            access
                .zip(first.demand.as_ref().ok())
                .is_some_and(|(it, demand)| it.place(&shadow.future, demand, &NodeSet::default()).is_some())
        };
        let admitted = overrun.iter().all(still_fits);
        if !admitted {
            overrun.iter_mut().for_each(|shadow| shadow.future.release(allocation, uid));
        }
        admitted
    }
}
