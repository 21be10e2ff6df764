//! Plans starts ahead, taking every job to run to its limit. A planned job books whole nodes, and its quotas.

use std::cell::OnceCell;
use std::sync::Arc;

use drover_model::{Allocation, Job, JobId, Timestamp, UNLIMITED};
use drover_sched::{Demand, Inventory, NodeSet};

use super::Fit;
use super::depth::Depth;
use super::quotas::{Claim, Quota, Stock, stocks};
use crate::policy::Ledger;
use crate::preemption::held;
use crate::reservations::Calendar;
use crate::state::Site;

/// The placements that one plan may try, so that its cost does not grow with the queue.
const BUDGET: u32 = 2_000;
pub(super) const NEVER: Timestamp = Timestamp::MAX;

/// When and where a job should start.
pub(crate) struct Slot {
    /// None if it waits for a job that has no limit.
    pub start: Option<Timestamp>,
    pub allocation: Allocation,
}

/// The first time at which a job fits.
pub(crate) struct Opening {
    pub(super) claim: Claim,
    quotas: Vec<Quota>,
    allocation: Allocation,
    /// What is in use then.
    pub(super) future: Inventory,
}

impl Opening {
    pub fn slot(&self) -> Slot {
        Slot { start: Some(self.claim.start).filter(|start| *start != NEVER), allocation: self.allocation.clone() }
    }
}

struct Booking {
    job: JobId,
    claim: Claim,
    /// Those that no other job may have meanwhile.
    nodes: NodeSet,
    quotas: Vec<Quota>,
}

struct Holder {
    end: Timestamp,
    job: Arc<Job>,
    /// Worked out only if a planned job has quotas.
    claim: OnceCell<Claim>,
}

pub(crate) struct Planner {
    site: Arc<Site>,
    calendar: Arc<Calendar>,
    now: Timestamp,
    /// By the time at which they end.
    holders: Vec<Holder>,
    bookings: Vec<Booking>,
    fenced_nodes: NodeSet,
    fenced_licenses: Vec<(JobId, Vec<Stock>)>,
    depth: Depth,
    budget: u32,
}

pub(crate) fn end_of(start: Timestamp, limit: u32) -> Timestamp {
    if limit == UNLIMITED { NEVER } else { start.saturating_add(i64::from(limit) * 60) }
}

impl Holder {
    fn new(job: Arc<Job>, now: Timestamp) -> Self {
        let limit = job.status.end_time.unwrap_or_else(|| end_of(now, job.status.time_limit));
        let end = job.status.preemption.map_or(limit, |preemption| preemption.deadline.min(limit));
        Self { end: end.max(now), job, claim: OnceCell::new() }
    }
}

impl Planner {
    pub fn new(site: Arc<Site>, calendar: Arc<Calendar>, now: Timestamp, jobs: impl Iterator<Item = Arc<Job>>) -> Self {
        let mut holders: Vec<_> = jobs.map(|job| Holder::new(job, now)).collect();
        holders.sort_by_key(|holder| holder.end);
        Self {
            site,
            calendar,
            now,
            holders,
            bookings: Vec::new(),
            fenced_nodes: NodeSet::default(),
            fenced_licenses: Vec::new(),
            depth: Depth::default(),
            budget: BUDGET,
        }
    }

    pub fn add_holder(&mut self, job: Arc<Job>) {
        let holder = Holder::new(job, self.now);
        for quota in self.bookings.iter_mut().flat_map(|booking| &mut booking.quotas) {
            let claim = || Claim::of_holder(&self.site, &self.calendar, &holder.job, self.now, holder.end);
            quota.take(holder.claim.get_or_init(claim));
        }
        self.holders.insert(self.holders.partition_point(|other| other.end <= holder.end), holder);
    }

    pub fn renew_budget(&mut self) {
        self.budget = BUDGET;
    }

    pub fn is_spent(&self) -> bool {
        self.budget == 0
    }

    /// Whether the `bf_max_job_*` bounds let one more such job be planned, or pass others.
    pub fn has_room_for(&self, fit: &Fit) -> bool {
        self.depth.has_room_for(&self.site.config.backfill_tuning, fit)
    }

    pub fn is_in_window(&self, opening: &Opening) -> bool {
        let minutes = self.site.config.backfill_tuning.window_minutes;
        minutes == 0 || opening.claim.start <= end_of(self.now, minutes)
    }

    /// Keeps an opening for its job, with or without its nodes. Returns what is in use then.
    pub fn book(&mut self, job: JobId, fit: &Fit, opening: Opening, keeps_nodes: bool) -> Inventory {
        let Opening { claim, quotas, future, .. } = opening;
        let earlier = self.bookings.iter_mut().flat_map(|booking| &mut booking.quotas);
        earlier.filter(|_| claim.start != NEVER).for_each(|quota| quota.take(&claim));
        let nodes = if keeps_nodes { claim.nodes.clone() } else { NodeSet::default() };
        self.bookings.push(Booking { job, claim, nodes, quotas });
        self.depth.count(&self.site.config.backfill_tuning, fit);
        future
    }

    /// Has the opening keep its share of those budgets that can still pay for it.
    pub fn add_budgets(&self, opening: &mut Opening, ledger: &Ledger, fit: &Fit) {
        for mut quota in Quota::budgets(&self.site, ledger, fit, &opening.claim, self.now) {
            self.bookings.iter().for_each(|booking| quota.take(&booking.claim));
            opening.quotas.extend(quota.holds().then_some(quota));
        }
    }

    /// Keeps the nodes from every later job, for one that could not be planned.
    pub fn fence(&mut self, nodes: &NodeSet) {
        self.fenced_nodes.union_with(nodes);
    }

    pub fn fence_licenses(&mut self, job: JobId, fit: &Fit) {
        let stocks = stocks(&self.calendar, &fit.reservation, &fit.licenses);
        self.fenced_licenses.push((job, stocks.into_iter().map(|(stock, _)| stock).collect()));
    }

    /// A start now that keeps no booking from its nodes and meets no reservation, with the longest limit that allows it.
    pub fn fill_gap(
        &self,
        inventory: &Inventory,
        fit: &Fit,
        demand: &Demand,
        closed: &NodeSet,
    ) -> Option<(Allocation, u32)> {
        self.limits_to_try(fit, fit.time_limit).find_map(|limit| {
            let mut booked = self.booked(self.now, limit);
            booked.union_with(closed);
            let access = self.calendar.access(&fit.reservation, self.now, end_of(self.now, limit))?;
            Some((access.place(inventory, demand, &booked)?, limit))
        })
    }

    /// The longest limit with which a start now leaves every booking its quotas, or a job that it would delay.
    pub fn spare_quotas(&self, fit: &Fit, allocation: &Allocation, longest: u32) -> Result<u32, JobId> {
        let mut claim = Claim::planned(&self.site, &self.calendar, fit, allocation, self.now);
        let mut delayed = None;
        for limit in self.limits_to_try(fit, longest) {
            // A job that runs to its limit has not let go in that very second.
            claim.end = end_of(self.now, limit).saturating_add(1);
            delayed = self.delayed_by(&claim);
            if delayed.is_none() {
                return Ok(limit);
            }
        }
        delayed.map_or(Ok(longest), Err)
    }

    /// `longest`, then each limit that `--time-min` allows and that ends just before something begins.
    fn limits_to_try(&self, fit: &Fit, longest: u32) -> impl Iterator<Item = u32> + use<> {
        let starts = self.bookings.iter().map(|booking| booking.claim.start).chain(self.calendar.turning_points());
        let gaps = starts.filter_map(|start| u32::try_from((start - self.now - 1) / 60).ok());
        let mut limits: Vec<u32> = gaps.filter(|gap| (fit.least_time_limit..longest).contains(gap)).collect();
        limits.push(longest);
        limits.sort_unstable();
        limits.dedup();
        limits.into_iter().rev()
    }

    fn delayed_by(&self, claim: &Claim) -> Option<JobId> {
        let booking = self.bookings.iter().find(|booking| !booking.quotas.iter().all(|quota| quota.spares(claim)));
        let fenced = || self.fenced_licenses.iter().find(|(_, stocks)| claim.takes_any(stocks)).map(|(job, _)| *job);
        booking.map(|booking| booking.job).or_else(fenced)
    }

    /// The earliest start that delays no booking.
    pub fn earliest(&mut self, inventory: &Inventory, fit: &Fit, demand: &Demand) -> Option<Opening> {
        if self.is_spent() {
            return None;
        }
        let ends = self.holders.iter().map(|holder| holder.end);
        let mut times: Vec<Timestamp> = ends.chain(self.changes_of_plan()).chain([self.now]).collect();
        times.sort_unstable();
        times.dedup();
        let (mut future, mut released, mut not_before) = (inventory.clone(), 0, self.now);
        for time in times {
            if time < not_before {
                continue;
            }
            self.budget = self.budget.checked_sub(1)?;
            while let Some(Holder { job, .. }) = self.holders.get(released).filter(|holder| holder.end <= time) {
                held(job).iter().for_each(|held| future.release(held, job.request.uid()));
                released += 1;
            }
            let Some(access) = self.calendar.access(&fit.reservation, time, end_of(time, fit.time_limit)) else {
                continue;
            };
            let Some(allocation) = access.place(&future, demand, &self.booked(time, fit.time_limit)) else { continue };
            let claim = Claim::planned(&self.site, &self.calendar, fit, &allocation, time);
            let mut quotas = Quota::all(&self.site, &self.calendar, fit, &claim, &access);
            // Jobs whose starts are unknown are in no order among themselves.
            if time == NEVER {
                return quotas.iter().all(Quota::holds).then_some(Opening { claim, quotas, allocation, future });
            }
            let first_release = self.draw_on(&mut quotas, released);
            if quotas.iter().all(Quota::holds) && self.delayed_by(&claim).is_none() {
                return Some(Opening { claim, quotas, allocation, future });
            }
            not_before = self.changes_of_plan().filter(|change| *change > time).fold(first_release, Timestamp::min);
        }
        None
    }

    /// Counts the bookings, and the holders that are not yet released. Returns when the first of those gives some back.
    fn draw_on(&self, quotas: &mut [Quota], released: usize) -> Timestamp {
        let mut first_release = NEVER;
        for quota in quotas {
            // Last to first, so that a node counts for the holder that keeps it longest.
            for Holder { end, job, claim } in self.holders[released..].iter().rev() {
                let claim = claim.get_or_init(|| Claim::of_holder(&self.site, &self.calendar, job, self.now, *end));
                if quota.is_drawn_on_by(claim) {
                    first_release = first_release.min(*end);
                    quota.take(claim);
                }
            }
            self.bookings.iter().for_each(|booking| quota.take(&booking.claim));
        }
        first_release
    }

    fn changes_of_plan(&self) -> impl Iterator<Item = Timestamp> {
        let turns = self.calendar.turning_points().filter(|time| *time > self.now);
        self.bookings.iter().map(|booking| booking.claim.end).chain(turns)
    }

    /// The nodes that a job starting at `start` may not have.
    fn booked(&self, start: Timestamp, limit: u32) -> NodeSet {
        let (end, mut nodes) = (end_of(start, limit), NodeSet::default());
        if start != NEVER {
            nodes.union_with(&self.fenced_nodes);
        }
        for booking in self.bookings.iter().filter(|it| it.claim.start <= end && start < it.claim.end) {
            nodes.union_with(&booking.nodes);
        }
        nodes
    }
}
