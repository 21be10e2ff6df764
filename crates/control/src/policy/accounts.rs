//! Taking in a change to the accounts. Most leave every job counted as it was, and so cost no walk of the queue.

use std::sync::Arc;

use drover_model::{Accounts, Job, Qos, QosFlag};

use crate::Control;

impl Control {
    pub(crate) fn adopt_accounts(&mut self, accounts: Arc<Accounts>) {
        if !counts_alike(&self.site.accounts, &accounts) {
            return self.adopt_with(self.site.config.clone(), accounts);
        }
        self.site = self.site.with_accounts(accounts);
        self.out.stale = true;
        self.survey_accounts();
        self.index.policy.waiters.may_move = true;
        for id in self.index.queue.refit(&self.site, &self.jobs) {
            let Some(mut job) = self.jobs.get(id).map(|job| Job::clone(job)) else { continue };
            self.refit(&mut job);
            self.put(job);
        }
    }
}

/// Whether each job belongs to the same scopes, and is charged at the same rates.
fn counts_alike(old: &Accounts, new: &Accounts) -> bool {
    fn terms(qos: &Qos) -> (&str, bool, f64, bool) {
        (&qos.name, qos.deleted, qos.usage_factor, qos.has(QosFlag::NoDecay))
    }
    let mut places = old.all_associations().zip(new.all_associations());
    places.all(|(old, new)| old.parent == new.parent) && old.all_qos().map(terms).eq(new.all_qos().map(terms))
}
