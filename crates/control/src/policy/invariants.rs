//! Cross-checks the ledger against the records. Tests call it after every event.

use super::Ledger;
use crate::Control;

impl Control {
    pub(crate) fn check_ledger(&self) {
        let mut recounted = Ledger::default();
        self.jobs.unfinished().for_each(|job| recounted.count(&self.site, &job, 1, self.now, 0));
        let counts_waiting = self.site.config.accounting.enforce.limits;
        assert_eq!(self.index.policy.ledger.counts(counts_waiting), recounted.counts(counts_waiting));
    }
}
