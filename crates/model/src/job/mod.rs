//! A job, and what can be worked out from its record.

mod buffer;
mod dependency;
mod filter;
mod gates;
mod history;
mod launchers;
mod packed;
mod paths;
mod state;
mod steps;
mod tres;

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

pub use packed::PackedJob;
pub use paths::{Stream, TaskPlace};
pub use steps::{BATCH_STEP, EXTERN_STEP, FIRST_TRANSFER_STEP, INTERACTIVE_STEP};
pub use tres::{Tres, TresOrder};

use crate::{Allocation, IndexSet, JobId, JobRequest, JobState, JobStatus, NodeShare, Resources, Timestamp};

static NO_RESOURCES: LazyLock<Resources> = LazyLock::new(Resources::default);

/// One attempt of a job, or the tasks of an array that have not been split off yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub request: Arc<JobRequest>,
    pub status: JobStatus,
}

impl JobRequest {
    pub fn uid(&self) -> u32 {
        // An absent owner must never read as root.
        self.owner.as_ref().map_or(u32::MAX, |owner| owner.uid)
    }

    /// Those of the array that it asks for.
    pub fn indexes(&self) -> Option<&IndexSet> {
        self.array.as_ref()?.indexes.as_ref()
    }

    pub fn gid(&self) -> u32 {
        self.owner.as_ref().map_or(u32::MAX, |owner| owner.gid)
    }

    pub fn shape(&self) -> &Resources {
        self.resources.as_ref().unwrap_or(&NO_RESOURCES)
    }
}

impl Allocation {
    pub fn cpus(&self) -> u32 {
        self.shares.iter().map(|share| share.cpus.len() as u32).sum()
    }

    pub fn tasks(&self) -> u32 {
        self.shares.iter().map(|share| share.tasks).sum()
    }

    pub fn memory_mib(&self) -> u64 {
        self.shares.iter().map(|share| share.memory_mib).sum()
    }

    pub fn hostlist(&self) -> String {
        drover_hostlist::fold(self.shares.iter().map(|share| share.node.as_str()))
    }

    /// The share on which the script runs.
    pub fn batch(&self) -> Option<&NodeShare> {
        self.shares.get(self.batch_share as usize)
    }
}

impl Job {
    pub fn id(&self) -> JobId {
        self.status.id
    }

    /// The id that `sbatch` printed: the array's for one of its tasks, and the leader's for a component.
    pub fn submitted_id(&self) -> JobId {
        let leader = self.status.het.map_or(self.status.id, |het| het.leader);
        self.status.array.as_ref().map_or(leader, |part| part.job)
    }

    /// The ids of all its components, the leader's first.
    pub fn family(&self) -> RangeInclusive<JobId> {
        let (first, size) = self.status.het.map_or((self.id(), 1), |het| (het.leader, het.size));
        first..=first.saturating_add(size.saturating_sub(1))
    }

    pub fn has_script(&self) -> bool {
        self.request.kind() == crate::JobKind::Batch
    }

    /// The ids of a heterogeneous job's components, as in `7-9`.
    pub fn het_id_set(&self) -> Option<String> {
        self.status.het.map(|het| format!("{}-{}", het.leader, self.family().end()))
    }

    /// Its script has been sent to a node, which has not said how it ended.
    pub fn awaits_script(&self) -> bool {
        self.status.script.as_ref().is_some_and(|run| run.state.is_none())
    }

    /// The node that owes the outcome of its script.
    pub fn script_host(&self) -> Option<&str> {
        self.batch_host().filter(|_| self.awaits_script())
    }

    pub fn task(&self) -> Option<u32> {
        self.status.array.as_ref()?.task
    }

    /// The tasks that this record stands for, if it is the remainder of an array.
    pub fn waiting_tasks(&self) -> Option<&IndexSet> {
        self.status.array.as_ref()?.waiting.as_ref()
    }

    /// How many jobs this record stands for.
    pub fn multiplicity(&self) -> u32 {
        self.waiting_tasks().map_or(1, IndexSet::len)
    }

    /// `3`, `1-6` or `3-5%2`.
    pub fn task_text(&self) -> Option<String> {
        let part = self.status.array.as_ref()?;
        match (part.task, &part.waiting) {
            (Some(task), _) => Some(task.to_string()),
            (None, Some(waiting)) if part.throttle > 0 => Some(format!("{waiting}%{}", part.throttle)),
            (None, waiting) => waiting.as_ref().map(ToString::to_string),
        }
    }

    /// `7`, `7_3`, `7_[3-5%2]` or `7+1`.
    pub fn label(&self) -> String {
        if let Some(het) = self.status.het {
            return format!("{}+{}", het.leader, het.offset);
        }
        match self.task_text() {
            None => self.id().to_string(),
            Some(task) if self.task().is_some() => format!("{}_{task}", self.submitted_id()),
            Some(tasks) => format!("{}_[{tasks}]", self.submitted_id()),
        }
    }

    /// The state as the queue shows it.
    pub fn shown_state(&self) -> JobState {
        match self.status.state() {
            _ if self.status.completing => JobState::Completing,
            _ if self.is_staging_out() => JobState::StageOut,
            state => state,
        }
    }

    /// As `shown_state`, with the states that only tell a person how it came to be held or paused.
    pub fn listed_state(&self) -> JobState {
        match self.shown_state() {
            JobState::Pending if self.status.special_exit && self.status.hold() != crate::Hold::None => {
                JobState::SpecialExit
            }
            JobState::Running if self.status.stopped => JobState::Stopped,
            state => state,
        }
    }

    /// Whether a filter's states take it.
    pub fn is_shown_as_any(&self, states: &[i32]) -> bool {
        [self.shown_state(), self.listed_state()].iter().any(|state| states.contains(&(*state).into()))
    }

    /// It has ended, and its processes are gone.
    pub fn is_finished(&self) -> bool {
        self.status.state().has_ended() && !self.status.completing
    }

    pub fn has_started(&self) -> bool {
        self.status.allocation.is_some()
    }

    /// From when it gains priority with age.
    pub fn accrue_time(&self) -> Option<Timestamp> {
        self.status.accrue_time.or(self.status.eligible_time).filter(|_| !self.status.awaits_accrual)
    }

    pub fn shares(&self) -> &[NodeShare] {
        self.status.allocation.as_ref().map_or(&[], |allocation| &allocation.shares)
    }

    /// Its nodes as a hostlist; empty if it has none.
    pub fn node_list(&self) -> String {
        self.status.allocation.as_ref().map(Allocation::hostlist).unwrap_or_default()
    }

    pub fn batch_host(&self) -> Option<&str> {
        Some(&self.status.allocation.as_ref()?.batch()?.node)
    }

    /// What it holds, or the least that it needs.
    pub fn node_count(&self) -> u32 {
        if self.has_started() { self.shares().len() as u32 } else { self.status.requested.unwrap_or_default().nodes }
    }

    /// What it holds, or the least that it needs.
    pub fn cpu_count(&self) -> u32 {
        self.status.allocation.as_ref().map_or(self.status.requested.unwrap_or_default().cpus, Allocation::cpus)
    }

    /// What it was given, or the least that it asks for.
    pub fn task_count(&self) -> u32 {
        let shape = self.request.shape();
        let implied = || self.node_count().saturating_mul(shape.tasks_per_node.unwrap_or(1));
        self.status.allocation.as_ref().map(Allocation::tasks).or(shape.tasks).unwrap_or_else(implied)
    }

    /// The fewest CPUs that will do on one node.
    pub fn min_cpus_per_node(&self) -> u32 {
        let shape = self.request.shape();
        let for_tasks = shape.cpus_per_task.unwrap_or(1).saturating_mul(shape.tasks_per_node.unwrap_or(1));
        for_tasks.max(shape.min_cpus_per_node.unwrap_or(1))
    }

    /// The partition where it started, or all those that it asked for.
    pub fn partitions(&self) -> &[String] {
        let started = &self.status.partition;
        if started.is_empty() { &self.request.partitions } else { std::slice::from_ref(started) }
    }

    /// Seconds for which it has run, less suspensions.
    pub fn elapsed(&self, now: Timestamp) -> i64 {
        let status = &self.status;
        let Some(start) = status.start_time.filter(|_| self.has_launched()) else { return 0 };
        let until = match status.state() {
            JobState::Suspended => status.suspend_time,
            state if state.has_ended() => status.end_time,
            _ => None,
        };
        (until.unwrap_or(now) - start - status.suspended_seconds).max(0)
    }
}
