//! Cross-checks the indexes against the records. Tests call it after every event.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::{Job, JobId, JobState};

use super::{Control, holds_resources};
use crate::queue::is_eligible;

impl Control {
    pub(crate) fn check_invariants(&self) {
        self.check_records();
        self.check_nothing_is_given_twice();
        self.check_arrays();
        self.check_ledger();
        self.check_buffers();
        self.check_steps();
    }

    fn ids(&self, test: impl Fn(&Job) -> bool) -> BTreeSet<JobId> {
        self.jobs.iter().filter(|job| test(job)).map(|job| job.id()).collect()
    }

    fn check_records(&self) {
        for job in self.jobs.iter() {
            let (status, label) = (&job.status, job.label());
            assert!(job.id() < self.counters.next_job, "{label} has an id that will be given out again");
            assert!(!status.completing || (status.state().has_ended() && job.has_started()), "{label} is completing");
            let (enters, leaves) = job.gate().map_or((false, false), |gate| (!gate.is_exit(), gate.is_exit()));
            assert_eq!(status.state() == JobState::Configuring, enters, "{label} is configuring at no gate");
            assert!(!leaves || (status.completing && !job.awaits_script()), "{label} is leaving too early");
            assert!(status.script.is_none() || job.has_launched(), "{label} was launched past a gate");
            assert!(status.next_attempt.is_none() || status.completing, "{label} was left waiting for its requeue");
            assert!(job.waiting_tasks().is_none() || !job.has_started(), "{label} started as several tasks");
            assert_eq!(status.state() == JobState::Pending, !job.has_started() && !status.state().has_ended());
        }
        assert_eq!(self.index.holders.iter().copied().collect::<BTreeSet<_>>(), self.ids(holds_resources));
        assert_eq!(
            self.jobs.unfinished().map(|job| job.id()).collect::<BTreeSet<_>>(),
            self.ids(|job| !job.is_finished())
        );
        let tasks: u64 = self.jobs.unfinished().map(|job| u64::from(job.multiplicity())).sum();
        assert_eq!(self.jobs.unfinished_tasks(), tasks);
        // A start time that has just come is noticed when the timers fire.
        let queued = self.index.queue.members();
        assert!(queued.is_subset(&self.ids(|job| is_eligible(job, self.now))), "a job that cannot start is queued");
        assert!(queued.is_superset(&self.ids(|job| is_eligible(job, self.now) && job.request.begin.is_none())));
    }

    fn check_nothing_is_given_twice(&self) {
        let holders: Vec<_> = self.jobs.iter().filter(|job| holds_resources(job)).collect();
        let holders = || holders.iter();
        for (node, spec) in self.site.nodes.iter().enumerate() {
            let held: Vec<_> = holders().filter_map(|job| crate::preemption::held(job)).collect();
            let shares: Vec<_> = held.iter().flat_map(|held| &held.shares).filter(|it| it.node == spec.name).collect();
            let cpus: Vec<_> = shares.iter().flat_map(|share| &share.cpus).collect();
            let devices: Vec<_> = shares.iter().flat_map(|share| &share.gres).flat_map(|gres| &gres.devices).collect();
            let memory: u64 = shares.iter().map(|share| share.memory_mib).sum();
            assert_eq!(cpus.iter().collect::<BTreeSet<_>>().len(), cpus.len(), "a CPU of {} is shared", spec.name);
            assert_eq!(devices.iter().collect::<BTreeSet<_>>().len(), devices.len(), "a device is shared");
            assert!(memory <= spec.memory_mib, "{} has given out {memory} MiB", spec.name);
            let (counted_cpus, counted_memory, _) = self.index.inventory.in_use(node);
            assert_eq!((counted_cpus as usize, counted_memory), (cpus.len(), memory));
            assert_eq!(self.index.jobs_by_node[node].len(), shares.len());
        }
        for license in &self.site.config.licenses {
            let wanted = holders().flat_map(|job| &job.request.shape().licenses).filter(|it| it.name == license.name);
            let used: u32 = wanted.map(|it| it.count).sum();
            assert!(used <= license.count, "{used} of licence {} are in use", license.name);
            assert_eq!(self.index.licenses_used.get(&license.name).copied().unwrap_or_default(), used);
        }
    }

    fn check_steps(&self) {
        for record in self.steps.iter() {
            let job = self.jobs.get(record.job).expect("a step has outlived its job");
            let label = job.step_label(record.step());
            assert!(holds_resources(job) && job.status.attempt == record.attempt, "{label} has outlived its attempt");
            assert!(!job.status.completing || record.verdict.is_some(), "{label} goes on in a job that has ended");
            assert_eq!(record.layout.is_some(), !record.runs.is_empty(), "{label} waits for no node");
            for node in record.layout.iter().flat_map(|layout| &layout.nodes) {
                let (own, all) = (node.share.as_ref().unwrap(), &job.shares()[node.job_share as usize]);
                assert!(own.node == all.node && own.cpus.iter().all(|cpu| all.cpus.contains(cpu)), "{label} strays");
            }
        }
        for job in self.jobs.iter() {
            let is_busy = job.awaits_script() || self.steps.any(job.id()) || job.gate().is_some();
            assert!(!job.status.completing || is_busy, "{} is completing, and waits for nothing", job.label());
            let layouts = self.steps.started(job.id()).flat_map(|record| &record.layout);
            let shares = layouts.filter(|layout| layout.holds_cpus).flat_map(|layout| layout.shares());
            let cpus: Vec<_> = shares.flat_map(|share| share.cpus.iter().map(|cpu| (&share.node, cpu))).collect();
            assert_eq!(cpus.iter().collect::<BTreeSet<_>>().len(), cpus.len(), "steps of {} share a CPU", job.label());
        }
        let waiting = self.steps.iter().filter(|record| record.layout.is_none());
        let leading = waiting.filter(|record| record.components.first().is_none_or(|first| *first == record.job));
        assert_eq!(self.index.step_lines.members(), leading.map(|record| (record.job, record.id())).collect());
    }

    fn check_arrays(&self) {
        let mut records: BTreeMap<JobId, Vec<_>> = BTreeMap::new();
        for job in self.jobs.iter().filter(|job| job.status.array.is_some()) {
            records.entry(job.submitted_id()).or_default().push(job);
        }
        for (id, records) in records {
            let array = self.jobs.array(id).expect("an array lasts as long as its records");
            let count = |test: fn(&Job) -> bool| records.iter().filter(|job| test(job)).count() as u32;
            assert_eq!(array.active, count(holds_resources));
            assert_eq!(array.unfinished_records, count(|job| !job.is_finished()));
            assert_eq!(array.pending_records, count(|job| job.status.state() == JobState::Pending));
            let grouped = records.iter().filter_map(|job| job.waiting_tasks()).flat_map(|tasks| tasks.iter());
            let tasks: Vec<u32> = records.iter().filter_map(|job| job.task()).chain(grouped).collect();
            assert_eq!(tasks.iter().collect::<BTreeSet<_>>().len(), tasks.len(), "array {id} has a task twice");
        }
    }
}
