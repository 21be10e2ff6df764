//! Making room for a job by cancelling, requeueing or suspending lesser ones.

mod rules;
mod suspension;

use std::sync::Arc;

use drover_model::{Job, JobId, JobState, PreemptMode, Preemption};
use drover_sched::{Demand, Inventory, NodeSet};

pub(crate) use suspension::held;

use crate::Control;
use crate::jobs::Ending;
use crate::queue::Fit;
use crate::reservations::Access;
use crate::state::Timer;

struct Victim {
    job: Arc<Job>,
    mode: PreemptMode,
}

impl Victim {
    /// Changes what the inventory has of the job to what it would hold once preempted, or back.
    fn apply(&self, inventory: &mut Inventory, is_preempted: bool) {
        let Some(whole) = &self.job.status.allocation else { return };
        let kept = if self.mode == PreemptMode::Suspend { suspension::without_cpus(whole) } else { Default::default() };
        let (before, after) = if is_preempted { (whole, &kept) } else { (&kept, whole) };
        inventory.release(before, self.job.request.uid());
        inventory.claim(after, self.job.request.uid());
    }
}

/// A job at a gate has no processes to suspend.
fn can_yield(job: &Job, mode: PreemptMode) -> bool {
    let state = job.status.state();
    state == JobState::Running || (state == JobState::Configuring && mode != PreemptMode::Suspend)
}

impl Control {
    /// Preempts as few jobs as will make room, and none if that cannot be done. Returns whether there is room now.
    pub(crate) fn preempt_for(&mut self, job: &Job, fit: &Fit, demand: &Demand, access: &Access) -> bool {
        if self.site.config.preemption.basis.is_none() {
            return false;
        }
        let (victims, others_are_leaving) = self.choose_victims(job, fit, demand, access);
        let (sleepers, leavers): (Vec<_>, Vec<_>) = victims.into_iter().partition(|it| it.mode == PreemptMode::Suspend);
        leavers.iter().for_each(|victim| self.give_notice(victim, job.id()));
        // A suspended job resumes as soon as its CPUs are free, so it waits until they can be used at once.
        let suspends = leavers.is_empty() && !others_are_leaving && !sleepers.is_empty();
        for victim in sleepers.iter().filter(|_| suspends) {
            self.log(format!("job {} is suspended for job {}", victim.job.label(), job.label()));
            self.suspend_until_free(&victim.job);
            self.note(victim.job.id(), format!("suspended to make room for job {}", job.label()));
        }
        suspends
    }

    /// The jobs to preempt, and whether the room also depends on jobs that are already on their way out.
    fn choose_victims(&mut self, job: &Job, fit: &Fit, demand: &Demand, access: &Access) -> (Vec<Victim>, bool) {
        let on_candidates: std::collections::BTreeSet<JobId> =
            demand.candidates().iter().flat_map(|node| self.index.jobs_by_node[node].iter().copied()).collect();
        let (mut victims, mut leaving, mut exempt_until) = (Vec::new(), Vec::new(), None::<i64>);
        for other in on_candidates.into_iter().filter_map(|id| self.jobs.get(id)) {
            if other.status.completing || other.status.preemption.is_some() {
                leaving.push(other);
            } else if let Some(mode) = rules::mode(&self.site, job, fit, other).filter(|mode| can_yield(other, *mode)) {
                match rules::exempt_until(&self.site, other, mode).filter(|until| *until > self.now) {
                    Some(until) => exempt_until = Some(exempt_until.map_or(until, |earlier| earlier.min(until))),
                    None => victims.push(Victim { job: other.clone(), mode }),
                }
            }
        }
        if exempt_until.is_some() {
            self.index.timers.set(Timer::Pass(job.id()), exempt_until);
        }
        if victims.is_empty() {
            return (victims, false);
        }
        victims.sort_by_key(|victim| rules::worth(&self.site, &victim.job));
        let mut inventory = self.index.inventory.clone();
        leaving.iter().for_each(|job| held(job).iter().for_each(|it| inventory.release(it, job.request.uid())));
        let fits = |inventory: &Inventory| access.place(inventory, demand, &NodeSet::default()).is_some();
        let mut needed = 0;
        while !fits(&inventory) {
            let Some(victim) = victims.get(needed) else { return (Vec::new(), false) };
            victim.apply(&mut inventory, true);
            needed += 1;
        }
        // Spare every one that can be spared, the worthiest first.
        let mut chosen = Vec::new();
        for victim in victims.into_iter().take(needed).rev() {
            victim.apply(&mut inventory, false);
            if !fits(&inventory) {
                victim.apply(&mut inventory, true);
                chosen.push(victim);
            }
        }
        let room = access.place(&inventory, demand, &NodeSet::default());
        leaving.iter().for_each(|job| held(job).iter().for_each(|it| inventory.claim(it, job.request.uid())));
        // Nobody makes way for a job whose limits would then keep it from starting.
        if room.is_some_and(|room| self.limit_on_allocation(job, fit, &room, fit.least_time_limit).is_err()) {
            return (Vec::new(), false);
        }
        (chosen, !fits(&inventory))
    }

    fn give_notice(&mut self, victim: &Victim, by: JobId) {
        let grace = if victim.job.has_launched() { rules::grace_seconds(&self.site, &victim.job) } else { 0 };
        // One second more, since the present one is partly over.
        let deadline = self.now + if grace > 0 { i64::from(grace) + 1 } else { 0 };
        let requeue = victim.mode == PreemptMode::Requeue && victim.job.status.requeue;
        let mut job = Job::clone(&victim.job);
        job.status.preemption = Some(Preemption { by, time: self.now, deadline, requeue });
        self.log(format!("job {} is preempted by job {by}", job.label()));
        if grace == 0 {
            self.end(&job, Ending::Preempted);
        } else {
            self.warn_of_preemption(&job);
            self.put(job);
        }
    }

    /// The job that preempted this one, while it has yet to start: its victim must not take the room back.
    /// One that has since lost its reservation, its partition or its nodes has no use for it.
    pub(crate) fn waiting_preemptor(&mut self, job: &Job) -> Option<JobId> {
        let preemptor =
            self.jobs.get(job.status.preempted_by?).filter(|it| crate::queue::is_eligible(it, self.now))?.clone();
        let could_start = |partition: &String| {
            let fit = self.index.queue.fit(&self.site, &preemptor.request, partition);
            self.check_way_is_open(&fit).is_ok_and(|demand| self.index.inventory.unavailable(demand).is_none())
        };
        preemptor.request.partitions.iter().any(could_start).then(|| preemptor.id())
    }
}
