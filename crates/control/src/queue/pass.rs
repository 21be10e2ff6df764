//! One scheduling pass: starts jobs in order of rank, and lets a later one by only if that delays none ahead of it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;
use std::sync::Arc;

use drover_model::{Allocation, Job, JobId};
use drover_sched::{Demand, NodeSet};

use super::{ClassKey, Fit, Obstacle, Planner, Rank, Verdict};
use crate::Control;

/// A class whose first job found no room.
struct Blocked {
    key: Arc<ClassKey>,
    fit: Arc<Fit>,
    /// The first of its jobs that has no booking yet.
    next: Option<Rank>,
    first: JobId,
}

#[derive(Default)]
struct Pass {
    blocked: Vec<Blocked>,
    /// Every node that a blocked class could use.
    contested: NodeSet,
    /// Made only when a job could pass one that is blocked.
    planner: Option<Planner>,
}

impl Control {
    pub(crate) fn schedule(&mut self) {
        // A start can meet an `after` dependency, and so call for another pass.
        while self.index.queue.needs_pass {
            self.run_pass();
            self.index.queue.needs_pass = false;
            self.settle_dependents();
        }
    }

    fn run_pass(&mut self) {
        let mut pass = Pass::default();
        let heads =
            self.index.queue.classes.keys().filter_map(|key| Some(Reverse((self.first_rank(key)?, key.clone()))));
        let mut line: BinaryHeap<_> = heads.collect();
        while let Some(Reverse((rank, key))) = line.pop() {
            // The first job may have started in another of its partitions since it was ranked.
            if self.first_rank(&key) == Some(rank)
                && let Err(obstacle) = self.try_first(&mut pass, &key, rank)
            {
                let verdict = Verdict { first: rank.place().id, obstacle };
                if self.index.queue.verdicts.get(&key) != Some(&verdict) {
                    self.index.queue.verdicts.insert(key, verdict);
                    self.out.stale = true;
                }
            } else if let Some(next) = self.first_rank(&key) {
                line.push(Reverse((next, key)));
            }
        }
        let queue = &mut self.index.queue;
        let classes = take(&mut queue.classes).into_iter();
        let (empty, filled): (Vec<_>, Vec<_>) = classes.partition(|(_, class)| class.jobs.is_empty());
        queue.classes = filled.into_iter().collect();
        for (key, _) in empty {
            queue.verdicts.remove(&key);
        }
    }

    fn first_rank(&self, key: &ClassKey) -> Option<Rank> {
        let class = self.index.queue.classes.get(key)?;
        Some(Rank::new(&self.site, &class.fit, *class.jobs.first()?, self.now))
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
        if !self.has_licenses(&fit) {
            return Err(Obstacle::Licenses);
        }
        if job.status.het.is_some() {
            let components = self.ready_components(&job).ok_or(Obstacle::Resources)?;
            if let Some(started) = self.start_together(&components, &pass.contested) {
                pass.planner
                    .iter_mut()
                    .for_each(|planner| started.iter().for_each(|it| planner.add_holder(it.clone())));
                return Ok(());
            }
        } else if let Some((allocation, limit)) = self.find_room(pass, &fit, demand, rank) {
            let started = self.start(&job, &fit, allocation, limit).ok_or(Obstacle::Resources)?;
            pass.planner.iter_mut().for_each(|planner| planner.add_holder(started.clone()));
            return Ok(());
        }
        if let Some(nodes) = self.index.inventory.unavailable(demand) {
            return Err(Obstacle::NodesUnavailable(self.site.hostlist(nodes)));
        }
        let rivals = |other: &&Blocked| {
            other.fit.demand.as_ref().is_ok_and(|it| it.candidates().intersects(demand.candidates()))
        };
        let ahead = pass.blocked.iter().find(rivals).map(|other| other.first);
        pass.contested.union_with(demand.candidates());
        pass.blocked.push(Blocked { key: key.clone(), fit: fit.clone(), next: Some(rank), first: job.id() });
        Err(ahead.map_or(Obstacle::Resources, Obstacle::Priority))
    }

    fn has_licenses(&self, fit: &Fit) -> bool {
        fit.licenses.iter().all(|license| {
            let used = self.index.licenses_used.get(&license.name).copied().unwrap_or_default();
            used.saturating_add(license.count) <= self.site.license_total(&license.name).unwrap_or_default()
        })
    }

    fn find_room(&self, pass: &mut Pass, fit: &Fit, demand: &Demand, rank: Rank) -> Option<(Allocation, u32)> {
        let inventory = &self.index.inventory;
        if let Some(allocation) = inventory.place(demand, &pass.contested) {
            return Some((allocation, fit.time_limit));
        }
        if !self.site.config.backfill || !pass.contested.intersects(demand.candidates()) {
            return None;
        }
        inventory.place(demand, &NodeSet::default())?;
        let holders = self.index.holders.iter().filter_map(|id| self.jobs.get(*id).cloned());
        let planner = pass.planner.get_or_insert_with(|| Planner::new(self.now, holders));
        while let Some(blocked) =
            pass.blocked.iter_mut().filter(|it| it.next.is_some_and(|next| next < rank)).min_by_key(|it| it.next)
        {
            self.book_next(planner, blocked);
        }
        planner.fill_gap(inventory, fit, demand)
    }

    /// Books the next job of a blocked class, each of its tasks if it has several.
    fn book_next(&self, planner: &mut Planner, blocked: &mut Blocked) {
        let (Some(rank), Ok(demand)) = (blocked.next.take(), &blocked.fit.demand) else { return };
        let tasks = self.jobs.get(rank.place().id).map_or(0, |job| tasks_at_once(job));
        if (0..tasks).any(|_| planner.book(&self.index.inventory, &blocked.fit, demand).is_none()) {
            return planner.fence(demand.candidates());
        }
        let mut later =
            self.index.queue.classes[&blocked.key].jobs.range(rank.place()..).filter(|it| **it != rank.place());
        blocked.next = later.next().map(|place| Rank::new(&self.site, &blocked.fit, *place, self.now));
    }
}

fn tasks_at_once(job: &Job) -> u32 {
    let throttle = job.status.array.as_ref().map(|part| part.throttle).filter(|throttle| *throttle > 0);
    job.multiplicity().min(throttle.unwrap_or(u32::MAX))
}
