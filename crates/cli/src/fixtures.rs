//! Builders of jobs and nodes for tests.

use std::ffi::OsString;
use std::sync::Arc;

use drover_client::Nodes;
use drover_model::text::time::TimeFormat;
use drover_model::*;
use drover_wire::command::{PartitionInfo, SiteFacts};
use jiff::tz::TimeZone;

use crate::common::Clock;

/// 2001-09-09T01:46:40.
pub const NOW: Timestamp = 1_000_000_000;

pub fn clock() -> Clock {
    Clock::fixed(NOW, TimeZone::UTC, TimeFormat::Standard)
}

/// Splits at spaces; `_` inside a format stands for one.
pub fn words(line: &str) -> Vec<OsString> {
    let word = |word: &str| if word.contains('%') { word.replace('_', " ").into() } else { word.into() };
    line.split_whitespace().map(word).collect()
}

/// A job of ann's that has waited in `debug` for a minute.
pub fn pending(id: JobId, edit: impl FnOnce(&mut JobRequest, &mut JobStatus)) -> Job {
    let mut request = JobRequest {
        owner: Some(Identity { uid: 1001, gid: 100, groups: vec![] }),
        user_name: "ann".to_owned(),
        name: "wrap".to_owned(),
        partitions: vec!["debug".to_owned()],
        work_dir: "/home/ann".to_owned(),
        ..JobRequest::default()
    };
    let mut status = JobStatus {
        id,
        reason: "Priority".to_owned(),
        submit_time: NOW - 60,
        time_limit: 30,
        memory: Some(Memory { mib: 2048, scope: MemoryScope::Node.into() }),
        requested: Some(Totals { nodes: 1, cpus: 1, memory_mib: 2048 }),
        ..JobStatus::default()
    };
    edit(&mut request, &mut status);
    Job { request: Arc::new(request), status }
}

/// A job that has held CPUs 3 and 4 of `node` for `seconds`.
pub fn running(id: JobId, node: &str, seconds: i64) -> Job {
    pending(id, |_, status| {
        let share =
            NodeShare { node: node.to_owned(), cpus: vec![3, 4], tasks: 1, memory_mib: 2048, ..Default::default() };
        status.allocation = Some(Allocation { shares: vec![share], ..Allocation::default() });
        status.set_state(JobState::Running);
        status.reason.clear();
        status.start_time = Some(NOW - seconds);
        status.script = Some(ScriptRun::default());
    })
}

/// The waiting tasks of an array, written as for `--array`.
pub fn array(id: JobId, tasks: &str) -> Job {
    let ArrayRequest { indexes, throttle } = tasks.parse().unwrap();
    pending(id, |_, status| status.array = Some(ArrayPart { job: id, task: None, waiting: indexes, throttle }))
}

/// An idle node with two sockets of four cores.
pub fn node(name: &str, edit: impl FnOnce(&mut NodeInfo, &mut NodeSpec, &mut NodeRecord)) -> NodeInfo {
    let mut spec = NodeSpec {
        name: name.to_owned(),
        hostname: format!("host-{name}"),
        cpus: 8,
        sockets: 2,
        cores_per_socket: 4,
        threads_per_core: 1,
        memory_mib: 16000,
        weight: 1,
        ..NodeSpec::default()
    };
    let mut info = NodeInfo { responding: true, hardware: Some(Hardware::default()), ..NodeInfo::default() };
    let mut record = NodeRecord::default();
    edit(&mut info, &mut spec, &mut record);
    NodeInfo { spec: Some(spec), record: Some(record), ..info }
}

/// Partitions are names with hostlists. The first is the default, and each has a higher tier than the one before.
pub fn listing(nodes: Vec<NodeInfo>, partitions: &[(&str, &str)]) -> Nodes {
    let info = |(tier, (name, nodes)): (u32, &(&str, &str))| {
        let nodes = drover_hostlist::expand(nodes).unwrap();
        let partition = Partition { nodes, is_default: tier == 1, priority_tier: tier, ..Partition::named(*name) };
        PartitionInfo { partition: Some(partition), hidden_from_caller: *name == "hidden" }
    };
    let site = SiteFacts { cluster: "lab".to_owned(), now: NOW, ..SiteFacts::default() };
    Nodes { site, nodes, reservations: Vec::new(), partitions: (1..).zip(partitions).map(info).collect() }
}
