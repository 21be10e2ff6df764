//! The jobs that one pass could not start, and what they leave to those behind them.

use std::sync::Arc;

use drover_config::BackfillPolicy;
use drover_model::{Allocation, Job, JobId};
use drover_sched::{Demand, NodeSet};

use super::adaptive::is_overdue;
use super::easy::Shadow;
use super::plan::NEVER;
use super::{ClassKey, Fit, Obstacle, Planner, Rank, end_of};
use crate::Control;
use crate::state::Site;

/// Of a class that waits for a quota, so that a long line for a licence does not spend the whole plan's budget.
const MAX_QUOTA_BOOKINGS: u32 = 16;

/// A class whose first job could not start.
struct Blocked {
    key: Arc<ClassKey>,
    fit: Arc<Fit>,
    first: Rank,
    /// The first of its jobs that has no booking yet.
    next: Option<Rank>,
    bookings: u32,
    /// Those that it could use.
    nodes: NodeSet,
    /// It lacks a licence or room under a limit, and may not lack nodes.
    awaits_quota: bool,
}

#[derive(Default)]
pub(super) struct Pass {
    blocked: Vec<Blocked>,
    /// Every node that a blocked class could use.
    pub contested: NodeSet,
    /// Made only when a job could pass one that is blocked.
    planner: Option<Planner>,
    /// Under the easy policies: one for each job that is first in its line, made when another could pass it.
    shadows: Vec<Shadow>,
    /// The pass is over, and whoever is tried now comes behind all that it left blocked.
    is_settled: bool,
    /// A job that it preempted had no processes, so no event will say that its room is free.
    pub has_made_room: bool,
    /// The last nodes that a class lacked, and their hostlist. Most classes lack the same.
    unavailable: (NodeSet, Arc<str>),
}

impl Pass {
    pub fn name_unavailable(&mut self, site: &Site, nodes: NodeSet) -> Arc<str> {
        if self.unavailable.0 != nodes {
            let names = site.hostlist(nodes.iter());
            self.unavailable = (nodes, names.into());
        }
        self.unavailable.1.clone()
    }

    /// A blocked job that needs a licence, or room under a limit, of which this one would take some.
    pub fn rival_of(&self, fit: &Fit) -> Option<JobId> {
        let is_rival = |other: &&Blocked| fit.shares_license_with(&other.fit) || fit.counts_against(&other.fit);
        self.blocked.iter().find(is_rival).map(|other| other.first.place().id)
    }

    pub fn has_plan(&self) -> bool {
        self.planner.is_some()
    }

    pub fn planning_work(&self) -> usize {
        self.planner.as_ref().map_or(0, Planner::work)
    }

    pub fn booked_nodes(&self) -> NodeSet {
        self.planner.as_ref().map(Planner::booked_nodes).unwrap_or_default()
    }

    pub fn settled(self) -> Self {
        Self { planner: None, shadows: Vec::new(), is_settled: true, ..self }
    }

    /// For when running jobs have made way.
    pub fn forget_plan(&mut self) {
        self.planner = None;
        self.shadows.clear();
        self.blocked.iter_mut().for_each(|blocked| (blocked.next, blocked.bookings) = (Some(blocked.first), 0));
    }

    fn first_for(&self, nodes: &NodeSet, awaits_quota: bool) -> Option<JobId> {
        let other = self.blocked.iter().find(|it| it.awaits_quota == awaits_quota && it.nodes.intersects(nodes));
        other.map(|other| other.first.place().id)
    }
}

impl Control {
    /// Puts a class in line for its nodes, and says whom it waits for. `has_room` tells whether they are free now.
    pub(super) fn wait_for_nodes(
        &self,
        pass: &mut Pass,
        key: &Arc<ClassKey>,
        rank: Rank,
        nodes: NodeSet,
        has_room: impl Fn() -> bool,
    ) -> Obstacle {
        let ahead = pass.first_for(&nodes, false);
        let cause = ahead.or_else(|| pass.first_for(&nodes, true).filter(|_| has_room()));
        self.block(pass, key, rank, nodes, false, ahead.is_none());
        cause.map_or(Obstacle::Resources, Obstacle::Priority)
    }

    /// As in Slurm, a job that a limit holds back holds nobody up, unless it lent its room to one that passed it.
    pub(super) fn wait_for_quota(
        &self,
        pass: &mut Pass,
        key: &Arc<ClassKey>,
        rank: Rank,
        nodes: NodeSet,
        obstacle: Obstacle,
    ) -> Obstacle {
        let class = &self.index.queue.classes[key];
        let can_be_repaid = match &obstacle {
            // If nothing is held, the job is over the limit by itself.
            Obstacle::Limit(rule) => {
                class.lender == Some(rank.place().id)
                    && self.index.policy.ledger.tally(rule.scope).held(&rule.resource) > 0.0
            }
            _ => true,
        };
        // Components may exceed a limit together that each is within, and then wait for ever.
        let keeps_place = key.component.is_none() && can_be_repaid;
        if keeps_place && class.fit.demand.as_ref().is_ok_and(|it| self.index.inventory.unavailable(it).is_none()) {
            let is_first = matches!(obstacle, Obstacle::Limit(_)) || pass.rival_of(&class.fit).is_none();
            self.block(pass, key, rank, nodes, true, is_first);
        }
        obstacle
    }

    fn block(&self, pass: &mut Pass, key: &Arc<ClassKey>, rank: Rank, nodes: NodeSet, awaits_quota: bool, leads: bool) {
        let (fit, config) = (&self.index.queue.classes[key].fit, &self.site.config);
        if !fit.books_ahead(&config.backfill_tuning, rank, self.now) {
            return;
        }
        // Without backfill nothing is planned, so nodes that were kept for a licence would only stand idle.
        if config.backfill || !awaits_quota {
            pass.contested.union_with(&nodes);
        }
        if leads || config.backfill_policy == BackfillPolicy::Conservative {
            let (key, fit) = (key.clone(), fit.clone());
            pass.blocked.push(Blocked { key, fit, first: rank, next: Some(rank), bookings: 0, nodes, awaits_quota });
        }
    }

    /// Takes note of jobs that have started, perhaps ahead of their turn.
    pub(super) fn note_passing(&mut self, pass: &mut Pass, fit: &Fit, started: Vec<Arc<Job>>) {
        let mut nodes =
            started.iter().flat_map(|job| job.shares()).filter_map(|it| self.site.inventory.index(&it.node));
        if !pass.contested.is_empty() && nodes.any(|node| pass.contested.contains(node)) {
            self.statistics.backfilled += 1;
            self.statistics.backfilled_ever += 1;
            started.iter().for_each(|job| self.amend(job.id(), |status| status.backfilled = true));
        }
        if let Some(planner) = &mut pass.planner {
            started.into_iter().for_each(|job| planner.add_holder(job));
        }
        for blocked in pass.blocked.iter().filter(|blocked| fit.counts_against(&blocked.fit)) {
            if let Some(class) = self.index.queue.classes.get_mut(&blocked.key) {
                class.lender = Some(blocked.first.place().id);
            }
        }
    }

    /// Nodes on which a job may start now, and for how long.
    pub(super) fn find_room(
        &self,
        pass: &mut Pass,
        fit: &Fit,
        demand: &Demand,
        rank: Rank,
        closed: &NodeSet,
    ) -> Option<(Allocation, u32)> {
        let inventory = &self.index.inventory;
        let access = |limit| self.calendar.access(&fit.reservation, self.now, end_of(self.now, limit));
        let mut out_of_turn = closed.clone();
        out_of_turn.union_with(&pass.contested);
        if let Some(allocation) = access(fit.time_limit)?.place(inventory, demand, &out_of_turn) {
            return Some((allocation, fit.time_limit));
        }
        let could_gain = pass.contested.intersects(demand.candidates()) || fit.least_time_limit < fit.time_limit;
        if !self.site.config.backfill || !could_gain || pass.is_settled {
            return None;
        }
        let room = access(fit.least_time_limit)?.place(inventory, demand, closed)?;
        let planner = self.plan_ahead_of(pass, rank);
        if self.site.config.backfill_policy == BackfillPolicy::Conservative {
            return planner.fill_gap(inventory, fit, demand, closed).filter(|_| planner.has_room_for(fit));
        }
        if fit.least_time_limit == fit.time_limit {
            return self.admit_under(&mut pass.shadows, fit, &room, fit.time_limit).then_some((room, fit.time_limit));
        }
        planner.limits_to_try(fit, fit.time_limit).find_map(|limit| {
            let room = access(limit)?.place(inventory, demand, closed)?;
            self.admit_under(&mut pass.shadows, fit, &room, limit).then_some((room, limit))
        })
    }

    /// The time limit with which a job may have `allocation`, and leave those ahead their licences and their limits.
    pub(super) fn spare_quotas(
        &self,
        pass: &mut Pass,
        fit: &Fit,
        rank: Rank,
        allocation: &Allocation,
        limit: u32,
    ) -> Result<u32, Obstacle> {
        let Some(rival) = pass.rival_of(fit) else { return Ok(limit) };
        if pass.is_settled {
            return Err(Obstacle::Priority(rival));
        }
        let boot = self.boot_minutes(fit, allocation);
        self.plan_ahead_of(pass, rank).spare_quotas(fit, allocation, limit, boot).map_err(Obstacle::Priority)
    }

    pub(super) fn boot_minutes(&self, fit: &Fit, room: &Allocation) -> u32 {
        fit.demand.as_ref().map_or(0, |demand| self.site.boot_minutes(&self.index.inventory, demand, room))
    }

    /// Books the blocked jobs that rank ahead.
    fn plan_ahead_of<'a>(&self, pass: &'a mut Pass, rank: Rank) -> &'a Planner {
        let holders = self.index.holders.iter().filter_map(|id| self.jobs.get(*id).cloned());
        let fresh = || Planner::new(self.site.clone(), self.calendar.clone(), self.now, holders);
        let planner = pass.planner.get_or_insert_with(fresh);
        while let Some(blocked) =
            pass.blocked.iter_mut().filter(|it| it.next.is_some_and(|next| next < rank)).min_by_key(|it| it.next)
        {
            match self.site.config.backfill_policy {
                BackfillPolicy::Conservative => self.book_next(planner, blocked),
                _ => pass.shadows.extend(self.cast_shadow(planner, blocked)),
            }
        }
        planner
    }

    fn cast_shadow(&self, planner: &mut Planner, blocked: &mut Blocked) -> Option<Shadow> {
        let (place, first) = (blocked.next.take()?.place(), blocked.fit.clone());
        let opening = planner.earliest(&self.index.inventory, &first, first.demand.as_ref().ok()?);
        let mut opening = opening.filter(|opening| planner.is_in_window(opening))?;
        planner.add_budgets(&mut opening, &self.index.policy.ledger, &first);
        let (start, is_overdue) = (opening.claim.start, is_overdue(&self.site, place, self.now));
        let future = planner.book(place.id, &first, opening, false);
        (start != NEVER || !blocked.awaits_quota).then_some(Shadow { first, start, future, is_overdue })
    }

    /// Books the next job of a blocked class, each of its tasks if it has several.
    fn book_next(&self, planner: &mut Planner, blocked: &mut Blocked) {
        let (Some(rank), fit, Ok(demand)) = (blocked.next.take(), &*blocked.fit, &blocked.fit.demand) else { return };
        let id = rank.place().id;
        for _ in 0..self.jobs.get(id).map_or(0, |job| self.tasks_to_book(job)) {
            if !planner.has_room_for(fit) {
                return;
            }
            if blocked.awaits_quota && (blocked.bookings >= MAX_QUOTA_BOOKINGS || planner.is_spent()) {
                return planner.fence_licenses(id, fit);
            }
            let Some(mut opening) = planner.earliest(&self.index.inventory, fit, demand) else {
                if planner.is_spent() {
                    planner.fence_licenses(id, fit);
                }
                if !blocked.awaits_quota {
                    planner.fence(&blocked.nodes);
                }
                return;
            };
            if !planner.is_in_window(&opening) {
                return;
            }
            planner.add_budgets(&mut opening, &self.index.policy.ledger, fit);
            // No node stands idle for a licence that may never come back.
            let keeps_nodes = opening.claim.start != NEVER || !blocked.awaits_quota;
            planner.book(id, fit, opening, keeps_nodes);
            blocked.bookings += 1;
        }
        let mut later =
            self.index.queue.classes[&blocked.key].jobs.range(rank.place()..).filter(|it| **it != rank.place());
        blocked.next = later.next().map(|place| Rank::new(&self.site, fit, *place, self.now));
    }

    fn tasks_to_book(&self, job: &Job) -> u32 {
        let throttle = job.status.array.as_ref().map_or(0, |part| part.throttle);
        let bounds = [throttle, self.site.config.backfill_tuning.max_tasks_per_array];
        bounds.into_iter().filter(|bound| *bound > 0).fold(job.multiplicity(), u32::min)
    }
}
