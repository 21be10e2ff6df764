//! `bf_max_job_test`, `bf_max_job_user` and their like: how many jobs one plan takes in.

use std::collections::BTreeMap;

use drover_config::BackfillTuning;

use super::Fit;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    All,
    User(u32),
    Association(u32),
    Partition(String),
    UserInPartition(u32, String),
}

#[derive(Default)]
pub(super) struct Depth(BTreeMap<Group, u32>);

impl Depth {
    pub fn has_room_for(&self, tuning: &BackfillTuning, fit: &Fit) -> bool {
        groups(tuning, fit).all(|(group, most)| self.0.get(&group).is_none_or(|count| *count < most))
    }

    pub fn count(&mut self, tuning: &BackfillTuning, fit: &Fit) {
        groups(tuning, fit).for_each(|(group, _)| *self.0.entry(group).or_default() += 1);
    }
}

/// The job's groups that have a bound, each with its bound.
fn groups(tuning: &BackfillTuning, fit: &Fit) -> impl Iterator<Item = (Group, u32)> {
    let all = [
        (Group::All, tuning.max_jobs),
        (Group::User(fit.uid), tuning.max_jobs_per_user),
        (Group::Association(fit.terms.association), tuning.max_jobs_per_association),
        (Group::Partition(fit.partition.clone()), tuning.max_jobs_per_partition),
        (Group::UserInPartition(fit.uid, fit.partition.clone()), tuning.max_jobs_per_user_and_partition),
    ];
    all.into_iter().filter(|(_, most)| *most > 0)
}
