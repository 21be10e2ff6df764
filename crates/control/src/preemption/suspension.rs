//! A suspended job keeps its memory and devices, and lends its CPUs. It runs again only once it has them all back.

use std::borrow::Cow;

use drover_model::{Allocation, Gate, Job, JobState, NodeShare};
use drover_sched::NodeSet;

use super::rules;
use crate::Control;
use crate::queue::Fit;

/// What nobody else can have of a job's allocation.
pub(crate) fn held(job: &Job) -> Option<Cow<'_, Allocation>> {
    let allocation = job.status.allocation.as_ref()?;
    let allocation = match job.gate() {
        Some(Gate::NodeEpilog) => {
            Cow::Owned(Allocation { shares: job.held_shares().cloned().collect(), ..allocation.clone() })
        }
        _ => Cow::Borrowed(allocation),
    };
    Some(if job.status.lends_cpus { Cow::Owned(without_cpus(&allocation)) } else { allocation })
}

pub(super) fn without_cpus(allocation: &Allocation) -> Allocation {
    let lend =
        |share: &NodeShare| NodeShare { cpus: Vec::new(), exclusive: false, exclusive_to_user: false, ..share.clone() };
    Allocation { shares: allocation.shares.iter().map(lend).collect(), ..allocation.clone() }
}

impl Control {
    pub(super) fn suspend_until_free(&mut self, job: &Job) {
        if self.suspend(job).is_ok() {
            self.edit(job.id(), |job| job.status.awaits_cpus = true);
        }
    }

    /// A job that is using one of the CPUs that `job` has lent.
    pub(crate) fn borrower(&self, job: &Job) -> Option<&Job> {
        job.shares().iter().find_map(|own| {
            let others = self.index.jobs_by_node[self.site.inventory.index(&own.node)?]
                .iter()
                .filter_map(|id| self.jobs.get(*id));
            let clashes = |share: &NodeShare| {
                share.node == own.node
                    && (own.exclusive || share.exclusive || share.cpus.iter().any(|cpu| own.cpus.contains(cpu)))
            };
            others
                .map(AsRef::as_ref)
                .find(|other| other.id() != job.id() && !other.status.lends_cpus && other.shares().iter().any(clashes))
        })
    }

    /// Resumes the jobs that wait for their CPUs and can have them.
    pub(crate) fn wake_sleepers(&mut self) {
        for id in self.index.sleepers.clone() {
            match self.jobs.get(id).cloned() {
                Some(job) if job.status.state() == JobState::Suspended && self.borrower(&job).is_none() => {
                    self.resume(&job).into_iter().for_each(|()| self.note(id, "resumed, with its CPUs free again"));
                }
                _ => {}
            }
        }
    }

    /// The nodes of sleepers that `job` could not have preempted, and so must not keep asleep.
    pub(crate) fn nodes_of_sleepers(&self, job: &Job, fit: &Fit) -> NodeSet {
        let sleepers = self.index.sleepers.iter().filter_map(|id| self.jobs.get(*id));
        let protected = sleepers.filter(|sleeper| rules::mode(&self.site, job, fit, sleeper).is_none());
        protected.flat_map(|job| job.shares()).filter_map(|share| self.site.inventory.index(&share.node)).collect()
    }
}
