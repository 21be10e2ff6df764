//! What jobs share besides nodes: licences, and the room under limits on running jobs.

use std::sync::Arc;

use drover_model::{Allocation, AssociationId, Job, License, Timestamp, Tres};
use drover_sched::NodeSet;

use super::Fit;
use super::plan::{NEVER, end_of};
use crate::policy::{Ledger, Measure, Rule, Scope, amount, counted_minutes, scopes};
use crate::reservations::{Access, Calendar};
use crate::state::Site;

/// Licences of one name: those that a reservation keeps, or with no reservation the rest.
#[derive(Clone, PartialEq)]
pub(super) struct Stock {
    name: String,
    reservation: String,
}

enum Pool {
    Licenses(Stock),
    Limit(Arc<Rule>),
}

/// What one job takes, and when.
pub(super) struct Claim {
    pub start: Timestamp,
    pub end: Timestamp,
    pub nodes: NodeSet,
    licenses: Vec<(Stock, u32)>,
    scopes: Vec<Scope>,
    tres: Tres,
    usage_factor: f64,
}

/// One pool at the moment when a job that needs it starts.
pub(super) struct Quota {
    pool: Pool,
    at: Timestamp,
    bound: f64,
    taken: f64,
    /// Of a limit on nodes, under which jobs that share one count it once.
    nodes: NodeSet,
}

pub(super) fn stocks(calendar: &Calendar, reservation: &str, licenses: &[License]) -> Vec<(Stock, u32)> {
    let stock = |name: &String| {
        let is_kept = calendar.named(reservation).is_some_and(|own| own.license_count(name) > 0);
        Stock { name: name.clone(), reservation: if is_kept { reservation.to_owned() } else { String::new() } }
    };
    licenses.iter().map(|license| (stock(&license.name), license.count)).collect()
}

impl Fit {
    /// The limits under which other jobs may leave it no room.
    fn shared_rules(&self) -> impl Iterator<Item = &Arc<Rule>> {
        let is_shared = |rule: &Rule| matches!(rule.measure, Measure::Held | Measure::RunMinutes | Measure::Budget);
        self.terms.rules.iter().filter(move |rule| is_shared(rule) && amount(&self.tres, &rule.resource) > 0)
    }

    pub(super) fn shares_license_with(&self, other: &Self) -> bool {
        self.licenses.iter().any(|own| other.licenses.iter().any(|license| license.name == own.name))
    }

    /// Whether it would take room under a limit that binds `other`.
    pub(super) fn counts_against(&self, other: &Self) -> bool {
        other.shared_rules().any(|rule| self.terms.scopes.contains(&rule.scope))
    }
}

impl Claim {
    pub fn of_holder(site: &Site, calendar: &Calendar, job: &Job, start: Timestamp, end: Timestamp) -> Self {
        let request = &job.request;
        Self {
            start,
            end,
            nodes: job.shares().iter().filter_map(|share| site.inventory.index(&share.node)).collect(),
            licenses: stocks(calendar, &request.reservation, &request.shape().licenses),
            scopes: scopes(site, request, job.partitions()),
            tres: job.allocated_tres(),
            usage_factor: site.accounts.qos(request.qos_id).map_or(1.0, |qos| qos.usage_factor),
        }
    }

    pub fn planned(site: &Site, calendar: &Calendar, fit: &Fit, room: &Allocation, start: Timestamp) -> Self {
        let held = Tres::of_allocation(room).with_licenses(&fit.licenses);
        Self {
            start,
            end: end_of(start, fit.time_limit),
            nodes: room.shares.iter().filter_map(|share| site.inventory.index(&share.node)).collect(),
            licenses: stocks(calendar, &fit.reservation, &fit.licenses),
            scopes: fit.terms.scopes.clone(),
            tres: site.billed(&fit.partition, held),
            usage_factor: fit.terms.qos.as_ref().map_or(1.0, |qos| qos.usage_factor),
        }
    }

    pub fn takes_any(&self, stocks: &[Stock]) -> bool {
        self.licenses.iter().any(|(stock, _)| stocks.contains(stock))
    }

    /// Whether it is under way at `time`. Two jobs of which nobody knows when they end or start may meet.
    fn covers(&self, time: Timestamp) -> bool {
        self.start <= time && (time < self.end || self.end == NEVER)
    }

    fn minutes_from(&self, time: Timestamp) -> f64 {
        let seconds = self.end.saturating_sub(time).max(0) as f64;
        if self.end == NEVER { counted_minutes(drover_model::UNLIMITED).into() } else { seconds / 60.0 }
    }
}

impl Quota {
    /// Those of a job that would start with `claim`, and that nothing else has drawn on yet.
    pub fn all(site: &Site, calendar: &Calendar, fit: &Fit, claim: &Claim, access: &Access) -> Vec<Self> {
        let mut quotas = Vec::new();
        for (stock, _) in &claim.licenses {
            let kept = access.obstacles.iter().map(|other| other.license_count(&stock.name));
            let bound = match calendar.named(&stock.reservation) {
                Some(own) => own.license_count(&stock.name),
                None => kept.fold(site.license_total(&stock.name).unwrap_or_default(), u32::saturating_sub),
            };
            quotas.push(Self::new(Pool::Licenses(stock.clone()), bound.into(), claim));
        }
        // Nobody is kept from a limit for a job whose start is unknown, or that would break it alone.
        let rules = fit.shared_rules().filter(|rule| rule.measure != Measure::Budget && claim.start != NEVER);
        let limits = rules.map(|rule| Self::new(Pool::Limit(rule.clone()), rule.bound as f64, claim));
        quotas.extend(limits.filter(Self::holds));
        quotas
    }

    /// What is left of the budgets that `safe` makes the job fit into, were it to start next.
    pub fn budgets(site: &Site, ledger: &Ledger, fit: &Fit, claim: &Claim, now: Timestamp) -> Vec<Self> {
        let is_kept = site.config.accounting.enforce.safe && claim.start != NEVER;
        let applies = |rule: &&Arc<Rule>| is_kept && rule.measure == Measure::Budget;
        let left = |rule: &Arc<Rule>| {
            let taken = fit.terms.read(site, ledger, rule, fit.ask(), now).taken();
            Self::new(Pool::Limit(rule.clone()), rule.bound as f64 - taken, claim)
        };
        fit.shared_rules().filter(applies).map(left).collect()
    }

    fn new(pool: Pool, bound: f64, own: &Claim) -> Self {
        let mut quota = Self { pool, at: own.start, bound, taken: 0.0, nodes: NodeSet::default() };
        quota.take(own);
        quota
    }

    /// The association under which alone jobs draw on it.
    pub fn association(&self) -> Option<AssociationId> {
        let Pool::Limit(rule) = &self.pool else { return None };
        if let Scope::Association(id) = rule.scope { Some(id) } else { None }
    }

    pub fn holds(&self) -> bool {
        self.taken <= self.bound + 1e-9
    }

    pub fn is_drawn_on_by(&self, claim: &Claim) -> bool {
        self.share_of(claim) > 0.0
    }

    /// Whether `claim` takes none of it, or no more than is left.
    pub fn spares(&self, claim: &Claim) -> bool {
        let share = self.share_of(claim);
        share == 0.0 || self.taken + share <= self.bound + 1e-9
    }

    pub fn take(&mut self, claim: &Claim) {
        let share = self.share_of(claim);
        self.taken += share;
        if share > 0.0 && self.counts_nodes() {
            self.nodes.union_with(&claim.nodes);
        }
    }

    fn counts_nodes(&self) -> bool {
        matches!(&self.pool, Pool::Limit(rule) if rule.measure == Measure::Held && rule.resource == "node")
    }

    fn share_of(&self, claim: &Claim) -> f64 {
        let rule = match &self.pool {
            Pool::Licenses(stock) if claim.covers(self.at) => {
                return claim.licenses.iter().filter(|(it, _)| it == stock).map(|(_, count)| f64::from(*count)).sum();
            }
            Pool::Limit(rule) if claim.scopes.contains(&rule.scope) => rule,
            _ => return 0.0,
        };
        let size = amount(&claim.tres, &rule.resource) as f64;
        match rule.measure {
            Measure::Budget => size * claim.usage_factor * claim.minutes_from(claim.start),
            _ if !claim.covers(self.at) => 0.0,
            Measure::RunMinutes => size * claim.usage_factor * claim.minutes_from(self.at),
            _ if self.counts_nodes() => claim.nodes.iter().filter(|node| !self.nodes.contains(*node)).count() as f64,
            _ => size,
        }
    }
}
