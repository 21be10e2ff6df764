//! What a new configuration does to jobs.

use drover_model::{Job, JobState};

use crate::Control;
use crate::state::holds_resources;

impl Control {
    /// A quick test, which nearly all of a long queue passes.
    pub(crate) fn may_need_adapting(&mut self, job: &Job) -> bool {
        if job.status.state() != JobState::Pending {
            return holds_resources(job);
        }
        job.status.dependency.is_some() || !self.is_fitted(job) || self.site.bound_late(&job.request).is_some()
    }

    /// Brings a job into line with a configuration that may have changed under it.
    pub(crate) fn adapt_job(&mut self, job: &Job) {
        if job.status.state() == JobState::Pending {
            let mut refitted = job.clone();
            if let Some(bound) = self.site.bound_late(&job.request) {
                refitted.request = self.revise(bound);
            }
            self.refit(&mut refitted);
            if refitted.status != job.status || refitted.request.revision != job.request.revision {
                self.put(refitted);
            }
            if job.status.dependency.is_some() {
                self.index.dependents.wake(job.id());
            }
        } else if holds_resources(job) {
            let gone = job.shares().iter().filter(|share| self.site.inventory.index(&share.node).is_none());
            for node in gone.map(|share| share.node.clone()).collect::<Vec<_>>() {
                self.take_node_from(job.id(), &node);
            }
        }
    }
}
