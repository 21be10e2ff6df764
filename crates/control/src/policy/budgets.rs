//! Stopping jobs when a budget runs out. Under `safe` none is, since none starts that could overdraw one.

use std::collections::BTreeSet;
use std::sync::Arc;

use drover_model::{Job, JobId, JobState, Timestamp};

use super::rules::rules_in;
use super::{Ledger, Measure, Reading, Rule, Scope};
use crate::Control;
use crate::jobs::Ending;
use crate::state::Site;

/// How often a spent budget is looked at while jobs that it does not bind go on running.
const EXEMPT_SECONDS: i64 = 60;

#[derive(Default)]
pub(super) struct Watch {
    budgets: Vec<Rule>,
    /// No budget runs out before then.
    pub due: Option<Timestamp>,
}

impl Watch {
    pub fn new(site: &Site, now: Timestamp) -> Self {
        let (enforce, accounts) = (site.config.accounting.enforce, &site.accounts);
        if !enforce.limits || enforce.safe {
            return Self::default();
        }
        let of_associations = accounts.all_associations().map(|it| (it.own_limits(), Scope::Association(it.id)));
        let setters = of_associations.chain(accounts.all_qos().map(|qos| (qos.limits(), Scope::Qos(qos.id))));
        let rules = setters.flat_map(|(limits, scope)| rules_in(limits, move |_| scope));
        let budgets: Vec<_> = rules.filter(|rule| rule.measure == Measure::Budget).collect();
        Self { due: (!budgets.is_empty()).then_some(now), budgets }
    }

    /// A job that has just started brings the end of its budgets nearer.
    pub fn notice(&mut self, ledger: &Ledger, now: Timestamp) {
        if ledger.last_change >= now && !self.budgets.is_empty() {
            self.due = Some(now + 1);
        }
    }
}

impl Control {
    pub(super) fn watch_budgets(&mut self) {
        let (now, policy) = (self.now, &mut self.index.policy);
        if policy.budgets.due.is_none_or(|due| due > now) {
            return;
        }
        let mut spent = BTreeSet::new();
        let waits = policy.budgets.budgets.iter().filter_map(|rule| {
            let tally = policy.ledger.tally(rule.scope);
            let rate = Some(tally.rate(&rule.resource)).filter(|rate| *rate > 0.0)?;
            let left = rule.bound as f64 * 60.0 - tally.used(&rule.resource, now);
            if left <= 0.0 {
                spent.insert(rule.scope);
            }
            Some(if left > 0.0 { (left / rate).ceil() as i64 } else { EXEMPT_SECONDS })
        });
        policy.budgets.due = waits.min().map(|wait| now.saturating_add(wait));
        if !spent.is_empty() {
            self.index.holders.clone().into_iter().for_each(|id| self.stop_if_overdrawn(id, &spent));
        }
    }

    fn stop_if_overdrawn(&mut self, id: JobId, spent: &BTreeSet<Scope>) {
        let Some(job) = self.jobs.get(id).filter(|job| job.status.state() == JobState::Running).cloned() else {
            return;
        };
        if !spent.iter().any(|scope| scope.counts(&self.site, &job)) {
            return;
        }
        let (fit, tres) = (self.index.queue.fit(&self.site, &job.request, &job.status.partition), job.allocated_tres());
        let binds = |rule: &&Arc<Rule>| rule.measure == Measure::Budget && fit.terms.draws_on(rule, &tres);
        let overdrawn = fit.terms.rules.iter().filter(binds).find(|rule| {
            let used = self.index.policy.ledger.tally(rule.scope).used(&rule.resource, self.now) / 60.0;
            rule.is_broken_by(Reading { used: Some(used), ..Reading::default() })
        });
        if let Some(rule) = overdrawn {
            let mut job = Job::clone(&job);
            job.status.spent_budget = rule.title(&self.site.accounts);
            self.log(format!("job {} is stopped: {} is used up", job.label(), job.status.spent_budget));
            self.end(&job, Ending::TimeLimit);
        }
    }
}
