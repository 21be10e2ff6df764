//! Sharing the cluster: limits, usage and fair share.
//!
//! `ledger` counts what each association and QOS has and has had, `rules` finds the limits on a request, and `check`
//! holds one against the other. Nothing here depends on the length of the queue.

mod accounts;
mod accrual;
mod budgets;
mod check;
mod fair_share;
#[cfg(test)]
mod invariants;
mod ledger;
mod rules;
mod scales;
mod usage;
mod words;

use drover_model::{Job, Timestamp};

pub(crate) use check::{Ask, Reading, Terms, amount};
pub(crate) use fair_share::{FairShare, ShareTree};
pub(crate) use ledger::{Ledger, RAW, Scope, WALL, counted_minutes, is_charged, lineage, scopes};
pub(crate) use rules::{Measure, Rule};
pub(crate) use scales::Scales;
pub(crate) use usage::UsageRecords;

use crate::Control;

/// While no job starts or ends, shares drift ever more slowly. They are worked out again after this part of that time.
const RANKINGS_PER_LULL: Timestamp = 8;
const LONGEST_UNRANKED_SECONDS: Timestamp = 60;

/// What is derived from the records for the sake of policy.
#[derive(Default)]
pub(crate) struct Policy {
    pub ledger: Ledger,
    /// Absent where fair share decides nothing.
    tree: Option<ShareTree>,
    ranked_at: Timestamp,
    budgets: budgets::Watch,
    waiters: accrual::Waiters,
    next_reset: Option<Timestamp>,
    /// When time alone may have lifted a limit that holds a job back.
    next_try: Option<Timestamp>,
}

impl Control {
    /// Counts the change of one record.
    pub(crate) fn recount(&mut self, old: Option<&Job>, job: &Job) {
        self.index.policy.ledger.recount(&self.site, old, job, self.now);
        self.index.policy.waiters.recount(old, job);
    }

    /// For an attempt that the next one replaces in the table, so that `recount` never sees when it ended.
    pub(crate) fn refund_late_end(&mut self, last: &Job) {
        let Some(counted) = self.jobs.get(last.id()).filter(|job| is_charged(job)) else { return };
        let (ledger, late) = (&mut self.index.policy.ledger, last.status.end_time.map_or(0, |end| self.now - end));
        ledger.count(&self.site, counted, -1, self.now, late);
        ledger.count(&self.site, counted, 1, self.now, 0);
    }

    /// Completes the indexes, once every job has been counted afresh.
    pub(crate) fn adopt_policy(&mut self) {
        self.index.policy.ledger.open(&self.site, &self.usage, self.now);
        self.plan_reset();
        self.survey_accounts();
    }

    fn survey_accounts(&mut self) {
        self.index.policy.budgets = budgets::Watch::new(&self.site, self.now);
        self.index.policy.tree = self.site.scales.ranks_users.then(|| ShareTree::new(&self.site.accounts));
        self.rank_users();
    }

    /// Does what the clock has made due, before jobs are started.
    pub(crate) fn keep_policy_time(&mut self) {
        let (now, policy) = (self.now, &mut self.index.policy);
        if policy.next_try.take_if(|time| *time <= now).is_some() {
            self.index.queue.touch();
        }
        if policy.next_reset.is_some_and(|time| time <= now) {
            self.reset_usage();
        }
        self.watch_budgets();
        let (policy, is_needed) = (&self.index.policy, self.index.queue.next_pass().is_some());
        let is_due = |due| !(policy.ranked_at..if is_needed { policy.ranked_at + 1 } else { due }).contains(&now);
        if policy.next_ranking().is_some_and(is_due) {
            self.rank_users();
        }
    }

    /// Follows up the starts and ends of one batch.
    pub(crate) fn conclude_policy(&mut self) {
        if self.let_waiters_accrue() {
            self.schedule();
        }
        self.index.policy.budgets.notice(&self.index.policy.ledger, self.now);
        self.save_usage();
    }

    pub(crate) fn next_policy_deadline(&self) -> Option<Timestamp> {
        let policy = &self.index.policy;
        let ranking = policy.next_ranking().filter(|_| !self.index.queue.is_empty()).map(|due| due.max(self.now + 1));
        [ranking, policy.next_try, policy.next_reset, policy.budgets.due].into_iter().flatten().min()
    }

    fn rank_users(&mut self) {
        let (now, policy) = (self.now, &mut self.index.policy);
        policy.ranked_at = now;
        let priority = &self.site.config.priority;
        let fresh = policy.tree.as_ref().map(|tree| tree.fair_share(priority, &policy.ledger, now)).unwrap_or_default();
        if fresh.differs(&self.site.fair_share, priority.weight_fair_share) {
            self.site = self.site.with_fair_share(fresh);
            match self.index.queue.due_after_drift().filter(|due| *due > now) {
                Some(due) => policy.try_again_by(due),
                None => self.index.queue.touch(),
            }
            self.out.stale = true;
        }
    }
}

impl Policy {
    fn try_again_by(&mut self, time: Timestamp) {
        self.next_try = self.next_try.into_iter().chain([time]).min();
    }

    /// Decay alone changes nobody's share, so an idle cluster is never ranked again.
    fn next_ranking(&self) -> Option<Timestamp> {
        let pause = ((self.ranked_at - self.ledger.last_change) / RANKINGS_PER_LULL).clamp(1, LONGEST_UNRANKED_SECONDS);
        (self.tree.is_some() && self.ledger.has_moved_since(self.ranked_at)).then_some(self.ranked_at + pause)
    }
}
