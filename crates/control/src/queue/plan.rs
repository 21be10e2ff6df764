//! Plans starts ahead, taking every job to run to its limit. A planned job books whole nodes, and its quotas.

use std::sync::{Arc, OnceLock};

use drover_model::{Allocation, AssociationId, Gate, Job, JobId, Timestamp, UNLIMITED};
use drover_sched::{Demand, Inventory, Lookup, NodeSet};

use super::Fit;
use super::depth::Depth;
use super::quotas::{Claim, Quota, Stock, stocks};
use crate::policy::{Ledger, lineage};
use crate::preemption::held;
use crate::reservations::Calendar;
use crate::state::Site;

/// What one plan may spend, so that its cost grows with neither the queue nor the cluster. Ending a job costs 1.
const BUDGET: usize = 2_000 * PLACEMENT;
const PLACEMENT: usize = 64;
/// So many nodes are copied, or running jobs looked at, for 1.
const GLANCES: usize = 16;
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
    /// These two are copied from the job, whose request is seldom in the processor's cache.
    uid: u32,
    association: AssociationId,
    /// Worked out only if a planned job has quotas.
    claim: OnceLock<Box<Claim>>,
}

pub(crate) struct Planner {
    site: Arc<Site>,
    calendar: Arc<Calendar>,
    now: Timestamp,
    /// By the time at which they end.
    holders: Vec<Arc<Holder>>,
    /// Those under each association, likewise. Made when a limit first needs it.
    by_association: Option<Lookup<AssociationId, Vec<Arc<Holder>>>>,
    bookings: Vec<Booking>,
    fenced_nodes: NodeSet,
    fenced_licenses: Vec<(JobId, Vec<Stock>)>,
    depth: Depth,
    budget: usize,
    /// Of running jobs, summed over all that it has looked for.
    endings: usize,
}

pub(crate) fn end_of(start: Timestamp, limit: u32) -> Timestamp {
    if limit == UNLIMITED { NEVER } else { start.saturating_add(i64::from(limit) * 60) }
}

impl Holder {
    fn new(job: Arc<Job>, now: Timestamp) -> Arc<Self> {
        let limit = match job.status.passage.as_ref().filter(|passage| passage.gate() == Gate::Boot) {
            Some(boot) => end_of(boot.deadline, job.status.time_limit),
            None => job.status.end_time.unwrap_or_else(|| end_of(now, job.status.time_limit)),
        };
        let end = job.status.preemption.map_or(limit, |preemption| preemption.deadline.min(limit));
        let (uid, association) = (job.request.uid(), job.request.association_id);
        Arc::new(Self { end: end.max(now), job, uid, association, claim: OnceLock::new() })
    }

    fn claim(&self, site: &Site, calendar: &Calendar, now: Timestamp) -> &Claim {
        self.claim.get_or_init(|| Box::new(Claim::of_holder(site, calendar, &self.job, now, self.end)))
    }

    fn join(self: &Arc<Self>, holders: &mut Vec<Arc<Self>>) {
        let is_last = holders.last().is_none_or(|last| last.end <= self.end);
        holders.insert(if is_last { holders.len() } else { ended_by(holders, self.end) }, self.clone());
    }
}

fn by_association(site: &Site, holders: &[Arc<Holder>]) -> Lookup<AssociationId, Vec<Arc<Holder>>> {
    let (mut index, mut lineages) = (Lookup::<_, Vec<_>>::default(), Lookup::<_, Vec<_>>::default());
    for holder in holders {
        let ids = lineages.entry(holder.association).or_insert_with(|| lineage(site, holder.association).collect());
        ids.iter().for_each(|id| index.entry(*id).or_default().push(holder.clone()));
    }
    index
}

fn ended_by(holders: &[Arc<Holder>], time: Timestamp) -> usize {
    holders.partition_point(|holder| holder.end <= time)
}

impl Planner {
    pub fn new(site: Arc<Site>, calendar: Arc<Calendar>, now: Timestamp, jobs: impl Iterator<Item = Arc<Job>>) -> Self {
        let mut holders: Vec<_> = jobs.map(|job| Holder::new(job, now)).collect();
        holders.sort_by_cached_key(|holder| holder.end);
        Self {
            site,
            calendar,
            now,
            holders,
            by_association: None,
            bookings: Vec::new(),
            fenced_nodes: NodeSet::default(),
            fenced_licenses: Vec::new(),
            depth: Depth::default(),
            budget: BUDGET,
            endings: 0,
        }
    }

    pub fn add_holder(&mut self, job: Arc<Job>) {
        let holder = Holder::new(job, self.now);
        for quota in self.bookings.iter_mut().flat_map(|booking| &mut booking.quotas) {
            quota.take(holder.claim(&self.site, &self.calendar, self.now));
        }
        holder.join(&mut self.holders);
        if let Some(index) = &mut self.by_association {
            lineage(&self.site, holder.association).for_each(|id| holder.join(index.entry(id).or_default()));
        }
    }

    /// What the plan has cost, in tries of one class.
    pub fn work(&self) -> usize {
        (self.holders.len() + self.endings) / 4 + self.bookings.len() * self.site.nodes.len() / 250
    }

    pub fn booked_nodes(&self) -> NodeSet {
        self.bookings.iter().flat_map(|booking| booking.nodes.iter()).collect()
    }

    fn spend(&mut self, cost: usize) {
        self.budget = self.budget.saturating_sub(cost);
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
            let access = self.calendar.access(&fit.reservation, self.now, end_of(self.now, limit))?;
            let mut boot = 0;
            loop {
                let mut booked = self.booked(self.now, limit.saturating_add(boot));
                booked.union_with(closed);
                let room = access.place(inventory, demand, &booked)?;
                match self.site.boot_minutes(inventory, demand, &room) {
                    longer if longer > boot => boot = longer,
                    _ => return Some((room, limit)),
                }
            }
        })
    }

    /// The longest limit with which a start now leaves every booking its quotas, or a job that it would delay.
    pub fn spare_quotas(&self, fit: &Fit, allocation: &Allocation, longest: u32, boot: u32) -> Result<u32, JobId> {
        let mut claim = Claim::planned(&self.site, &self.calendar, fit, allocation, self.now);
        let mut delayed = None;
        for limit in self.limits_to_try(fit, longest) {
            // A job that runs to its limit has not let go in that very second.
            claim.end = end_of(self.now, limit.saturating_add(boot)).saturating_add(1);
            delayed = self.delayed_by(&claim);
            if delayed.is_none() {
                return Ok(limit);
            }
        }
        delayed.map_or(Ok(longest), Err)
    }

    /// `longest`, then each limit that `--time-min` allows and that ends just before something begins.
    pub fn limits_to_try(&self, fit: &Fit, longest: u32) -> impl Iterator<Item = u32> + use<> {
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
        self.spend(self.site.nodes.len() / GLANCES);
        let (mut future, mut released, mut not_before) = (inventory.clone(), 0, Some(self.now));
        while let Some(time) = not_before.filter(|_| !self.is_spent()) {
            let ending = &self.holders[released..ended_by(&self.holders, time)];
            for Holder { job, uid, .. } in ending.iter().map(Arc::as_ref) {
                held(job).iter().for_each(|held| future.release(held, *uid));
            }
            released += ending.len();
            self.endings += ending.len();
            self.spend(PLACEMENT + ending.len());
            let next_change = self.changes_of_plan().filter(|change| *change > time).min();
            let next_end = self.holders.get(released).map(|holder| holder.end);
            not_before = next_change.into_iter().chain(next_end).min();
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
            let first_release = self.draw_on(&mut quotas, time);
            if quotas.iter().all(Quota::holds) && self.delayed_by(&claim).is_none() {
                return Some(Opening { claim, quotas, allocation, future });
            }
            let endless = self.holders.last().map(|holder| holder.end).filter(|end| *end == NEVER);
            let release = first_release.or(endless);
            not_before = next_change.into_iter().chain(release).min();
        }
        None
    }

    /// Counts the bookings, and the holders that outlast `time`. Returns when the first of those gives some back.
    fn draw_on(&mut self, quotas: &mut [Quota], time: Timestamp) -> Option<Timestamp> {
        let mut first_release = None;
        for quota in quotas {
            let holders = match quota.association() {
                None => &self.holders[..],
                Some(id) => {
                    let index = self.by_association.get_or_insert_with(|| by_association(&self.site, &self.holders));
                    index.get(&id).map_or(&[][..], Vec::as_slice)
                }
            };
            let holders = &holders[ended_by(holders, time)..];
            // Last to first, so that a node counts for the holder that keeps it longest.
            for holder in holders.iter().rev() {
                let claim = holder.claim(&self.site, &self.calendar, self.now);
                if quota.is_drawn_on_by(claim) {
                    first_release = first_release.into_iter().chain([holder.end]).min();
                    quota.take(claim);
                }
            }
            let glances = holders.len();
            self.spend(glances / GLANCES);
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
