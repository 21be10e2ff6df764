//! When and where waiting jobs should start, if every job runs to its limit.

use std::collections::BTreeMap;

use drover_model::{Code, Failure, Job, JobId, Timestamp, UNLIMITED};
use drover_sched::Inventory;
use drover_wire::command::Submitted;

use super::View;
use super::reasons::Annotator;
use crate::queue::{Fit, Place, Planner, Rank, Slot, is_eligible};

impl View {
    /// Covers the head of the queue, as far as one plan's budget goes.
    pub(super) fn forecast(&self, now: Timestamp) -> BTreeMap<JobId, Slot> {
        self.plan_ahead_of(None, &self.inventory(), now).1
    }

    /// Answers `sbatch --test-only`.
    pub(crate) fn foresee(&self, job: &Job, now: Timestamp, answer: &mut Submitted) -> Result<(), Failure> {
        let inventory = self.inventory();
        let mut job = job.clone();
        job.status.eligible_time = Some(now);
        let mut refusal = Code::NodeConfiguration.because("the nodes that it needs are out of service; see `sinfo -R`");
        for partition in &job.request.partitions {
            let fit = Fit::new(&self.site, &job.request, partition);
            refusal = fit.over_limit.clone().unwrap_or(refusal);
            refusal = fit.breach.as_ref().map_or(refusal, |(rule, reading)| rule.refusal(self.accounts(), *reading));
            let Ok(demand) = fit.runnable() else { continue };
            let rank = Rank::new(&self.site, &fit, Place::of(&self.site, &job), now);
            let mut planner = self.plan_ahead_of(Some(rank), &inventory, now).0;
            planner.renew_budget();
            if let Some(slot) = planner.earliest(&inventory, &fit, demand).map(|opening| opening.slot()) {
                answer.start_time = slot.start.map(|start| start.max(job.request.begin.unwrap_or(now)));
                (answer.cpus, answer.nodes) = (slot.allocation.cpus(), slot.allocation.hostlist());
                answer.partition.clone_from(partition);
                return Ok(());
            }
            if !fit.licenses.is_empty() && inventory.unavailable(demand).is_none() {
                refusal = Code::InvalidLicense.because("reservations leave too few; see `scontrol show licenses`");
            }
        }
        Err(refusal)
    }

    fn plan_ahead_of(
        &self,
        last: Option<Rank>,
        inventory: &Inventory,
        now: Timestamp,
    ) -> (Planner, BTreeMap<JobId, Slot>) {
        let mut fits = Annotator::new(self, now);
        let mut line: Vec<(Rank, usize)> = Vec::new();
        for job in self
            .jobs
            .unfinished()
            .filter(|job| is_eligible(job, now) && !self.jobs.is_throttled(job) && !self.waits_outside_plan(job))
        {
            for (choice, partition) in job.request.partitions.iter().enumerate() {
                let fit = fits.fit(&job, partition);
                let rank = Rank::new(&self.site, fit, Place::of(&self.site, &job), now);
                if fit.runnable().is_ok_and(|demand| inventory.unavailable(demand).is_none())
                    && last.is_none_or(|last| rank < last)
                {
                    line.push((rank, choice));
                }
            }
        }
        line.sort_unstable_by_key(|(rank, ..)| *rank);
        let (mut planner, mut slots) =
            (Planner::new(self.site.clone(), self.calendar.clone(), now, self.holders().cloned()), BTreeMap::new());
        for (rank, choice) in line {
            if planner.is_spent() {
                break;
            }
            let Some(job) = self.jobs.read(rank.place().id) else { continue };
            let fit = fits.fit(&job, &job.request.partitions[choice]);
            if let Ok(demand) = fit.runnable()
                && !slots.contains_key(&job.id())
                && planner.has_room_for(fit)
                && let Some(opening) = planner.earliest(inventory, fit, demand).filter(|it| planner.is_in_window(it))
            {
                let slot = opening.slot();
                let keeps_nodes = slot.start.is_some() || !self.waits_for_licenses(&job);
                planner.book(job.id(), fit, opening, keeps_nodes);
                slots.extend(keeps_nodes.then(|| (job.id(), slot)));
            }
        }
        (planner, slots)
    }

    /// What is in use now, worked out from the jobs so that `control` need not copy its own at every commit.
    pub(super) fn inventory(&self) -> Inventory {
        let mut inventory = self.site.inventory.clone();
        for (node, info) in self.nodes.iter().enumerate() {
            inventory.set_condition(node, info);
        }
        for job in self.holders() {
            crate::preemption::held(job).iter().for_each(|held| inventory.claim(held, job.request.uid()));
        }
        inventory
    }
}

pub(super) fn show(job: &mut Job, slot: &Slot) {
    expect_start(job, slot.start);
    job.status.planned_nodes = slot.allocation.hostlist();
}

/// Sets the estimates of when a waiting job starts and ends.
pub(super) fn expect_start(job: &mut Job, start: Option<Timestamp>) {
    let status = &mut job.status;
    let limit = Some(status.time_limit).filter(|limit| *limit != UNLIMITED);
    status.start_time = start;
    status.end_time = start.zip(limit).map(|(start, limit)| start.saturating_add(i64::from(limit) * 60));
}
