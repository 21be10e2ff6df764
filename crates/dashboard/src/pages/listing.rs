//! The queue as one user may see it, cut down to what its table shows.

use std::cmp::Reverse;
use std::sync::Arc;

use drover_cli::common::reason_in_plain_words;
use drover_model::{Failure, Job, JobFilter, JobId, JobState, Timestamp, UNLIMITED};
use drover_wire::command::ListJobs;
use serde_json::{Value, json};

use super::Call;

pub struct Listing {
    pub time: Timestamp,
    /// Running jobs, the latest first; then those that wait, by priority; then those that have just ended.
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Running,
    Waiting,
    Ended,
}

pub struct Row {
    pub phase: Phase,
    pub state: JobState,
    pub id: JobId,
    /// The tasks that it stands for.
    pub jobs: u32,
    pub label: String,
    pub name: String,
    pub user: String,
    pub account: String,
    pub partition: String,
    /// Where it runs, or is planned to.
    pub nodes: String,
    pub reason: String,
    /// For a job that waits, these two are the plan.
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    submitted: Timestamp,
    elapsed: i64,
    limit: u32,
    priority: u32,
    node_count: u32,
    cpus: u32,
    gpus: u64,
    memory_mib: u64,
}

impl Listing {
    pub fn of(call: &Call) -> Result<Arc<Self>, Failure> {
        call.kept.jobs.get(call.caller.uid, || {
            let filter = Some(JobFilter { states: JobState::any().map(Into::into).collect(), ..JobFilter::default() });
            let (query, mut rows) = (ListJobs { filter, estimate_starts: true, ..ListJobs::default() }, Vec::new());
            let time = call.client.each_job(query, |site, job| rows.push(Row::of(&job, site.now)))?.now;
            rows.sort_by_cached_key(Row::rank);
            let count = rows.len();
            Ok((Self { time, rows }, count))
        })
    }
}

impl Row {
    pub fn of(job: &Job, now: Timestamp) -> Self {
        let (request, status, state, tres) = (&job.request, &job.status, job.shown_state(), job.tres());
        let phase = match state {
            JobState::Pending => Phase::Waiting,
            _ if job.is_finished() && !job.is_staging_out() => Phase::Ended,
            _ => Phase::Running,
        };
        Self {
            phase,
            state,
            id: job.id(),
            jobs: job.multiplicity(),
            label: job.label(),
            name: request.name.clone(),
            user: request.user_name.clone(),
            account: request.account.clone(),
            partition: job.partitions().join(","),
            nodes: if job.has_started() { job.node_list() } else { status.planned_nodes.clone() },
            reason: if phase == Phase::Waiting { status.reason.clone() } else { String::new() },
            start: status.start_time.filter(|_| phase == Phase::Waiting || job.has_started()),
            end: status.end_time,
            submitted: status.submit_time,
            elapsed: job.elapsed(now),
            limit: status.time_limit,
            priority: status.priority,
            node_count: job.node_count(),
            cpus: job.cpu_count(),
            gpus: tres.amount("gres/gpu"),
            memory_mib: tres.memory_mib,
        }
    }

    fn rank(&self) -> (Phase, Reverse<i64>, JobId) {
        let first = match self.phase {
            Phase::Running => self.start,
            Phase::Waiting => Some(self.priority.into()),
            Phase::Ended => self.end,
        };
        (self.phase, Reverse(first.unwrap_or_default()), self.id)
    }

    pub fn plain_reason(&self) -> &str {
        if self.phase == Phase::Waiting { reason_in_plain_words(&self.reason) } else { "" }
    }

    pub fn document(&self) -> Value {
        json!({
            "id": self.label, "jobs": self.jobs, "name": self.name, "user": self.user, "account": self.account,
            "partition": self.partition, "nodes": self.nodes, "phase": self.phase.name(), "state": self.state.name(),
            "reason": self.reason, "why": self.plain_reason(), "priority": self.priority,
            "submitted": self.submitted, "start": self.start, "end": self.end, "elapsed": self.elapsed,
            "limit": (self.limit != UNLIMITED).then(|| u64::from(self.limit) * 60),
            "nodeCount": self.node_count, "cpus": self.cpus, "gpus": self.gpus, "memoryMib": self.memory_mib,
        })
    }
}

impl Phase {
    pub const ALL: [Self; 3] = [Self::Running, Self::Waiting, Self::Ended];

    pub fn name(self) -> &'static str {
        ["running", "waiting", "ended"][self as usize]
    }
}
