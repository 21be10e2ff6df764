//! One scheduling pass: starts jobs in order of rank, and lets a later one by only if that delays none ahead of it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;
use std::sync::Arc;

use drover_model::{Allocation, Job, JobRequest};
use drover_sched::{Demand, NodeSet};

use super::backfill::Pass;
use super::pace::{Pace, most_starts};
use super::{ClassKey, Fit, Obstacle, Rank, Verdict, end_of};
use crate::Control;
use crate::reservations::Access;

impl Control {
    pub(crate) fn schedule(&mut self) {
        // A start can meet an `after` dependency, and so call for another pass.
        loop {
            let queue = &self.index.queue;
            if self.is_batch_full() {
                return;
            } else if queue.needs_pass && queue.pace.allows_pass(self.now) {
                self.wake_sleepers();
                self.statistics.passes += 1;
                self.grant_buffers();
                let needs_another = self.run_pass();
                (self.index.queue.needs_pass, self.index.queue.has_passed) = (needs_another, true);
            } else if !queue.newcomers.is_empty() {
                self.try_newcomers();
            } else {
                return;
            }
            if self.is_batch_full() {
                (self.index.queue.needs_pass, self.index.queue.pace.is_cut) = (true, true);
            }
            self.settle_dependents();
        }
    }

    /// However many jobs that starts.
    pub(crate) fn schedule_to_the_end(&mut self) {
        self.schedule();
        while self.is_batch_full() {
            self.index.queue.starts = 0;
            self.schedule();
        }
    }

    /// Whether the last batch left jobs untried, so that another is due at once.
    pub fn has_pass_to_finish(&self) -> bool {
        self.index.queue.pace.is_cut
    }

    fn is_batch_full(&self) -> bool {
        self.index.queue.starts >= most_starts(self.index.holders.len())
    }

    fn try_newcomers(&mut self) {
        let (mut pass, keys) = (take(&mut self.index.queue.pace.standing), take(&mut self.index.queue.newcomers));
        self.try_classes(&mut pass, keys.into_iter().collect());
        self.index.queue.pace.standing = pass;
        self.index.queue.newcomers.clear();
    }

    /// Returns whether another is needed.
    fn run_pass(&mut self) -> bool {
        let (mut pass, work) = (Pass::default(), self.index.queue.classes.len());
        self.try_classes(&mut pass, self.index.queue.classes.keys().cloned().collect());
        if pass.has_plan() {
            (self.statistics.plans, self.statistics.last_plan_time) = (self.statistics.plans + 1, self.now);
        }
        let (queue, work) = (&mut self.index.queue, work + pass.planning_work());
        queue.newcomers.clear();
        queue.booked = Arc::new(pass.booked_nodes());
        let has_made_room = pass.has_made_room;
        queue.pace = Pace::after(pass, work, self.now);
        for (key, _) in queue.classes.extract_if(.., |_, class| class.jobs.is_empty()) {
            queue.verdicts.remove(&key);
        }
        has_made_room
    }

    fn try_classes(&mut self, pass: &mut Pass, keys: Vec<Arc<ClassKey>>) {
        let heads = keys.into_iter().filter_map(|key| Some(Reverse((self.first_rank(&key)?, key))));
        let mut line: BinaryHeap<_> = heads.collect();
        while let Some(Reverse((rank, key))) = line.pop()
            && !self.is_batch_full()
        {
            self.statistics.depth += 1;
            // The first job may have started in another of its partitions since it was ranked.
            if self.first_rank(&key) == Some(rank)
                && let Err(obstacle) = self.try_first(pass, &key, rank)
            {
                let first = rank.place().id;
                let verdict =
                    Verdict { first, obstacle, has_lent: self.index.queue.classes[&key].lender == Some(first) };
                if self.index.queue.verdicts.get(&key) != Some(&verdict) {
                    self.index.queue.verdicts.insert(key, verdict);
                    self.out.stale = true;
                }
            } else if let Some(next) = self.first_rank(&key) {
                line.push(Reverse((next, key)));
            }
        }
    }

    fn first_rank(&self, key: &ClassKey) -> Option<Rank> {
        let class = self.index.queue.classes.get(key)?;
        let (fit, place) = (&class.fit, *class.jobs.first()?);
        let order = self.adaptive_order(fit, place);
        Some(Rank::new(&self.site, fit, place, self.now).with_order(order))
    }

    /// Starts or parks the first job of a class.
    fn try_first(&mut self, pass: &mut Pass, key: &Arc<ClassKey>, rank: Rank) -> Result<(), Obstacle> {
        let fit = self.index.queue.classes[key].fit.clone();
        let job = self.jobs.get(rank.place().id).expect("a queued job is in the table").clone();
        if self.jobs.is_throttled(&job) {
            self.index.queue.park(&self.site, &job);
            return Ok(());
        }
        let demand = fit.runnable()?;
        let calendar = self.calendar.clone();
        let access = calendar.access(&fit.reservation, self.now, end_of(self.now, fit.least_time_limit));
        let access = access.ok_or_else(|| match calendar.named(&fit.reservation) {
            Some(_) => Obstacle::Reservation,
            None => Obstacle::ReservationGone,
        })?;
        let mut nodes = demand.candidates().clone();
        nodes.subtract(&access.closed);
        if let Err(obstacle) = self.limit_in_the_way(&fit) {
            return Err(self.wait_for_quota(pass, key, rank, nodes, obstacle));
        }
        if !self.has_licenses(&fit, &access) {
            return Err(self.wait_for_quota(pass, key, rank, nodes, Obstacle::Licenses));
        }
        if let Some(preemptor) = self.waiting_preemptor(&job) {
            return Err(Obstacle::Priority(preemptor));
        }
        match self.try_start(pass, &job, &fit, demand, rank) {
            Ok(None) => {}
            Ok(Some(started)) => {
                self.index.queue.starts += started.len();
                self.note_passing(pass, &fit, started);
                return Ok(());
            }
            Err(obstacle) => return Err(self.wait_for_quota(pass, key, rank, nodes, obstacle)),
        }
        if let Some(nodes) = self.index.inventory.unavailable(demand) {
            return Err(Obstacle::NodesUnavailable(pass.name_unavailable(&self.site, nodes)));
        }
        let in_the_way = access.obstacles.iter().max_by_key(|it| it.has("MAINT"));
        if let Some(other) = in_the_way.filter(|_| access.shuts_out(&self.index.inventory, demand)) {
            return Err(Obstacle::Reserved { name: other.name.clone(), for_maintenance: other.has("MAINT") });
        }
        let holders = self.index.holders.len();
        if job.status.het.is_none() && self.preempt_for(&job, &fit, demand, &access) {
            // Jobs ahead of it could not have these CPUs, so it does not pass them by taking them.
            let allocation = access.place(&self.index.inventory, demand, &NodeSet::default());
            pass.forget_plan();
            let allocation = allocation.ok_or(Obstacle::Resources)?;
            let limit = self.limit_on_allocation(&job, &fit, &allocation, fit.least_time_limit)?;
            self.index.queue.starts += 1;
            return self.start(&job, &fit, allocation, limit).map(drop).ok_or(Obstacle::Resources);
        }
        pass.has_made_room |= self.index.holders.len() < holders;
        let has_room = || access.place(&self.index.inventory, demand, &NodeSet::default()).is_some();
        Err(self.wait_for_nodes(pass, key, rank, nodes, has_room))
    }

    /// Returns the jobs that it started, if there is room.
    fn try_start(
        &mut self,
        pass: &mut Pass,
        job: &Job,
        fit: &Fit,
        demand: &Demand,
        rank: Rank,
    ) -> Result<Option<Vec<Arc<Job>>>, Obstacle> {
        let mut closed = self.nodes_of_sleepers(job, fit);
        if job.status.het.is_some() {
            let components = self.ready_components(job).ok_or(Obstacle::Resources)?;
            components.iter().try_for_each(|component| self.limit_in_every_partition(component))?;
            if let Some(rival) = pass.rival_of(fit) {
                return Err(Obstacle::Priority(rival));
            }
            closed.union_with(&pass.contested);
            for component in &components {
                let end = end_of(self.now, component.status.time_limit);
                let access = self.calendar.access(&component.request.reservation, self.now, end);
                closed.union_with(&access.ok_or(Obstacle::Reservation)?.touched_nodes(&self.index.inventory));
            }
            return self.start_together(&components, &closed);
        }
        let (magnet, attracted) = self.room_in_magnet(job, fit, demand, &pass.contested).unzip();
        let room =
            attracted.map(|room| (room, fit.time_limit)).or_else(|| self.find_room(pass, fit, demand, rank, &closed));
        let Some((allocation, limit)) = room else { return Ok(None) };
        let (allocation, limit) = match self.limit_on_allocation(job, fit, &allocation, limit) {
            Ok(limit) => (allocation, limit),
            Err(obstacle) => {
                closed.union_with(&self.nodes_beyond(&obstacle, demand).ok_or_else(|| obstacle.clone())?);
                let room = self.find_room(pass, fit, demand, rank, &closed);
                let (allocation, limit) = room.filter(|_| magnet.is_none()).ok_or(obstacle)?;
                let limit = self.limit_on_allocation(job, fit, &allocation, limit)?;
                (allocation, limit)
            }
        };
        let limit = self.spare_quotas(pass, fit, rank, &allocation, limit)?;
        let joined = magnet.map(|name| self.join_magnet(job, name)).transpose()?;
        Ok(Some(vec![self.start(joined.as_deref().unwrap_or(job), fit, allocation, limit).ok_or(Obstacle::Resources)?]))
    }

    /// Only for a job that is about to start. One that waits would be tied to the reservation.
    fn join_magnet(&mut self, job: &Job, reservation: String) -> Result<Arc<Job>, Obstacle> {
        let request = self.revise(JobRequest { reservation, ..JobRequest::clone(&job.request) });
        let first_task = job.waiting_tasks().and_then(|tasks| tasks.first()).into_iter().collect();
        let task = self.split_off(job, &first_task).map_err(|_| Obstacle::Resources)?;
        Ok(self.put(Job { request, ..task }))
    }

    fn has_licenses(&self, fit: &Fit, access: &Access) -> bool {
        let holders: Vec<&Job> =
            match self.calendar.iter().any(|it| !it.licenses.is_empty()) && !fit.licenses.is_empty() {
                true => self.index.holders.iter().filter_map(|id| self.jobs.get(*id)).map(AsRef::as_ref).collect(),
                false => Vec::new(),
            };
        fit.licenses.iter().all(|license| {
            let used = self.index.licenses_used.get(&license.name).copied().unwrap_or_default();
            let free = self.site.license_total(&license.name).unwrap_or_default().saturating_sub(used);
            self.calendar.leaves(license, free, (&fit.reservation, access), &holders)
        })
    }

    fn room_in_magnet(&self, job: &Job, fit: &Fit, demand: &Demand, closed: &NodeSet) -> Option<(String, Allocation)> {
        let end = end_of(self.now, fit.time_limit);
        self.magnets_for(&job.request).filter(|magnet| end <= magnet.end).find_map(|magnet| {
            let allocation =
                self.calendar.access(&magnet.name, self.now, end)?.place(&self.index.inventory, demand, closed)?;
            Some((magnet.name.clone(), allocation))
        })
    }
}
