//! The limits, as values that a table can name.

use std::collections::BTreeMap;

use crate::Limits;

/// By the names of trackable resources.
pub type TresAmounts = BTreeMap<String, u64>;

/// The way to one field of `Limits`.
#[derive(Clone, Copy)]
pub enum LimitField {
    Count(fn(&Limits) -> Option<u64>, fn(&mut Limits) -> &mut Option<u64>),
    Minutes(fn(&Limits) -> Option<u64>, fn(&mut Limits) -> &mut Option<u64>),
    Tres(fn(&Limits) -> &TresAmounts, fn(&mut Limits) -> &mut TresAmounts),
}

impl Limits {
    /// Takes from an association's parent each limit on a job or a user that is not set here.
    pub(super) fn inherit(&mut self, parent: &Self) {
        for (own, inherited) in [
            (&mut self.max_wall, parent.max_wall),
            (&mut self.min_priority_threshold, parent.min_priority_threshold),
            (&mut self.max_jobs_per_user, parent.max_jobs_per_user),
            (&mut self.max_jobs_accrue_per_user, parent.max_jobs_accrue_per_user),
            (&mut self.max_submit_jobs_per_user, parent.max_submit_jobs_per_user),
        ] {
            *own = own.or(inherited);
        }
        for (own, inherited) in [
            (&mut self.max_tres_per_job, &parent.max_tres_per_job),
            (&mut self.max_tres_per_node, &parent.max_tres_per_node),
            (&mut self.max_tres_mins_per_job, &parent.max_tres_mins_per_job),
        ] {
            for (name, amount) in inherited {
                own.entry(name.clone()).or_insert(*amount);
            }
        }
    }
}
