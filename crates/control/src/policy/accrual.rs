//! The limits on how many waiting jobs may gain priority with age. The rest wait for a place, oldest first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::mem::take;

use drover_model::{AssociationId, IndexSet, Job, JobId, JobState, QosId};

use super::Measure;
use super::ledger::is_accruing;
use crate::Control;
use crate::queue::is_eligible;

/// Jobs with the same one are under the same limits.
type Line = (AssociationId, QosId);

#[derive(Default)]
pub(super) struct Waiters {
    lines: BTreeMap<Line, BTreeSet<JobId>>,
    /// A place has come free, or a job has begun to wait for one.
    pub may_move: bool,
}

fn line_of(job: &Job) -> Option<Line> {
    let waits = job.status.awaits_accrual && job.status.state() == JobState::Pending;
    waits.then_some((job.request.association_id, job.request.qos_id))
}

impl Waiters {
    pub fn recount(&mut self, old: Option<&Job>, job: &Job) {
        if let Some(line) = old.and_then(line_of)
            && self.lines.get_mut(&line).is_some_and(|jobs| jobs.remove(&job.id()) && jobs.is_empty())
        {
            self.lines.remove(&line);
        }
        if let Some(line) = line_of(job) {
            self.lines.entry(line).or_default().insert(job.id());
        }
        self.may_move |= line_of(job).is_some() || old.is_some_and(is_accruing);
    }

    fn head(&self, line: Line) -> Option<Reverse<(JobId, Line)>> {
        Some(Reverse((*self.lines.get(&line)?.first()?, line)))
    }
}

impl Control {
    /// Says, of a waiting job that is about to be stored, whether it must wait for a place.
    pub(crate) fn review_accrual(&mut self, job: &mut Job) {
        if !is_eligible(job, self.now) {
            (job.status.accrue_time, job.status.awaits_accrual) = (None, false);
        } else if self.site.scales.limits_accrual && job.status.accrue_time.is_none() && !job.status.awaits_accrual {
            job.status.awaits_accrual = self.places_for(job).is_some();
        }
    }

    /// For a job that has moved to other limits, or whose owner has asked that it lose its age.
    pub(crate) fn restart_accrual(&mut self, job: &mut Job, loses_age: bool) {
        if self.places_for(job).is_some() {
            job.status.accrue_time = None;
        } else if loses_age {
            job.status.accrue_time = Some(self.now);
        }
    }

    /// None where there is no limit.
    fn places_for(&mut self, job: &Job) -> Option<u64> {
        let partition = job.request.partitions.first().filter(|_| self.site.scales.limits_accrual)?;
        let fit = self.index.queue.fit(&self.site, &job.request, partition);
        let rules = fit.terms.rules.iter().filter(|rule| rule.measure == Measure::Accruing);
        rules.map(|rule| rule.bound.saturating_sub(self.index.policy.ledger.tally(rule.scope).accruing as u64)).min()
    }

    /// Returns whether any job has got a place.
    pub(super) fn let_waiters_accrue(&mut self) -> bool {
        let waiters = &mut self.index.policy.waiters;
        if !take(&mut waiters.may_move) {
            return false;
        }
        let mut heads: BinaryHeap<_> = waiters.lines.keys().filter_map(|line| waiters.head(*line)).collect();
        let mut has_moved = false;
        while let Some(Reverse((id, line))) = heads.pop() {
            if self.let_accrue(id).is_some() {
                has_moved = true;
                heads.extend(self.index.policy.waiters.head(line));
            }
        }
        has_moved
    }

    /// Of an array, as many tasks as there are places are split off.
    fn let_accrue(&mut self, id: JobId) -> Option<()> {
        let job = self.jobs.get(id)?.clone();
        let places = Some(self.places_for(&job).unwrap_or(u64::MAX)).filter(|places| *places > 0)?;
        let mut part = match job.waiting_tasks().filter(|tasks| u64::from(tasks.len()) > places) {
            Some(tasks) => self.split_off(&job, &tasks.iter().take(places as usize).collect::<IndexSet>()).ok()?,
            None => Job::clone(&job),
        };
        (part.status.accrue_time, part.status.awaits_accrual) = (Some(self.now), false);
        self.put(part);
        Some(())
    }
}
