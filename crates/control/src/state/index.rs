//! All that is derived from the records, and the one place where a job's record changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_model::{Job, JobId, JobState, JobStatus, NodeInfo, Timestamp};
use drover_sched::{Inventory, NodeIndex};
use imbl::OrdSet;

use super::timers::Timers;
use super::{Control, Site, Timer};
use crate::Effect;
use crate::jobs::Dependents;
use crate::nodes::kinds::Sorting;
use crate::policy::Policy;
use crate::preemption::held;
use crate::queue::Queue;
use crate::steps::Lines;

/// Beyond this many, finished jobs leave memory before MinJobAge. They stay in the accounts.
const MAX_FINISHED: usize = 50_000;

pub(crate) struct Indexes {
    pub inventory: Inventory,
    pub licenses_used: Arc<BTreeMap<String, u32>>,
    /// The jobs that hold resources.
    pub holders: OrdSet<JobId>,
    /// The suspended jobs that wait for their CPUs.
    pub sleepers: BTreeSet<JobId>,
    pub jobs_by_node: Vec<BTreeSet<JobId>>,
    /// Those of them that are completing.
    pub leaving: BTreeSet<(NodeIndex, JobId)>,
    pub queue: Queue,
    pub policy: Policy,
    pub dependents: Dependents,
    pub step_lines: Lines,
    /// A node's self-test no longer agrees with the site.
    pub abilities_changed: bool,
    pub timers: Timers,
    /// By when they ended, each with whether it is part of an array.
    finished: BTreeSet<(Timestamp, JobId, bool)>,
    pub node_infos: imbl::Vector<Arc<NodeInfo>>,
    pub sorting: Sorting,
    /// Those whose entry in `node_infos` is out of date.
    pub stale_nodes: BTreeSet<NodeIndex>,
}

impl Indexes {
    pub fn new(site: &Site) -> Self {
        Self {
            inventory: site.inventory.clone(),
            licenses_used: Arc::default(),
            holders: OrdSet::new(),
            sleepers: BTreeSet::new(),
            jobs_by_node: vec![BTreeSet::new(); site.nodes.len()],
            leaving: BTreeSet::new(),
            queue: Queue::default(),
            policy: Policy::default(),
            dependents: Dependents::default(),
            step_lines: Lines::default(),
            abilities_changed: false,
            timers: Timers::default(),
            finished: BTreeSet::new(),
            node_infos: site.nodes.iter().map(|_| Arc::default()).collect(),
            sorting: Sorting::new(site.nodes.len()),
            stale_nodes: (0..site.nodes.len()).collect(),
        }
    }

    fn claim(&mut self, job: &Job) {
        held(job).iter().for_each(|held| self.inventory.claim(held, job.request.uid()));
        self.sleepers.extend(job.status.awaits_cpus.then(|| job.id()));
        self.holders.insert(job.id());
        self.count_holdings(job, true);
    }

    fn release(&mut self, job: &Job) {
        held(job).iter().for_each(|held| self.inventory.release(held, job.request.uid()));
        self.sleepers.remove(&job.id());
        self.holders.remove(&job.id());
        self.count_holdings(job, false);
        self.queue.note_release();
    }

    fn count_holdings(&mut self, job: &Job, held: bool) {
        for license in &job.request.shape().licenses {
            let used = Arc::make_mut(&mut self.licenses_used).entry(license.name.clone()).or_default();
            *used = if held { used.saturating_add(license.count) } else { used.saturating_sub(license.count) };
        }
        for node in job.held_shares().filter_map(|share| self.inventory.index(&share.node)) {
            self.stale_nodes.insert(node);
            if held {
                self.jobs_by_node[node].insert(job.id());
                self.leaving.extend(job.status.completing.then(|| (node, job.id())));
            } else {
                self.leaving.remove(&(node, job.id()));
                self.jobs_by_node[node].remove(&job.id());
            }
        }
    }
}

pub(crate) fn holds_resources(job: &Job) -> bool {
    job.has_started() && !job.is_finished()
}

fn finish_key(job: &Job) -> Option<(Timestamp, JobId, bool)> {
    job.is_cleared().then(|| (job.status.end_time.unwrap_or_default(), job.id(), job.status.array.is_some()))
}

impl Control {
    /// Changes a job's record, if it is still in memory.
    pub(crate) fn edit(&mut self, id: JobId, change: impl FnOnce(&mut Job)) {
        if let Some(mut job) = self.jobs.get(id).map(|job| Job::clone(job)) {
            change(&mut job);
            self.put(job);
        }
    }

    /// As `edit`, for what no index looks at. A step changes its job's counts, and must not cause a scheduling pass.
    pub(crate) fn amend(&mut self, id: JobId, change: impl FnOnce(&mut JobStatus)) {
        if let Some(mut job) = self.jobs.get(id).map(|job| Job::clone(job)) {
            change(&mut job.status);
            self.jobs.insert(Arc::new(job));
            self.out.edited_jobs.insert(id);
        }
    }

    /// Adds or replaces a job's record.
    pub(crate) fn put(&mut self, mut job: Job) -> Arc<Job> {
        if job.status.state() == JobState::Pending {
            job.status.eligible_time = crate::queue::eligible_time(&job, self.now);
            self.review_accrual(&mut job);
        }
        let job = Arc::new(job);
        let old = self.jobs.insert(job.clone());
        self.reindex(old.as_deref(), &job);
        self.out.edited_jobs.insert(job.id());
        self.out.jobs_moved = true;
        self.out.stale = true;
        self.notice_change(old.as_deref(), &job);
        if let Some(old) = old {
            self.announce(&old, &job);
        }
        job
    }

    pub(super) fn reindex(&mut self, old: Option<&Job>, job: &Job) {
        self.recount(old, job);
        self.reindex_buffer(old, job);
        let index = &mut self.index;
        if let Some(old) = old {
            index.queue.remove(&self.site, old);
            finish_key(old).map(|key| index.finished.remove(&key));
            if holds_resources(old) {
                index.release(old);
            }
        }
        index.queue.insert(&self.site, job, self.now);
        index.dependents.refile(old, job);
        index.finished.extend(finish_key(job));
        if holds_resources(job) {
            index.claim(job);
        } else if old.is_some_and(holds_resources) {
            self.unpark(job.submitted_id());
        }
        self.arm(job);
    }

    pub(crate) fn arm(&mut self, job: &Job) {
        let time = self.next_job_timer(job);
        self.index.timers.set(Timer::Job(job.id()), time);
    }

    /// Tells those who wait for a job that it has started or finished.
    fn announce(&mut self, old: &Job, job: &Job) {
        let finished = job.is_finished() && !old.is_finished();
        let has_staged_out = old.is_staging_out() && !job.is_staging_out();
        if finished
            || has_staged_out
            || (job.has_launched() && !old.has_launched())
            || job.request.name != old.request.name
        {
            self.wake_dependents(old, job);
        }
        self.tell_attendant(old, job);
        if !finished && job.is_over() && !old.is_over() {
            self.out.effects.push(Effect::Finished(job.submitted_id()));
        }
        if finished && job.id() != job.submitted_id() {
            self.out.effects.push(Effect::Finished(job.id()));
        }
        if finished && !self.jobs.is_unfinished(job.submitted_id()) {
            self.out.effects.push(Effect::Finished(job.submitted_id()));
        }
    }

    pub(super) fn next_forgetting(&self) -> Option<Timestamp> {
        let (ended, ..) = self.index.finished.first()?;
        let age = self.site.config.min_job_age;
        (age > 0).then(|| ended + i64::from(age) + 1)
    }

    pub(super) fn forget_old_jobs(&mut self) {
        while (self.index.finished.len() > MAX_FINISHED || self.next_forgetting().is_some_and(|due| due <= self.now))
            && let Some((_, id, is_of_array)) = self.index.finished.pop_first()
        {
            self.jobs.forget(id, is_of_array);
            self.out.stale = true;
        }
    }
}
