//! The components of a heterogeneous job start together, and end with their leader.

use std::sync::Arc;

use drover_model::{Allocation, Code, Failure, Job, JobId, JobKind, JobRequest, JobState};
use drover_sched::{Demand, Inventory, NodeSet};

use super::Ending;
use crate::Control;
use crate::queue::{Fit, Obstacle, is_eligible};

/// Where a component may go.
struct Choice {
    job: Arc<Job>,
    fits: Vec<Arc<Fit>>,
    closed: NodeSet,
}

impl Choice {
    fn demands(&self) -> impl Iterator<Item = &Demand> {
        self.fits.iter().flat_map(|fit| &fit.demand)
    }

    fn could_need_reboot(&self) -> bool {
        self.demands().any(Demand::could_need_reboot)
    }
}

struct Placed {
    job: Arc<Job>,
    fit: Arc<Fit>,
    allocation: Allocation,
}

impl Control {
    /// Ends each component that has not ended.
    pub(crate) fn end_family(&mut self, id: JobId, ending: impl Fn() -> Ending) {
        for id in self.jobs.get(id).map(|job| job.family()).into_iter().flatten() {
            if let Some(job) = self.jobs.get(id).filter(|job| !job.status.state().has_ended()).cloned() {
                self.end(&job, ending());
            }
        }
    }

    /// Passes on the end of a component, unless it is one that the others can go on without.
    pub(super) fn end_siblings(&mut self, ended: &Job) {
        let Some(het) = ended.status.het else { return };
        let concerns_all = !ended.has_launched()
            || ended.status.next_attempt.is_some()
            || ended.status.state() == JobState::NodeFail
            || (het.offset == 0 && ended.request.kind() != JobKind::OneStep);
        for id in ended.family().filter(|id| concerns_all && *id != ended.id()) {
            let is_alike = |job: &&Arc<Job>| job.has_started() == ended.has_started();
            if let Some(job) = self.jobs.get(id).filter(is_alike).filter(|it| !it.status.state().has_ended()).cloned() {
                self.end(&job, Ending::With(Box::new(ended.status.clone())));
            }
        }
    }

    /// Whether a job may have another attempt: a component has one only beside its leader's.
    pub(super) fn may_start_again(&self, job: &Job) -> bool {
        let Some(het) = job.status.het.filter(|het| het.offset > 0) else { return true };
        self.jobs
            .get(het.leader)
            .is_some_and(|it| it.status.state() == JobState::Pending || it.status.next_attempt.is_some())
    }

    /// The components that are to start with this one, or None while one of them is not ready to.
    pub(crate) fn ready_components(&self, job: &Job) -> Option<Vec<Arc<Job>>> {
        let unfinished = job.family().filter_map(|id| self.jobs.get(id)).filter(|job| !job.is_finished());
        unfinished.map(|job| is_eligible(job, self.now).then(|| job.clone())).collect()
    }

    /// A limit on one component holds them all back, so none of them should keep nodes from other jobs.
    pub(crate) fn limit_in_every_partition(&mut self, job: &Job) -> Result<(), Obstacle> {
        let mut limit = Ok(());
        for partition in &job.request.partitions {
            let fit = self.index.queue.fit(&self.site, &job.request, partition);
            limit = self.limit_in_the_way(&fit);
            if limit.is_ok() {
                break;
            }
        }
        limit
    }

    /// Starts them all outside `contested`, or none.
    pub(crate) fn start_together(
        &mut self,
        components: &[Arc<Job>],
        contested: &NodeSet,
    ) -> Result<Option<Vec<Arc<Job>>>, Obstacle> {
        let Some(placed) = self.place_together(components, contested)? else { return Ok(None) };
        let used = |name: &str| self.index.licenses_used.get(name).copied().unwrap_or_default();
        if self.scarce_license(components, used).is_some() {
            return Err(Obstacle::Licenses);
        }
        let limits = self.limits_on_all(placed.iter().map(|it| (&*it.job, &*it.fit, &it.allocation)))?;
        Ok(placed
            .into_iter()
            .zip(limits)
            .map(|(it, limit)| self.start(&it.job, &it.fit, it.allocation, limit))
            .collect())
    }

    /// Refuses components that could not all run at once even on an idle cluster.
    pub(super) fn check_fit_together(&mut self, jobs: &[Job]) -> Result<(), Failure> {
        let can_run = |job: &Job| {
            job.request.partitions.iter().any(|name| Fit::new(&self.site, &job.request, name).runnable().is_ok())
        };
        if jobs.len() < 2 || !jobs.iter().all(can_run) {
            return Ok(());
        }
        let jobs: Vec<_> = jobs.iter().cloned().map(Arc::new).collect();
        if let Some(name) = self.scarce_license(&jobs, |_| 0) {
            let detail = format!("together the components ask for more of the licence {name} than there are");
            return Err(Code::InvalidLicense.because(detail));
        }
        let choices = self.choices(&jobs);
        self.place_when_idle(&choices).map(drop).ok_or_else(too_large_together)
    }

    /// Refuses an edit after which the components, which fitted together, no longer would.
    pub(super) fn check_edited_component(&mut self, old: &Job, request: &JobRequest) -> Result<(), Failure> {
        if old.status.het.is_none() {
            return Ok(());
        }
        let family = old.family().filter_map(|id| self.jobs.get(id)).filter(|job| !job.is_finished());
        let mut family: Vec<Job> = family.map(|job| Job::clone(job)).collect();
        if self.check_fit_together(&family).is_err() {
            return Ok(());
        }
        family.iter_mut().filter(|job| job.id() == old.id()).for_each(|job| job.request = Arc::new(request.clone()));
        self.check_fit_together(&family)
    }

    /// A licence of which the components together want more than is left.
    fn scarce_license<'a>(&self, components: &'a [Arc<Job>], used: impl Fn(&str) -> u32) -> Option<&'a str> {
        let licenses = || components.iter().flat_map(|job| &job.request.shape().licenses);
        licenses().map(|license| license.name.as_str()).find(|name| {
            let wanted: u64 = licenses().filter(|it| it.name == *name).map(|it| u64::from(it.count)).sum();
            u64::from(used(name)) + wanted > self.site.license_total(name).unwrap_or_default().into()
        })
    }

    /// The one with the least choice comes first.
    fn choices(&mut self, jobs: &[Arc<Job>]) -> Vec<Choice> {
        let choice = |job: &Arc<Job>| {
            let fits = job.request.partitions.iter().map(|name| self.index.queue.fit(&self.site, &job.request, name));
            Choice { job: job.clone(), fits: fits.collect(), closed: NodeSet::default() }
        };
        let mut choices: Vec<_> = jobs.iter().map(choice).collect();
        choices.sort_by_cached_key(|choice| choice.demands().map(|demand| demand.candidates().len()).sum::<usize>());
        choices
    }

    fn place_when_idle(&self, choices: &[Choice]) -> Option<Vec<Placed>> {
        let mut idle = self.site.inventory.clone();
        (0..self.site.nodes.len()).for_each(|node| idle.set_at_disposal(node));
        place_in_turn(choices, idle, &NodeSet::default())
    }

    fn place_together(&mut self, jobs: &[Arc<Job>], contested: &NodeSet) -> Result<Option<Vec<Placed>>, Obstacle> {
        let mut choices = self.choices(jobs);
        let placed = place_in_turn(&choices, self.index.inventory.clone(), contested);
        if placed.is_some() || !choices.iter().all(|choice| choice.fits.iter().any(|fit| fit.runnable().is_ok())) {
            return Ok(placed);
        }
        // The nodes or partitions may have changed since they were admitted.
        let admitted = self.place_when_idle(&choices).ok_or_else(|| Obstacle::Unfit(too_large_together()))?;
        if !self.site.power.has_work {
            return Ok(None);
        }
        // Each prefers the nodes that are ready, and may leave another none. The way they were admitted always works.
        for (choice, placed) in choices.iter_mut().zip(admitted) {
            choice.closed = (0..self.site.nodes.len()).collect();
            choice.closed.subtract(&nodes_of(&self.site.inventory, &placed.allocation));
        }
        // Only an empty node is rebooted.
        choices.sort_by_key(|choice| (!choice.job.request.shape().reboot, !choice.could_need_reboot()));
        Ok(place_in_turn(&choices, self.index.inventory.clone(), contested))
    }
}

fn too_large_together() -> Failure {
    Code::NodeConfiguration
        .because("each component fits the cluster, but not all of them at once; ask for less, or name other nodes")
}

fn place_in_turn(choices: &[Choice], mut free: Inventory, contested: &NodeSet) -> Option<Vec<Placed>> {
    let (mut placed, mut taken) = (Vec::<Placed>::new(), NodeSet::default());
    for choice @ Choice { job, fits, closed } in choices {
        let mut closed = closed.clone();
        closed.union_with(contested);
        // A node is in one set of modes at a time.
        let differs = |other: &&Placed| other.job.request.shape().constraint != job.request.shape().constraint;
        let rivals = placed.iter().filter(|other| !other.allocation.modes.is_empty() && choice.could_need_reboot());
        rivals.filter(differs).for_each(|other| closed.union_with(&nodes_of(&free, &other.allocation)));
        // Components share a node only if they must.
        let mut apart = closed.clone();
        apart.union_with(&taken);
        let mut tries = [&apart, &closed].into_iter().flat_map(|avoid| fits.iter().map(move |fit| (avoid, fit)));
        let (fit, allocation) =
            tries.find_map(|(avoid, fit)| Some((fit.clone(), free.place(fit.runnable().ok()?, avoid)?)))?;
        free.claim(&allocation, job.request.uid());
        free.expect_modes(&allocation);
        taken.union_with(&nodes_of(&free, &allocation));
        placed.push(Placed { job: job.clone(), fit, allocation });
    }
    Some(placed)
}

fn nodes_of(inventory: &Inventory, allocation: &Allocation) -> NodeSet {
    allocation.shares.iter().filter_map(|share| inventory.index(&share.node)).collect()
}
