//! Storing usage, and wiping it.
//!
//! A record says what had been used by some second. It stays true for as long as the same jobs run, so it is written
//! with the start or end of a job, and then only if that second or the amount has changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_config::ResetPeriod;
use drover_model::{AssociationId, Payer, QosFlag, QosId, UsageRecord};
use imbl::OrdMap;

use super::{Ledger, RAW};
use crate::Control;

/// Before a resource's name: the part of its usage that came from Slurm, which decays with the rest.
const IMPORTED: &str = "imported:";

pub(crate) type UsageRecords = OrdMap<Payer, Arc<UsageRecord>>;

impl Control {
    pub(super) fn save_usage(&mut self) {
        let records: Vec<_> = self.index.policy.ledger.take_unsaved().collect();
        records.into_iter().for_each(|record| self.store_usage(record));
    }

    pub(crate) fn store_usage(&mut self, record: UsageRecord) {
        if self.usage.get(&record.payer()).is_none_or(|stored| **stored != record) {
            self.usage.insert(record.payer(), Arc::new(record.clone()));
            self.out.changes.usage.push(record);
            self.out.stale = true;
        }
    }

    /// Charges what has run so far at the rates that have held so far.
    pub(crate) fn settle_usage(&mut self) {
        self.index.policy.ledger.settle(&self.usage, self.now);
        self.save_usage();
    }

    /// `RawUsage=`. An account has no usage of its own, so all that lie beneath it start again from nothing.
    pub(crate) fn set_raw_usage(&mut self, associations: &[AssociationId], qos: &[QosId], value: u64) {
        let accounts = self.site.accounts.clone();
        self.rewrite_usage(|payer| match payer {
            Payer::Association(id) => {
                std::iter::successors(accounts.past_association(id), |it| accounts.past_association(it.parent))
                    .any(|above| associations.contains(&above.id))
            }
            Payer::Qos(id) => qos.contains(&id),
            Payer::Nobody | Payer::User(_) => false,
        });
        let users = associations.iter().filter(|id| accounts.association(**id).is_some_and(|it| it.is_user()));
        let named = users.map(|id| Payer::Association(*id)).chain(qos.iter().map(|id| Payer::Qos(*id)));
        for payer in named.filter(|_| value > 0) {
            let seconds = [(RAW.to_owned(), value as f64)].into();
            self.store_usage(UsageRecord { seconds, ..UsageRecord::empty(payer, self.now) });
        }
        self.reopen_ledger();
    }

    /// Each replaces what an earlier import gave that payer, and leaves what has been used here since.
    pub(crate) fn import_usage(&mut self, imported: Vec<(Payer, BTreeMap<String, f64>)>) {
        self.settle_usage();
        for (payer, brought) in imported {
            let mut record = self.index.policy.ledger.record(&self.site, payer, self.now);
            let earlier: Vec<_> = record.seconds.extract_if(.., |name, _| name.starts_with(IMPORTED)).collect();
            for (name, seconds) in earlier {
                record.seconds.entry(name[IMPORTED.len()..].to_owned()).and_modify(|used| *used -= seconds);
            }
            for (name, seconds) in brought.into_iter().filter(|(_, seconds)| seconds.is_finite() && *seconds > 0.0) {
                record.seconds.insert(format!("{IMPORTED}{name}"), seconds);
                *record.seconds.entry(name).or_default() += seconds;
            }
            record.seconds.retain(|_, seconds| *seconds > 0.0);
            if !record.seconds.is_empty() || self.usage.contains_key(&payer) {
                self.store_usage(record);
            }
        }
        self.reopen_ledger();
    }

    /// PriorityUsageResetPeriod=NOW, for when the controller starts or reads its configuration again.
    pub(crate) fn reset_usage_if_asked(&mut self) {
        if self.site.config.priority.reset.period == ResetPeriod::Now {
            self.reset_usage();
        }
    }

    pub(super) fn reset_usage(&mut self) {
        let accounts = self.site.accounts.clone();
        let is_kept = |id| accounts.qos(id).is_some_and(|qos| qos.has(QosFlag::NoDecay));
        self.rewrite_usage(|payer| match payer {
            Payer::Qos(id) => !is_kept(id),
            Payer::User(_) => false,
            Payer::Nobody | Payer::Association(_) => true,
        });
        self.log("usage has been reset (PriorityUsageResetPeriod)".to_owned());
        self.reopen_ledger();
    }

    /// The record of nobody holds the time from which the present period counts.
    pub(super) fn plan_reset(&mut self) {
        let reset = self.site.config.priority.reset.clone();
        let is_periodic = reset.next_after(self.now).is_some();
        let since = self.usage.get(&Payer::Nobody).map(|record| record.at).filter(|since| *since > 0);
        if is_periodic != since.is_some() {
            self.store_usage(UsageRecord::empty(Payer::Nobody, if is_periodic { self.now } else { 0 }));
        }
        self.index.policy.next_reset = reset.next_after(since.unwrap_or(self.now));
    }

    fn rewrite_usage(&mut self, is_wiped: impl Fn(Payer) -> bool) {
        self.settle_usage();
        for (payer, record) in self.usage.clone().into_iter().filter(|(payer, _)| is_wiped(*payer)) {
            self.store_usage(UsageRecord { half_life: record.half_life, ..UsageRecord::empty(payer, self.now) });
        }
    }

    fn reopen_ledger(&mut self) {
        let mut ledger = Ledger::default();
        self.jobs.unfinished().for_each(|job| ledger.count(&self.site, &job, 1, self.now, 0));
        self.index.policy.ledger = ledger;
        self.adopt_policy();
        self.index.queue.touch();
    }
}
