//! Behaviour of triggers.

use crate::{JobId, Trigger};

impl Trigger {
    /// Whether it has each of those that is given.
    pub fn is_named_by(&self, id: Option<u32>, job: Option<JobId>, uid: Option<u32>) -> bool {
        id.is_none_or(|id| id == self.id) && uid.is_none_or(|uid| uid == self.uid) && (job.is_none() || job == self.job)
    }
}
