//! Plans starts ahead, taking every job to run to its limit. A planned job books whole nodes.

use std::sync::Arc;

use drover_model::{Allocation, Job, Timestamp, UNLIMITED};
use drover_sched::{Demand, Inventory, NodeSet};

use super::Fit;
use crate::preemption::held;
use crate::reservations::Calendar;

/// The placements that one plan may try, so that its cost does not grow with the queue.
const BUDGET: u32 = 2_000;
const NEVER: Timestamp = Timestamp::MAX;

/// When and where a job should start.
pub(crate) struct Slot {
    /// None if it waits for a job that has no limit.
    pub start: Option<Timestamp>,
    pub allocation: Allocation,
}

struct Booking {
    start: Timestamp,
    end: Timestamp,
    nodes: NodeSet,
}

pub(crate) struct Planner {
    calendar: Arc<Calendar>,
    now: Timestamp,
    /// By the time at which they end.
    holders: Vec<(Timestamp, Arc<Job>)>,
    bookings: Vec<Booking>,
    budget: u32,
}

pub(crate) fn end_of(start: Timestamp, limit: u32) -> Timestamp {
    if limit == UNLIMITED { NEVER } else { start.saturating_add(i64::from(limit) * 60) }
}

impl Planner {
    pub fn new(now: Timestamp, calendar: Arc<Calendar>, holders: impl IntoIterator<Item = Arc<Job>>) -> Self {
        let mut planner = Self { calendar, now, holders: Vec::new(), bookings: Vec::new(), budget: BUDGET };
        planner.holders = holders.into_iter().map(|job| (planner.end_of_holder(&job), job)).collect();
        planner.holders.sort_by_key(|(end, _)| *end);
        planner
    }

    fn end_of_holder(&self, job: &Job) -> Timestamp {
        job.status.end_time.unwrap_or(NEVER).max(self.now)
    }

    pub fn add_holder(&mut self, job: Arc<Job>) {
        let end = self.end_of_holder(&job);
        self.holders.insert(self.holders.partition_point(|(other, _)| *other <= end), (end, job));
    }

    pub fn renew_budget(&mut self) {
        self.budget = BUDGET;
    }

    pub fn is_spent(&self) -> bool {
        self.budget == 0
    }

    /// Finds the earliest start that delays no booking, and books it.
    pub fn book(&mut self, inventory: &Inventory, fit: &Fit, demand: &Demand) -> Option<Slot> {
        let (start, allocation, _) = self.earliest(inventory, fit, demand)?;
        let mut nodes = NodeSet::default();
        for node in allocation.shares.iter().filter_map(|share| inventory.index(&share.node)) {
            nodes.insert(node);
        }
        self.bookings.push(Booking { start, end: end_of(start, fit.time_limit), nodes });
        Some(Slot { start: (start != NEVER).then_some(start), allocation })
    }

    /// Keeps the nodes from every later job, for one that could not be planned.
    pub fn fence(&mut self, nodes: &NodeSet) {
        self.bookings.push(Booking { start: self.now, end: NEVER, nodes: nodes.clone() });
    }

    /// A start now that delays no booking and meets no reservation, with the longest limit that allows it.
    pub fn fill_gap(
        &self,
        inventory: &Inventory,
        fit: &Fit,
        demand: &Demand,
        closed: &NodeSet,
    ) -> Option<(Allocation, u32)> {
        let starts = self.bookings.iter().map(|booking| booking.start).chain(self.calendar.turning_points());
        let gaps = starts.filter_map(|start| u32::try_from((start - self.now - 1) / 60).ok());
        let mut limits: Vec<u32> = gaps.filter(|gap| (fit.least_time_limit..fit.time_limit).contains(gap)).collect();
        limits.push(fit.time_limit);
        limits.sort_unstable();
        limits.dedup();
        limits.into_iter().rev().find_map(|limit| {
            let mut booked = self.booked(self.now, limit);
            booked.union_with(closed);
            let access = self.calendar.access(&fit.reservation, self.now, end_of(self.now, limit))?;
            Some((access.place(inventory, demand, &booked)?, limit))
        })
    }

    /// The first time at which the demand fits, its place, and what is in use then.
    pub fn earliest(
        &mut self,
        inventory: &Inventory,
        fit: &Fit,
        demand: &Demand,
    ) -> Option<(Timestamp, Allocation, Inventory)> {
        if self.is_spent() {
            return None;
        }
        let ends = self.holders.iter().map(|(end, _)| *end).chain(self.bookings.iter().map(|booking| booking.end));
        let turns = self.calendar.turning_points().filter(|time| *time > self.now);
        let mut times: Vec<Timestamp> = ends.chain(turns).chain([self.now]).collect();
        times.sort_unstable();
        times.dedup();
        let mut future = inventory.clone();
        let mut holders = self.holders.iter().peekable();
        for time in times {
            self.budget = self.budget.checked_sub(1)?;
            while let Some((_, job)) = holders.next_if(|(end, _)| *end <= time) {
                held(job).iter().for_each(|held| future.release(held, job.request.uid()));
            }
            let access = self.calendar.access(&fit.reservation, time, end_of(time, fit.time_limit));
            if let Some(allocation) =
                access.and_then(|it| it.place(&future, demand, &self.booked(time, fit.time_limit)))
            {
                return Some((time, allocation, future));
            }
        }
        None
    }

    /// The nodes that a job starting at `start` may not have.
    fn booked(&self, start: Timestamp, limit: u32) -> NodeSet {
        let end = end_of(start, limit);
        let mut nodes = NodeSet::default();
        for booking in self.bookings.iter().filter(|booking| booking.start <= end && start < booking.end) {
            nodes.union_with(&booking.nodes);
        }
        nodes
    }
}
